/* All that templates need from the profile's traces: sums and products at each subkey's points. */
#ifndef LR_ATTACKS_TEMPLATE_MOMENTS_H
#define LR_ATTACKS_TEMPLATE_MOMENTS_H

#include "attacks/template/points.h"

/* One subkey's. The tables are of deviations from the centre, times the scales. */
typedef struct {
    double centre[LR_MAX_POI];
    double scales[LR_MAX_POI]; /* 1 / standard deviation; 0 for a flat point */
    /* (LR_CLASSES, points): as in lr_cell_panel, and the other subkeys' `clean` added up. */
    double *raw, *clean, *others;
    double *slopes;       /* (subkeys, points): each subkey's `raw` along its model's function */
    double *correlations; /* (points, points), the upper triangle */
} lr_point_moments;

/* There is one for each subkey, all zeros. Free them even if this fails. */
lr_status lr_point_moments_sum(const lr_profile *profile, lr_class_sums *sums,
                               const lr_points *points, lr_point_moments *moments, lr_error *error);

/* Completes them, by streaming the profile. */
lr_status lr_point_moments_multiply(const lr_profile *profile, const lr_points *points,
                                    const lr_resources *resources, lr_point_moments *moments,
                                    lr_error *error);

void lr_point_moments_free(lr_point_moments *moments, size_t subkeys);

#endif
