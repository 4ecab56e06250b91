/* Tells a table's values from its titles, header, shape line and labels. A misread row changes the
 * number of rows, which the key or the texts then contradict. A misread column would pass
 * unnoticed, so the rules for columns are the stricter ones. */
#include "io/text/table.h"

#include "base/sizes.h"

#include <math.h>

/* A few whole numbers may count 0, 1, 2... by chance. Four seldom do, and eight hardly ever. */
enum { SHORT_RUN = 4, LONG_RUN = 8 };

typedef struct {
    size_t height, indent;
    size_t narrowest, widest; /* with the labels */
    size_t cells, fractions;  /* the cells after each row's first, and those that are not whole */
} census;

static census take_census(const lr_row_summary *row, const lr_row_summary *end)
{
    census seen = {(size_t)(end - row), .indent = SIZE_MAX, .narrowest = SIZE_MAX};
    for (; row < end; row++) {
        seen.indent = lr_min(seen.indent, row->indent);
        seen.narrowest = lr_min(seen.narrowest, row->count);
        seen.widest = lr_max(seen.widest, row->count);
        seen.cells += row->count - 1;
        seen.fractions += row->count - 1 - (row->wholes - row->lead->whole);
    }
    return seen;
}

static bool starts_with_word(const lr_row_summary *row)
{
    return row->lead->kind == LR_CELL_WORD;
}

/* A title is told by comparing it with the head's last row, which is taken to hold values. */
static bool is_title(const lr_text_table *table, const lr_row_summary *row)
{
    const lr_row_summary *last = table->end - 1;
    if (2 * row->words > row->count ||
        (2 * row->words == row->count && last->count > 2 * row->count)) {
        return true; /* mostly words, or as short as "traces,5000" */
    }
    /* Above captures there are also names of texts, and settings such as "Record Length,5000".
     * But "about 0,0.5" straight above the numbers is a damaged row. */
    bool is_name = row->ordinal == LR_NO_ORDINAL && (unsigned char)*row->lead_texts->text < 0x80;
    bool is_setting = 2 * row->words >= row->count && !row->hex_cells && !last->words &&
                      (is_name || (row < last && row[1].words));
    /* Rigol writes a setting for each channel, as in "Scale =,0.1,2". */
    bool is_assignment = table->kind == LR_TEXT_SAMPLES && strchr(row->lead_texts->text, '=');
    return table->kind != LR_TEXT_SCORES &&
           (is_setting || (row->names_bytes && !last->names_bytes) ||
            (starts_with_word(row) && !starts_with_word(last) &&
             (row->count != last->count || is_assignment)));
}

/* Such as a date among a scope's settings: unlike the table's rows, and above another title. */
static bool is_among_titles(const lr_text_table *table, const lr_row_summary *row)
{
    const lr_row_summary *last = table->end - 1;
    while (row < last && !is_title(table, row) && row->count != last->count) {
        row++;
    }
    return table->kind != LR_TEXT_SCORES && row < last && is_title(table, row);
}

/* The shape of two columns could not be told from a row of them, so it is never looked for. */
static bool is_shape_line(const lr_text_table *table, const lr_row_summary *row)
{
    size_t rows = row->shape[0], columns = row->shape[1], below = (size_t)(table->end - row) - 1;
    if (table->shape_line || below == 0 || rows < 2 || columns <= 2) {
        return false;
    }
    size_t width = row[1].count;
    return row->count == 1 || width == columns || (width == columns + 1 && columns >= LONG_RUN) ||
           (below == rows && rows >= SHORT_RUN && width > 2);
}

typedef enum { VALUES, NUMBERING, UNCLEAR } verdict;

