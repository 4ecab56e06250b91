/* The rank against the number of traces. */
#ifndef LR_JOBS_ATTACK_CURVE_H
#define LR_JOBS_ATTACK_CURVE_H

#include <leakrank/attack.h>

#include "stats/selection.h"

/* Up to `wanted` evenly spaced numbers of traces, and at least one; the last is `traces`. */
size_t lr_curve_spread(size_t wanted, size_t traces, size_t points[LR_MAX_CURVE_POINTS]);

/* Makes room for `count` points in every result. */
lr_status lr_curve_allocate(size_t count, lr_attack_result *result, lr_error *error);

/* Sets each result's `disclosure` from its curve. */
void lr_curve_find_disclosures(lr_attack_result *result);

#endif
