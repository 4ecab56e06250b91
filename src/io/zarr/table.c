#include "io/zarr/table.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/reorder.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_RATIO = 1 << 15, /* zstd takes four bytes for 128 KiB; the other codecs need more */
    ENTRY_BYTES = 2 * sizeof(uint64_t), /* of a shard's index: an offset and a size */
};

/* The table's rows or its columns. */
typedef struct {
    size_t axis; /* in the array; SIZE_MAX for the one row of a vector */
    size_t length, chunk, shard;
    size_t chunks, shards; /* how many */
} side;

typedef struct {
    lr_stamp stamp; /* in a folder */
    bool is_spooled;
} shard_place;

/* What the source keeps. A zip's chunks count their offsets from the start of the zip or the spool.
 */
typedef struct {
    char *store_name, *path;
    lr_zarr_array array;
    side rows, columns;
    bool column_major;
    shard_place *shards;
    lr_file zip, spool;
    lr_file latest; /* in a folder */
    size_t latest_index;
} zarr_table;

/* While it is opened. */
typedef struct {
    zarr_table *table;
    const lr_zarr_store *store;
    const lr_container *container;
    const char *name;
    lr_grid grid;
    size_t chunk_bytes, per_shard, index_bytes;
    lr_chunk *chunks;
} survey;

/* As lr_shape_as_tables() chooses them. */
static void find_axes(lr_shape shape, size_t *row, size_t *column)
{
    size_t from_last[2] = {SIZE_MAX, SIZE_MAX};
    for (size_t i = shape.dimensions, kept = 0; i-- > 0 && kept < 2;) {
        if (shape.lengths[i] != 1 || kept + i < 2) {
            from_last[kept++] = i;
        }
    }
    *row = from_last[1];
    *column = from_last[0];
}

static side side_along(const lr_zarr_array *array, size_t axis)
{
    if (axis == SIZE_MAX) {
        return (side){axis, 1, 1, 1, 1, 1};
    }
    size_t length = array->shape.lengths[axis], chunk = array->chunk[axis];
    size_t shard = array->shard[axis];
    return (side){
        axis, length, chunk, shard, lr_divide_up(length, chunk), lr_divide_up(length, shard)};
}

static lr_zarr_path key_of(const zarr_table *self, size_t shard)
{
    const lr_zarr_array *array = &self->array;
    lr_zarr_path key;
    snprintf(key.text, sizeof key.text, "%s%s%s", self->path, *self->path ? "/" : "",
             array->keys_start_with_c ? "c" : "");
    for (size_t i = 0; i < array->shape.dimensions; i++) {
        size_t at = strlen(key.text);
        size_t index = i == self->rows.axis      ? shard / self->columns.shards
                       : i == self->columns.axis ? shard % self->columns.shards
                                                 : 0;
        snprintf(key.text + at, sizeof key.text - at, "%.*s%zu", i || array->keys_start_with_c,
                 &array->separator, index);
    }
    return key;
}

static lr_status file_at(void *user, size_t row, size_t column, const lr_file **file,
                         lr_error *error)
{
    zarr_table *self = user;
    size_t index = row / self->rows.shard * self->columns.shards + column / self->columns.shard;
    if (self->zip.name) {
        *file = self->shards[index].is_spooled ? &self->spool : &self->zip;
        return LR_OK;
    }
    if (!self->latest.name || self->latest_index != index) {
        lr_file_close(&self->latest);
        lr_zarr_path path = lr_zarr_path_of(self->store_name, false, key_of(self, index).text);
        LR_TRY(
            lr_file_reopen(path.text, path.text, self->shards[index].stamp, &self->latest, error));
        self->latest_index = index;
    }
    *file = &self->latest;
    return LR_OK;
}

static void free_table(void *user)
{
    zarr_table *self = user;
    lr_file_close(&self->zip);
    lr_file_close(&self->spool);
    lr_file_close(&self->latest);
    free(self->store_name);
    free(self->path);
    free(self->shards);
    free(self);
}

static lr_status lay_out(zarr_table *self, const char *name, lr_error *error)
{
    const lr_zarr_array *array = &self->array;
    size_t row_axis, column_axis;
    find_axes(array->shape, &row_axis, &column_axis);
    self->rows = side_along(array, row_axis);
    self->columns = side_along(array, column_axis);
    for (size_t i = 0; i < array->shape.dimensions; i++) {
        size_t axis = array->order[i], length = array->shape.lengths[axis];
        if (axis == row_axis || axis == column_axis) {
            self->column_major = axis == row_axis; /* the later one is the faster */
        }
        if (axis == row_axis || axis == column_axis ? length == 0
                                                    : length != 1 || array->shard[axis] != 1) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: its shape is %s, but it and its chunks must be tables with "
                           "something in them",
                           name, lr_shape_format(array->shape, " x ").text);
        }
    }
    return LR_OK;
}

