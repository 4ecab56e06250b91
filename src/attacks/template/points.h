/* Chooses each subkey's points of interest. */
#ifndef LR_ATTACKS_TEMPLATE_POINTS_H
#define LR_ATTACKS_TEMPLATE_POINTS_H

#include <leakrank/accumulator.h>

#include "attacks/template/class_sums.h"

/* A point is a sample or, where the leakage is many samples wide, the sum of adjacent samples. */
typedef struct {
    bool leaks;         /* more than chance gives */
    bool leaks_clearly; /* by a further factor of a thousand */
    size_t leakiest;    /* sample */
    /* So many single samples come first, and then the sums, which are cells of `scale`. Both rise.
     */
    size_t singles, scale;
    size_t cells[LR_MAX_POI];
    size_t samples[LR_MAX_POI]; /* where each starts in the whole trace */
    size_t places[LR_MAX_POI];  /* of the sums in `columns` */
} lr_subkey_points;

typedef struct {
    size_t count; /* for each subkey */
    lr_subkey_points of[LR_SUBKEYS_AT_ONCE];
    lr_range span; /* of the samples where points start */
    size_t width;  /* all the subkeys' sums together: */
    size_t columns[LR_SUBKEYS_AT_ONCE * LR_MAX_POI], lengths[LR_SUBKEYS_AT_ONCE * LR_MAX_POI];
} lr_points;

/* `points` is all zeros but for its count, which is at most the number of samples. */
lr_status lr_points_choose(const lr_profile *profile, lr_class_sums *sums, lr_points *points,
                           lr_error *error);

/* Puts SNRs with different degrees of freedom on one scale: chance gives such a chi-square with a
 * probability below exp(-evidence). */
double lr_chi_square_evidence(double chi_square, double freedom);

#endif
