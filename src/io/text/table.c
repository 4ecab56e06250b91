#include "io/text/table.h"

#include <leakrank/rank.h>

#include "base/sizes.h"
#include "io/text/bytes.h"
#include "io/text/wholes.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum {
    /* The head ends after HEAD_ROWS, or LONG_ROWS after it has HEAD_CELLS: enough rows to tell a
     * column of times from samples, at a small share of the time that a large file takes. */
    HEAD_ROWS = 256,
    FIRST_HEAD_ROWS = 64,
    HEAD_CELLS = 1 << 16,
    LONG_ROWS = 8,
    MAX_SCORE_ROWS = LR_RANK_MAX_ROWS + 100, /* with titles */
    TEKTRONIX_MARGIN = 3,
};

/* As "16 256", "16,256" or "16 x 256", whatever separates the other lines. */
static void read_shape(const char *text, size_t shape[2])
{
    size_t lengths[2];
    for (size_t i = 0; i < 2; i++) {
        text += strspn(text, " \t,;\"xX(");
        size_t digits = strspn(text, "0123456789");
        lengths[i] = digits ? strtoul(text, NULL, 10) : 0;
        text += digits;
    }
    if (!text[strspn(text, " \t,;\")")]) {
        memcpy(shape, lengths, sizeof lengths);
    }
}

/* As b0 to b15, of which the first ten are hex too. */
static bool is_lettered_header(const lr_row *row)
{
    bool any_long = false;
    for (size_t i = 0; i < row->count; i++) {
        const char *text = lr_row_text(row, row->indent + i);
        size_t digits =
            *text == *lr_row_text(row, row->indent) ? strspn(text + 1, "0123456789") : 0;
        if (digits == 0 || digits > 2 || text[1 + digits]) {
            return false;
        }
        any_long |= digits == 2;
    }
    return any_long;
}

/* Of digits alone, 16 may count microseconds; but no count is padded, or has 20 digits. */
static bool is_hex_text(const char *text, const lr_cell *cell)
{
    enum { LONGEST_COUNT = 19 };
    lr_text bytes;
    bool is_fraction = cell->mark || (cell->kind == LR_CELL_NUMBER && strchr(text, '-'));
    return !is_fraction && lr_text_from_hex(text, strlen(text), &bytes) &&
           (!cell->whole || cell->padded || strlen(text) > LONGEST_COUNT);
}

static void summarise(const lr_row *row, lr_text_kind kind, lr_row_summary *summary)
{
    *summary = (lr_row_summary){row->line.number, row->indent, row->count,
                                .ordinal = lr_name_ordinal(lr_row_text(row, row->indent))};
    bool may_be_hex = kind != LR_TEXT_SCORES && !is_lettered_header(row);
    /* Samples have digits, so a;b;c names their columns. */
    bool letters_are_names = kind == LR_TEXT_SAMPLES && !strpbrk(row->line.text, "0123456789");
    size_t counted = 0; /* the cells at the row's end that count up from 0 or 1 */
    double previous = NAN;
    for (size_t i = 0; i < row->count; i++) {
        const char *text = lr_row_text(row, row->indent + i);
        bool leads = i < LR_COUNT_OF(summary->lead);
        lr_cell cell = row->cells[i];
        if (cell.kind == LR_CELL_NUMBER) {
            summary->wholes += cell.whole;
            summary->has_padded |= cell.padded;
        } else if (may_be_hex && !(letters_are_names && strlen(text) == 1) &&
                   lr_looks_like_bytes(text)) {
            cell.kind = LR_CELL_BROKEN; /* a value, so no sign of a title */
            summary->hex_cells++;
        } else if (cell.kind == LR_CELL_WORD) {
            summary->words++;
            summary->numbered_words += lr_name_ordinal(text) != LR_NO_ORDINAL;
            summary->names_bytes |= lr_name_means_bytes(lr_name_stem(text).text);
        }
        if (may_be_hex && is_hex_text(text, &cell)) {
            summary->text_columns[summary->text_count++ % LR_MAX_UNNAMED_TEXTS] = row->indent + i;
        }
        if (i < LR_OUTER_CELLS) {
            summary->outer[0][i] = lr_cell_byte(cell);
            summary->outer[1][i] = lr_cell_byte(row->cells[row->count - 1 - i]);
        }
        bool counts = counted ? cell.value == previous + 1 : cell.value == 0 || cell.value == 1;
        counted = cell.whole && counts ? counted + 1 : 0;
        previous = cell.value;
        if (leads) {
            summary->lead[i] = cell;
            lr_quote_first(&summary->lead_texts[i], text, summary->line);
        }
    }
    bool all_count = counted >= 2 && counted + (summary->lead->kind == LR_CELL_WORD) == row->count;
    summary->counting = all_count ? counted : 0;
    read_shape(row->line.text, summary->shape);
}

