#include "io/text/columns.h"

#include "base/range.h"
#include "base/sizes.h"
#include "io/set_part.h"
#include "io/text/bytes.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

enum {
    MAX_CHANNELS = 8,
    MAX_BYTE_COLUMNS = 64, /* more, as pt0 to pt999, are points of a trace */
    LONG_RUN = 8,          /* random values rise so often in a row once in 9! times */
};

static void add_array(lr_text_columns *found, const char *name, lr_range columns, bool holds_bytes)
{
    lr_text_array *array = &found->arrays[found->count++];
    *array = (lr_text_array){.columns = columns, .holds_bytes = holds_bytes};
    snprintf(array->name.text, sizeof array->name.text, "%s", name);
}

/* Moves `group` on to the next columns whose names differ only in their numbers. */
static bool next_group(const lr_container *container, const lr_row *header, lr_text_array *group)
{
    size_t begin = lr_max(group->columns.end, header->indent), end = begin;
    size_t width = header->indent + header->count;
    if (begin == width) {
        return false;
    }
    lr_quote stem = lr_name_stem(lr_row_text(header, begin));
    while (end < width && !strcmp(lr_name_stem(lr_row_text(header, end)).text, stem.text)) {
        end++;
    }
    bool chosen =
        container->role != LR_TRACES && container->chosen && !strcmp(container->chosen, stem.text);
    *group = (lr_text_array){stem,
                             {begin, end},
                             end - begin <= MAX_BYTE_COLUMNS &&
                                 (chosen || lr_name_means_bytes(stem.text))};
    return true;
}

/* Whether the header names the arrays of a set, and is not a title that happens to hold the word
 * "key". If so, `samples` is their columns, or empty if the user must choose. */
static bool names_arrays(const lr_container *container, const lr_text_table *table, size_t width,
                         lr_range *samples)
{
    const lr_row_summary *header = table->header;
    if (!header || (header->hex_cells && !header->numbered_words)) {
        return false;
    }
    lr_text_array group = {0};
    bool has_bytes = false;
    size_t others = 0, runs = 0;    /* columns without bytes, and groups of several such columns */
    lr_range span = {0}, run = {0}; /* from the first to the last of those, and the last run */
    while (next_group(container, &table->names, &group)) {
        size_t length = group.holds_bytes ? 0 : lr_range_length(group.columns);
        has_bytes |= group.holds_bytes;
        span = length ? (lr_range){others ? span.begin : group.columns.begin, group.columns.end}
                      : span;
        run = length > 1 ? group.columns : run;
        runs += length > 1;
        others += length;
    }
    if (has_bytes && others == 1 && !group.holds_bytes && span.end < width &&
        lr_name_is_usual(group.name.text, LR_TRACES)) {
        *samples = (lr_range){span.begin, width}; /* "plaintext,samples" names the rest at once */
        return true;
    }
    size_t longest = lr_range_length(run);
    *samples = runs == 1 && 2 * longest > others              ? run
               : runs == 0 && lr_range_length(span) == others ? span
                                                              : (lr_range){0};
    bool fits = group.columns.end == width;
    return has_bytes
               ? fits || header->numbered_words + header->wholes >= LONG_RUN
               : fits && container->role == LR_TRACES && others > longest && longest > MAX_CHANNELS;
}

static lr_status find_named(const lr_container *container, const lr_text_table *table,
                            lr_range samples, lr_text_columns *found, lr_error *error)
{
    const lr_row *header = &table->names;
    if (samples.end <= header->indent + header->count) {
        found->width = header->indent + header->count;
        found->width_line = header->line.number;
    }
    for (lr_text_array group = {0}; next_group(container, header, &group);) {
        if (found->count == LR_MAX_TEXT_ARRAYS) {
            return LR_REFUSE_LINE(table, header->line.number, error,
                                  " names more than %d arrays; give the samples one name and "
                                  "their numbers, as in s0,s1,s2",
                                  LR_MAX_TEXT_ARRAYS);
        }
        LR_TRY(*group.name.text ? lr_check_column_order(table, group.columns, error) : LR_OK);
        if (group.holds_bytes || (container->role == LR_TRACES && !samples.end)) {
            found->arrays[found->count++] = group;
        } else if (container->role == LR_TRACES && group.columns.begin == samples.begin) {
            add_array(found, "traces", samples, false);
        }
    }
    return LR_OK;
}

