/* Text as a file of traces, texts and keys. It is parsed once, into a spool with a record of one
 * size for each row. Only then are the samples' type and the bytes' base known. */
#include "base/matrix.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/reorder.h"
#include "io/spool.h"
#include "io/strided.h"
#include "io/text/bytes.h"
#include "io/text/columns.h"
#include "io/text/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK_BYTES = 1 << 20,
    MIN_EQUAL_ENDINGS = 16,
    LONG_ROW = 256,
    UNSETTLED = LR_MAX_TEXT_ARRAYS
};

/* An array's place in a record. It holds doubles, or its bytes read as hex and then as decimal. */
typedef struct {
    size_t offset, count;
    lr_numbers_seen seen;
    double unit; /* in volts or the like; 0 if the titles give none */
    lr_byte_style style;
    lr_error fault; /* of bytes; it stops only a job that needs them */
} field;

typedef struct {
    lr_text_columns columns;
    field *fields;
    lr_file spool;       /* closed if the block holds a whole trace */
    lr_type stored_type; /* of its numbers; LR_F64 unless they are all it holds */
    size_t rows, record_size;
    char *block; /* of `block_rows` records */
    size_t block_rows, filled;
    bool has_bytes;
    double time;          /* of the latest row */
    size_t decimals;      /* of that row's last number */
    bool decimals_differ; /* between any two rows' last numbers */
} text_file;

static bool recognises(const char *magic, const char *path)
{
    (void)path;
    if (memcmp(magic, "\xff\xfe", 2) == 0 || memcmp(magic, "\xfe\xff", 2) == 0) {
        return true;
    }
    size_t length = strnlen(magic, LR_MAGIC_BYTES);
    for (size_t i = 0; i < LR_MAGIC_BYTES; i++) {
        if (i < length ? (unsigned char)magic[i] < ' ' && !strchr("\t\r\n", magic[i]) : magic[i]) {
            return false;
        }
    }
    return length > 0;
}

/* The first row shows how many bytes each array has. */
static lr_status lay_out_record(text_file *self, const lr_text_table *table, lr_error *error)
{
    const lr_row *row = &table->row;
    self->fields = calloc(lr_max(self->columns.count, 1), sizeof *self->fields);
    if (!self->fields) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < self->columns.count; i++) {
        const lr_text_array *array = &self->columns.arrays[i];
        field *place = &self->fields[i];
        *place = (field){self->record_size, .count = lr_range_length(array->columns),
                         .unit = lr_column_title_at(&table->titles, array->columns.begin).unit};
        if (array->holds_bytes) {
            self->has_bytes = true;
            lr_byte_row bytes;
            lr_bytes_read(row, array->columns, &place->style, &bytes, &place->fault);
            place->count = lr_max(bytes.count, 1);
        }
        size_t size = place->count * (array->holds_bytes ? LR_BASES : sizeof(double));
        self->record_size += lr_divide_up(size, sizeof(double)) * sizeof(double);
    }
    /* Fresh memory costs more than parsing a small file, so it gets about what it needs. */
    size_t likely_rows = 2 * table->rows.lines.file.size / row->line.length;
    self->block_rows = lr_max(lr_min(BLOCK_BYTES / lr_max(self->record_size, 1), likely_rows), 1);
    self->block = malloc(self->block_rows * self->record_size + 1);
    return self->block ? LR_OK : LR_OUT_OF_MEMORY(error);
}

static void store_bytes(const lr_text_table *table, lr_range columns, field *place, char *out)
{
    const lr_row *row = &table->row;
    lr_byte_row bytes;
    if (*place->fault.message ||
        lr_bytes_read(row, columns, &place->style, &bytes, &place->fault) != LR_OK) {
        return;
    }
    if (bytes.count != place->count) {
        lr_error_set(&place->fault, "line %zu has %zu bytes, but line %zu has %zu",
                     row->line.number, bytes.count, table->first->line, place->count);
        return;
    }
    memcpy(mempcpy(out, bytes.in[LR_HEX], bytes.count), bytes.in[LR_DECIMAL], bytes.count);
}

