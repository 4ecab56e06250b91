#include "io/text/rows.h"

#include <ctype.h>
#include <stdlib.h>

enum { SAMPLE_LINES = 1000, SAMPLE_BYTES = 1 << 20, SAMPLE_LINE_BYTES = 4096 };

/* In a line that has several, the first of these separates the cells. */
enum { SEMICOLON, BAR, TAB, COMMA, BLANKS, SEPARATORS };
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
 * lines whose commas may be decimal marks. */
static void vote(const char *text, size_t votes[SEPARATORS])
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
            break;
        }
    }
}

lr_status lr_rows_open(const lr_file *file, const lr_resources *resources, lr_rows *rows,
                       lr_error *error)
{
    *rows = (lr_rows){0};
    csv_init(&rows->parser, 0);
    LR_TRY(lr_lines_open(file, resources, &rows->lines, error));
    size_t votes[SEPARATORS] = {0}, best = COMMA;
    for (size_t count = 0, bytes = 0; count < SAMPLE_LINES && bytes <= SAMPLE_BYTES; count++) {
        lr_line line;
        LR_TRY(lr_lines_next(&rows->lines, &line, error));
        if (!line.text) {
            break;
        }
        vote(line.text, votes);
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
        row->starts[builder->written++] = (uint32_t)(builder->text - (char *)row->starts);
        builder->text = mempcpy(builder->text, (const char *)text + begin, end - begin);
        *builder->text++ = '\0';
        row->count = begin < end ? builder->written : row->count;
    } else {
        row->indent += builder->keeps_empty_cells;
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
    /* Below 2^32, as there is at most one cell for each of a line's 2^28 bytes. */
    size_t room = cells * sizeof *row->starts + line.length + 1;
    if (row->room < room) {
        free(row->starts);
        row->starts = malloc(room);
        row->room = row->starts ? room : 0;
    }
    if (!row->starts) {
        return LR_OUT_OF_MEMORY(error);
    }
    row_builder builder = {row, (char *)(row->starts + cells), rows->margin,
                           .keeps_empty_cells = rows->separator != ' '};
    if (quotes > 0 && quotes % 2 == 0) {
        size_t parsed = csv_parse(&rows->parser, line.text, line.length, add_cell, NULL, &builder);
        csv_fini(&rows->parser, add_cell, NULL, &builder);
        return parsed == line.length ? LR_OK : LR_OUT_OF_MEMORY(error);
    }
    /* Without quotes, libcsv would only cost time. A stray quote stays in its cell, where it is
     * noticed, and does not swallow the others. */
    for (const char *text = line.text, *end; text < line.text + line.length; text = end + 1) {
        end = strchrnul(text, rows->separator);
        add_cell((char *)text, (size_t)(end - text), &builder);
    }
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
        lr_cell cell;
        lr_cell_parse(text, false, &cell);
        if (dot && dot > text && isalpha((unsigned char)dot[1]) && cell.kind != LR_CELL_NUMBER) {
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
