#include "io/containers/archive.h"

#include "base/sizes.h"
#include "io/checksum.h"
#include "io/spool.h"

#include <stdlib.h>

struct lr_archive {
    const lr_file *file;
    zip_t *zip;
    size_t place; /* of libzip's next read */
    zip_error_t source_error;
    lr_status read_status; /* once a read has failed, libzip reads no more */
    lr_error read_error;
};

typedef struct {
    const lr_archive *archive;
    zip_file_t *unpacker;
    const char *name;
    size_t left;
} member_stream;

static lr_status cannot_unpack(const char *name, const char *cause, lr_error *error)
{
    lr_error_set(error, "%s: cannot be unpacked: %s", name, cause);
    return LR_BAD_INPUT;
}

/* Reports a cause that says nothing against the archive. LR_OK for any other. */
static lr_status check_machine(const lr_archive *self, const zip_error_t *cause, lr_error *error)
{
    if (self->read_status != LR_OK) {
        return LR_FAIL(error, self->read_status, "%s", self->read_error.message);
    }
    return zip_error_code_zip(cause) == ZIP_ER_MEMORY ? LR_OUT_OF_MEMORY(error) : LR_OK;
}

static lr_status report(const lr_archive *self, const char *name, zip_error_t *cause,
                        lr_error *error)
{
    LR_TRY(check_machine(self, cause, error));
    return cannot_unpack(name, zip_error_strerror(cause), error);
}

static zip_int64_t read_on(lr_archive *self, void *out, size_t room)
{
    size_t size = lr_min(room, self->file->size - self->place);
    self->read_status = lr_file_read(self->file, self->place, size, out, &self->read_error);
    if (self->read_status != LR_OK) {
        zip_error_set(&self->source_error, ZIP_ER_READ, 0);
        return -1;
    }
    self->place += size;
    return (zip_int64_t)size;
}

static zip_int64_t seek(lr_archive *self, void *arguments, size_t size)
{
    zip_int64_t place = zip_source_seek_compute_offset(self->place, self->file->size, arguments,
                                                       size, &self->source_error);
    if (place < 0) {
        return -1;
    }
    self->place = (size_t)place;
    return 0;
}

zip_int64_t lr_archive_give_size(zip_stat_t *facts, size_t size)
{
    zip_stat_init(facts);
    facts->size = size;
    facts->valid |= ZIP_STAT_SIZE;
    return sizeof *facts;
}

/* libzip's own file source moves the descriptor's offset, which forked processes share. */
static zip_int64_t serve_file(void *user, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
    lr_archive *self = user;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT: return lr_archive_give_size(data, self->file->size);
    case ZIP_SOURCE_OPEN: self->place = 0; return 0;
    case ZIP_SOURCE_READ: return read_on(self, data, size);
    case ZIP_SOURCE_SEEK: return seek(self, data, size);
    case ZIP_SOURCE_TELL: return (zip_int64_t)self->place;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&self->source_error, data, size);
    default: return 0;
    }
}

static lr_status open_zip(lr_archive *self, zip_error_t *cause, lr_error *error)
{
    zip_source_t *source = zip_source_function_create(serve_file, self, cause);
    self->zip = source ? zip_open_from_source(source, ZIP_RDONLY, cause) : NULL;
    if (self->zip) {
        return LR_OK;
    }
    zip_source_free(source);
    LR_TRY(check_machine(self, cause, error));
    return LR_FAIL(error, LR_BAD_INPUT,
                   "%s: is cut short or damaged: no valid zip directory ends its %zu bytes (%s)",
                   self->file->name, self->file->size, zip_error_strerror(cause));
}

lr_status lr_archive_open(const lr_file *file, lr_archive **archive, lr_error *error)
{
    lr_archive *self = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->file = file;
    zip_error_init(&self->source_error);
    zip_error_t cause;
    zip_error_init(&cause);
    lr_status status = open_zip(self, &cause, error);
    zip_error_fini(&cause);
    if (status != LR_OK) {
        free(self);
        return status;
    }
    *archive = self;
    return LR_OK;
}

size_t lr_archive_count(const lr_archive *archive)
{
    return (size_t)zip_get_num_entries(archive->zip, 0);
}

lr_status lr_archive_member(lr_archive *archive, size_t index, lr_member *member, lr_error *error)
{
    zip_stat_t facts;
    if (zip_stat_index(archive->zip, index, 0, &facts) != 0) {
        return report(archive, archive->file->name, zip_get_error(archive->zip), error);
    }
    *member =
        (lr_member){index, facts.name, facts.size, facts.crc,
                    facts.comp_method == ZIP_CM_STORE && facts.encryption_method == ZIP_EM_NONE};
    return LR_OK;
}

