/* Chooses each subkey's points of interest. */
#ifndef LR_ATTACKS_TEMPLATE_POINTS_H
#define LR_ATTACKS_TEMPLATE_POINTS_H

#include <leakrank/accumulator.h>

#include "attacks/template/profile.h"

/* A point is a sample or, where the leakage is many samples wide, the sum of adjacent samples. */
typedef struct {
    size_t count; /* for each subkey */
    struct {
        bool leaks;                 /* more than chance gives */
        bool leaks_clearly;         /* by a further factor of a thousand */
        size_t samples[LR_MAX_POI]; /* where each point starts; the leakiest sample comes first */
        size_t lengths[LR_MAX_POI];
        size_t places[LR_MAX_POI]; /* of those in `columns` */
    } of[LR_SUBKEYS_AT_ONCE];
    size_t width; /* all the subkeys' points together: */
    size_t columns[LR_SUBKEYS_AT_ONCE * LR_MAX_POI], lengths[LR_SUBKEYS_AT_ONCE * LR_MAX_POI];
} lr_points;

/* `points` is all zeros but for its count, which is at most the number of samples. */
lr_status lr_points_choose(lr_profile *profile, const lr_resources *resources, lr_points *points,
                           lr_error *error);

/* Puts SNRs with different degrees of freedom on one scale: chance gives such a chi-square with a
 * probability below exp(-evidence). */
double lr_chi_square_evidence(double chi_square, double freedom);

#endif
