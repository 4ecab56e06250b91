#include "io/text/rows.h"

#include "base/sizes.h"

#include <stdlib.h>

enum { SAMPLE_LINES = 1000, SAMPLE_BYTES = 1 << 20, SAMPLE_LINE_BYTES = 4096 };

/* In a line that has several, the first of these parts the cells. */
enum { SEMICOLON, BAR, TAB, COMMA, BLANKS, SEPARATORS };
static const char separators[SEPARATORS] = {';', '|', '\t', ',', ' '};

typedef struct {
    size_t digits, letters;
    size_t marks[SEPARATORS];
    size_t decimal_commas; /* between digits, and first in their word */
} line_census;

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* Of text that starts with no blank. Blanks at its end count for nothing. */
static line_census take_census(const char *text)
{
    line_census seen = {0};
    bool quoted = false;
    bool word_has_mark = false;
    size_t length = strnlen(text, SAMPLE_LINE_BYTES);
    while (length > 0 && strchr(" \t", text[length - 1])) {
        length--;
    }
    for (size_t i = 0; i < length; i++) {
        char letter = text[i];
        seen.digits += is_digit(letter);
        seen.letters += (letter | 0x20) > 'f' && (letter | 0x20) <= 'z'; /* not hex */
        quoted ^= letter == '"';
        const char *mark = quoted ? NULL : memchr(separators, letter, SEPARATORS);
        if (mark) {
            seen.marks[mark - separators]++;
        }
        seen.decimal_commas += mark && letter == ',' && !word_has_mark && i > 0 &&
                               is_digit(text[i - 1]) && is_digit(text[i + 1]);
        word_has_mark = letter == ',' || letter == '.' || (word_has_mark && !mark);
    }
    return seen;
}

/* A line of words, or one that could be a single number with a decimal comma, has a weak voice. */
static void vote(const char *text, size_t votes[SEPARATORS])
{
    line_census seen = take_census(text + strspn(text, " \t"));
    bool commas_part = seen.marks[COMMA] > seen.decimal_commas;
    size_t blanks = seen.marks[TAB] + seen.marks[BLANKS];
    if (!commas_part && blanks > 0) {
        seen.marks[COMMA] = 0;
    } else if (strstr(text, ",\t")) {
        seen.marks[TAB] = 0;
    }
    size_t choice = 0;
    while (choice < SEPARATORS && seen.marks[choice] == 0) {
        choice++;
    }
    if (choice < SEPARATORS && seen.digits > 0) {
        size_t weight = seen.digits > seen.letters ? SAMPLE_LINES * seen.marks[choice] : 2;
        votes[choice] += choice == COMMA && !commas_part ? 3 : weight;
    }
}

static lr_status choose_separator(lr_rows *rows, lr_error *error)
{
    size_t votes[SEPARATORS] = {0};
    for (size_t count = 0, bytes = 0; count < SAMPLE_LINES; count++) {
        lr_line line;
        LR_TRY(lr_lines_next(&rows->lines, &line, error));
        if (!line.text) {
            break;
        }
        vote(line.text, votes);
        bytes += line.length;
        if (bytes > SAMPLE_BYTES) {
            break;
        }
    }
    size_t best = COMMA;
    for (size_t i = 0; i < SEPARATORS; i++) {
        best = votes[i] > votes[best] ? i : best;
    }
    rows->separator = separators[best];
    lr_lines_rewind(&rows->lines);
    return LR_OK;
}

lr_status lr_rows_open(const lr_file *file, const lr_resources *resources, lr_rows *rows,
                       lr_error *error)
{
    *rows = (lr_rows){0};
    csv_init(&rows->parser, 0);
    LR_TRY(lr_lines_open(file, resources, &rows->lines, error));
    lr_status status = choose_separator(rows, error);
    if (status != LR_OK) {
        lr_rows_close(rows);
        return status;
    }
    csv_set_delim(&rows->parser, (unsigned char)rows->separator);
    csv_set_blk_size(&rows->parser, 1 << 16);
    return LR_OK;
}

typedef struct {
    lr_row *row;
    char *end;
    size_t margin, written;
    bool keeps_empty_cells;
} row_builder;

/* In bytes; 0 if there is none. Text copied from a document often has no-break spaces. */
static size_t blank_length(const char *text, size_t length)
{
    if (length >= 2 && text[0] == '\xc2' && text[1] == '\xa0') {
        return 2;
    }
    return length >= 1 && (*text == ' ' || *text == '\t');
}

static void add_cell(void *cell, size_t length, void *user)
{
    row_builder *builder = user;
    if (builder->margin > 0) {
        builder->margin--;
        return;
    }
    const char *text = cell;
    for (size_t blank; (blank = blank_length(text, length)); length -= blank) {
        text += blank;
    }
    while (length && blank_length(text + length - 1, 1)) {
        length--;
    }
    while (length >= 2 && blank_length(text + length - 2, 2) == 2) {
        length -= 2;
    }
    if (length > 0) {
        builder->end = mempcpy(builder->end, text, length);
        *builder->end++ = '\0';
        builder->row->count = ++builder->written;
    } else if (builder->keeps_empty_cells && builder->written == 0) {
        builder->row->indent++;
    } else if (builder->keeps_empty_cells) {
        *builder->end++ = '\0';
        builder->written++;
    }
}

static bool quotes_are_paired(const char *text)
{
    bool paired = true;
    for (; (text = strchr(text, '"')); text++) {
        paired = !paired;
    }
    return paired;
}

static lr_status split(lr_rows *rows, lr_row *row, lr_error *error)
{
    lr_line line = row->line;
    if (rows->room <= line.length) {
        free(rows->cells);
        rows->room = rows->lines.room + 1;
        rows->cells = malloc(rows->room);
        if (!rows->cells) {
            rows->room = 0;
            return LR_OUT_OF_MEMORY(error);
        }
    }
    row->cells = rows->cells;
    row_builder builder = {row, rows->cells, rows->margin, 0, rows->separator != ' '};
    /* A stray quote stays in its cell, where it is noticed, and does not swallow the others. */
    csv_set_quote(&rows->parser, quotes_are_paired(line.text) ? '"' : '\0');
    if (csv_parse(&rows->parser, line.text, line.length, add_cell, NULL, &builder) != line.length) {
        return LR_OUT_OF_MEMORY(error);
    }
    csv_fini(&rows->parser, add_cell, NULL, &builder);
    return LR_OK;
}

lr_status lr_rows_next(lr_rows *rows, lr_row *row, lr_error *error)
{
    do {
        *row = (lr_row){0};
        LR_TRY(lr_lines_next(&rows->lines, &row->line, error));
        if (!row->line.text) {
            return LR_OK;
        }
        LR_TRY(split(rows, row, error));
    } while (row->count == 0);
    return LR_OK;
}

void lr_rows_close(lr_rows *rows)
{
    lr_lines_close(&rows->lines);
    csv_free(&rows->parser);
    free(rows->cells);
    *rows = (lr_rows){0};
}
