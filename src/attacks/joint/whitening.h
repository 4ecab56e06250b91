/* A part of a region in coordinates where a wrong guess's scores are independent and N(0, 1). */
#ifndef LR_ATTACKS_JOINT_WHITENING_H
#define LR_ATTACKS_JOINT_WHITENING_H

#include "attacks/joint/region.h"

typedef struct {
    lr_range part; /* counts from the region's start */
    size_t subkeys, guesses;
    size_t axes;      /* the principal axes that are not empty; may be 0 */
    float *variances; /* along each */
    float *transform; /* (axes, samples) */
    float *scores;    /* (subkeys, guesses, axes) */
} lr_whitened;

/* `correlations` is the region's, and is `exact` if it is from all the traces. If it is NULL, the
 * guesses' own scores stand in for the traces: they are correlated as the samples are. Free the
 * result even if this fails. */
lr_status lr_whiten(const lr_region *region, lr_range part, const float *correlations, bool exact,
                    lr_whitened *whitened, lr_error *error);

void lr_whitened_free(lr_whitened *whitened);

#endif