/* The time's marks are not held against the samples', as scopes print the two differently. */
static lr_status check_time(text_file *self, lr_text_table *table, lr_error *error)
{
    size_t column = self->columns.arrays->columns.begin - 1;
    const char *text = lr_row_text(&table->row, column);
    lr_cell time = lr_row_cell(&table->row, column);
    if (time.kind != LR_CELL_NUMBER) { /* to refuse it in the usual words */
        return lr_text_table_read(table, (lr_range){column, column + 1}, &self->time, error);
    }
    if (table->count > 1 && time.value < self->time) {
        return LR_REFUSE_LINE(table, table->row.line.number, error,
                              ": the time goes back to %.40s; save one trace a file, or one a row",
                              text);
    }
    self->time = time.value;
    return LR_OK;
}

/* With the mark. */
static size_t count_decimals(const char *number, size_t length)
{
    while (length > 0 && *number != '.' && *number != ',') {
        number++;
        length--;
    }
    return length;
}

/* A file that is cut inside its last number still has all its cells. The cut shows only if the
 * other rows all end with the same number of decimals. */
static lr_status check_length(text_file *self, const lr_text_table *table, lr_error *error)
{
    const lr_row *row = &table->row;
    size_t width = row->indent + row->count, wanted = self->columns.width;
    if (wanted && width != wanted) {
        return LR_REFUSE_LINE(table, row->line.number, error,
                              " has %zu columns, but line %zu has %zu%s", width,
                              self->columns.width_line, wanted,
                              row->line.ended || width > wanted ? "" : "; is the file cut short?");
    }
    const char *last = lr_row_text(row, width - 1);
    size_t decimals = count_decimals(last, strlen(last));
    if (!row->line.ended && table->count > MIN_EQUAL_ENDINGS && !self->decimals_differ &&
        decimals < self->decimals) {
        return LR_REFUSE_LINE(table, row->line.number, error,
                              " ends in '%.40s', with fewer digits than the others and no line "
                              "break; is the file cut short?",
                              last);
    }
    self->decimals_differ |= table->count > 1 && decimals != self->decimals;
    self->decimals = decimals;
    return LR_OK;
}

static lr_status store_row(text_file *self, lr_text_table *table, lr_error *error)
{
    LR_TRY(check_length(self, table, error));
    LR_TRY(self->columns.has_time ? check_time(self, table, error) : LR_OK);
    LR_TRY(self->block ? LR_OK : lay_out_record(self, table, error));
    char *record = self->block + self->filled++ * self->record_size;
    self->rows++;
    for (size_t i = 0; i < self->columns.count; i++) {
        const lr_text_array *array = &self->columns.arrays[i];
        void *out = record + self->fields[i].offset;
        if (array->holds_bytes) {
            memset(out, 0,
                   lr_divide_up(self->fields[i].count * LR_BASES, sizeof(double)) * sizeof(double));
            store_bytes(table, array->columns, &self->fields[i], out);
        } else {
            LR_TRY(lr_text_table_read(table, array->columns, out, error));
        }
    }
    return LR_OK;
}

/* Takes a row that lr_text_table_peek() has put into the block, unless its time goes back. */
static inline bool keep_plain_row(text_file *self, lr_text_table *table, const lr_plain_row *row)
{
    if (!row->length || (self->columns.has_time && row->label < self->time)) {
        return false;
    }
    self->decimals_differ =
        self->decimals_differ || count_decimals(row->last, row->last_length) != self->decimals;
    self->time = row->label;
    self->filled++;
    self->rows++;
    lr_text_table_skip(table, row->length);
    return true;
}

typedef struct {
    const text_file *file;
    const lr_text_table *table;
    lr_plain_row rows[BLOCK_BYTES / sizeof(double) / LONG_ROW];
} plain_batch;

static inline void peek(const text_file *self, const lr_text_table *table, size_t ahead,
                        lr_plain_row *row)
{
    void *record = self->block + (self->filled + ahead) * self->record_size;
    lr_text_table_peek(table, self->columns.arrays->columns.begin, self->columns.width, record,
                       row);
}

static lr_status peek_task(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker;
    plain_batch *batch = shared;
    peek(batch->file, batch->table, index, &batch->rows[index]);
    return batch->rows[index].length ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "not plain");
}

