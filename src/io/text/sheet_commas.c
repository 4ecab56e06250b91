/* Between commas, a number with a comma of its own falls apart into two. The parts show a pattern
 * that values of one kind do not. */
#include "io/text/sheet.h"

/* One random value in three is above both its neighbours. */
enum { TELLING_PAIRS = 8, TELLING_PERCENT = 90 };

static bool may_be_pairs(const lr_sheet_row *row, size_t labels)
{
    size_t count = row->count - labels;
    return row->wholes >= count && count >= 4 && count % 2 == 0;
}

/* As probabilities or their logarithms with decimal commas: 0,25,0,75 or -3,5,-12,25. */
static bool has_split_logarithms(lr_region table, const lr_sheet_row *row)
{
    const double *values = table.sheet->values + row->begin;
    bool split = may_be_pairs(row, table.labels);
    bool any_fraction = false;
    for (size_t i = table.labels; split && i < row->count; i += 2) {
        split = values[i] <= 0 && values[i + 1] >= 0;
        any_fraction |= values[i + 1] > 1;
    }
    return split && any_fraction;
}

/* As 12,5,13,0,11,5: every second value is of another size, and never negative. Samples may really
 * alternate like that, with a clock. */
static bool alternates(lr_region table)
{
    size_t pairs = 0, peaks = 0, valleys = 0;
    for (const lr_sheet_row *row = table.first; row < table.end; row++) {
        if (table.sheet->kind != LR_SHEET_SCORES || !may_be_pairs(row, table.labels)) {
            return false;
        }
        const double *values = table.sheet->values + row->begin;
        for (size_t i = table.labels + 1; i + 1 < row->count; i += 2, pairs++) {
            if (values[i] < 0) {
                return false;
            }
            peaks += values[i] > values[i - 1] && values[i] > values[i + 1];
            valleys += values[i] < values[i - 1] && values[i] < values[i + 1];
        }
    }
    return pairs >= TELLING_PAIRS &&
           100 * (peaks > valleys ? peaks : valleys) >= TELLING_PERCENT * pairs;
}

static bool has_decimal_commas(lr_region table)
{
    bool all = true;
    for (const lr_sheet_row *row = table.first; all && row < table.end; row++) {
        all = row->lone_number.line || has_split_logarithms(table, row);
    }
    return all || alternates(table);
}

static bool is_usual_width(size_t count)
{
    return count >= 16 && !(count & (count - 1));
}

/* The first row with a comma that parts thousands; else NULL. Joining the parts must make the rows
 * equally long, and explain something: their lengths, or all the whole numbers. */
static const lr_sheet_row *find_thousands(lr_region table)
{
    const lr_sheet_row *found = NULL;
    size_t joined = table.first->count - table.first->thousands.cuts;
    size_t cuts = 0, cells = 0;
    bool ragged = false, other_wholes = false;
    for (const lr_sheet_row *row = table.first; row < table.end; row++) {
        lr_thousands seen = row->thousands;
        if (row->count - seen.cuts != joined || (seen.cuts && seen.first_column < table.labels)) {
            return NULL;
        }
        found = found || !seen.cuts ? found : row;
        ragged |= row->count != table.first->count;
        other_wholes |= row->wholes > seen.wholes + table.labels;
        cuts += seen.cuts;
        cells += row->count;
    }
    bool explains = ragged || (cuts >= 2 && !other_wholes && 4 * cuts >= cells) ||
                    (table.sheet->kind == LR_SHEET_SCORES && is_usual_width(joined - table.labels));
    return explains ? found : NULL;
}

lr_status lr_sheet_check_commas(lr_region table, lr_error *error)
{
    if (table.sheet->separator != ',') {
        return LR_OK;
    }
    const lr_leading_cell *cells = table.first->leading;
    if (has_decimal_commas(table)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: cells as in '%s,%s' may be one number or two; part the numbers "
                       "by semicolons",
                       table.first->line, cells[0].cell.text, cells[1].cell.text);
    }
    const lr_sheet_row *row = find_thousands(table);
    if (row) {
        const double *values = table.sheet->values + row->begin + row->thousands.first_column;
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: the comma in '%g,%.12g' may part thousands; save the numbers "
                       "without such commas, or part the cells by semicolons",
                       row->line, values[0], values[1]);
    }
    return LR_OK;
}
