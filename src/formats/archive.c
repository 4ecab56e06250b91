#include "formats/archive.h"

#include "base/parallel.h"
#include "base/sizes.h"
#include "formats/spool.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zip.h>

enum { CRC_PIECE_BYTES = 256 * 1024 };

struct lr_archive {
    const lr_file *file;
    FILE *stream; /* libzip reads through it, and closes it */
    zip_t *zip;
};

typedef struct {
    zip_file_t *unpacker;
    const char *name;
    size_t left;
} member_stream;

static lr_status cannot_unpack(const char *name, const char *cause, lr_error *error)
{
    lr_error_set(error, "%s: cannot be unpacked: %s", name, cause);
    return LR_BAD_INPUT;
}

static lr_status open_zip(lr_archive *self, lr_error *error)
{
    int descriptor = fcntl(self->file->descriptor, F_DUPFD_CLOEXEC, 0);
    self->stream = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (!self->stream) {
        lr_status status = LR_SYSTEM_FAIL(error, self->file->name);
        close(descriptor);
        return status;
    }
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = zip_source_filep_create(self->stream, 0, -1, &cause);
    self->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!self->zip) {
        lr_error_set(error,
                     "%s: is cut short or damaged: no valid zip directory ends its %zu bytes (%s)",
                     self->file->name, self->file->size, zip_error_strerror(&cause));
        if (source) {
            zip_source_free(source);
        } else {
            fclose(self->stream);
        }
    }
    zip_error_fini(&cause);
    return self->zip ? LR_OK : LR_BAD_INPUT;
}

lr_status lr_archive_open(const lr_file *file, lr_archive **archive, lr_error *error)
{
    lr_archive opened = {.file = file};
    LR_TRY(open_zip(&opened, error));
    *archive = malloc(sizeof opened);
    if (!*archive) {
        zip_discard(opened.zip);
        return LR_OUT_OF_MEMORY(error);
    }
    **archive = opened;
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
        return cannot_unpack(archive->file->name, zip_strerror(archive->zip), error);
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
    *stream = (member_stream){zip_fopen_index(archive->zip, member->index, 0), name, member->size};
    return stream->unpacker ? LR_OK : cannot_unpack(name, zip_strerror(archive->zip), error);
}

/* libzip compares the CRC when a read reaches the end. */
static lr_status pull_member(void *stream, void *out, size_t room, size_t *got, lr_error *error)
{
    member_stream *self = stream;
    zip_int64_t count = zip_fread(self->unpacker, out, room);
    if (count < 0) {
        return cannot_unpack(self->name, zip_file_strerror(self->unpacker), error);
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

static lr_status check_crc(const lr_file *file, uint32_t expected, const lr_resources *resources,
                           lr_error *error)
{
    char *piece = malloc(CRC_PIECE_BYTES);
    lr_status status = piece ? LR_OK : LR_OUT_OF_MEMORY(error);
    uint32_t crc = 0;
    for (size_t at = 0; at < file->size && status == LR_OK; at += CRC_PIECE_BYTES) {
        size_t size = lr_min(CRC_PIECE_BYTES, file->size - at);
        status = lr_file_read(file, at, size, piece, error);
        if (status == LR_OK) {
            crc = libdeflate_crc32(crc, piece, size);
            status = lr_poll(resources, error);
        }
    }
    free(piece);
    return status == LR_OK && crc != expected ? cannot_unpack(file->name, "CRC error", error)
                                              : status;
}

/* libzip does not tell where a member's data lies, but reading its first byte leaves the stream
 * just after that. The CRC then confirms the place. */
static lr_status open_in_place(lr_archive *archive, const lr_member *member, const char *name,
                               const lr_resources *resources, lr_file *file, lr_error *error)
{
    char first;
    LR_TRY(lr_archive_peek(archive, member, name, 1, &first, error));
    size_t start = (size_t)ftello(archive->stream) - 1;
    lr_range bytes = {start, lr_size_add(start, member->size)};
    if (bytes.end > archive->file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is cut short: it ends at byte %zu, but the archive has %zu", name,
                       bytes.end, archive->file->size);
    }
    LR_TRY(lr_file_part(archive->file, name, bytes, file, error));
    lr_status status = check_crc(file, member->crc, resources, error);
    if (status != LR_OK) {
        lr_file_close(file);
    }
    return status;
}

lr_status lr_archive_extract(lr_archive *archive, const lr_member *member, const char *name,
                             const lr_resources *resources, lr_file *file, lr_error *error)
{
    if (member->stored && member->size > 0) {
        return open_in_place(archive, member, name, resources, file, error);
    }
    member_stream stream;
    LR_TRY(open_stream(archive, member, name, &stream, error));
    lr_status status = lr_spool(pull_member, &stream, name, resources, file, error);
    zip_fclose(stream.unpacker);
    return status;
}

void lr_archive_close(lr_archive *archive)
{
    if (archive) {
        zip_discard(archive->zip);
        free(archive);
    }
}
