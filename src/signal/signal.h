/* What the library's own jobs may do with a signal whose dead and wild traces are settled. */
#ifndef LR_SIGNAL_SIGNAL_H
#define LR_SIGNAL_SIGNAL_H

#include <leakrank/signal.h>

#include "signal/strays.h"

/* The view, with its samples in place of any products. */
lr_signal_view lr_signal_before_products(const lr_signal *signal);

/* Mild ones lie within 13 deviations. */
typedef enum { LR_NO_GLITCHES, LR_MILD_GLITCHES, LR_ANY_GLITCHES } lr_glitches;

/* What a sample may have, by what the screen saw and without reading. `i` counts within the samples
 * in use, as `variances` do. Sets that are too small to screen have none. */
lr_glitches lr_signal_glitches(const lr_signal *signal, const double *variances, size_t i);

/* If stray values swell some samples, the view is then without them, and its facts say so.
 * `variances` are of lr_signal_before_products(). Call it once at most. */
lr_status lr_signal_replace_strays(lr_signal *signal, const double *variances,
                                   const lr_resources *resources, lr_error *error);

/* Once some are replaced. The copy shares the signal's cores, and lasts as long as it. */
lr_strays lr_signal_strays(const lr_signal *signal);

#endif
