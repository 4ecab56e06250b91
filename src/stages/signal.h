/* What the library's own jobs may do with a signal whose dead and wild traces are settled. */
#ifndef LR_STAGES_SIGNAL_H
#define LR_STAGES_SIGNAL_H

#include <leakrank/signal.h>

#include "stages/strays.h"

/* The view, with its samples in place of any products. */
lr_signal_view lr_signal_before_products(const lr_signal *signal);

/* If stray values swell some samples, the view is then without them, and its facts say so.
 * `variances` are of lr_signal_before_products(). Call it once at most. */
lr_status lr_signal_replace_strays(lr_signal *signal, const double *variances,
                                   const lr_resources *resources, lr_error *error);

/* Once some are replaced. The copy shares the signal's cores, and lasts as long as it. */
lr_strays lr_signal_strays(const lr_signal *signal);

#endif
