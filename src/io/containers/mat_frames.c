/* See MathWorks, "MAT-File Format". From version 5, a file is a header and then elements, each a
 * tag (type and size) and its bytes. An array is an element made of elements. */
#include "io/containers/mat_frames.h"

#include "base/parallel.h"
#include "base/sizes.h"
#include "io/spool.h"

#include <matio.h> /* only for the constants of the format */
#include <stdlib.h>
#include <zlib.h>

enum { HEADER_BYTES = 128, TAG_BYTES = 8, MAX_DEPTH = 64, PIECE_BYTES = 128 * 1024 };

typedef struct {
    const lr_file *file;
    const lr_resources *resources;
    bool big_endian;
    size_t variable; /* its first byte in the user's file */
} reader;

typedef struct {
    uint32_t type;
    lr_range bytes;
} element;

static uint32_t word_at(const uint8_t *bytes, bool big_endian)
{
    uint32_t word = 0;
    for (size_t i = 0; i < sizeof word; i++) {
        word = word << 8 | bytes[big_endian ? i : sizeof word - 1 - i];
    }
    return word;
}

static lr_status read_word(const reader *self, size_t offset, uint32_t *word, lr_error *error)
{
    uint8_t bytes[sizeof *word];
    LR_TRY(lr_file_read(self->file, offset, sizeof bytes, bytes, error));
    *word = word_at(bytes, self->big_endian);
    return LR_OK;
}

#define DAMAGED(self, error, fault)                                                          \
    LR_FAIL(error, LR_BAD_INPUT, "%s: the variable at byte %zu is cut short or damaged: %s", \
            (self)->file->name, (self)->variable, fault)

/* Takes the first element off `rest`. */
static lr_status take_element(const reader *self, lr_range *rest, element *taken, lr_error *error)
{
    uint8_t tag[TAG_BYTES];
    if (lr_range_length(*rest) < sizeof tag) {
        return DAMAGED(self, error, "a part is missing");
    }
    LR_TRY(lr_file_read(self->file, rest->begin, sizeof tag, tag, error));
    uint32_t first = word_at(tag, self->big_endian);
    bool small = first >> 16; /* then type and size share a word, and the bytes fill the other */
    size_t begin = rest->begin + (small ? 4 : TAG_BYTES);
    size_t size = small ? first >> 16 : word_at(tag + 4, self->big_endian);
    if (size > (small ? 4 : rest->end - begin)) {
        return DAMAGED(self, error, "it claims more bytes than there are");
    }
    *taken = (element){first & 0xffff, {begin, begin + size}};
    size_t length = taken->bytes.end - rest->begin;
    if (taken->type != MAT_T_COMPRESSED) {
        length = lr_divide_up(length, TAG_BYTES) * TAG_BYTES;
    }
    rest->begin = lr_min(rest->begin + length, rest->end);
    return LR_OK;
}

static lr_status take_count(const reader *self, lr_range *rest, size_t *count, lr_error *error)
{
    element lengths;
    LR_TRY(take_element(self, rest, &lengths, error));
    *count = 1;
    for (size_t at = lengths.bytes.begin; at + 4 <= lengths.bytes.end; at += 4) {
        uint32_t length;
        LR_TRY(read_word(self, at, &length, error));
        *count = lr_size_multiply(*count, length);
    }
    return LR_OK;
}

static lr_status check_array(const reader *self, element array, size_t depth, lr_error *error);

static lr_status check_members(const reader *self, lr_range rest, size_t count, bool has_fields,
                               size_t depth, lr_error *error)
{
    element member;
    if (has_fields) {
        size_t name_size;
        LR_TRY(take_count(self, &rest, &name_size, error));
        LR_TRY(take_element(self, &rest, &member, error));
        count = lr_size_multiply(count, lr_range_length(member.bytes) / lr_max(name_size, 1));
    }
    for (size_t i = 0; i < count; i++) {
        LR_TRY(take_element(self, &rest, &member, error));
        LR_TRY(check_array(self, member, depth + 1, error));
    }
    return lr_range_length(rest) ? DAMAGED(self, error, "it has more members than its shape says")
                                 : LR_OK;
}

