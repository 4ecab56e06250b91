/* The principal components that stand out from the noise in a short stretch of samples, and the
 * filter that shrinks them. */
#ifndef LR_STAGES_COMPONENTS_H
#define LR_STAGES_COMPONENTS_H

#include "kernels/kernels.h"

enum { LR_LONGEST_STRETCH = 512, LR_MOST_COMPONENTS = 32 };

typedef struct {
    size_t count;
    double scale; /* of the values less their means, so that float32 holds their squares */
    float removed[LR_MOST_COMPONENTS]; /* the share of each that the filter takes away */
    /* Each sample's mean, and then the components in float32. NULL if there is none. */
    double *means;
} lr_components;

/* Of `means`. */
size_t lr_components_bytes(size_t samples, size_t count);

/* Finds up to `most` in a pilot of finite traces. The caller frees `means`. */
lr_status lr_components_find(const lr_kernels *kernels, lr_matrix pilot, size_t most,
                             lr_components *found, lr_error *error);

/* Filters a trace's stretch in place. */
void lr_components_shrink(const lr_kernels *kernels, const lr_components *components,
                          size_t samples, double *values);

#endif