static bool means_time(const char *name)
{
    const char *names[] = {"time", "second", "sequence", "x-axis"};
    for (size_t i = 0; i < LR_COUNT_OF(names); i++) {
        if (strncasecmp(name, names[i], strlen(names[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* Times that are printed with few digits may repeat. The head of a wide table has few rows, which
 * may rise by chance, so there the intervals must also be even. 0, 1, 2... numbers the traces,
 * unless there is only one other column. */
static bool first_column_is_time(const lr_text_table *table)
{
    const lr_row_summary *first = table->first;
    bool wide = first->count > MAX_CHANNELS + 1, counts = first->lead->whole;
    size_t gaps = 0, rises = 0;
    for (const lr_row_summary *row = first; row + 1 < table->end; row++, gaps++) {
        double gap = row[1].lead->value - row->lead->value;
        double first_gap = first[1].lead->value - first->lead->value;
        if (gap < 0 || (wide && fabs(gap - first_gap) > first_gap / 10)) {
            break;
        }
        rises += gap > 0;
        counts &= gap == 1;
    }
    return (!wide && table->header && means_time(table->header->lead_texts->text)) ||
           (gaps >= LONG_RUN && 2 * rises > gaps && (!counts || first->count == 2));
}

/* PicoScope and Rigol name the channels in the line above their units. */
static bool names_lie_above_units(const lr_text_table *table)
{
    const lr_row_summary *first = table->first;
    bool all = true;
    for (size_t i = first->indent + 1; i < first->indent + first->count; i++) {
        lr_column_title title = lr_column_title_at(&table->titles, i);
        all &= title.above_unit && *title.name.text &&
               strcmp(title.name.text, lr_column_title_at(&table->titles, i - 1).name.text) != 0;
    }
    return all;
}

/* As NAME, or NAME:A:B. */
static bool is_chosen(const char *chosen, const char *name)
{
    size_t length = strlen(name);
    return chosen && strncmp(chosen, name, length) == 0 &&
           (!chosen[length] || chosen[length] == ':');
}

/* A scope's channels go by their names, or else by their places. A single one needs no name. */
static lr_status find_channels(const lr_text_table *table, const char *chosen,
                               lr_text_columns *found, lr_error *error)
{
    const lr_row_summary *first = table->first;
    if (first->count > MAX_CHANNELS + 1) {
        return LR_REFUSE_LINE(table, first->line, error,
                              ": the column that starts with '%s' rises like a time; remove it, "
                              "and save one trace a row",
                              first->lead_texts->text);
    }
    found->downwards = found->has_time = true;
    const lr_row *names = &table->names;
    bool named = names->count == first->count;
    for (size_t i = names->indent + 2; i < names->indent + names->count; i++) {
        named &= strcmp(lr_row_text(names, i), lr_row_text(names, i - 1)) != 0;
    }
    bool by_place = chosen && strncmp(chosen, "column", strlen("column")) == 0;
    bool above = !by_place && names_lie_above_units(table);
    for (size_t i = 1; i < first->count; i++) {
        char place[32];
        snprintf(place, sizeof place, "column%zu", i);
        lr_quote title = lr_column_title_at(&table->titles, first->indent + i).name;
        const char *name = above   ? title.text
                           : named ? lr_row_text(names, names->indent + i)
                                   : place;
        lr_quote bare = {0}; /* as CH2 of "CH2 (V)" */
        size_t length = strcspn(name, "([");
        snprintf(bare.text, sizeof bare.text, "%.*s",
                 (int)(length - (length && name[length - 1] == ' ')), name);
        name = is_chosen(chosen, bare.text) ? bare.text : name;
        add_array(found, first->count > 2 || is_chosen(chosen, name) ? name : "",
                  (lr_range){first->indent + i, first->indent + i + 1}, false);
    }
    return LR_OK;
}

static lr_status find_one_array(lr_text_table *table, lr_text_columns *found, lr_error *error)
{
    const lr_row_summary *header = table->header;
    size_t width = found->width;
    bool may_have_time = header && header->count == width && width <= MAX_CHANNELS + 1 &&
                         !means_time(header->lead_texts->text);
    for (size_t i = 1; may_have_time && i < width; i++) {
        const char *name = lr_row_text(&table->names, header->indent + i);
        if (means_time(name)) {
            return LR_REFUSE_LINE(table, header->line, error,
                                  ": make '%.40s' the first column, or remove it", name);
        }
    }
    LR_TRY(lr_text_table_find_labels(table, error));
    size_t begin = table->indent + table->labels;
    bool only_times = table->kind == LR_TEXT_SAMPLES && table->rows.separator != ' ' &&
                      width == 1 && header && header->count == 2 &&
                      means_time(header->lead_texts->text);
    if (begin >= width || only_times) {
        return LR_REFUSE_LINE(table, table->first->line, error, " holds no values after '%s'",
                              table->first->lead_texts->text);
    }
    bool bytes = table->kind == LR_TEXT_BYTES;
    found->downwards = !bytes && begin + 1 == width;
    found->width = bytes ? 0 : width;
    add_array(found, "", (lr_range){begin, bytes ? LR_TO_END : width}, bytes);
    return LR_OK;
}

/* FILE:A:B becomes an array of that name, so that the cells outside it may hold anything. A header
 * may show a column of labels, which does not count. Scopes' narrow tables and texts in hex are
 * left to be cut later, as their columns are not those of their arrays. */
static lr_status find_range(const lr_container *container, lr_text_table *table,
                            lr_text_columns *found, lr_error *error)
{
    char name[sizeof found->arrays->name.text] = "";
    lr_range range;
    bool bytes = table->kind == LR_TEXT_BYTES;
    if (!container->chosen || found->width <= MAX_CHANNELS + 1 ||
        (bytes ? table->first->has_padded || 2 * table->first->hex_cells >= found->width
               : table->header != NULL) ||
        snprintf(name, sizeof name, ":%s", container->chosen) >= (int)sizeof name ||
        lr_name_columns(name, &range) != name) {
        return LR_OK;
    }
    /* A table too wide for texts alone must have the same labels as when it is read for its
     * samples. */
    table->kind = found->width > MAX_BYTE_COLUMNS ? LR_TEXT_SAMPLES : table->kind;
    LR_TRY(table->header ? lr_text_table_find_labels(table, error) : lr_check_commas(table, error));
    size_t begin = table->indent + table->labels;
    LR_TRY(lr_range_resolve(container->file.name, "columns", found->width - begin, &range, error));
    add_array(found, container->chosen, (lr_range){begin + range.begin, begin + range.end}, bytes);
    return LR_OK;
}

lr_status lr_text_find_columns(const lr_container *container, lr_text_table *table,
                               lr_text_columns *columns, lr_error *error)
{
    const lr_row_summary *first = table->first;
    columns->width = first->indent + first->count;
    columns->width_line = first->line;
    lr_range samples;
    if (names_arrays(container, table, columns->width, &samples)) {
        return find_named(container, table, samples, columns, error);
    }
    LR_TRY(find_range(container, table, columns, error));
    LR_TRY(container->role == LR_GROUPS || (container->role != LR_TRACES && columns->count)
               ? LR_OK
               : lr_text_find_unnamed(container, table, columns, error));
    if (columns->count) {
        return LR_OK;
    }
    return container->role == LR_TRACES && first->count >= 2 && first_column_is_time(table)
               ? find_channels(table, container->chosen, columns, error)
               : find_one_array(table, columns, error);
}
