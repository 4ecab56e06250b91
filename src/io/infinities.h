/* Reads infinity as a clipped sample, which is how PicoScope writes one. */
#ifndef LR_IO_INFINITIES_H
#define LR_IO_INFINITIES_H

#include <leakrank/source.h>

/* Takes over `*traces`, and puts in its place a source whose infinities are the least or the
 * greatest of its finite samples. Even on failure the caller closes `*traces`. */
lr_status lr_source_saturate(lr_source **traces, const lr_resources *resources, lr_notes *notes,
                             lr_error *error);

/* The source as it is stored, if `source` is such a one and has met no infinity yet; else NULL. */
const lr_source *lr_unsaturated_source(const lr_source *source);

#endif
