/* Tells a table's values from its titles, header, shape line and labels. docs/text.md has the
 * rules. A misread row changes the number of rows, which the key or the texts then contradict. A
 * misread column would pass unnoticed, so the rules for columns are the stricter ones. */
#include "io/text/sheet.h"

#include "base/sizes.h"

#include <math.h>

/* Fewer numbers than these may count 0, 1, 2... by chance. */
enum { UNLIKELY_RUN = 4, TELLING_RUN = 8 };

static size_t height(lr_region table)
{
    return (size_t)(table.end - table.first);
}

static lr_region below_first(lr_region table)
{
    table.first++;
    return table;
}

typedef struct {
    size_t narrowest, widest; /* with the labels */
    size_t cells, fractions;  /* of the cells after each row's first, the latter not whole */
} census;

static census take_census(lr_region table)
{
    census seen = {.narrowest = SIZE_MAX};
    for (const lr_sheet_row *row = table.first; row < table.end; row++) {
        seen.narrowest = lr_min(seen.narrowest, row->count);
        seen.widest = lr_max(seen.widest, row->count);
        seen.cells += row->count - 1;
        seen.fractions += row->count - 1 - (row->wholes - row->leading[0].number.whole);
    }
    return seen;
}

static bool starts_with_word(const lr_sheet_row *row)
{
    return row->leading[0].number.kind == LR_CELL_WORD;
}

/* The length of a row of whole numbers that counts from 0 or 1, maybe after a word; else 0. */
static size_t counting_length(const lr_sheet *sheet, const lr_sheet_row *row)
{
    size_t length = row->count - starts_with_word(row);
    const double *values = sheet->values + row->begin + starts_with_word(row);
    bool counts = length >= 2 && row->wholes == length && (*values == 0 || *values == 1);
    for (size_t i = 1; counts && i < length; i++) {
        counts = values[i] == values[i - 1] + 1;
    }
    return counts ? length : 0;
}

/* Over traces or texts: names of columns, or a setting such as "Record Length, 5000". */
static bool is_capture_heading(const lr_sheet_row *row, const lr_sheet_row *last)
{
    /* Straight above the numbers, "about 0.5, 0.2" is a damaged row. */
    const lr_leading_cell *name = row->leading;
    bool is_name = name->ordinal == LR_NO_ORDINAL && (unsigned char)*name->cell.text < 0x80;
    bool half_words = 2 * row->words >= row->count && (is_name || (row < last && row[1].words));
    return (row->role_names && !last->role_names) ||
           (half_words && !last->words && !row->byte_cells) ||
           (starts_with_word(row) && !starts_with_word(last) && row->count != last->count);
}

/* Mostly words, or half words and much shorter than the table, as "traces, 5000". */
static bool is_title(lr_region table)
{
    const lr_sheet_row *row = table.first;
    const lr_sheet_row *last = table.end - 1;
    return 2 * row->words > row->count ||
           (table.sheet->kind != LR_SHEET_SCORES && is_capture_heading(row, last)) ||
           (2 * row->words == row->count && last->count > 2 * row->count);
}

/* Such as a date among a scope's settings: unlike the table's rows, and above another title. */
static bool is_among_titles(lr_region table)
{
    size_t width = table.end[-1].count;
    for (; table.sheet->kind != LR_SHEET_SCORES && height(table) > 1; table.first++) {
        if (is_title(table)) {
            return true;
        }
        if (table.first->count == width) {
            break;
        }
    }
    return false;
}

/* Two columns could not be told from scores, so their shape is never looked for. */
static bool is_shape_line(lr_region table)
{
    const size_t *shape = table.first->shape;
    if (table.shape || height(table) < 2 || shape[0] < 2 || shape[1] <= 2) {
        return false;
    }
    lr_region rest = below_first(table);
    size_t width = rest.first->count;
    return width == shape[1] || (width == shape[1] + 1 && shape[1] >= TELLING_RUN) ||
           (height(rest) == shape[0] && shape[0] >= UNLIKELY_RUN && width > 2) ||
           table.first->count == 1;
}

static lr_status is_numeric_header(lr_region table, bool *is_header, lr_error *error)
{
    const lr_sheet_row *row = table.first;
    size_t length = height(table) < 2 ? 0 : counting_length(table.sheet, row);
    *is_header = false;
    lr_sheet_kind kind = table.sheet->kind;
    bool below_names = table.header && table.header->count == row->count && row->count > 2;
    if (length == 0 || (kind == LR_SHEET_BYTES && (below_names || row->style.padded.line))) {
        return LR_OK;
    }
    census rest = take_census(below_first(table));
    const lr_sheet_row *next = row + 1;
    size_t corner = row->indent > next->indent;
    if (row->count + corner != rest.widest && length + 1 != rest.widest) {
        return LR_OK;
    }
    bool mostly_fractions = 2 * rest.fractions > rest.cells;
    *is_header =
        corner || (starts_with_word(row) && !starts_with_word(next)) ||
        (length >= UNLIKELY_RUN && mostly_fractions) ||
        (length >= TELLING_RUN && rest.fractions > 0 && kind != LR_SHEET_BYTES) ||
        (length >= TELLING_RUN && kind == LR_SHEET_SAMPLES && !counting_length(table.sheet, next));
    if (!*is_header && !counting_length(table.sheet, next) &&
        (mostly_fractions || length >= TELLING_RUN)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: '%s', '%s'... may be a header or values; start the line with # "
                       "if it is a header, or else write a value as 1.0",
                       row->line, row->leading[0].cell.text, row->leading[1].cell.text);
    }
    return LR_OK;
}

