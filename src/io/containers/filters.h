/* Undoes the common filters of an HDF5 or zarr chunk. */
#ifndef LR_IO_CONTAINERS_FILTERS_H
#define LR_IO_CONTAINERS_FILTERS_H

#include <leakrank/base.h>

#include <libdeflate.h>

/* The numbers that HDF5 files store. Its "gzip" is a zlib stream. */
enum { LR_FILTER_GZIP = 1, LR_FILTER_SHUFFLE = 2, LR_FILTER_FLETCHER = 3, LR_FILTER_LZF = 32000 };

/* zarr's others. */
enum { LR_FILTER_GZIP_FILE = 1 << 16, LR_FILTER_BLOSC, LR_FILTER_ZSTD, LR_FILTER_CRC32C };

enum { LR_MAX_FILTERS = 4, LR_CHECKSUM_BYTES = 4 };

typedef struct {
    size_t count;
    int ids[LR_MAX_FILTERS]; /* in the order of writing */
} lr_filters;

typedef struct {
    uint8_t *bytes, *spare; /* `room` each, which is below 4 GiB; they may change places */
    size_t size, room;
    struct libdeflate_decompressor *inflater;
} lr_chunk_buffer;

/* Bit i of `skipped` leaves out filter i. Returns NULL, or what is wrong with the chunk. */
const char *lr_filters_undo(const lr_filters *filters, uint32_t skipped, size_t element_size,
                            lr_chunk_buffer *chunk);

/* Whether the four bytes after these are their CRC-32C. */
bool lr_crc32c_follows(const uint8_t *bytes, size_t size);

#endif
