/* The profile's sums for each class, over cells of the trace: of 1 sample, of 4, of 16 and so on.
 * Only samples are summed by class, since a cell's sums are those of its samples added up. */
#ifndef LR_ATTACKS_TEMPLATE_CLASS_SUMS_H
#define LR_ATTACKS_TEMPLATE_CLASS_SUMS_H

#include "attacks/template/profile.h"
#include "kernels/kernels.h"

enum { LR_SCALES = 5 };

static inline size_t lr_scale_length(size_t scale)
{
    return (size_t)1 << 2 * scale;
}
_Static_assert(1 << 2 * (LR_SCALES - 1) == LR_LONGEST_CELL, "the kernel sums these cells");

/* Up to LR_PANEL neighbouring cells, which count from the first sample in use. */
typedef struct {
    const lr_kernels *kernels;
    size_t scale, first, count;
    lr_panel inverse_variances; /* 0 for a flat or absent cell */
    /* For each subkey and class, the sum of the deviations from the mean. `clean` is the same
     * without the text's own leakage. */
    const lr_panel *raw[LR_SUBKEYS_AT_ONCE], *clean[LR_SUBKEYS_AT_ONCE];
} lr_cell_panel;

/* Threads call it at the same time, in no fixed order. */
typedef void lr_cell_visitor(void *shared, const lr_cell_panel *panel);

typedef struct lr_class_sums lr_class_sums;

/* Release it even if this fails. */
lr_status lr_class_sums_create(lr_profile *profile, const lr_resources *resources,
                               lr_class_sums **sums, lr_error *error);
void lr_class_sums_free(lr_class_sums *sums);

/* Visits at least the cells that `wanted` marks, or all if it is NULL. It has a flag for each cell
 * of the largest scale. If all sums fit the memory, only the first call reads the traces. */
lr_status lr_class_sums_visit(lr_class_sums *sums, const bool *wanted, lr_cell_visitor *visitor,
                              void *shared, lr_error *error);

/* The least that the sums take for one subkey. */
size_t lr_class_sums_bytes(void);

#endif
