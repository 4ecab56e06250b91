/* Finds the chunks of a zarr array, and makes a source of them. */
#ifndef LR_IO_ZARR_TABLE_H
#define LR_IO_ZARR_TABLE_H

#include "io/zarr/metadata.h"
#include "io/zarr/store.h"

/* zarr stores no chunk that holds only the fill value, so an absent one may be that, unwritten or
 * lost. The counts are of the rows before `written_rows`. */
typedef struct {
    size_t written_rows; /* up to the end of the last chunk that is there */
    size_t present, absent;
    size_t first_absent_row, chunk_rows;
} lr_zarr_census;

/* Absent chunks read as `array->fill`. `path` is that of the array in the store. */
lr_status lr_zarr_table_open(const lr_zarr_store *store, const lr_container *container,
                             const char *path, const lr_zarr_array *array, lr_zarr_census *census,
                             lr_source **source, lr_error *error);

#endif
