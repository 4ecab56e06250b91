/* How a folder or a zip comes to lr_zarr_format. */
#ifndef LR_IO_ZARR_ZARR_H
#define LR_IO_ZARR_ZARR_H

#include "io/container.h"

#include <limits.h>

/* Whether `path` is the folder of a zarr group or array. If so, `metadata` is the file that stands
 * for it. */
bool lr_zarr_find_metadata(const char *path, char metadata[PATH_MAX]);

bool lr_path_is_zarr(const char *path);

/* Whether this file, or member of a zip, is such metadata. */
bool lr_zarr_is_metadata(const char *path);

#endif