/* One column of numbers, or several of which the first is a rising fraction, as a scope saves. */
static bool continues_capture(const lr_row_summary *row)
{
    const lr_row_summary *above = row - 1;
    return row->count == above->count && !row->words && row->lead->kind == LR_CELL_NUMBER &&
           (row->count == 1 || (!row->lead->whole && row->lead->value > above->lead->value));
}

/* Makes room for one more row. The room doubles at each power of two. */
static lr_status grow_head(lr_text_table *table, lr_error *error)
{
    size_t count = (size_t)(table->end - table->head);
    if (count >= FIRST_HEAD_ROWS && (count & (count - 1)) == 0) {
        lr_row_summary *grown = reallocarray(table->head, 2 * count, sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        table->head = grown;
        table->end = grown + count;
    }
    return LR_OK;
}

static lr_status read_head(lr_text_table *table, lr_error *error)
{
    const lr_row *row = &table->row;
    size_t cells = 0, long_rows = 0, captured = 0;
    while (table->kind == LR_TEXT_SCORES || (table->end - table->head < HEAD_ROWS &&
                                             long_rows < LONG_ROWS && captured < LR_SETTLED_ROWS)) {
        LR_TRY(lr_rows_next(&table->rows, &table->row, error));
        if (row->count == 0) {
            break;
        }
        if (table->end - table->head == MAX_SCORE_ROWS) {
            return LR_REFUSE_LINE(table, row->line.number, error,
                                  ": a table may have %d rows, one for each subkey",
                                  LR_RANK_MAX_ROWS);
        }
        LR_TRY(grow_head(table, error));
        lr_row_summary *summary = table->end++;
        summarise(row, table->kind, summary);
        if (table->rows.separator == ',' && summary->wholes) {
            summary->commas = lr_find_comma_signs(row, summary->wholes);
        }
        bool may_settle = table->kind == LR_TEXT_SAMPLES && summary > table->head;
        captured = may_settle && continues_capture(summary) ? captured + 1 : 0;
        cells += row->count;
        long_rows += cells > HEAD_CELLS;
        /* Tektronix writes its settings in three columns beside the data: start again without. */
        if (table->kind == LR_TEXT_SAMPLES && !table->rows.margin &&
            row->count >= TEKTRONIX_MARGIN + 2 &&
            strcasecmp(summary->lead_texts->text, "Record Length") == 0) {
            double length = summary->lead[1].value;
            table->shape[0] = length >= 1 && length <= UINT32_MAX ? (size_t)length : 0;
            table->shape_line = summary->line;
            table->rows.margin = TEKTRONIX_MARGIN;
            table->end = table->head;
            lr_lines_rewind(&table->rows.lines);
        }
    }
    return LR_OK;
}

/* Callers size their buffers by the head, so its rows must be the same when they are read again. */
static lr_status reread(lr_text_table *table, const lr_row_summary *summary, lr_row *row,
                        lr_error *error)
{
    LR_TRY(lr_rows_next(&table->rows, row, error));
    return row->indent == summary->indent && row->count == summary->count
               ? LR_OK
               : LR_REFUSE_LINE(table, summary->line, error, " %s", "changed while it was read");
}

/* A header that stands alone has nothing to add to its cells. */
static lr_status read_remarks(lr_text_table *table, lr_error *error)
{
    if (table->kind != LR_TEXT_SAMPLES || table->first->line <= (table->header ? 2 : 1)) {
        return LR_OK;
    }
    lr_lines_rewind(&table->rows.lines);
    for (lr_line line;;) {
        LR_TRY(lr_lines_next_piece(&table->rows.lines, &line, error));
        if (!line.text || line.number >= table->first->line) {
            return LR_OK;
        }
        lr_column_titles_add_remark(&table->titles, line.text);
    }
}

lr_status lr_text_table_open(const lr_file *file, lr_text_kind kind, const lr_resources *resources,
                             lr_text_table *table, lr_error *error)
{
    *table = (lr_text_table){.kind = kind};
    LR_TRY(lr_rows_open(file, kind == LR_TEXT_SAMPLES, resources, &table->rows, error));
    table->head = table->end = malloc(FIRST_HEAD_ROWS * sizeof *table->head);
    LR_TRY(table->head ? read_head(table, error) : LR_OUT_OF_MEMORY(error));
    LR_TRY(lr_skip_headings(table, error));
    LR_TRY(read_remarks(table, error));
    lr_lines_rewind(&table->rows.lines);
    for (const lr_row_summary *title = table->head; title < table->first; title++) {
        lr_row *row = title == table->header ? &table->names : &table->row;
        LR_TRY(reread(table, title, row, error));
        lr_column_titles_add(&table->titles, row, title == table->header);
    }
    return LR_OK;
}

static lr_status check_marks(const lr_text_table *table, lr_error *error)
{
    const lr_quote *point = &table->point, *comma = &table->comma;
    if (point->line && comma->line) {
        return LR_REFUSE_LINE(table, comma->line, error,
                              " has '%s', but line %zu has '%s'; use one decimal mark, and none "
                              "for thousands",
                              comma->text, point->line, point->text);
    }
    /* Semicolons come from locales where a point separates thousands. If every number has the
     * mark, the two readings differ only by a common factor. */
    const lr_quote *marked = comma->line || table->rows.separator != ';' ? comma : point;
    if (marked->line && !table->mark_is_decimal && table->has_unmarked) {
        return LR_REFUSE_LINE(table, marked->line, error,
                              ": the mark in '%s' may be decimal or separate thousands; write "
                              "'%s0' if it is decimal, or else save the numbers without it",
                              marked->text, marked->text);
    }
    if (table->rows.separator == ',' && table->padded.line) {
        return LR_REFUSE_LINE(table, table->padded.line, error,
                              ": '%s' may be a number, or the end of one that a comma cut in two; "
                              "separate the numbers by semicolons",
                              table->padded.text);
    }
    return LR_OK;
}

lr_status lr_text_table_next(lr_text_table *table, lr_error *error)
{
    if (table->count < (size_t)(table->end - table->first)) {
        return reread(table, &table->first[table->count++], &table->row, error);
    }
    table->row.count = 0;
    LR_TRY(table->kind == LR_TEXT_SCORES ? LR_OK : lr_rows_next(&table->rows, &table->row, error));
    if (table->row.count) {
        table->count++;
        return LR_OK;
    }
    if (table->shape[0] && table->shape[0] != table->count) {
        return LR_REFUSE_LINE(table, table->shape_line, error,
                              " announces %zu rows, but there are %zu", table->shape[0],
                              table->count);
    }
    return check_marks(table, error);
}

static lr_status refuse_cell(const lr_text_table *table, size_t column, lr_cell_kind kind,
                             lr_error *error)
{
    const char *text = lr_row_text(&table->row, column);
    size_t line = table->row.line.number;
    bool has_groups = !text[strspn(text, "-0123456789.,' \u00a0\u202f")] && strlen(text) > 4;
    const char *fault =
        !*text                         ? "empty"
        : kind == LR_CELL_OUT_OF_RANGE ? "beyond the range of a double; save logarithms"
        : has_groups ? "not a number; use one separator for cells, and none for thousands"
        : table->count == 1 || line == table->end[-1].line
            ? "not a number; mend it, or start the line with # if it holds no values"
            : "not a number";
    if (table->kind == LR_TEXT_SCORES) { /* whose columns are guesses */
        return LR_REFUSE_LINE(table, line, error, " (row %zu, column %zu): '%.40s' is %s",
                              table->count - 1, column - table->indent - table->labels, text,
                              fault);
    }
    return LR_REFUSE_LINE(table, line, error, ", column %zu: '%.40s' is %s", column, text, fault);
}

lr_status lr_text_table_read(lr_text_table *table, lr_range columns, double *out, lr_error *error)
{
    size_t line = table->row.line.number;
    for (size_t column = columns.begin; column < columns.end; column++) {
        lr_cell cell = lr_row_cell(&table->row, column);
        if (cell.kind != LR_CELL_NUMBER) {
            return refuse_cell(table, column, cell.kind, error);
        }
        *out++ = cell.value;
        if (cell.mark) {
            lr_quote *first = cell.mark == '.' ? &table->point : &table->comma;
            if (!first->line) {
                lr_quote_first(first, lr_row_text(&table->row, column), line);
            }
            table->mark_is_decimal |= !cell.may_group;
        } else if (!table->has_unmarked) {
            table->has_unmarked = isfinite(cell.value) && cell.value != 0;
        }
        if (cell.padded) {
            lr_quote_first(&table->padded, lr_row_text(&table->row, column), line);
        }
    }
    return LR_OK;
}

/* Whether lr_text_table_read() would learn nothing from this cell. */
static bool is_familiar(const lr_text_table *table, const lr_cell *cell)
{
    const lr_quote *first = cell->mark == '.' ? &table->point : &table->comma;
    return (!cell->padded || table->padded.line) &&
           (cell->mark ? first->line && (table->mark_is_decimal || cell->may_group)
                       : table->has_unmarked || cell->value == 0);
}

_Static_assert((int)LR_LINE_SLACK >= LR_WHOLES_SLACK, "a scan may pass the buffered lines");

void lr_text_table_peek(const lr_text_table *table, size_t begin, size_t width, double *out,
                        lr_plain_row *row)
{
    const char *at = row->line, *number = at;
    char separator = table->rows.separator;
    size_t length = row->length = 0;
    bool are_whole = table->has_unmarked && !table->point.line && !table->comma.line;
    for (size_t column = 0; column < width; column++) {
        if (are_whole && column >= begin && column + 1 < width) {
            size_t count = lr_scan_wholes(&at, separator, width - 1 - column, out);
            are_whole = count > 0;
            column += count;
            out += count;
        }
        while (*at == ' ') {
            at++;
        }
        lr_cell cell;
        length = lr_cell_scan(number = at, separator, &cell);
        if (!length || cell.kind != LR_CELL_NUMBER ||
            (column >= begin && !is_familiar(table, &cell)) ||
            (column + 1 < width && at[length] != separator)) {
            return;
        }
        *(column < begin ? &row->label : out++) = cell.value;
        at += length + (at[length] == separator);
    }
    at += *at == '\r';
    row->last = number;
    row->last_length = length;
    row->length = *at == '\n' && !table->rows.margin ? (size_t)(at + 1 - row->line) : 0;
}

void lr_text_table_close(lr_text_table *table)
{
    free(table->head);
    free(table->names.cells);
    free(table->row.cells);
    lr_rows_close(&table->rows);
}
