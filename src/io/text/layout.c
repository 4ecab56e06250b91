#include "io/text/layout.h"

#include "base/sizes.h"
#include "io/roles.h"
#include "io/text/bytes.h"
#include "io/text/sheet.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

enum {
    MAX_CHANNELS = 8,
    MAX_BYTE_COLUMNS = 64, /* more, as pt0 to pt999, are points of a trace */
    TEKTRONIX_MARGIN = 3,
    TELLING_RUN = 8,
};

typedef struct {
    const lr_container *container;
    lr_region table;
    lr_row header; /* without cells if there is none */
    size_t width;
} head;

static void add_part(lr_text_layout *layout, const char *name, lr_range columns, bool holds_bytes)
{
    lr_text_part *part = &layout->parts[layout->part_count++];
    *part = (lr_text_part){.columns = columns, .holds_bytes = holds_bytes};
    snprintf(part->name.text, sizeof part->name.text, "%s", name);
}

/* Neighbouring columns whose names differ only in their numbers. */
typedef struct {
    lr_quoted_cell stem, misplaced;
    lr_range columns;
    const char *next_cell;
} group;

static group first_group(const head *file)
{
    return (group){.columns.end = file->header.indent, .next_cell = file->header.cells};
}

static bool next_group(const head *file, group *found)
{
    size_t end = file->header.indent + file->header.count;
    size_t column = found->columns.end;
    const char *cell = found->next_cell;
    if (column == end) {
        return false;
    }
    *found = (group){.stem = lr_cell_stem(cell), .columns.begin = column};
    for (size_t least = 0; column < end && !strcmp(lr_cell_stem(cell).text, found->stem.text);
         column++, cell = lr_cell_after(cell)) {
        if (lr_cell_ordinal(cell) < least) {
            lr_quote_first(&found->misplaced, cell, file->header.line.number);
        }
        least = lr_cell_ordinal(cell) + 1;
    }
    found->columns.end = column;
    found->next_cell = cell;
    return true;
}

static bool holds_bytes(const head *file, const group *columns)
{
    const char *chosen = file->container->chosen;
    return lr_range_length(columns->columns) <= MAX_BYTE_COLUMNS &&
           (lr_name_means_bytes(columns->stem.text) ||
            (file->container->role != LR_TRACES && chosen && !strcmp(chosen, columns->stem.text)));
}

typedef struct {
    size_t byte_groups, runs; /* a run is several columns that hold no bytes */
    size_t others;            /* columns that hold no bytes */
    lr_range span, run;       /* from the first to the last of those, and the last run */
    group last;
} group_census;

static group_census count_groups(const head *file)
{
    group_census seen = {.last = first_group(file)};
    while (next_group(file, &seen.last)) {
        lr_range columns = seen.last.columns;
        if (holds_bytes(file, &seen.last)) {
            seen.byte_groups++;
            continue;
        }
        seen.span = (lr_range){seen.others ? seen.span.begin : columns.begin, columns.end};
        seen.others += lr_range_length(columns);
        if (lr_range_length(columns) > 1) {
            seen.runs++;
            seen.run = columns;
        }
    }
    return seen;
}

static bool run_is_the_samples(const group_census *seen)
{
    return seen->runs == 1 && 2 * lr_range_length(seen->run) > seen->others;
}

/* As "plaintext,key,samples", where the last name stands for the rest of the row. */
static bool last_name_runs_on(const head *file, const group_census *seen)
{
    return seen->byte_groups && seen->others == 1 && seen->span.end == seen->last.columns.end &&
           seen->span.end < file->width && lr_name_is_usual(seen->last.stem.text, LR_TRACES);
}

/* Rather than a title that happens to hold the word "key". */
static bool names_the_columns(const head *file, const group_census *seen)
{
    const lr_sheet_row *header = file->table.header;
    if (!header || (header->byte_cells && !header->numbered_words)) {
        return false;
    }
    bool fits = header->indent + header->count == file->width;
    if (seen->byte_groups) {
        return fits || last_name_runs_on(file, seen) ||
               header->numbered_words + header->wholes >= TELLING_RUN;
    }
    return fits && file->container->role == LR_TRACES &&
           seen->others > lr_range_length(seen->run) && lr_range_length(seen->run) > MAX_CHANNELS;
}