/* Shares the buffered lines among the threads. */
static lr_status store_long_rows(text_file *self, lr_text_table *table, lr_error *error)
{
    plain_batch batch = {self, .table = table};
    size_t count = 0, most = lr_min(self->block_rows - self->filled, LR_COUNT_OF(batch.rows));
    for (const char *line = lr_lines_unread(&table->rows.lines), *end;
         count < most && (end = strchr(line, '\n')); line = end + 1) {
        batch.rows[count++].line = line;
    }
    lr_status status = lr_parallel(table->rows.lines.resources, count, peek_task, &batch, error);
    for (size_t i = 0; i < count && keep_plain_row(self, table, &batch.rows[i]);) {
        i++;
    }
    return status == LR_BAD_INPUT ? LR_OK : status;
}

/* Goes on until the block is full, or a row is such that store_row() must look at it. */
static lr_status store_plain_rows(text_file *self, lr_text_table *table, lr_error *error)
{
    size_t count = self->columns.width - self->columns.arrays->columns.begin;
    if (self->has_bytes || !self->columns.count || self->record_size != count * sizeof(double)) {
        return LR_OK;
    }
    /* Threads start only after a plain row, and for a file of many blocks. */
    bool shares = count >= LONG_ROW && self->spool.name;
    while (self->filled < self->block_rows) {
        lr_plain_row row = {.line = lr_lines_unread(&table->rows.lines)};
        peek(self, table, 0, &row);
        if (!keep_plain_row(self, table, &row)) {
            break;
        }
        LR_TRY(shares ? store_long_rows(self, table, error) : LR_OK);
    }
    return LR_OK;
}

static lr_matrix numbers_in(const char *records, size_t count, size_t record_size, lr_type type,
                            const field *place)
{
    return (lr_matrix){records + place->offset, type, count, place->count, record_size};
}

/* Of the records in the spool. */
static size_t stored_size(const text_file *self)
{
    return self->record_size / sizeof(double) * lr_type_size(self->stored_type);
}

/* Appends an array's numbers from the spool to another. */
static lr_status copy_numbers(const text_file *self, const field *place, lr_type type,
                              const lr_resources *resources, lr_file *copy, lr_error *error)
{
    size_t size = stored_size(self), rows = self->spool.size / size;
    char *records = malloc(lr_min(self->block_rows, rows) * size);
    lr_status status = records ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = 0; status == LR_OK && row < rows; row += self->block_rows) {
        size_t count = lr_min(self->block_rows, rows - row);
        status = lr_file_read(&self->spool, row * size, count * size, records, error);
        if (status == LR_OK) {
            status = lr_numbers_append(numbers_in(records, count, size, self->stored_type, place),
                                       type, copy, error);
        }
        status = status == LR_OK ? lr_poll(resources, error) : status;
    }
    free(records);
    return status;
}

static bool is_one_array(const text_file *self)
{
    return self->columns.count == 1 && !self->has_bytes;
}

static lr_type final_type(const text_file *self, const field *place)
{
    return lr_numbers_type(&place->seen, self->columns.downwards ? 1 : self->rows);
}

/* A file of samples alone is spooled in the type that they need so far, which is nearly always
 * their final one. It can change only a few times. */
static lr_status settle_spool(text_file *self, const lr_container *container, bool more,
                              lr_error *error)
{
    lr_type type = is_one_array(self) ? final_type(self, self->fields) : LR_F64;
    if (self->spool.name && type == self->stored_type) {
        return LR_OK;
    }
    size_t size = self->rows * (self->record_size / sizeof(double)) * lr_type_size(type);
    lr_file fresh;
    LR_TRY(lr_spool_create_for(more ? SIZE_MAX : size, container->file.name, &fresh, error));
    lr_status status = self->spool.name ? copy_numbers(self, self->fields, type,
                                                       container->resources, &fresh, error)
                                        : LR_OK;
    lr_file_close(&self->spool);
    self->spool = fresh;
    self->stored_type = type;
    return status;
}

static lr_status finish_block(text_file *self, const lr_container *container, bool more,
                              lr_error *error)
{
    for (size_t i = 0; i < self->columns.count; i++) {
        field *place = &self->fields[i];
        if (!self->columns.arrays[i].holds_bytes) {
            lr_numbers_note(numbers_in(self->block, self->filled, self->record_size, LR_F64, place),
                            &place->seen);
        }
    }
    lr_matrix records =
        lr_matrix_dense(self->block, LR_F64, self->filled, self->record_size / sizeof(double));
    self->filled = 0;
    if (!self->spool.name && !more && self->columns.downwards) {
        return LR_OK;
    }
    LR_TRY(settle_spool(self, container, more, error));
    return lr_numbers_append(records, self->stored_type, &self->spool, error);
}

