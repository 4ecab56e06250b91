/* Writes a set as .npz. libzip pulls each member's bytes, which are read a block at a time. */
#include <leakrank/formats.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "formats/npy_header.h"

#include <stdlib.h>
#include <zip.h>

enum {
    BLOCK_BYTES = 4 << 20,
    DOS_1980_01_01 = 1 << 5 | 1, /* a fixed date, so that equal sets give equal files */
};

typedef struct {
    const lr_set *set;
    const char *path;
    const lr_resources *resources;
    FILE *stream;
    char *block;
    size_t block_size;
    double done, total; /* values */
    lr_status status;   /* of the callbacks, which can tell libzip only that they failed */
    lr_error *error;
} writer;

typedef struct {
    writer *writer;
    const char *name;
    lr_source *source;
    char header[LR_NPY_HEAD_BYTES];
    size_t size, next_value;
    const char *pending;
    size_t pending_size;
} member;

static size_t value_count(const lr_source *source)
{
    return source ? source->rows * source->columns : 0;
}

/* Whole rows, or a part of one that is longer than the block. */
static lr_status read_next_block(member *self)
{
    writer *job = self->writer;
    lr_source *source = self->source;
    size_t room = job->block_size / lr_type_size(source->type);
    size_t row = self->next_value / source->columns;
    size_t column = self->next_value % source->columns;
    lr_range rows = {row, lr_min(row + lr_max(room / source->columns, 1), source->rows)};
    lr_range columns = {column, lr_min(column + room, source->columns)};
    LR_TRY(lr_poll(job->resources, job->error));
    LR_TRY(source->read(source, rows, columns, job->block, job->error));
    size_t count = lr_range_length(rows) * lr_range_length(columns);
    self->next_value += count;
    self->pending = job->block;
    self->pending_size = count * lr_type_size(source->type);
    job->done += (double)count;
    lr_report_progress(job->resources, job->done / job->total);
    return LR_OK;
}

static zip_int64_t give_bytes(member *self, void *out, size_t room)
{
    if (self->pending_size == 0 && self->next_value < value_count(self->source)) {
        self->writer->status = read_next_block(self);
        if (self->writer->status != LR_OK) {
            return -1;
        }
    }
    size_t size = lr_min(room, self->pending_size);
    memcpy(out, self->pending, size);
    self->pending += size;
    self->pending_size -= size;
    return (zip_int64_t)size;
}

static zip_int64_t give_size(zip_stat_t *facts, size_t size)
{
    facts->size = size;
    facts->valid |= ZIP_STAT_SIZE;
    return sizeof *facts;
}

static zip_int64_t give_error(void *data, zip_uint64_t size, int code)
{
    return zip_error_to_data(&(zip_error_t){.zip_err = code}, data, size);
}

static zip_int64_t serve_member(void *user, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
    member *self = user;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT: return give_size(data, self->size);
    case ZIP_SOURCE_READ: return give_bytes(self, data, size);
    case ZIP_SOURCE_ERROR: return give_error(data, size, ZIP_ER_READ);
    default: return 0;
    }
}

static zip_int64_t note_failure(writer *self, bool failed, zip_int64_t result)
{
    if (failed && self->status == LR_OK) {
        self->status = LR_SYSTEM_FAIL(self->error, self->path);
    }
    return failed ? -1 : result;
}

/* An empty archive that is written to the output's stream. */
static zip_int64_t serve_archive(void *user, void *data, zip_uint64_t size,
                                 zip_source_cmd_t command)
{
    writer *self = user;
    const zip_source_args_seek_t *seek = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: return give_size(data, 0);
    case ZIP_SOURCE_WRITE:
        return note_failure(self, fwrite(data, 1, size, self->stream) != size, (zip_int64_t)size);
    case ZIP_SOURCE_SEEK_WRITE:
        return note_failure(self, fseeko(self->stream, seek->offset, seek->whence) != 0, 0);
    case ZIP_SOURCE_TELL_WRITE: return ftello(self->stream);
    case ZIP_SOURCE_ERROR: return give_error(data, size, ZIP_ER_WRITE);
    default: return 0;
    }
}

static bool add_member(zip_t *zip, member *self)
{
    const lr_source *source = self->source;
    bool one_key = source == self->writer->set->keys && source->rows == 1;
    lr_shape shape =
        one_key ? (lr_shape){1, {source->columns}} : (lr_shape){2, {source->rows, source->columns}};
    self->pending = self->header;
    self->pending_size = lr_npy_format_header(source->type, shape, self->header);
    self->size = self->pending_size + value_count(source) * lr_type_size(source->type);
    self->writer->total += (double)value_count(source);
    zip_source_t *bytes = zip_source_function(zip, serve_member, self);
    zip_int64_t index = bytes ? zip_file_add(zip, self->name, bytes, 0) : -1;
    if (index < 0) {
        zip_source_free(bytes);
        return false;
    }
    return zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(zip, (zip_uint64_t)index, 0, DOS_1980_01_01, 0) == 0;
}

static lr_status write_archive(void *user, FILE *stream, lr_error *error)
{
    writer *self = user;
    self->stream = stream;
    member members[] = {
        {self, "traces.npy", .source = self->set->traces},
        {self, "plaintexts.npy", .source = self->set->plaintexts},
        {self, "ciphertexts.npy", .source = self->set->ciphertexts},
        {self, "key.npy", .source = self->set->keys},
    };
    zip_source_t *target = zip_source_function_create(serve_archive, self, NULL);
    zip_t *zip = target ? zip_open_from_source(target, ZIP_TRUNCATE, NULL) : NULL;
    if (!zip) {
        zip_source_free(target);
        return LR_OUT_OF_MEMORY(error);
    }
    bool added = true;
    for (size_t i = 0; i < LR_COUNT_OF(members) && added; i++) {
        added = !members[i].source || add_member(zip, &members[i]);
    }
    if (!added || zip_close(zip) != 0) {
        if (self->status == LR_OK) {
            self->status = LR_FAIL(error, LR_IO_ERROR, "%s: %s", self->path, zip_strerror(zip));
        }
        zip_discard(zip);
    }
    return self->status;
}

lr_status lr_set_write(const lr_set *set, const char *path, const lr_resources *resources,
                       lr_error *error)
{
    if (!lr_path_has_extension(path, ".npz")) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s: a set is written as .npz; end the name so",
                       path);
    }
    size_t size = lr_max(lr_min(BLOCK_BYTES, lr_memory_limit(resources)), sizeof(double));
    writer self = {
        set, path, resources, .block = lr_allocate(size, 1), .block_size = size, .error = error};
    lr_status status =
        self.block ? lr_output_write(path, write_archive, &self, error) : LR_OUT_OF_MEMORY(error);
    free(self.block);
    return status;
}
