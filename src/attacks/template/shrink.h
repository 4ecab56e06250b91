/* Class means by empirical Bayes. They are built from the model, the value's bits, the model's
 * levels and last the classes themselves, and each of these counts as far as it exceeds noise. */
#ifndef LR_ATTACKS_TEMPLATE_SHRINK_H
#define LR_ATTACKS_TEMPLATE_SHRINK_H

#include "attacks/template/classes.h"

#include <leakrank/accumulator.h>

/* Everything is whitened: along each axis, a trace's noise has variance 1. */
typedef struct {
    const lr_classes *classes;
    size_t axes;
    const double *variances; /* of the axes, before they were whitened */
    /* A class departs from the rest only along the model's waveform: see lr_labelling. */
    bool cautious;
    double *scratch; /* (LR_CLASSES, axes) */
} lr_shrinkage;

/* `sums` holds each class's sum of deviations. Adds to `means` what it leaves unexplained in them.
 * Both are (LR_CLASSES, axes). */
void lr_shrink(const lr_shrinkage *shrinkage, const lr_design *design, const double *sums,
               double *means);

#endif