static lr_status check_array(const reader *self, element array, size_t depth, lr_error *error)
{
    LR_TRY(lr_poll(self->resources, error));
    if (array.type != MAT_T_MATRIX || depth > MAX_DEPTH) {
        return DAMAGED(self, error, depth > MAX_DEPTH ? "it is nested too deep" : "it is no array");
    }
    lr_range rest = array.bytes;
    if (lr_range_length(rest) == 0) {
        return LR_OK;
    }
    element part;
    uint32_t flags;
    size_t count;
    LR_TRY(take_element(self, &rest, &part, error));
    LR_TRY(read_word(self, part.bytes.begin, &flags, error));
    uint32_t kind = flags & 0xff;
    if (kind == MAT_C_OBJECT || kind == MAT_C_SPARSE || kind > MAT_C_UINT64) {
        return LR_OK; /* never read */
    }
    LR_TRY(take_count(self, &rest, &count, error));
    LR_TRY(take_element(self, &rest, &part, error)); /* the name */
    if (kind == MAT_C_CELL || kind == MAT_C_STRUCT) {
        return check_members(self, rest, count, kind == MAT_C_STRUCT, depth, error);
    }
    LR_TRY(take_element(self, &rest, &part, error));
    size_t size = lr_range_length(part.bytes);
    static const uint8_t value_bytes[MAT_T_MATRIX] = {
        [MAT_T_INT8] = 1,  [MAT_T_UINT8] = 1,  [MAT_T_INT16] = 2,  [MAT_T_UINT16] = 2,
        [MAT_T_INT32] = 4, [MAT_T_UINT32] = 4, [MAT_T_SINGLE] = 4, [MAT_T_DOUBLE] = 8,
        [MAT_T_INT64] = 8, [MAT_T_UINT64] = 8};
    bool is_number = part.type < MAT_T_MATRIX;
    bool fits = is_number && size == lr_size_multiply(count, value_bytes[part.type]);
    /* The length of text is checked once it is read. */
    return fits || kind == MAT_C_CHAR ? LR_OK
                                      : DAMAGED(self, error, "its values do not fill its shape");
}

typedef struct {
    z_stream zlib;
    uint8_t in[PIECE_BYTES], out[2 * PIECE_BYTES];
} inflation;

static lr_status inflate_pieces(const reader *self, lr_range packed, inflation *work,
                                lr_file *spool, lr_error *error)
{
    z_stream *zlib = &work->zlib;
    for (int result = Z_OK; result != Z_STREAM_END;) {
        LR_TRY(lr_poll(self->resources, error));
        if (zlib->avail_in == 0) {
            zlib->next_in = work->in;
            zlib->avail_in = (uInt)lr_min(lr_range_length(packed), sizeof work->in);
            LR_TRY(lr_file_read(self->file, packed.begin, zlib->avail_in, work->in, error));
            packed.begin += zlib->avail_in;
        }
        zlib->next_out = work->out;
        zlib->avail_out = sizeof work->out;
        result = inflate(zlib, Z_NO_FLUSH);
        if ((result != Z_OK && result != Z_STREAM_END) || zlib->total_out > UINT32_MAX) {
            return DAMAGED(self, error, "it cannot be unpacked");
        }
        LR_TRY(lr_spool_append(spool, work->out, sizeof work->out - zlib->avail_out, error));
    }
    return LR_OK;
}

static lr_status copy_bytes(const reader *self, lr_range bytes, inflation *work, lr_file *spool,
                            lr_error *error)
{
    for (size_t at = bytes.begin; at < bytes.end; at += sizeof work->out) {
        size_t size = lr_min(bytes.end - at, sizeof work->out);
        LR_TRY(lr_poll(self->resources, error));
        LR_TRY(lr_file_read(self->file, at, size, work->out, error));
        LR_TRY(lr_spool_append(spool, work->out, size, error));
    }
    return LR_OK;
}

/* Brings the spool up to date with the variable in `whole`, and checks it there. The spool starts
 * at the first variable that is compressed. */