lr_status lr_sheet_skip_headings(const lr_sheet *sheet, lr_region *table, lr_error *error)
{
    *table =
        (lr_region){.sheet = sheet, .first = sheet->rows, .end = sheet->rows + sheet->row_count};
    for (; table->first && table->first < table->end; table->first++) {
        bool is_header;
        LR_TRY(is_numeric_header(*table, &is_header, error));
        if (is_header) {
            table->header = table->first++;
            return LR_OK;
        }
        if (is_shape_line(*table)) {
            table->shape = table->first;
        } else if (is_title(*table)) {
            table->header = table->first;
        } else if (!is_among_titles(*table)) {
            return LR_OK;
        }
    }
    return LR_FAIL(error, LR_BAD_INPUT, "holds no row of numbers, and is of no known format");
}

static bool has_numbered_names(const lr_sheet_row *header)
{
    return header && header->numbered_words >= 2 && header->numbered_words + 1 >= header->count;
}

/* Its corner is empty, or is the one name without a number. */
static bool header_shows_labels(lr_region table)
{
    const lr_sheet_row *header = table.header;
    size_t widest = take_census(table).widest;
    if (header && header->count + 1 == widest) {
        return header->indent > table.first->indent;
    }
    return header && header->count == widest && starts_with_word(header) &&
           header->leading[0].ordinal == LR_NO_ORDINAL && header->leading[1].ordinal <= 1 &&
           (has_numbered_names(header) || counting_length(table.sheet, header) ||
            widest > TELLING_RUN);
}

static bool has_word_labels(lr_region table)
{
    bool all = height(table) > 1 ||
               (table.sheet->kind == LR_SHEET_BYTES &&
                (table.first->role_names || strpbrk(table.first->leading->cell.text, ":=")));
    for (const lr_sheet_row *row = table.first; all && row < table.end; row++) {
        all = starts_with_word(row);
    }
    return all;
}

/* Looks at the column after the known labels. */
static lr_status find_index_column(lr_region *table, lr_error *error)
{
    const lr_leading_cell *top = &table->first->leading[table->labels];
    bool whole = true;
    bool counts = height(*table) >= 2 && (top->number.value == 0 || top->number.value == 1);
    for (size_t r = 0; r < height(*table); r++) {
        const lr_number *number = &table->first[r].leading[table->labels].number;
        whole &= number->whole;
        counts &= number->value == top->number.value + (double)r;
    }
    census seen = take_census(*table);
    size_t others = seen.widest - table->labels - 1;
    if (!whole || seen.narrowest < table->labels + 2) {
        return LR_OK;
    }
    bool one_too_wide = seen.narrowest == seen.widest && others >= 4 && !(others & (others - 1));
    bool unnamed = table->header && table->header->count == others && others > 1 &&
                   table->header->count + 1 == seen.widest;
    bool fractions = 2 * seen.fractions >= seen.cells;
    bool long_run = height(*table) >= UNLIKELY_RUN;
    if (table->sheet->kind == LR_SHEET_BYTES) {
        /* The first byte of chosen texts may count too. */
        table->labels += counts && (others % 8 == 0 || (others == 1 && table->first->byte_cells));
    } else if (counts && ((one_too_wide && others >= 16) || (unnamed && fractions) ||
                          (long_run && table->sheet->kind == LR_SHEET_SAMPLES))) {
        table->labels++;
    } else if (counts ? fractions || others > 1 || long_run
                      : fractions && (unnamed || (one_too_wide && others >= 16))) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: the column that starts with '%s' may number the rows or hold "
                       "values; remove it if it numbers them, or else write '%s.0'",
                       top->cell.line, top->cell.text, top->cell.text);
    }
    return LR_OK;
}

/* Columns that were sorted as text, or moved, would put the key at other guesses. */
static lr_status check_names(lr_region table, lr_error *error)
{
    const lr_sheet_row *header = table.header;
    if (!has_numbered_names(header)) {
        return LR_OK;
    }
    if (header->misplaced.line) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: the column '%s' is out of order; put any labels first, then the "
                       "others in rising order",
                       header->line, header->misplaced.text);
    }
    size_t widest = take_census(table).widest;
    if (header->count > widest) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "line %zu names %zu columns, but no row fills more than %zu; fill the others, "
            "or start the line with #",
            header->line, header->count, widest);
    }
    return LR_OK;
}

