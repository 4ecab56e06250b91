#include "io/text/units.h"

#include "base/sizes.h"

#include <string.h>
#include <strings.h>

/* "mV" or "Millivolts" gives 0.001. No scope measures megavolts, so letter case does not matter. */
static double parse_unit(const char *text, size_t length)
{
    static const struct {
        const char *name;
        double factor;
    } prefixes[] = {
        {"", 1},          {"k", 1e3},       {"m", 1e-3},    {"milli", 1e-3},
        {"u", 1e-6},      {"micro", 1e-6},  {"n", 1e-9},    {"nano", 1e-9},
        {"\u00b5", 1e-6}, {"\u03bc", 1e-6}, {"\xb5", 1e-6}, /* the last is Latin-1's */
    };
    static const char *const units[] = {"V",      "volt",    "volts", "A",    "amp",  "amps",
                                        "ampere", "amperes", "W",     "watt", "watts"};
    for (size_t i = 0; i < LR_COUNT_OF(prefixes); i++) {
        size_t size = strlen(prefixes[i].name);
        if (size >= length || strncasecmp(text, prefixes[i].name, size) != 0) {
            continue;
        }
        for (size_t j = 0; j < LR_COUNT_OF(units); j++) {
            if (size + strlen(units[j]) == length &&
                strncasecmp(text + size, units[j], length - size) == 0) {
                return prefixes[i].factor;
            }
        }
    }
    return 0;
}

/* The unit that ends a cell, as in "(mV)", "CH1 [mV]", "U/mV", "ch1_mV", "U in mV" or "CH1mV". */
static double find_unit(const char *text, bool *is_alone)
{
    size_t end = strlen(text);
    bool bracketed = end > 0 && strchr(")]", text[end - 1]);
    end -= bracketed;
    size_t begin = end;
    while (begin > 0 && !strchr("([ /_-:0123456789", text[begin - 1])) {
        begin--;
    }
    *is_alone = begin == (bracketed ? 1 : 0);
    bool names_channel = !bracketed && end - begin == 1 && (text[begin] | 0x20) != 'v'; /* as A */
    return names_channel || strcmp(text, "NA") == 0 ? 0 : parse_unit(text + begin, end - begin);
}

void lr_column_titles_add(lr_column_titles *titles, const lr_row *row, bool is_header)
{
    for (size_t i = 0; i < LR_TITLED_COLUMNS; i++) {
        lr_column_title *title = &titles->columns[i];
        const char *text = lr_row_text(row, i);
        bool is_alone;
        double unit = find_unit(text, &is_alone);
        title->unit = unit != 0 && (is_alone || is_header) ? unit : title->unit;
        title->above_unit = unit != 0 && is_alone;
        if (!title->above_unit) {
            lr_cell cell;
            lr_cell_parse(text, &cell);
            title->name = (lr_quote){0};
            lr_quote_first(&title->name, cell.kind == LR_CELL_WORD ? text : "", row->line.number);
        }
    }
}
