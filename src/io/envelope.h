/* Each column's least and greatest sample, noted while a stored array is read for its checksum. If
 * they are within the limits for outliers, the screen need not read it all again. */
#ifndef LR_IO_ENVELOPE_H
#define LR_IO_ENVELOPE_H

#include "io/strided.h"
#include "kernels/kernels.h"

#include <stdatomic.h>

typedef struct {
    lr_layout layout;
    lr_kernels kernels;
    unsigned workers;
    atomic_bool has_flat_row;
    char *values; /* (workers, 2, columns); NULL if none are noted */
} lr_envelope;

/* It notes none if the layout does not suit, or there is no memory. */
lr_envelope lr_envelope_begin(const lr_file *file, lr_layout layout, unsigned workers);

/* Takes the file's bytes from `offset` on, in any order. They must split no sample, and no row in
 * more than two. */
void lr_envelope_add(lr_envelope *envelope, unsigned worker, size_t offset, const char *bytes,
                     size_t size);

/* The row of the least, then that of the greatest, without NaN. Release it with free(). It is NULL
 * if a row may be constant, since the screen must then look for that. */
void *lr_envelope_end(lr_envelope *envelope);

#endif