/* A row such as 0,1,2... numbers the columns if it has a corner or is unlike the rows below. */
static verdict judge_counting_row(const lr_text_table *table, const lr_row_summary *row)
{
    const lr_row_summary *next = row + 1;
    bool below_names = table->header && table->header->count == row->count && row->count > 2;
    if (!row->counting || next == table->end ||
        (table->kind == LR_TEXT_BYTES && (below_names || row->has_padded))) {
        return VALUES;
    }
    census rest = take_census(next, table->end);
    bool empty_corner = row->indent > next->indent;
    if (row->count + empty_corner != rest.widest && row->counting + 1 != rest.widest) {
        return VALUES;
    }
    bool mostly_fractions = 2 * rest.fractions > rest.cells;
    bool is_long = row->counting >= LONG_RUN;
    if (empty_corner || (starts_with_word(row) && !starts_with_word(next)) ||
        (row->counting >= SHORT_RUN && mostly_fractions) ||
        (is_long && table->kind != LR_TEXT_BYTES && rest.fractions > 0) ||
        (is_long && table->kind == LR_TEXT_SAMPLES && !next->counting)) {
        return NUMBERING;
    }
    return !next->counting && (mostly_fractions || is_long) ? UNCLEAR : VALUES;
}

lr_status lr_skip_headings(lr_text_table *table, lr_error *error)
{
    for (const lr_row_summary *row = table->head; row < table->end; row++) {
        verdict counting = judge_counting_row(table, row);
        table->first = row;
        if (counting == UNCLEAR) {
            return LR_REFUSE_LINE(table, row->line, error,
                                  ": '%s', '%s'... may be a header or values; start the line "
                                  "with # if it is a header, or else write a value as 1.0",
                                  row->lead_texts[0].text, row->lead_texts[1].text);
        }
        if (counting == NUMBERING) {
            table->header = table->first++;
            return LR_OK;
        }
        if (is_shape_line(table, row)) {
            memcpy(table->shape, row->shape, sizeof table->shape);
            table->shape_line = row->line;
        } else if (is_title(table, row)) {
            table->header = row;
        } else if (!is_among_titles(table, row)) {
            return LR_OK;
        }
    }
    return LR_FAIL(error, LR_BAD_INPUT, "%s: holds no row of numbers, and is of no known format",
                   table->rows.lines.file.name);
}

/* Columns that were sorted as text, or moved, would put the key at other guesses. */
lr_status lr_check_column_order(const lr_text_table *table, lr_range columns, lr_error *error)
{
    size_t previous = LR_NO_ORDINAL;
    for (size_t column = columns.begin; column < columns.end; column++) {
        const char *name = lr_row_text(&table->names, column);
        lr_cell cell;
        lr_cell_parse(name, &cell);
        size_t ordinal = cell.kind != LR_CELL_WORD ? previous + 1 : lr_name_ordinal(name);
        if (previous != LR_NO_ORDINAL && (ordinal == LR_NO_ORDINAL || ordinal <= previous)) {
            return LR_REFUSE_LINE(table, table->header->line, error,
                                  ": the column '%.40s' is out of order; put any labels first, "
                                  "then the others in rising order",
                                  name);
        }
        previous = cell.kind != LR_CELL_WORD ? previous : ordinal;
    }
    return LR_OK;
}

/* As guess_0,guess_1..., with at most one other name. */
static bool has_numbered_names(const lr_row_summary *header)
{
    return header && header->numbered_words >= 2 && header->numbered_words + 1 >= header->count;
}

/* The header's corner is empty or is its one name without a number; or each row starts with a
 * word. A single row must be as plain as "Key: 2b7e...". */
static bool has_label_column(const lr_text_table *table, census seen)
{
    const lr_row_summary *header = table->header, *first = table->first;
    if (header && header->count + 1 == seen.widest && header->indent > first->indent) {
        return true;
    }
    if (header && header->count == seen.widest && starts_with_word(header) &&
        header->ordinal == LR_NO_ORDINAL && lr_name_ordinal(header->lead_texts[1].text) <= 1 &&
        (has_numbered_names(header) || header->counting || seen.widest > LONG_RUN)) {
        return true;
    }
    bool all = seen.height > 1 || (table->kind == LR_TEXT_BYTES &&
                                   (first->names_bytes || strpbrk(first->lead_texts->text, ":=")));
    for (const lr_row_summary *row = first; all && row < table->end; row++) {
        all = starts_with_word(row);
    }
    return all;
}

/* Numbered labels must rise, as columns must, and a last one without a number is a total or a mean.
 * A fraction is a value rather than a label. */
