#ifndef LR_IO_TRANSPOSE_H
#define LR_IO_TRANSPOSE_H

#include <leakrank/source.h>

/* Takes over `*source` and puts its transpose in its place; on failure it is unchanged. */
lr_status lr_source_transpose(lr_source **source, lr_error *error);

#endif
