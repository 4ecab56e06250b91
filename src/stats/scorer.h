/* A distinguisher that scores one sample at a time, from an accumulator. */
#ifndef LR_STATS_SCORER_H
#define LR_STATS_SCORER_H

#include "stats/accumulator.h"

typedef struct {
    const lr_accumulator_kind *reads;
    /* Offers every sample of the accumulator to the peaks. */
    lr_status (*offer)(const lr_accumulator *accumulator, const lr_resources *resources,
                       lr_scores *peaks, lr_error *error);
    /* Turns the peaks into log-likelihoods, after the last sample. */
    void (*finish)(lr_scores *peaks, size_t traces);
} lr_scorer;

extern const lr_scorer lr_cpa_scorer, lr_mia_scorer;

#endif
