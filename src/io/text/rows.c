#include "io/text/rows.h"

#include <ctype.h>
#include <stdlib.h>

enum { SAMPLE_LINES = 1000, SAMPLE_BYTES = 1 << 20, SAMPLE_LINE_BYTES = 4096 };

/* In a line that has several, the first of these separates the cells. */
enum { SEMICOLON, BAR, TAB, COMMA, BLANKS, SEPARATORS, UNSURE };
static const char separators[SEPARATORS] = {';', '|', '\t', ',', ' '};

typedef struct {
    size_t digits, letters;   /* letters other than hex digits */
    size_t marks[SEPARATORS]; /* outside quotes */
    size_t decimal_commas;    /* between digits, and the first mark in their word */
} line_census;

static line_census take_census(const char *text)
{
    line_census seen = {0};
    bool quoted = false, word_has_mark = false;
    size_t length = strnlen(text, SAMPLE_LINE_BYTES);
    while (length > 0 && strchr(" \t", text[length - 1])) {
        length--;
    }
    for (size_t i = 0; i < length; i++) {
        char letter = text[i];
        if (letter >= '0' && letter <= '9') {
            seen.digits++;
            continue;
        }
        seen.letters += (letter | 0x20) > 'f' && (letter | 0x20) <= 'z';
        quoted ^= letter == '"';
        const char *mark = quoted ? NULL : memchr(separators, letter, SEPARATORS);
        if (mark) {
            seen.marks[mark - separators]++;
            seen.decimal_commas += letter == ',' && !word_has_mark && i > 0 &&
                                   isdigit((unsigned char)text[i - 1]) &&
                                   isdigit((unsigned char)text[i + 1]);
        }
        word_has_mark = letter == ',' || letter == '.' || (word_has_mark && !mark);
    }
    return seen;
}

/* Each line votes for its separator. One line of numbers outvotes all titles together, and all
 * lines whose commas may be decimal marks. Returns what a line of numbers surely has: a separator,
 * or SEPARATORS for none. Any other line gives UNSURE. */
static size_t vote(const char *text, size_t votes[SEPARATORS])
{
    line_census seen = take_census(text + strspn(text, " \t"));
    bool commas_separate = seen.marks[COMMA] > seen.decimal_commas;
    if (!commas_separate && seen.marks[TAB] + seen.marks[BLANKS] > 0) {
        seen.marks[COMMA] = 0;
    } else if (strstr(text, ",\t")) {
        seen.marks[TAB] = 0;
    }
    for (size_t i = 0; i < SEPARATORS && seen.digits > 0; i++) {
        if (seen.marks[i]) {
            size_t weight = seen.digits > seen.letters ? SAMPLE_LINES * seen.marks[i] : 2;
            votes[i] += i == COMMA && !commas_separate ? 3 : weight;
            return seen.digits > seen.letters && (i != COMMA || commas_separate) ? i : UNSURE;
        }
    }
    return seen.digits > seen.letters ? SEPARATORS : UNSURE;
}

lr_status lr_rows_open(const lr_file *file, bool is_even, const lr_resources *resources,
                       lr_rows *rows, lr_error *error)
{
    *rows = (lr_rows){0};
    csv_init(&rows->parser, 0);
    LR_TRY(lr_lines_open(file, resources, &rows->lines, error));
    size_t votes[SEPARATORS] = {0}, best = COMMA, latest = UNSURE, run = 0;
    for (size_t count = 0, bytes = 0; count < SAMPLE_LINES && bytes <= SAMPLE_BYTES; count++) {
        lr_line line;
        LR_TRY(lr_lines_next(&rows->lines, &line, error));
        if (!line.text) {
            break;
        }
        size_t sure = vote(line.text, votes);
        run = sure == latest && sure != UNSURE ? run + 1 : 1;
        latest = sure;
        if (is_even && run == LR_SETTLED_ROWS) {
            break;
        }
        bytes += line.length;
    }
    for (size_t i = 0; i < SEPARATORS; i++) {
        best = votes[i] > votes[best] ? i : best;
    }
    rows->separator = separators[best];
    csv_set_delim(&rows->parser, (unsigned char)rows->separator);
    csv_set_blk_size(&rows->parser, 1 << 16);
    lr_lines_rewind(&rows->lines);
    return LR_OK;
}

typedef struct {
    lr_row *row;
    char *text; /* where the next cell's text goes */
    size_t margin, written;
    bool keeps_empty_cells;
} row_builder;

