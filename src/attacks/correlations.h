/* Hands every guess's correlation at every sample to a distinguisher that needs more than the
 * peaks. A subkey is one thread's, so what is kept for it needs neither locks nor copies. */
#ifndef LR_ATTACKS_CORRELATIONS_H
#define LR_ATTACKS_CORRELATIONS_H

#include "attacks/covariance.h"

typedef struct {
    size_t subkey, sample;
    bool is_flat;
    double of[LR_MAX_GUESSES]; /* from -1 to 1; 0 if the sample or the prediction is constant */
} lr_correlations;

typedef void lr_correlation_visitor(void *shared, const lr_correlations *correlations);

/* `samples` count in the whole trace, and lie in the sums' block. They come in rising order. */
lr_status lr_visit_correlations(const lr_accumulator *sums, lr_range samples,
                                lr_correlation_visitor *visit, void *shared,
                                const lr_resources *resources, lr_error *error);

#endif
