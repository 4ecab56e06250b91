/* Between commas, a number with a comma of its own falls apart into two cells. The parts show
 * patterns that values of one kind do not, and a table with such a pattern is refused. */
#include "io/text/table.h"

#include "base/sizes.h"

#include <stdio.h>

/* One random value in three is above both its neighbours, so 8 in a row are so about once in
 * 1,000 tables. */
enum { MIN_PAIRS = 8, MIN_PERCENT = 90 };

static lr_cell cell_at(const lr_row *row, size_t index)
{
    return lr_row_cell(row, row->indent + index);
}

/* Decimal commas leave pairs of whole numbers, whose second is never negative. Probabilities and
 * their logarithms (0,25,0,75 or -3,5,-12,25) have no positive first. In other numbers, as in
 * 12,5,13,0,11,5, the seconds are all peaks or all valleys. An odd cell is the row's label. */
static lr_comma_signs find_pairs(const lr_row *row)
{
    lr_comma_signs signs = {0};
    bool any_positive = false, any_fraction = false;
    double first = cell_at(row, row->count % 2).value;
    for (size_t i = row->count % 2; i < row->count; i += 2) {
        double second = cell_at(row, i + 1).value, next = cell_at(row, i + 2).value;
        if (!(second >= 0)) {
            return (lr_comma_signs){0};
        }
        any_positive |= !(first <= 0);
        any_fraction |= second > 1;
        signs.pairs += i + 2 < row->count;
        signs.peaks += second > first && second > next;
        signs.valleys += second < first && second < next;
        first = next;
    }
    signs.all_decimal = any_fraction && !any_positive;
    return signs;
}

/* A cut is a comma that may separate thousands, as between 1 and 234.5. Whole numbers of three
 * digits often stand side by side, so they count only before a fraction or after another cut. */
static void find_cuts(const lr_row *row, lr_comma_signs *signs)
{
    bool after_cut = false;
    for (size_t i = 0; i + 1 < row->count; i++) {
        const char *next = lr_row_text(row, row->indent + i + 1);
        bool is_group = strspn(next, "0123456789") == 3 && !strpbrk(next, "eE");
        lr_cell cell = is_group ? cell_at(row, i) : (lr_cell){0};
        bool cut = cell.whole && cell.value != 0 && cell.value > -1000 &&
                   cell.value < (after_cut || next[3] == '.' ? 1000 : 100);
        if (cut && signs->cuts++ == 0) {
            signs->first_cut_column = i;
            snprintf(signs->first_cut.text, sizeof signs->first_cut.text, "%s,%s",
                     lr_row_text(row, row->indent + i), next);
        }
        signs->cut_wholes += cut ? (size_t)!after_cut + !next[3] : 0;
        after_cut = cut;
    }
}

lr_comma_signs lr_find_comma_signs(const lr_row *row, size_t wholes)
{
    bool in_pairs = row->count >= 4 && wholes >= row->count - row->count % 2;
    lr_comma_signs signs = in_pairs ? find_pairs(row) : (lr_comma_signs){0};
    if (row->count == 2) {
        lr_cell line;
        lr_cell_parse(row->line.text, &line);
        signs.all_decimal = line.may_group;
    }
    if (!strstr(row->line.text, ", ")) { /* no number has a blank after its own comma */
        find_cuts(row, &signs);
    }
    return signs;
}

/* Only scores are suspect for alternating. Samples may really do so, with a clock. */
static bool has_decimal_commas(const lr_text_table *table)
{
    bool all_decimal = true, all_pairs = table->kind == LR_TEXT_SCORES;
    size_t pairs = 0, peaks = 0, valleys = 0;
    for (const lr_row_summary *row = table->first; row < table->end; row++) {
        bool even = (row->count - table->labels) % 2 == 0;
        all_decimal &= row->commas.all_decimal && (even || row->count == 2);
        all_pairs &= even && row->commas.pairs > 0;
        pairs += row->commas.pairs;
        peaks += row->commas.peaks;
        valleys += row->commas.valleys;
    }
    return all_decimal ||
           (all_pairs && pairs >= MIN_PAIRS && 100 * lr_max(peaks, valleys) >= MIN_PERCENT * pairs);
}

/* One column of samples such as 0,25 looks like two columns of whole numbers. */
static bool may_be_one_column(const lr_text_table *table)
{
    bool all = table->kind == LR_TEXT_SAMPLES && table->first->count == 2 &&
               (!table->header || table->header->count != 2);
    for (const lr_row_summary *row = table->first; all && row < table->end; row++) {
        all = row->count <= 2 && row->wholes == row->count && !(row->lead[1].value < 0);
    }
    return all;
}

/* The first row with a cut, if joining the cells at all cuts makes the rows equally long and
 * explains something: their lengths, all their whole numbers, or a width that is no power of 2. */
static const lr_row_summary *find_thousands(const lr_text_table *table)
{
    const lr_row_summary *found = NULL;
    size_t joined = table->first->count - table->first->commas.cuts, cuts = 0, cells = 0;
    bool ragged = false, other_wholes = false;
    for (const lr_row_summary *row = table->first; row < table->end; row++) {
        const lr_comma_signs *signs = &row->commas;
        if (row->count - signs->cuts != joined ||
            (signs->cuts && signs->first_cut_column < table->labels)) {
            return NULL;
        }
        found = found || !signs->cuts ? found : row;
        ragged |= row->count != table->first->count;
        other_wholes |= row->wholes > signs->cut_wholes + table->labels;
        cuts += signs->cuts;
        cells += row->count;
    }
    size_t guesses = table->kind == LR_TEXT_SCORES ? joined - table->labels : 0;
    bool explains = ragged || (cuts >= 2 && !other_wholes && 4 * cuts >= cells) ||
                    (guesses >= 16 && !(guesses & (guesses - 1)));
    return explains ? found : NULL;
}

lr_status lr_check_commas(const lr_text_table *table, lr_error *error)
{
    if (table->rows.separator != ',' || table->kind == LR_TEXT_BYTES) {
        return LR_OK;
    }
    const lr_row_summary *row = table->first;
    bool one_column = may_be_one_column(table);
    if (one_column || has_decimal_commas(table)) {
        return LR_REFUSE_LINE(table, row->line, error, ": '%s,%s' may be one number or two; %s",
                              row->lead_texts[0].text, row->lead_texts[1].text,
                              one_column ? "end each line with a semicolon if it is one, or else "
                                           "add a header such as time,volts"
                                         : "separate the numbers by semicolons");
    }
    row = find_thousands(table);
    return row ? LR_REFUSE_LINE(table, row->line, error,
                                ": the comma in '%s' may separate thousands; save the numbers "
                                "without such commas, or separate the cells by semicolons",
                                row->commas.first_cut.text)
               : LR_OK;
}