/* Likewise for the rows. And a fraction is a score rather than a label. */
static lr_status check_labels(lr_region table, lr_error *error)
{
    const lr_leading_cell *misplaced = NULL;
    bool numbered = true;
    for (const lr_sheet_row *row = table.first; row < table.end; row++) {
        const lr_leading_cell *label = row->leading;
        if (label->number.mark && label->number.value != floor(label->number.value)) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "line %zu: '%s' may be a label or a value; name its column like the "
                           "others, or remove it",
                           row->line, label->cell.text);
        }
        numbered &= label->ordinal != LR_NO_ORDINAL;
        if (!misplaced && row > table.first && label->ordinal < row[-1].leading->ordinal) {
            misplaced = label;
        }
    }
    return numbered && misplaced
               ? LR_FAIL(error, LR_BAD_INPUT,
                         "line %zu: the row '%s' is out of order; sort the rows, or remove "
                         "their labels if the key or the texts have this order",
                         misplaced->cell.line, misplaced->cell.text)
               : LR_OK;
}

lr_status lr_sheet_find_labels(lr_region *table, lr_error *error)
{
    table->labels = header_shows_labels(*table) || has_word_labels(*table);
    if (table->sheet->kind != LR_SHEET_BYTES) {
        LR_TRY(lr_sheet_check_commas(*table, error));
    }
    LR_TRY(check_names(*table, error));
    if (table->labels) {
        LR_TRY(check_labels(*table, error));
    }
    size_t scores = take_census(*table).widest - table->labels;
    const lr_sheet_row *header = table->header;
    bool all_numbered = header && counting_length(table->sheet, header) == scores;
    return all_numbered ? LR_OK : find_index_column(table, error);
}

static lr_status refuse_cell(lr_region table, const lr_sheet_row *row, size_t column,
                             const char *cell, lr_error *error)
{
    bool could_be_title = row == table.first || row + 1 == table.end;
    const char *fault =
        !*cell ? "is empty; write a score there"
        : lr_number_parse(cell).kind == LR_CELL_OUT_OF_RANGE
            ? "is beyond the range of a double; save logarithms"
        : could_be_title
            ? "is not a number; mend it, or start the line with # if it holds no scores"
            : "is not a number";
    return LR_FAIL(error, LR_BAD_INPUT, "line %zu (row %td, column %zu): '%s' %s", row->line,
                   row - table.first, column, cell, fault);
}

static lr_status check_row(lr_region table, const lr_sheet_row *row, size_t indent,
                           lr_number_style *style, lr_error *error)
{
    if (row->indent > indent || row->count <= table.labels) {
        bool only_a_word = row->indent == indent && starts_with_word(row);
        return refuse_cell(table, row, 0, only_a_word ? row->leading->cell.text : "", error);
    }
    for (size_t i = table.labels; i < lr_min(row->count, LR_LEADING_CELLS); i++) {
        const lr_leading_cell *leading = &row->leading[i];
        if (leading->number.kind != LR_CELL_NUMBER) {
            return refuse_cell(table, row, i - table.labels, leading->cell.text, error);
        }
        lr_style_note(style, &leading->number, leading->cell.text, row->line);
    }
    lr_style_merge(style, &row->style);
    return row->fault.line
               ? refuse_cell(table, row, row->fault_column - table.labels, row->fault.text, error)
               : LR_OK;
}

size_t lr_region_indent(lr_region table)
{
    size_t indent = SIZE_MAX;
    for (const lr_sheet_row *row = table.first; row < table.end; row++) {
        indent = lr_min(indent, row->indent);
    }
    return indent;
}

static lr_status check_cells(lr_region table, lr_error *error)
{
    size_t indent = lr_region_indent(table);
    lr_number_style style = {0};
    for (const lr_sheet_row *row = table.first; row < table.end; row++) {
        LR_TRY(check_row(table, row, indent, &style, error));
    }
    return lr_style_check(&style, table.sheet->separator, error);
}

static lr_status check_shape(lr_region table, lr_error *error)
{
    const size_t *shape = table.shape->shape;
    for (const lr_sheet_row *row = table.first; row < table.end; row++) {
        if (height(table) != shape[0] || row->count - table.labels != shape[1]) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "line %zu gives the shape %zu x %zu, but %zu rows follow and line %zu "
                           "has %zu scores; if it holds scores itself, write '%zu.0'",
                           table.shape->line, shape[0], shape[1], height(table), row->line,
                           row->count - table.labels, shape[0]);
        }
    }
    return LR_OK;
}

lr_status lr_sheet_find_table(const lr_sheet *sheet, lr_region *table, lr_error *error)
{
    LR_TRY(lr_sheet_skip_headings(sheet, table, error));
    LR_TRY(lr_sheet_find_labels(table, error));
    LR_TRY(check_cells(*table, error));
    return table->shape ? check_shape(*table, error) : LR_OK;
}