static lr_status lay_out_by_names(const head *file, const group_census *seen,
                                  lr_text_layout *layout, lr_error *error)
{
    lr_range samples = run_is_the_samples(seen) ? seen->run : (lr_range){0};
    if (last_name_runs_on(file, seen)) {
        samples = (lr_range){seen->span.begin, file->width};
    } else {
        layout->width = seen->last.columns.end;
        layout->width_line = file->header.line.number;
    }
    if (seen->runs == 0 && !samples.end && lr_range_length(seen->span) == seen->others) {
        samples = seen->span;
    }
    bool wants_samples = file->container->role == LR_TRACES;
    for (group found = first_group(file); next_group(file, &found);) {
        if (layout->part_count == LR_MAX_TEXT_PARTS) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "line %zu names more than %d arrays; give the samples one name and "
                           "their numbers, as in s0,s1,s2",
                           file->header.line.number, LR_MAX_TEXT_PARTS);
        }
        if (*found.stem.text && found.misplaced.line) {
            return LR_FAIL(
                error, LR_BAD_INPUT,
                "line %zu: the column '%s' is out of order; put the columns in rising order",
                found.misplaced.line, found.misplaced.text);
        }
        if (holds_bytes(file, &found)) {
            add_part(layout, found.stem.text, found.columns, true);
        } else if (wants_samples && !samples.end) {
            add_part(layout, found.stem.text, found.columns, false);
        } else if (wants_samples && found.columns.begin == samples.begin) {
            add_part(layout, "traces", samples, false);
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
 * may rise by chance, so there the steps must also be even. */
static bool first_column_is_time(const head *file)
{
    lr_region table = file->table;
    bool wide = table.first->count > MAX_CHANNELS + 1;
    size_t steps = 0, rises = 0;
    bool counts = table.first->leading->number.whole;
    for (const lr_sheet_row *row = table.first; row + 1 < table.end; row++, steps++) {
        double step = row[1].leading->number.value - row->leading->number.value;
        double first = table.first[1].leading->number.value - table.first->leading->number.value;
        if (step < 0 || (wide && fabs(step - first) > first / 10)) {
            break;
        }
        rises += step > 0;
        counts &= step == 1;
    }
    return (!wide && file->header.count && means_time(file->header.cells)) ||
           (steps >= TELLING_RUN && 2 * rises > steps && (!counts || table.first->count == 2));
}

/* Channels go by their names, or else by their places. */
static void lay_out_channels(const head *file, lr_text_layout *layout)
{
    const lr_sheet_row *first = file->table.first;
    layout->downwards = layout->has_time = true;
    layout->time_column = first->indent;
    bool named = file->header.count == first->count;
    const char *name = file->header.cells;
    for (size_t i = 1; i < first->count; i++) {
        name = named ? lr_cell_after(name) : "";
        add_part(layout, first->count > 2 ? name : "",
                 (lr_range){first->indent + i, first->indent + i + 1}, false);
        named &= i == 1 || strcmp(name, layout->parts[i - 2].name.text) != 0;
    }
    for (size_t i = 0; !named && first->count > 2 && i < layout->part_count; i++) {
        snprintf(layout->parts[i].name.text, sizeof layout->parts[i].name.text, "column%zu", i + 1);
    }
}

/* One column of decimals such as 0,25 looks like two of whole numbers. */
static bool may_be_one_column(lr_region table)
{
    bool all = table.sheet->separator == ',' && (!table.header || table.header->count != 2);
    for (const lr_sheet_row *row = table.first; all && row < table.end; row++) {
        all = row->count <= 2 && row->wholes == row->count && !(row->leading[1].number.value < 0);
    }
    return all;
}

static lr_status check_time_is_first(const head *file, lr_error *error)
{
    const char *name = file->header.cells;
    for (size_t i = 1; file->header.count == file->width && i < file->width; i++) {
        name = lr_cell_after(name);
        if (means_time(name) && !means_time(file->header.cells) &&
            file->width <= MAX_CHANNELS + 1) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "line %zu: make '%.40s' the first column, or remove it",
                           file->header.line.number, name);
        }
    }
    return LR_OK;
}

