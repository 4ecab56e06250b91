#include "io/text/records.h"

#include "base/sizes.h"
#include "io/spool.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { TELLING_ROWS = 16 };

typedef struct {
    lr_text_records *records;
    lr_rows rows;
    char *record;
    size_t unsent; /* bytes at its end */
    double time;
    size_t tail; /* see check_last_cell() */
    bool tails_differ;
} parser;

/* Walks a row by columns, of which the first may be empty. */
typedef struct {
    const lr_row *row;
    size_t column;
    const char *cell;
} cursor;

static const char *cell_at(cursor *at, size_t column)
{
    for (; at->column < column; at->column++) {
        at->cell = lr_cell_after(at->cell);
    }
    return column < at->row->indent ? "" : at->cell;
}

static lr_status read_number(cursor *at, size_t column, lr_number *number, lr_error *error)
{
    const char *cell = cell_at(at, column);
    *number = lr_number_parse(cell);
    if (number->kind == LR_CELL_NUMBER) {
        return LR_OK;
    }
    return LR_FAIL(error, LR_BAD_INPUT, "line %zu, column %zu: '%.40s' is %s", at->row->line.number,
                   column, cell,
                   !*cell                                 ? "empty"
                   : number->kind == LR_CELL_OUT_OF_RANGE ? "beyond the range of a double"
                                                          : "not a number");
}

static lr_status read_samples(cursor *at, lr_range columns, lr_text_field *field, char *out,
                              lr_error *error)
{
    for (size_t column = columns.begin; column < columns.end; column++, out += sizeof(double)) {
        lr_number number;
        LR_TRY(read_number(at, column, &number, error));
        lr_style_note(&field->number_style, &number, at->cell, at->row->line.number);
        double value = number.value;
        field->lowest = value < field->lowest ? value : field->lowest;
        field->highest = value > field->highest ? value : field->highest;
        if (!number.whole) {
            field->has_fraction |= value != floor(value);
        }
        field->needs_double |= !(fabs(value) <= FLT_MAX) || (double)(float)value != value;
        memcpy(out, &value, sizeof value);
    }
    return LR_OK;
}

static lr_status read_bytes(cursor *at, lr_range columns, lr_byte_style *style, lr_byte_row *bytes,
                            lr_error *error)
{
    bytes->count = 0;
    size_t end = lr_min(columns.end, at->row->indent + at->row->count);
    for (size_t column = columns.begin; column < end; column++) {
        LR_TRY(lr_bytes_add(bytes, style, cell_at(at, column), at->row->line.number, error));
    }
    return bytes->count
               ? LR_OK
               : LR_FAIL(error, LR_BAD_INPUT, "line %zu has no bytes", at->row->line.number);
}

static lr_status store_bytes(parser *self, cursor *at, lr_range columns, lr_text_field *field,
                             lr_error *error)
{
    lr_byte_row bytes;
    LR_TRY(read_bytes(at, columns, &field->byte_style, &bytes, error));
    if (bytes.count != field->count) {
        return LR_FAIL(error, LR_BAD_INPUT, "line %zu has %zu bytes, but line %zu has %zu",
                       at->row->line.number, bytes.count, self->records->layout.first_line,
                       field->count);
    }
    for (size_t base = 0; base < LR_BASES; base++) {
        memcpy(self->record + field->offset + base * bytes.count, bytes.bytes[base], bytes.count);
    }
    return LR_OK;
}

/* The first row shows how many bytes each part has. */
static lr_status measure_record(parser *self, const lr_row *row, lr_error *error)
{
    lr_text_records *records = self->records;
    cursor at = {row, row->indent, row->cells};
    for (size_t i = 0; i < records->layout.part_count; i++) {
        const lr_text_part *part = &records->layout.parts[i];
        lr_text_field *field = &records->fields[i];
        field->offset = records->size;
        field->count = lr_range_length(part->columns);
        if (part->holds_bytes) {
            lr_byte_row bytes;
            field->failed =
                read_bytes(&at, part->columns, &field->byte_style, &bytes, &field->fault) != LR_OK;
            field->count = lr_max(bytes.count, 1);
        }
        records->size += field->count * (part->holds_bytes ? LR_BASES : sizeof(double));
    }
    self->record = calloc(records->size + 1, 1);
    return self->record ? LR_OK : LR_OUT_OF_MEMORY(error);
}

