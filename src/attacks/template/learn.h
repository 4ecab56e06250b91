/* From the profile's moments to each subkey's templates. */
#ifndef LR_ATTACKS_TEMPLATE_LEARN_H
#define LR_ATTACKS_TEMPLATE_LEARN_H

#include "attacks/template/moments.h"

/* A trace x whitens to transform . ((x - centre) * scales), where noise has variance 1. */
typedef struct {
    const double *centre, *scales; /* the moments' */
    double *transform;             /* (points, points) */
    double *means;                 /* (LR_CLASSES, points), whitened */
    double waveform[LR_MAX_POI];   /* the model's effect, whitened: a unit vector, or zero */
    bool singular;                 /* the covariance needed its regularisation */
} lr_template;

/* The most that learning and matching hold at once, besides their streams. */
size_t lr_templates_bytes(size_t subkeys, size_t points);

/* There is a template for each subkey, all zeros. Free them even if this fails. */
lr_status lr_templates_learn(const lr_profile *profile, size_t points,
                             const lr_point_moments *moments, const lr_resources *resources,
                             lr_template *templates, lr_error *error);

void lr_templates_free(lr_template *templates, size_t subkeys);

#endif
