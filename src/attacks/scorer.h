/* A distinguisher that scores one sample or window at a time, from an accumulator. */
#ifndef LR_ATTACKS_SCORER_H
#define LR_ATTACKS_SCORER_H

#include "stats/accumulator.h"

#include <math.h>

typedef struct {
    unsigned lra_degree;
    unsigned window;                /* for a scorer, no more than the samples */
    const lr_accumulator *products; /* that go with the sums, when windows are offered */
} lr_scoring;

typedef struct {
    const lr_accumulator_kind *reads;
    /* Offers every sample of the accumulator to the peaks. */
    lr_status (*offer)(const lr_accumulator *accumulator, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error);
    /* Turns the peaks into log-likelihoods, after the last sample. */
    void (*finish)(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks);
} lr_scorer;

extern const lr_scorer lr_cpa_scorer, lr_mia_scorer, lr_lra_scorer, lr_window_scorer;

lr_status lr_lra_check_degree(unsigned degree, lr_error *error);

/* With no more traces than functions, every guess fits. */
bool lr_lra_is_saturated(const lr_target *target, unsigned degree, size_t traces);
bool lr_window_is_saturated(size_t window, size_t traces);

/* Turns peaks that are the shares of the variation that least-squares fits explain into
 * log-likelihoods. An exact fit comes first, with a bounded lead. */
void lr_fit_log_likelihoods(lr_scores *peaks, double freedom);

static inline double lr_log_sum_exp(double a, double b)
{
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

#endif