static lr_status check_labels(const lr_text_table *table, lr_error *error)
{
    const lr_row_summary *misplaced = NULL;
    bool numbered = true;
    for (const lr_row_summary *row = table->first; row < table->end; row++) {
        if (row->lead->mark && row->lead->value != floor(row->lead->value)) {
            return LR_REFUSE_LINE(table, row->line, error,
                                  ": '%s' may be a label or a value; name its column like the "
                                  "others, or remove it",
                                  row->lead_texts->text);
        }
        bool is_total =
            row->ordinal == LR_NO_ORDINAL && row + 1 == table->end && row > table->first + 1;
        numbered &= row->ordinal != LR_NO_ORDINAL || is_total;
        if (!misplaced && row > table->first && (is_total || row->ordinal < row[-1].ordinal)) {
            misplaced = row;
        }
    }
    return numbered && misplaced
               ? LR_REFUSE_LINE(table, misplaced->line, error,
                                ": the row '%s' is out of order; remove it if it is a total, "
                                "or sort the rows, or remove their labels if the key or the texts "
                                "have this order",
                                misplaced->lead_texts->text)
               : LR_OK;
}

/* The column after the known labels may number the rows without a header to say so. Signs of that
 * are a width of one more than a power of two, a missing name, and fractions in the other columns.
 */
static verdict judge_index_column(const lr_text_table *table, census seen)
{
    const lr_row_summary *header = table->header;
    double top = table->first->lead[table->labels].value;
    bool whole = true, counts = seen.height >= 2 && (top == 0 || top == 1);
    for (size_t r = 0; r < seen.height; r++) {
        const lr_cell *cell = &table->first[r].lead[table->labels];
        whole &= cell->whole;
        counts &= cell->value == top + (double)r;
    }
    size_t others = seen.widest - table->labels - 1;
    if (!whole || seen.narrowest < table->labels + 2 ||
        (header && header->counting == others + 1)) {
        return VALUES;
    }
    if (table->kind == LR_TEXT_BYTES) { /* the first byte of chosen texts may count too */
        bool fits = others % 8 == 0 || (others == 1 && table->first->hex_cells);
        return counts && fits ? NUMBERING : VALUES;
    }
    bool one_too_wide = seen.narrowest == seen.widest && others >= 16 && !(others & (others - 1));
    bool unnamed = header && header->count == others && others > 1 && !table->labels;
    bool fractions = 2 * seen.fractions >= seen.cells, long_run = seen.height >= SHORT_RUN;
    if (!counts) {
        return fractions && (unnamed || one_too_wide) ? UNCLEAR : VALUES;
    }
    if (one_too_wide || (unnamed && fractions) || (long_run && table->kind == LR_TEXT_SAMPLES)) {
        return NUMBERING;
    }
    return fractions || others > 1 || long_run ? UNCLEAR : VALUES;
}

lr_status lr_text_table_find_labels(lr_text_table *table, lr_error *error)
{
    const lr_row_summary *header = table->header;
    census seen = take_census(table->first, table->end);
    table->indent = seen.indent;
    table->labels = has_label_column(table, seen);
    LR_TRY(lr_check_commas(table, error));
    if (has_numbered_names(header)) {
        lr_range named = {header->indent, header->indent + header->count};
        LR_TRY(lr_check_column_order(table, named, error));
        if (header->count > seen.widest) {
            return LR_REFUSE_LINE(table, header->line, error,
                                  " names %zu columns, but no row fills more than %zu; fill the "
                                  "others, or start the line with #",
                                  header->count, seen.widest);
        }
    }
    LR_TRY(table->labels ? check_labels(table, error) : LR_OK);
    verdict index = judge_index_column(table, seen);
    if (index == UNCLEAR) {
        const char *top = table->first->lead_texts[table->labels].text;
        return LR_REFUSE_LINE(table, table->first->line, error,
                              ": the column that starts with '%s' may number the rows or hold "
                              "values; remove it if it numbers them, or else write '%s.0'",
                              top, top);
    }
    table->labels += index == NUMBERING;
    return LR_OK;
}
