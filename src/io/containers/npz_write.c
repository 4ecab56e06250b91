/* Writes a set as .npz. libzip pulls each member's bytes, which are read a block at a time. */
#include "base/sizes.h"
#include "io/containers/archive.h"
#include "io/containers/npy_header.h"
#include "io/set_write.h"

#include <zip.h>

enum { DOS_1980_01_01 = 1 << 5 | 1 }; /* a fixed date, so that equal sets give equal files */

typedef struct {
    lr_set_writer *set;
    FILE *stream;
    lr_status status; /* of the callbacks, which can tell libzip only that they failed */
    lr_error *error;
} writer;

typedef struct {
    writer *writer;
    lr_set_array *array;
    char header[LR_NPY_HEAD_BYTES];
    size_t size;
    const char *pending;
    size_t pending_size;
} member;

static zip_int64_t give_bytes(member *self, void *out, size_t room)
{
    writer *job = self->writer;
    if (self->pending_size == 0 && self->array->size_read < self->array->size) {
        self->pending = job->set->block;
        job->status = lr_set_writer_read(job->set, self->array, &self->pending_size, job->error);
        if (job->status != LR_OK) {
            return -1;
        }
    }
    size_t size = lr_min(room, self->pending_size);
    memcpy(out, self->pending, size);
    self->pending += size;
    self->pending_size -= size;
    return (zip_int64_t)size;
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
    case ZIP_SOURCE_STAT: return lr_archive_give_size(data, self->size);
    case ZIP_SOURCE_READ: return give_bytes(self, data, size);
    case ZIP_SOURCE_ERROR: return give_error(data, size, ZIP_ER_READ);
    default: return 0;
    }
}

static zip_int64_t note_failure(writer *self, bool failed, zip_int64_t result)
{
    if (failed && self->status == LR_OK) {
        self->status = LR_SYSTEM_FAIL(self->error, self->set->path);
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
    case ZIP_SOURCE_STAT: return lr_archive_give_size(data, 0);
    case ZIP_SOURCE_WRITE:
        return note_failure(self, fwrite(data, 1, size, self->stream) != size, (zip_int64_t)size);
    case ZIP_SOURCE_SEEK_WRITE:
        return note_failure(self, fseeko(self->stream, seek->offset, seek->whence) != 0, 0);
    case ZIP_SOURCE_TELL_WRITE: {
        off_t place = ftello(self->stream);
        return note_failure(self, place < 0, place);
    }
    case ZIP_SOURCE_ERROR: return give_error(data, size, ZIP_ER_WRITE);
    default: return 0;
    }
}

static bool add_member(zip_t *zip, member *self)
{
    const lr_set_array *array = self->array;
    char name[32];
    snprintf(name, sizeof name, "%s.npy", array->name);
    self->pending = self->header;
    self->pending_size = lr_npy_format_header(array->source->type, array->shape, self->header);
    self->size = self->pending_size + array->size;
    zip_source_t *bytes = zip_source_function(zip, serve_member, self);
    zip_int64_t index = bytes ? zip_file_add(zip, name, bytes, 0) : -1;
    if (index < 0) {
        zip_source_free(bytes);
        return false;
    }
    return zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(zip, (zip_uint64_t)index, 0, DOS_1980_01_01, 0) == 0;
}

lr_status lr_npz_write(void *user, FILE *stream, lr_error *error)
{
    writer *self = &(writer){user, stream, .error = error};
    member members[LR_SET_ARRAYS];
    zip_source_t *target = zip_source_function_create(serve_archive, self, NULL);
    zip_t *zip = target ? zip_open_from_source(target, ZIP_TRUNCATE, NULL) : NULL;
    if (!zip) {
        zip_source_free(target);
        return LR_OUT_OF_MEMORY(error);
    }
    bool added = true;
    for (size_t i = 0; i < self->set->array_count && added; i++) {
        members[i] = (member){self, .array = &self->set->arrays[i]};
        added = add_member(zip, &members[i]);
    }
    if (!added || zip_close(zip) != 0) {
        if (self->status == LR_OK) {
            self->status =
                LR_FAIL(error, LR_IO_ERROR, "%s: %s", self->set->path, zip_strerror(zip));
        }
        zip_discard(zip);
    }
    return self->status;
}
