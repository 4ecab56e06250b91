/* Class means by empirical Bayes. They are built up from the effects of the model, the value's
 * bits, the model's levels and last the classes themselves. Each effect is shrunk towards zero, the
 * more so the less it exceeds the noise. */
#ifndef LR_ATTACKS_TEMPLATE_SHRINK_H
#define LR_ATTACKS_TEMPLATE_SHRINK_H

#include "attacks/template/classes.h"

#include <leakrank/accumulator.h>

/* Everything is whitened: along each axis, a trace's noise has variance 1. */
typedef struct {
    const lr_classes *classes;
    size_t axes;
    const double *variances; /* of the axes, before they were whitened */
    /* For a fixed key: a single class may differ only along the model's waveform. See
     * lr_labelling. */
    bool cautious;
    double *scratch; /* (LR_CLASSES, axes) */
} lr_shrinkage;

/* `sums` holds each class's sum of deviations. Adds to `means` what it leaves unexplained in them.
 * Both are (LR_CLASSES, axes). */
void lr_shrink(const lr_shrinkage *shrinkage, const lr_design *design, const double *sums,
               double *means);

/* The direction of the model's effect on the means: a unit vector, or zero. */
void lr_model_waveform(const lr_design *design, const double *means, size_t axes, double *waveform);

#endif