/* Either byte of a no-break space counts, as text copied from a document often has them. */
static bool is_blank(const char *text, size_t length, size_t at)
{
    return text[at] == ' ' || text[at] == '\t' ||
           (text[at] == '\xc2' && at + 1 < length && text[at + 1] == '\xa0') ||
           (text[at] == '\xa0' && at > 0 && text[at - 1] == '\xc2');
}

static void add_cell(void *text, size_t length, void *user)
{
    row_builder *builder = user;
    lr_row *row = builder->row;
    size_t begin = 0, end = length;
    while (begin < end && is_blank(text, length, begin)) {
        begin++;
    }
    while (begin < end && is_blank(text, length, end - 1)) {
        end--;
    }
    if (builder->margin > 0) {
        builder->margin--;
    } else if (begin < end || (builder->keeps_empty_cells && builder->written)) {
        char *cell = memmove(builder->text, (const char *)text + begin, end - begin);
        cell[end - begin] = '\0';
        builder->text += end - begin + 1;
        row->starts[builder->written] = (uint32_t)(cell - row->text);
        lr_cell_parse(cell, &row->cells[builder->written++]);
        row->count = begin < end ? builder->written : row->count;
    } else {
        row->indent += builder->keeps_empty_cells;
    }
}

/* Without quotes, libcsv would only cost time. A stray quote stays in its cell, where it is
 * noticed, and does not swallow the others. */
static void split_in_place(row_builder *builder, char separator)
{
    lr_row *row = builder->row;
    char *text = memcpy(row->text, row->line.text, row->line.length + 1);
    const char *end = text + row->line.length;
    for (char *next; text < end; text = next + 1) {
        next = text +
               (builder->margin ? 0 : lr_cell_scan(text, separator, &row->cells[builder->written]));
        if (next > text && (*next == separator || next == end)) { /* a bare number, as most are */
            *next = '\0';
            row->starts[builder->written] = (uint32_t)(text - row->text);
            row->count = ++builder->written;
        } else {
            next = strchrnul(text, separator);
            builder->text = text;
            add_cell(text, (size_t)(next - text), builder);
        }
    }
}

static lr_status split(lr_rows *rows, lr_row *row, lr_error *error)
{
    lr_line line = row->line;
    unsigned cells = 1, quotes = 0;
    for (size_t i = 0; i < line.length; i++) {
        cells += line.text[i] == rows->separator;
        quotes += line.text[i] == '"';
    }
    size_t room = cells * (sizeof *row->cells + sizeof *row->starts) + line.length + 1;
    if (row->room < room) {
        free(row->cells);
        row->cells = malloc(room);
        row->room = row->cells ? room : 0;
    }
    if (!row->cells) {
        return LR_OUT_OF_MEMORY(error);
    }
    row->starts = (uint32_t *)(row->cells + cells);
    row->text = (char *)(row->starts + cells);
    row_builder builder = {row, row->text, rows->margin,
                           .keeps_empty_cells = rows->separator != ' '};
    if (quotes > 0 && quotes % 2 == 0) {
        size_t parsed = csv_parse(&rows->parser, line.text, line.length, add_cell, NULL, &builder);
        csv_fini(&rows->parser, add_cell, NULL, &builder);
        return parsed == line.length ? LR_OK : LR_OUT_OF_MEMORY(error);
    }
    split_in_place(&builder, rows->separator);
    return LR_OK;
}

lr_status lr_rows_next(lr_rows *rows, lr_row *row, lr_error *error)
{
    do {
        row->indent = row->count = 0;
        LR_TRY(lr_lines_next(&rows->lines, &row->line, error));
        LR_TRY(row->line.text ? split(rows, row, error) : LR_OK);
    } while (row->line.text && row->count == 0);
    return LR_OK;
}

size_t lr_row_file_column(const lr_row *row)
{
    for (size_t column = row->indent; column < row->indent + row->count; column++) {
        const char *text = lr_row_text(row, column), *dot = strrchr(text, '.');
        if (dot && dot > text && isalpha((unsigned char)dot[1]) &&
            lr_row_cell(row, column).kind != LR_CELL_NUMBER) {
            return column;
        }
    }
    return SIZE_MAX;
}

void lr_rows_close(lr_rows *rows)
{
    lr_lines_close(&rows->lines);
    csv_free(&rows->parser);
}