static lr_status parse(text_file *self, const lr_container *container, lr_text_table *table,
                       lr_error *error)
{
    LR_TRY(lr_text_table_next(table, error));
    LR_TRY(lr_text_find_columns(container, table, &self->columns, error));
    for (bool more = true; more;) {
        LR_TRY(store_row(self, table, error));
        LR_TRY(store_plain_rows(self, table, error));
        LR_TRY(lr_text_table_next(table, error));
        more = table->row.count > 0;
        if (!more || self->filled == self->block_rows) {
            LR_TRY(finish_block(self, container, more, error));
        }
    }
    return LR_OK;
}

static lr_status list(lr_container *container, lr_error *error)
{
    if (container->role == LR_SCORES) { /* their rows may differ in length, so they are no array */
        return LR_OK;
    }
    text_file *self = container->state = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    bool holds_numbers = container->role == LR_TRACES || container->role == LR_GROUPS;
    lr_text_table table;
    lr_status status =
        lr_text_table_open(&container->file, holds_numbers ? LR_TEXT_SAMPLES : LR_TEXT_BYTES,
                           container->resources, &table, error);
    status = status == LR_OK ? parse(self, container, &table, error) : status;
    lr_text_table_close(&table);
    for (size_t i = 0; status == LR_OK && i < self->columns.count; i++) {
        lr_shape shape = self->columns.downwards
                             ? (lr_shape){2, {1, self->rows}}
                             : (lr_shape){2, {self->rows, self->fields[i].count}};
        status = lr_container_add(container, self->columns.arrays[i].name.text, shape, i, error);
    }
    if (status == LR_OK && self->columns.unsettled && container->role == LR_TRACES &&
        !container->given_texts[0] && !container->given_texts[1]) {
        status = lr_container_add(container, "plaintexts", (lr_shape){0}, UNSETTLED, error);
    }
    return status;
}

/* A damaged text is the likelier cause. */
static lr_status refuse_unsettled(const lr_container *container, lr_error *error)
{
    const text_file *self = container->state;
    const char *name = container->file.name;
    for (size_t i = 0; i < self->columns.count; i++) {
        if (*self->fields[i].fault.message) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: %s", name, self->fields[i].fault.message);
        }
    }
    return lr_texts_ask(container->clues, name, name, self->columns.unsettled, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    const text_file *self = container->state;
    if (array->handle == UNSETTLED) {
        return refuse_unsettled(container, error);
    }
    const field *place = &self->fields[array->handle];
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s%s%s", container->file.name, *array->name ? ":" : "",
             array->name);
    lr_layout layout = {
        LR_U8,         array->shape.lengths[0], array->shape.lengths[1],
        place->offset, self->record_size,       .big_endian = LR_HOST_IS_BIG_ENDIAN};
    lr_file file = self->spool;
    file.name = name;
    if (self->columns.arrays[array->handle].holds_bytes) {
        lr_error fault = place->fault;
        lr_base base;
        if (*fault.message || lr_bytes_choose_base(&place->style, &base, &fault) != LR_OK) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: %s", name, fault.message);
        }
        layout.offset += base * place->count;
        return lr_strided_open(&file, layout, source, error);
    }
    layout.type = final_type(self, place);
    layout.scale.gain = place->unit;
    if (self->spool.name && layout.type == self->stored_type &&
        (is_one_array(self) || !self->columns.downwards)) {
        layout.stride = stored_size(self);
        return lr_strided_open(&file, layout, source, error);
    }
    layout.offset = layout.stride = 0;
    LR_TRY(lr_spool_create_for(self->rows * place->count * lr_type_size(layout.type), name, &file,
                               error));
    lr_status status =
        self->spool.name
            ? copy_numbers(self, place, layout.type, container->resources, &file, error)
            : lr_numbers_append(
                  numbers_in(self->block, self->rows, self->record_size, LR_F64, place),
                  layout.type, &file, error);
    status = status == LR_OK ? lr_strided_open(&file, layout, source, error) : status;
    lr_file_close(&file);
    return status;
}

static void close_text(void *state)
{
    text_file *self = state;
    lr_file_close(&self->spool);
    free(self->fields);
    free(self->block);
    free(self);
}

const lr_format lr_text_format = {
    .name = "text", recognises, list, open_array, close_text, .is_text = true};
