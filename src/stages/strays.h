/* Faults that are too common or too mild to be far can still swell a sample's variance. This finds
 * the dense core of each such sample's values, and puts its mean in place of those that stray from
 * it. No text, key or group plays a part, so a leak that then shows is in the traces. */
#ifndef LR_STAGES_STRAYS_H
#define LR_STAGES_STRAYS_H

#include <leakrank/inspect.h>

typedef struct {
    double low, high, mean;
    double step; /* the converter's, or next to nothing */
} lr_core;

typedef struct {
    lr_source *traces; /* in which NaN is a missing value */
    lr_range rows, samples;
    /* For each of `samples`. */
    const double *variances;
    const float *widths; /* from lr_quartiles_measure() */
} lr_stray_search;

typedef struct {
    lr_source source; /* the inner one without its strays, in float64 */
    lr_source *inner;
    lr_range samples;
    lr_core *cores;      /* for each of `samples` */
    lr_findings swollen; /* if there are none, the source is not to be read */
    bool gives_marks;    /* instead: 1 for a stray, and 0 for any other value */
} lr_strays;

/* Reads a few rows, and only if some sample's variance does not suit its width. Free the cores even
 * if this fails. */
lr_status lr_strays_find(const lr_stray_search *search, const lr_resources *resources,
                         lr_strays *strays, lr_error *error);

/* Centres each core on the mean of all the values within it. For each sample, `means` are those of
 * the source, and `shares` those of its marks. */
void lr_strays_centre(lr_strays *strays, const double *means, const double *shares);

#endif
