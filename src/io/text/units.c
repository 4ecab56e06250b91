#include "io/text/units.h"

#include "base/sizes.h"

#include <fnmatch.h>
#include <stdio.h>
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

/* The unit that ends at `end`, as in "(mV)", "CH1 [mV]", "U/mV", "ch1_mV", "U in mV" or "CH1mV". */
static double find_last_unit(const char *text, size_t end, bool *is_alone)
{
    bool bracketed = end > 0 && strchr(")]", text[end - 1]);
    bool is_whole = !text[end];
    end -= bracketed;
    size_t begin = end;
    while (begin > 0 && !strchr("([ /_-:=0123456789", text[begin - 1])) {
        begin--;
    }
    *is_alone = is_whole && begin == (bracketed ? 1 : 0);
    bool names_channel = !bracketed && end - begin == 1 && (text[begin] | 0x20) != 'v'; /* as A */
    return names_channel || strcmp(text, "NA") == 0 ? 0 : parse_unit(text + begin, end - begin);
}

/* At the end, or in the first brackets, as in LabVIEW's "Voltage (mV) - Plot 0". */
static double find_unit(const char *text, bool *is_alone)
{
    double unit = find_last_unit(text, strlen(text), is_alone);
    size_t bracket = strcspn(text, ")]");
    return unit == 0 && text[bracket] ? find_last_unit(text, bracket + 1, is_alone) : unit;
}

/* Unlike "ch1", the 50 in "range: 50 mV" is a setting, whose unit need not be that of the samples.
 */
static bool has_number(const char *text)
{
    return fnmatch("*[!a-zA-Z0-9_][0-9]*", text, 0) == 0;
}

void lr_column_titles_add_remark(lr_column_titles *titles, const char *line)
{
    char copy[256], *rest;
    snprintf(copy, sizeof copy, "%s", line);
    bool may_be_header = strchr("#%/", *line) && !has_number(copy);
    for (char *part = strtok_r(copy, ",;\t", &rest); part; part = strtok_r(NULL, ",;\t", &rest)) {
        for (char *end = part + strlen(part); end > part && end[-1] == ' ';) {
            *--end = '\0';
        }
        bool counts = may_be_header || (strcasestr(part, "unit") && !has_number(part));
        double unit = counts ? find_unit(part, &(bool){false}) : 0;
        titles->remarks_differ |= unit != 0 && titles->remarked != 0 && unit != titles->remarked;
        titles->remarked = unit != 0 ? unit : titles->remarked;
    }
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
