/* The source for a table that lies in a file as a grid of chunks. It does not call libhdf5. */
#ifndef LR_IO_CONTAINERS_HDF5_CHUNKS_H
#define LR_IO_CONTAINERS_HDF5_CHUNKS_H

#include "io/containers/hdf5_filters.h"
#include "io/strided.h"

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
} lr_grid;

/* Takes over `chunks`, even on failure. They run along the lines first, and lie inside the file. */
lr_status lr_chunks_open(const lr_file *file, lr_layout layout, lr_grid grid, lr_chunk *chunks,
                         lr_source **source, lr_error *error);

#endif