static lr_status check_memory(const survey *self, size_t bytes, const char *what, lr_error *error)
{
    if (bytes <= lr_memory_limit(self->container->resources) / LR_CHUNK_MEMORY_SHARE) {
        return LR_OK;
    }
    return LR_FAIL(error, LR_NO_MEMORY, "%s: too little memory: its %s need a limit of %zu MiB",
                   self->name, what, lr_divide_up(bytes, (1 << 20) / LR_CHUNK_MEMORY_SHARE));
}

static lr_status plan(survey *self, lr_error *error)
{
    const zarr_table *table = self->table;
    side rows = table->rows, columns = table->columns;
    self->chunk_bytes = lr_size_multiply(lr_size_multiply(rows.chunk, columns.chunk),
                                         lr_type_size(table->array.type));
    self->per_shard = lr_size_multiply(rows.shard / rows.chunk, columns.shard / columns.chunk);
    self->index_bytes = table->array.is_sharded
                            ? lr_size_add(lr_size_multiply(self->per_shard, ENTRY_BYTES),
                                          table->array.index_has_checksum ? LR_CHECKSUM_BYTES : 0)
                            : 0;
    self->grid = (lr_grid){table->column_major ? columns.chunk : rows.chunk,
                           table->column_major ? rows.chunk : columns.chunk,
                           lr_size_multiply(rows.chunks, columns.chunks),
                           lr_chunk_room(self->chunk_bytes), .filters = table->array.filters};
    if (self->grid.count > LR_MAX_FILES ||
        (self->grid.filters.count && self->grid.largest > INT32_MAX)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: claims %zu chunks of %zu bytes, but may have at most %d, and "
                       "compressed ones of under 2 GB",
                       self->name, self->grid.count, self->chunk_bytes, LR_MAX_FILES);
    }
    return check_memory(self,
                        self->grid.count * sizeof(lr_chunk) +
                            rows.shards * columns.shards * sizeof(shard_place),
                        "many chunks", error);
}

static lr_chunk *chunk_at(const survey *self, size_t down, size_t across)
{
    const zarr_table *table = self->table;
    return &self->chunks[table->column_major ? across * table->rows.chunks + down
                                             : down * table->columns.chunks + across];
}

static lr_status add_chunk(const survey *self, const lr_file *file, size_t offset, size_t size,
                           lr_chunk *chunk, lr_error *error)
{
    bool is_packed = self->grid.filters.count > 0;
    bool fits = is_packed ? size > self->chunk_bytes / MAX_RATIO && size <= self->grid.largest
                          : size == self->chunk_bytes;
    if (!fits || lr_size_add(offset, size) > file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is cut short or damaged: it has %zu bytes, and a chunk of %zu cannot "
                       "be the %zu from byte %zu",
                       file->name, file->size, self->chunk_bytes, size, offset);
    }
    LR_TRY(is_packed ? check_memory(self, self->chunk_bytes, "packed chunks", error) : LR_OK);
    *chunk = (lr_chunk){file->start + offset, .size = (uint32_t)lr_min(size, UINT32_MAX)};
    return LR_OK;
}

static lr_status add_entries(const survey *self, const lr_file *file, size_t shard, uint8_t *index,
                             lr_error *error)
{
    const zarr_table *table = self->table;
    size_t size = self->index_bytes;
    LR_TRY(lr_file_read(file, table->array.index_is_first ? 0 : file->size - size, size, index,
                        error));
    if (table->array.index_has_checksum && !lr_crc32c_follows(index, size - LR_CHECKSUM_BYTES)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is cut short or damaged: the checksum of its index is wrong",
                       file->name);
    }
    if (LR_HOST_IS_BIG_ENDIAN) {
        lr_swap_bytes(index, 2 * self->per_shard, sizeof(uint64_t));
    }
    size_t width = table->columns.shard / table->columns.chunk;
    for (size_t i = 0; i < self->per_shard; i++) {
        size_t down = shard / table->columns.shards * (self->per_shard / width) + i / width;
        size_t across = shard % table->columns.shards * width + i % width;
        uint64_t entry[2];
        memcpy(entry, index + i * sizeof entry, sizeof entry);
        bool is_absent = entry[0] == UINT64_MAX && entry[1] == UINT64_MAX;
        if (!is_absent && down < table->rows.chunks && across < table->columns.chunks) {
            LR_TRY(add_chunk(self, file, entry[0], entry[1], chunk_at(self, down, across), error));
        }
    }
    return LR_OK;
}