static lr_status spool_variable(const reader *self, lr_range whole, element variable,
                                inflation *work, lr_file *spool, lr_error *error)
{
    if (!spool->name) {
        LR_TRY(lr_spool_create(self->file->name, spool, error));
        LR_TRY(copy_bytes(self, (lr_range){0, whole.begin}, work, spool, error));
    }
    lr_range rest = {spool->size, 0};
    inflateReset(&work->zlib);
    work->zlib.avail_in = 0;
    LR_TRY(variable.type == MAT_T_COMPRESSED
               ? inflate_pieces(self, variable.bytes, work, spool, error)
               : copy_bytes(self, whole, work, spool, error));
    rest.end = spool->size;
    reader unpacked = *self;
    unpacked.file = spool;
    LR_TRY(take_element(&unpacked, &rest, &variable, error));
    return lr_range_length(rest) ? DAMAGED(self, error, "it is longer than it says")
                                 : check_array(&unpacked, variable, 0, error);
}

static lr_status check_variables(reader *self, inflation *work, lr_plain_mat *plain,
                                 lr_error *error)
{
    uint8_t header[HEADER_BYTES];
    LR_TRY(lr_file_read(self->file, 0, sizeof header, header, error));
    self->big_endian = header[HEADER_BYTES - 2] == 'M';
    if (word_at(header + HEADER_BYTES - 4, self->big_endian) !=
        (self->big_endian ? 0x01004d49 : 0x4d490100)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: is damaged: bytes 124:128 name no known version",
                       self->file->name);
    }
    for (lr_range rest = {HEADER_BYTES, self->file->size}; rest.begin < rest.end;) {
        element variable;
        self->variable = rest.begin;
        LR_TRY(take_element(self, &rest, &variable, error));
        lr_range whole = {self->variable, rest.begin};
        LR_TRY(plain->file.name || variable.type == MAT_T_COMPRESSED
                   ? spool_variable(self, whole, variable, work, &plain->file, error)
                   : check_array(self, variable, 0, error));
        plain->variables++;
    }
    return LR_OK;
}

static lr_status check_version_5(reader *self, lr_plain_mat *plain, lr_error *error)
{
    inflation *work = calloc(1, sizeof *work);
    if (!work || inflateInit(&work->zlib) != Z_OK) {
        free(work);
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = check_variables(self, work, plain, error);
    inflateEnd(&work->zlib);
    free(work);
    return status;
}

/* The word's decimal digits are: byte order, 0, type of value, kind of matrix. */
bool lr_mat4_starts(const void *bytes, bool *big_endian)
{
    *big_endian = word_at(bytes, false) >= 1000;
    uint32_t code = word_at(bytes, *big_endian) - (*big_endian ? 1000 : 0);
    return code / 10 <= 5 && code % 10 <= 2;
}

/* A variable is five words (code, rows, columns, complex, the name's size), a name and values. */
static lr_status check_version_4(reader *self, lr_plain_mat *plain, lr_error *error)
{
    static const size_t value_sizes[] = {8, 4, 4, 2, 2, 1};
    for (; self->variable < self->file->size; plain->variables++) {
        uint8_t header[20];
        bool big;
        LR_TRY(lr_file_read(self->file, self->variable, sizeof header, header, error));
        if (!lr_mat4_starts(header, &big)) {
            return DAMAGED(self, error, "it is no array");
        }
        size_t size =
            value_sizes[word_at(header, big) % 100 / 10] * (word_at(header + 12, big) ? 2 : 1);
        size = lr_size_multiply(size * word_at(header + 4, big), word_at(header + 8, big));
        size = lr_size_add(size, sizeof header + word_at(header + 16, big));
        if (size > self->file->size - self->variable) {
            return DAMAGED(self, error, "it claims more bytes than there are");
        }
        self->variable += size;
    }
    return LR_OK;
}

lr_status lr_plain_mat_open(const lr_file *file, const lr_resources *resources, lr_plain_mat *plain,
                            lr_error *error)
{
    *plain = (lr_plain_mat){0};
    uint8_t first[4] = {0};
    bool big_endian;
    LR_TRY(lr_file_read(file, 0, lr_min(file->size, sizeof first), first, error));
    reader self = {file, .resources = resources};
    lr_status status = !lr_mat4_starts(first, &big_endian) ? check_version_5(&self, plain, error)
                                                           : check_version_4(&self, plain, error);
    if (status == LR_OK && !plain->file.name) {
        status = lr_file_part(file, file->name, (lr_range){0, file->size}, &plain->file, error);
    }
    if (status != LR_OK) {
        lr_file_close(&plain->file);
    }
    return status;
}