static lr_status check_width(const lr_text_layout *layout, const lr_row *row, lr_error *error)
{
    size_t width = row->indent + row->count;
    if (layout->width && width != layout->width) {
        return LR_FAIL(error, LR_BAD_INPUT, "line %zu has %zu columns, but line %zu has %zu%s",
                       row->line.number, width, layout->width_line, layout->width,
                       row->line.ended || width > layout->width ? "" : "; is the file cut short?");
    }
    return LR_OK;
}

static lr_status check_time(parser *self, cursor *at, lr_error *error)
{
    lr_number time;
    LR_TRY(read_number(at, self->records->layout.time_column, &time, error));
    if (time.value < self->time) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: the time goes back to %.40s; save one trace a file, or one a row",
                       at->row->line.number, at->cell);
    }
    self->time = time.value;
    return LR_OK;
}

/* A file that is cut inside its last number has all its cells. It shows only if the other rows end
 * alike: in so many characters from the decimal mark on. */
static lr_status check_last_cell(parser *self, cursor *at, lr_error *error)
{
    const char *cell = cell_at(at, at->row->indent + at->row->count - 1);
    size_t tail = strlen(cell + strcspn(cell, ".,"));
    if (!at->row->line.ended && self->records->count >= TELLING_ROWS && !self->tails_differ &&
        tail < self->tail) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu ends in '%.40s', with fewer digits than the others and no line "
                       "break; is the file cut short?",
                       at->row->line.number, cell);
    }
    self->tails_differ |= self->records->count > 0 && tail != self->tail;
    self->tail = tail;
    return LR_OK;
}

static lr_status parse_row(parser *self, const lr_row *row, lr_error *error)
{
    const lr_text_layout *layout = &self->records->layout;
    LR_TRY(check_width(layout, row, error));
    if (!self->record) {
        LR_TRY(measure_record(self, row, error));
    }
    cursor at = {row, row->indent, row->cells};
    if (layout->has_time) {
        LR_TRY(check_time(self, &at, error));
    }
    for (size_t i = 0; i < layout->part_count; i++) {
        lr_range columns = layout->parts[i].columns;
        lr_text_field *field = &self->records->fields[i];
        if (!layout->parts[i].holds_bytes) {
            LR_TRY(read_samples(&at, columns, field, self->record + field->offset, error));
        } else if (!field->failed) {
            field->failed = store_bytes(self, &at, columns, field, &field->fault) != LR_OK;
        }
    }
    return check_last_cell(self, &at, error);
}

static lr_status check_whole(const parser *self, lr_error *error)
{
    const lr_text_records *records = self->records;
    const lr_text_layout *layout = &records->layout;
    if (layout->rows && layout->rows != records->count) {
        return LR_FAIL(error, LR_BAD_INPUT, "line %zu announces %zu rows, but there are %zu",
                       layout->rows_line, layout->rows, records->count);
    }
    for (size_t i = 0; i < layout->part_count; i++) {
        LR_TRY(lr_style_check(&records->fields[i].number_style, self->rows.separator, error));
    }
    return LR_OK;
}

/* Leaves nothing unsent after the last row. */
static lr_status next_record(parser *self, lr_error *error)
{
    lr_row row;
    do {
        LR_TRY(lr_rows_next(&self->rows, &row, error));
    } while (row.line.text && row.line.number < self->records->layout.first_line);
    lr_status status = row.line.text ? parse_row(self, &row, error) : check_whole(self, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", self->rows.lines.file.name);
    } else if (row.line.text) {
        self->records->count++;
        self->unsent = self->records->size;
    }
    return status;
}

static lr_status pull_records(void *stream, void *out, size_t room, size_t *got, lr_error *error)
{
    parser *self = stream;
    for (*got = 0; *got < room;) {
        if (self->unsent == 0) {
            LR_TRY(next_record(self, error));
        }
        size_t size = lr_min(self->unsent, room - *got);
        if (size == 0) {
            break;
        }
        memcpy((char *)out + *got, self->record + self->records->size - self->unsent, size);
        self->unsent -= size;
        *got += size;
    }
    return LR_OK;
}

lr_status lr_text_records_read(const lr_container *container, lr_text_records *records,
                               lr_error *error)
{
    parser self = {.records = records, .time = -INFINITY};
    LR_TRY(lr_rows_open(&container->file, container->resources, &self.rows, error));
    lr_status status = lr_text_find_layout(container, &self.rows, &records->layout, error);
    if (status == LR_OK) {
        status = lr_spool(pull_records, &self, container->file.name, container->resources,
                          &records->spool, error);
    }
    free(self.record);
    lr_rows_close(&self.rows);
    return status;
}