static lr_status lay_out_one_array(head *file, lr_text_layout *layout, lr_error *error)
{
    lr_region *table = &file->table;
    const lr_sheet_row *first = table->first;
    bool bytes = table->sheet->kind == LR_SHEET_BYTES;
    if (!bytes && first->count == 2 && may_be_one_column(*table)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: '%s,%s' may be one number or two; end each line with a "
                       "semicolon if it is one, or else add a header such as time,volts",
                       first->line, first->leading[0].cell.text, first->leading[1].cell.text);
    }
    LR_TRY(check_time_is_first(file, error));
    LR_TRY(lr_sheet_find_labels(table, error));
    size_t begin = lr_region_indent(*table) + table->labels;
    if (begin >= file->width) {
        return LR_FAIL(error, LR_BAD_INPUT, "line %zu holds no values", first->line);
    }
    layout->downwards = !bytes && begin + 1 == file->width;
    layout->width = bytes ? 0 : file->width;
    add_part(layout, "", (lr_range){begin, bytes ? LR_TO_END : file->width}, bytes);
    return LR_OK;
}

static lr_status lay_out(head *file, lr_text_layout *layout, lr_error *error)
{
    const lr_sheet_row *first = file->table.first;
    layout->first_line = layout->width_line = first->line;
    layout->width = file->width = first->indent + first->count;
    if (file->table.shape) {
        layout->rows = file->table.shape->shape[0];
        layout->rows_line = file->table.shape->line;
    }
    group_census seen = count_groups(file);
    if (names_the_columns(file, &seen)) {
        return lay_out_by_names(file, &seen, layout, error);
    }
    if (file->container->role != LR_TRACES || first->count < 2 || !first_column_is_time(file)) {
        return lay_out_one_array(file, layout, error);
    }
    if (first->count > MAX_CHANNELS + 1) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: the column that starts with '%s' rises like a time; remove it, "
                       "and save one trace a row",
                       first->line, first->leading->cell.text);
    }
    lay_out_channels(file, layout);
    return LR_OK;
}

/* Tektronix writes its settings in three columns beside the data, and starts with this one. */
static const lr_sheet_row *find_side_header(const lr_sheet *sheet)
{
    for (const lr_sheet_row *row = sheet->rows; row < sheet->rows + sheet->row_count; row++) {
        if (row->count >= TEKTRONIX_MARGIN + 2 &&
            strcasecmp(row->leading->cell.text, "Record Length") == 0) {
            return row;
        }
    }
    return NULL;
}

static lr_status read_head(const lr_container *container, lr_rows *rows, lr_sheet *sheet,
                           lr_text_layout *layout, lr_error *error)
{
    bool holds_numbers = container->role == LR_TRACES || container->role == LR_GROUPS;
    lr_sheet_kind kind = holds_numbers ? LR_SHEET_SAMPLES : LR_SHEET_BYTES;
    LR_TRY(lr_sheet_read(rows, kind, sheet, error));
    const lr_sheet_row *side = find_side_header(sheet);
    if (!side) {
        return LR_OK;
    }
    double length = side->leading[1].number.value;
    layout->rows = length >= 1 && length <= UINT32_MAX ? (size_t)length : 0;
    layout->rows_line = side->line;
    lr_sheet_free(sheet);
    lr_lines_rewind(&rows->lines);
    rows->margin = TEKTRONIX_MARGIN;
    return lr_sheet_read(rows, kind, sheet, error);
}

static lr_status interpret(const lr_container *container, lr_rows *rows, const lr_sheet *sheet,
                           lr_text_layout *layout, lr_error *error)
{
    head file = {.container = container};
    lr_status status = lr_sheet_skip_headings(sheet, &file.table, error);
    if (status == LR_OK && file.table.header) {
        lr_lines_rewind(&rows->lines);
        do {
            LR_TRY(lr_rows_next(rows, &file.header, error));
        } while (file.header.line.text && file.header.line.number < file.table.header->line);
    }
    status = status == LR_OK ? lay_out(&file, layout, error) : status;
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", container->file.name);
    }
    return status;
}

lr_status lr_text_find_layout(const lr_container *container, lr_rows *rows, lr_text_layout *layout,
                              lr_error *error)
{
    *layout = (lr_text_layout){0};
    lr_sheet sheet;
    lr_status status = read_head(container, rows, &sheet, layout, error);
    if (status == LR_OK) {
        status = interpret(container, rows, &sheet, layout, error);
    }
    lr_sheet_free(&sheet);
    lr_lines_rewind(&rows->lines);
    return status;
}
