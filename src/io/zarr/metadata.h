/* What the JSON documents of zarr 2 (.zarray) and 3 (zarr.json) say. */
#ifndef LR_IO_ZARR_METADATA_H
#define LR_IO_ZARR_METADATA_H

#include "io/containers/chunked.h"
#include "io/shape.h"

#include <jansson.h>

/* A shard is the chunks that are stored under one key. Without sharding it is a single chunk. */
typedef struct {
    lr_shape shape;
    size_t chunk[LR_MAX_DIMENSIONS], shard[LR_MAX_DIMENSIONS];
    size_t order[LR_MAX_DIMENSIONS]; /* of the axes within a chunk, the slowest first */
    lr_type type;
    bool big_endian;
    lr_filters filters;
    bool is_sharded, index_is_first, index_has_checksum;
    bool keys_start_with_c;
    char separator;
    bool has_fill;
    uint8_t fill[sizeof(uint64_t)]; /* in native order */
} lr_zarr_array;

/* The caller releases the document. */
lr_status lr_zarr_read_json(const lr_file *file, json_t **document, lr_error *error);

bool lr_zarr_is_group(const json_t *document);

/* How many rows of a ChipWhisperer project's arrays are in use; SIZE_MAX for another group. */
size_t lr_zarr_rows_in_use(const json_t *group);

/* An attribute in hex, or a list of bytes. The size is 0 for anything else. */
lr_key lr_zarr_key_of(const json_t *attribute);

/* The error names no file. */
lr_status lr_zarr_parse_array(const json_t *document, lr_zarr_array *array, lr_error *error);

#endif
