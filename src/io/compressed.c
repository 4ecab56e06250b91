#include "io/compressed.h"

#include "base/sizes.h"
#include "io/foreign.h"
#include "io/spool.h"

#include <bzlib.h>
#include <zlib.h>

enum {
    MAX_RATIO = 1032, /* deflate's own; bzip2 reaches millions, but not on measurements */
    GZIP_ONLY = 16,   /* added to zlib's window bits */
    INPUT_BYTES = 32 * 1024,
};

typedef enum { GOES_ON, ENDED, DAMAGED, NO_MEMORY } outcome;

/* A file may be several streams, one after another, as pigz, pbzip2 and cat write them. */
typedef struct {
    const lr_file *file;
    bool is_gzip, in_stream;
    z_stream gzip;
    bz_stream bzip2;
    size_t place, made, limit;
    char *next; /* the `left` bytes before `place` */
    unsigned left;
    char input[INPUT_BYTES];
} unpacker;

static bool is_gzip(const char *magic)
{
    const unsigned reserved_flags = 0xe0;
    return memcmp(magic, "\x1f\x8b\x08", 3) == 0 && !((unsigned char)magic[3] & reserved_flags);
}

bool lr_is_compressed(const char *magic)
{
    /* After the level comes the mark of a block, or of the end. */
    return is_gzip(magic) ||
           (memcmp(magic, "BZh", 3) == 0 &&
            (memcmp(magic + 4, "1AY&SY", 6) == 0 || memcmp(magic + 4, "\x17rE8P\x90", 6) == 0));
}

size_t lr_path_unpacked_length(const char *path)
{
    return lr_path_has_extension(path, ".gz") || lr_path_has_extension(path, ".bz2")
               ? (size_t)(strrchr(path, '.') - path)
               : strlen(path);
}

static outcome step_gzip(unpacker *self, char *out, unsigned *room)
{
    z_stream *stream = &self->gzip;
    if (!self->in_stream && inflateInit2(stream, MAX_WBITS + GZIP_ONLY) != Z_OK) {
        return NO_MEMORY;
    }
    self->in_stream = true;
    stream->next_in = (Bytef *)self->next;
    stream->avail_in = self->left;
    stream->next_out = (Bytef *)out;
    stream->avail_out = *room;
    int result = inflate(stream, Z_NO_FLUSH);
    self->left = stream->avail_in;
    *room = stream->avail_out;
    return result == Z_OK || result == Z_BUF_ERROR ? GOES_ON
           : result == Z_STREAM_END                ? ENDED
           : result == Z_MEM_ERROR                 ? NO_MEMORY
                                                   : DAMAGED;
}

static outcome step_bzip2(unpacker *self, char *out, unsigned *room)
{
    bz_stream *stream = &self->bzip2;
    if (!self->in_stream && BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK) {
        return NO_MEMORY;
    }
    self->in_stream = true;
    stream->next_in = self->next;
    stream->avail_in = self->left;
    stream->next_out = out;
    stream->avail_out = *room;
    int result = BZ2_bzDecompress(stream);
    self->left = stream->avail_in;
    *room = stream->avail_out;
    return result == BZ_OK           ? GOES_ON
           : result == BZ_STREAM_END ? ENDED
           : result == BZ_MEM_ERROR  ? NO_MEMORY
                                     : DAMAGED;
}

static void end_stream(unpacker *self)
{
    if (self->in_stream && self->is_gzip) {
        inflateEnd(&self->gzip);
    } else if (self->in_stream) {
        BZ2_bzDecompressEnd(&self->bzip2);
    }
    self->in_stream = false;
}

/* Lessens `*room` by what it writes to `out`. */
static lr_status step(unpacker *self, char *out, unsigned *room, lr_error *error)
{
    const lr_file *file = self->file;
    if (self->left == 0) {
        self->left = (unsigned)lr_min(file->size - self->place, sizeof self->input);
        self->next = self->input;
        LR_TRY(lr_file_read(file, self->place, self->left, self->input, error));
        self->place += self->left;
    }
    unsigned had = self->left, had_room = *room;
    outcome result = self->is_gzip ? step_gzip(self, out, room) : step_bzip2(self, out, room);
    self->next += had - self->left;
    if (result == NO_MEMORY) {
        return LR_OUT_OF_MEMORY(error);
    }
    if (result == ENDED) {
        end_stream(self);
    } else if (result == DAMAGED || (had == self->left && had_room == *room)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: its %s data is %s at byte %zu", file->name,
                       self->is_gzip ? "gzip" : "bzip2",
                       result == DAMAGED ? "damaged" : "cut short", self->place - self->left);
    }
    return LR_OK;
}

static lr_status pull(void *stream, void *out, size_t room, size_t *got, lr_error *error)
{
    unpacker *self = stream;
    const lr_file *file = self->file;
    unsigned unused = (unsigned)room;
    while (unused && (self->in_stream || self->left || self->place < file->size)) {
        LR_TRY(step(self, (char *)out + room - unused, &unused, error));
    }
    *got = room - unused;
    if (self->made == 0) { /* so that a large .tar.gz is refused at once */
        LR_TRY(lr_refuse_foreign(out, *got, file->name, true, error));
    }
    self->made += *got;
    if (self->made > self->limit) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: its %zu bytes unpack to over %zu, the limit for a file of that size; "
                       "if you trust it, unpack it first",
                       file->name, file->size, self->limit);
    }
    return LR_OK;
}

lr_status lr_decompress(lr_file *file, size_t allowance, const lr_resources *resources,
                        lr_error *error)
{
    char magic[4];
    LR_TRY(lr_file_read(file, 0, sizeof magic, magic, error));
    unpacker self = {file, is_gzip(magic),
                     .limit = lr_size_add(lr_size_multiply(file->size, MAX_RATIO), allowance)};
    lr_file unpacked;
    lr_status status = lr_spool(pull, &self, file->name, resources, &unpacked, error);
    end_stream(&self);
    if (status == LR_OK) {
        lr_file_close(file);
        *file = unpacked;
    }
    return status;
}
