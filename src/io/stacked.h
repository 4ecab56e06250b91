/* An array of three dimensions is opened as its tables, one below the other. */
#ifndef LR_IO_STACKED_H
#define LR_IO_STACKED_H

#include <leakrank/source.h>

/* Gives each table of `height` rows as one row. Takes over `stacked`, even on failure. */
lr_status lr_source_unstack(lr_source *stacked, size_t height, lr_source **source, lr_error *error);

#endif
