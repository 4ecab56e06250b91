/* What a few sound traces are like at each sample. */
#ifndef LR_STAGES_QUARTILES_H
#define LR_STAGES_QUARTILES_H

#include <leakrank/source.h>

enum { LR_BOUNDS_AT_ONCE = 256 };

/* Two values for each column. */
typedef struct {
    lr_range columns;
    lr_type type;       /* the traces' own if the kernels take it, else float64 */
    char *lows, *highs; /* free() the first */
} lr_bounds;

size_t lr_bounds_bytes(lr_type type, size_t columns);

/* Up to LR_BOUNDS_AT_ONCE from `column` on. Returns how many. */
size_t lr_bounds_load(const lr_bounds *bounds, size_t column, double *lows, double *highs);
void lr_bounds_store(lr_bounds *bounds, size_t column, size_t count, const double *lows,
                     const double *highs);

typedef struct {
    lr_bounds bounds;
    float *widths; /* of the densest half of each column's values, roughly */
    double median_spread;
    double step;           /* the least difference that was seen; 0 if nothing varies */
    lr_findings saturated; /* samples that mostly lie at the end of the converter's range */
} lr_quartiles;

void lr_quartiles_free(lr_quartiles *quartiles);

/* Free them even if this fails. */
lr_status lr_quartiles_measure(lr_source *traces, lr_range rows, lr_range columns,
                               const lr_resources *resources, lr_quartiles *found, lr_error *error);

#endif