lr_status lr_archive_find(lr_archive *archive, const char *name, lr_member *member, lr_error *error)
{
    zip_int64_t index = zip_name_locate(archive->zip, name, 0);
    return index < 0
               ? LR_FAIL(error, LR_BAD_INPUT, "%s: has no member %s", archive->file->name, name)
               : lr_archive_member(archive, (size_t)index, member, error);
}

static lr_status open_stream(lr_archive *archive, const lr_member *member, const char *name,
                             member_stream *stream, lr_error *error)
{
    *stream = (member_stream){archive, zip_fopen_index(archive->zip, member->index, 0), name,
                              member->size};
    return stream->unpacker ? LR_OK : report(archive, name, zip_get_error(archive->zip), error);
}

/* libzip compares the CRC only when it is asked for more than there is. */
static lr_status pull_member(void *stream, void *out, size_t room, size_t *got, lr_error *error)
{
    member_stream *self = stream;
    zip_int64_t count = zip_fread(self->unpacker, out, room);
    if (count < 0) {
        return report(self->archive, self->name, zip_file_get_error(self->unpacker), error);
    }
    *got = (size_t)count;
    if (*got > self->left || (*got == 0 && self->left > 0)) {
        return cannot_unpack(self->name, "its size is not what the zip directory says", error);
    }
    self->left -= *got;
    return LR_OK;
}

lr_status lr_archive_peek(lr_archive *archive, const lr_member *member, const char *name,
                          size_t size, void *out, lr_error *error)
{
    member_stream stream;
    LR_TRY(open_stream(archive, member, name, &stream, error));
    lr_status status = LR_OK;
    size = lr_min(size, member->size);
    for (size_t done = 0, got = 0; done < size && status == LR_OK; done += got) {
        status = pull_member(&stream, (char *)out + done, size - done, &got, error);
    }
    zip_fclose(stream.unpacker);
    return status;
}

static lr_status check_crc(const lr_file *file, uint32_t expected, lr_checked_array *array,
                           const lr_resources *resources, lr_error *error)
{
    uint32_t crc;
    LR_TRY(lr_file_crc(file, array, resources, &crc, error));
    return crc == expected ? LR_OK : cannot_unpack(file->name, "CRC error", error);
}

/* libzip does not tell where a member's data lies, but reading its first byte leaves our place
 * just after that. The CRC then confirms the place. */
static lr_status open_in_place(lr_archive *archive, const lr_member *member, const char *name,
                               lr_checked_array *array, const lr_resources *resources,
                               lr_file *file, lr_error *error)
{
    char first;
    LR_TRY(lr_archive_peek(archive, member, name, 1, &first, error));
    size_t start = archive->place - 1;
    lr_range bytes = {start, lr_size_add(start, member->size)};
    if (bytes.end > archive->file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is cut short: it ends at byte %zu, but the archive has %zu", name,
                       bytes.end, archive->file->size);
    }
    LR_TRY(lr_file_part(archive->file, name, bytes, file, error));
    lr_status status = check_crc(file, member->crc, array, resources, error);
    if (status != LR_OK) {
        lr_file_close(file);
    }
    return status;
}

lr_status lr_archive_append(lr_archive *archive, const lr_member *member, const char *name,
                            const lr_resources *resources, lr_file *spool, lr_error *error)
{
    member_stream stream;
    LR_TRY(open_stream(archive, member, name, &stream, error));
    lr_status status = lr_spool_append_stream(pull_member, &stream, resources, spool, error);
    zip_fclose(stream.unpacker);
    return status;
}

lr_status lr_archive_extract(lr_archive *archive, const lr_member *member, const char *name,
                             lr_checked_array *array, const lr_resources *resources, lr_file *file,
                             lr_error *error)
{
    if (member->stored && member->size > 0) {
        return open_in_place(archive, member, name, array, resources, file, error);
    }
    LR_TRY(lr_spool_create(name, file, error));
    lr_status status = lr_archive_append(archive, member, name, resources, file, error);
    if (status != LR_OK) {
        lr_file_close(file);
    }
    return status;
}

void lr_archive_close(lr_archive *archive)
{
    if (archive) {
        zip_discard(archive->zip);
        free(archive);
    }
}
