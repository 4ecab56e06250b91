/* The source for a table that is stored as a grid of chunks, as in HDF5 and zarr. */
#ifndef LR_IO_CONTAINERS_CHUNKED_H
#define LR_IO_CONTAINERS_CHUNKED_H

#include "base/sizes.h"
#include "io/containers/filters.h"
#include "io/strided.h"

/* The index, and each of two chunk buffers, may take one such part of a job's memory. */
enum { LR_CHUNK_MEMORY_SHARE = 8 };

/* Packing may add a little. */
static inline size_t lr_chunk_room(size_t bytes)
{
    return lr_size_add(bytes, bytes / 16 + 1024);
}

/* All zeros is an absent chunk. */
typedef struct {
    uint64_t offset;
    uint32_t size;
    uint8_t skipped; /* a bit for each filter */
    bool seen, spooled;
} lr_chunk;

/* Lines are as in lr_layout. Chunks at the edges have the full size too. */
typedef struct {
    size_t lines, width; /* of a chunk, in elements */
    size_t count;
    size_t largest; /* the most bytes that one may take, packed or not */
    lr_filters filters;
    uint8_t fill[sizeof(uint64_t)]; /* the value of an absent chunk, in native order */
} lr_grid;

/* Takes over `chunks`, even on failure. They run along the lines first, and lie inside the file. */
lr_status lr_chunks_open(const lr_file *file, lr_layout layout, lr_grid grid, lr_chunk *chunks,
                         lr_source **source, lr_error *error);

/* For chunks that lie in several files. */
typedef struct {
    /* The file of the chunk with that value. It is used only until the next call. */
    lr_status (*find)(void *user, size_t row, size_t column, const lr_file **file, lr_error *error);
    void (*release)(void *user); /* also called if the opening fails */
    void *user;
} lr_chunk_files;

lr_status lr_chunks_open_in_files(const char *name, lr_chunk_files files, lr_layout layout,
                                  lr_grid grid, lr_chunk *chunks, lr_source **source,
                                  lr_error *error);

#endif
