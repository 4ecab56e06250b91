#include "io/containers/filters.h"

#include "base/sizes.h"
#include "io/reorder.h"

#include <blosc.h>
#include <lzf.h>
#include <string.h>
#include <zstd.h>

enum {
    FLETCHER_MODULUS = 65535,
    FLETCHER_RUN = 1 << 20, /* bytes; the second sum stays below 2^55 */
};

/* Over big-endian words, the last maybe padded; the two sums follow, little-endian. */
static bool fletcher_follows(const uint8_t *bytes, size_t size)
{
    uint64_t low = 0;
    uint64_t high = 0;
    for (size_t i = 0; i < size;) {
        for (size_t end = lr_min(i + FLETCHER_RUN, size); i < end; i += 2) {
            low += (unsigned)bytes[i] << 8 | (i + 1 < size ? bytes[i + 1] : 0);
            high += low;
        }
        low %= FLETCHER_MODULUS;
        high %= FLETCHER_MODULUS;
    }
    const uint8_t *sums = bytes + size;
    return low == (sums[0] | (unsigned)sums[1] << 8) % FLETCHER_MODULUS &&
           high == (sums[2] | (unsigned)sums[3] << 8) % FLETCHER_MODULUS;
}

bool lr_crc32c_follows(const uint8_t *bytes, size_t size)
{
    const uint32_t polynomial = 0x82f63b78; /* Castagnoli's, with its bits reversed */
    uint32_t table[UINT8_MAX + 1];
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++) {
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * polynomial;
        }
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & UINT8_MAX];
    }
    return ~crc == lr_load_unsigned(bytes + size, LR_CHECKSUM_BYTES, false);
}

static bool strip_checksum(int filter, lr_chunk_buffer *chunk)
{
    if (chunk->size < LR_CHECKSUM_BYTES) {
        return false;
    }
    chunk->size -= LR_CHECKSUM_BYTES;
    return filter == LR_FILTER_FLETCHER ? fletcher_follows(chunk->bytes, chunk->size)
                                        : lr_crc32c_follows(chunk->bytes, chunk->size);
}

/* Called with a constant `size`, so that the compiler makes vector code of it. */
static inline void interleave(const uint8_t *restrict in, size_t count, size_t size,
                              uint8_t *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < size; byte++) {
            out[i * size + byte] = in[byte * count + i];
        }
    }
}

static size_t unshuffle(const lr_chunk_buffer *chunk, size_t size)
{
    size_t count = chunk->size / size;
    size_t whole = count * size;
    switch (size) {
    case 2: interleave(chunk->bytes, count, 2, chunk->spare); break;
    case 4: interleave(chunk->bytes, count, 4, chunk->spare); break;
    case 8: interleave(chunk->bytes, count, 8, chunk->spare); break;
    default: whole = 0;
    }
    memcpy(chunk->spare + whole, chunk->bytes + whole, chunk->size - whole);
    return chunk->size;
}

/* libblosc trusts the sizes in a chunk's header until they are validated. */
static size_t undo_blosc(const lr_chunk_buffer *chunk)
{
    size_t size;
    return blosc_cbuffer_validate(chunk->bytes, chunk->size, &size) == 0 && size <= chunk->room &&
                   blosc_decompress_ctx(chunk->bytes, chunk->spare, size, 1) == (int)size
               ? size
               : 0;
}

/* Into `spare`. Returns the new size, or 0. */
static size_t unpack(int filter, size_t element_size, const lr_chunk_buffer *chunk)
{
    if (filter == LR_FILTER_SHUFFLE) {
        return unshuffle(chunk, element_size);
    }
    if (filter == LR_FILTER_LZF) {
        return lzf_decompress(chunk->bytes, (unsigned)chunk->size, chunk->spare,
                              (unsigned)chunk->room);
    }
    if (filter == LR_FILTER_BLOSC) {
        return undo_blosc(chunk);
    }
    size_t size;
    if (filter == LR_FILTER_ZSTD) {
        size = ZSTD_decompress(chunk->spare, chunk->room, chunk->bytes, chunk->size);
        return ZSTD_isError(size) ? 0 : size;
    }
    return (filter == LR_FILTER_GZIP ? libdeflate_zlib_decompress : libdeflate_gzip_decompress)(
               chunk->inflater, chunk->bytes, chunk->size, chunk->spare, chunk->room, &size) ==
                   LIBDEFLATE_SUCCESS
               ? size
               : 0;
}

const char *lr_filters_undo(const lr_filters *filters, uint32_t skipped, size_t element_size,
                            lr_chunk_buffer *chunk)
{
    for (size_t i = filters->count; i-- > 0;) {
        if (skipped >> i & 1) {
            continue;
        }
        if (filters->ids[i] == LR_FILTER_FLETCHER || filters->ids[i] == LR_FILTER_CRC32C) {
            if (!strip_checksum(filters->ids[i], chunk)) {
                return "its checksum is wrong";
            }
            continue;
        }
        chunk->size = chunk->size ? unpack(filters->ids[i], element_size, chunk) : 0;
        if (chunk->size == 0) {
            return "it cannot be unpacked";
        }
        uint8_t *unpacked = chunk->spare;
        chunk->spare = chunk->bytes;
        chunk->bytes = unpacked;
    }
    return NULL;
}