static lr_status add_shard(const survey *self, const lr_file *file, size_t shard, lr_error *error)
{
    size_t width = self->table->columns.shards;
    if (!self->table->array.is_sharded) {
        return add_chunk(self, file, 0, file->size, chunk_at(self, shard / width, shard % width),
                         error);
    }
    if (self->index_bytes > file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is cut short: it has %zu bytes, but its index alone needs %zu",
                       file->name, file->size, self->index_bytes);
    }
    LR_TRY(check_memory(self, self->index_bytes, "shards' indices", error));
    uint8_t *index = lr_allocate(self->index_bytes, 1);
    lr_status status =
        index ? add_entries(self, file, shard, index, error) : LR_OUT_OF_MEMORY(error);
    free(index);
    return status;
}

static lr_status find_chunks(survey *self, lr_error *error)
{
    zarr_table *table = self->table;
    size_t count = table->rows.shards * table->columns.shards;
    table->shards = calloc(count, sizeof *table->shards);
    self->chunks = calloc(self->grid.count, sizeof *self->chunks);
    if (!table->shards || !self->chunks) {
        return LR_OUT_OF_MEMORY(error);
    }
    size_t most =
        lr_size_add(lr_size_multiply(self->per_shard, self->grid.largest), self->index_bytes);
    for (size_t shard = 0; shard < count; shard++) {
        LR_TRY(lr_poll(self->container->resources, error));
        lr_zarr_path key = key_of(table, shard);
        lr_file file;
        LR_TRY(lr_zarr_store_open(self->store, self->container, key.text, most, &table->spool,
                                  &file, error));
        if (file.name) {
            table->shards[shard] =
                (shard_place){file.stamp, lr_zarr_store_unpacks(self->store, key.text)};
            lr_status status = add_shard(self, &file, shard, error);
            lr_file_close(&file);
            LR_TRY(status);
        }
    }
    return LR_OK;
}

static lr_zarr_census take_census(const survey *self)
{
    side rows = self->table->rows, columns = self->table->columns;
    lr_zarr_census census = {.first_absent_row = rows.length, .chunk_rows = rows.chunk};
    for (size_t down = 0; down < rows.chunks; down++) {
        size_t present = 0;
        for (size_t across = 0; across < columns.chunks; across++) {
            present += chunk_at(self, down, across)->size > 0;
        }
        if (present < columns.chunks) {
            census.first_absent_row = lr_min(census.first_absent_row, down * rows.chunk);
        }
        if (present) {
            census.written_rows = lr_min((down + 1) * rows.chunk, rows.length);
            census.present += present;
            census.absent = (down + 1) * columns.chunks - census.present;
        }
    }
    return census;
}

static lr_status prepare(survey *self, lr_error *error)
{
    zarr_table *table = self->table;
    if (!table->store_name || !table->path) {
        return LR_OUT_OF_MEMORY(error);
    }
    const lr_file *zip = &self->container->file;
    if (self->store->archive) {
        LR_TRY(lr_file_part(zip, zip->name, (lr_range){0, zip->size}, &table->zip, error));
    }
    LR_TRY(lay_out(table, self->name, error));
    LR_TRY(plan(self, error));
    return find_chunks(self, error);
}

lr_status lr_zarr_table_open(const lr_zarr_store *store, const lr_container *container,
                             const char *path, const lr_zarr_array *array, lr_zarr_census *census,
                             lr_source **source, lr_error *error)
{
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s%s%s", container->file.name, *path ? ":" : "", path);
    zarr_table *made = malloc(sizeof *made);
    if (!made) {
        return LR_OUT_OF_MEMORY(error);
    }
    *made = (zarr_table){strdup(container->file.name), strdup(path), .array = *array};
    survey self = {made, store, container, .name = name};
    lr_status status = prepare(&self, error);
    if (status != LR_OK) {
        free(self.chunks);
        free_table(made);
        return status;
    }
    *census = take_census(&self);
    if (census->present == 0) { /* nothing vouches for the chunks' size, and none is unpacked */
        self.grid.filters.count = 0;
    }
    memcpy(self.grid.fill, array->fill, sizeof self.grid.fill);
    lr_layout layout = {array->type, made->rows.length, made->columns.length,
                        .big_endian = array->big_endian, .column_major = made->column_major};
    return lr_chunks_open_in_files(name, (lr_chunk_files){file_at, free_table, made}, layout,
                                   self.grid, self.chunks, source, error);
}
