/* A model's output for each trace, in place of its samples. See docs/tasks/predictions.md.
 *
 * The set's `traces` then has a row for each trace, with each subkey's classes one after another:
 * those of the attacked subkeys, or of all the target's. The classes are the target's values, or
 * the model's levels in rising order. */
#ifndef LEAKRANK_PREDICTIONS_H
#define LEAKRANK_PREDICTIONS_H

#include <leakrank/base.h>

LR_BEGIN_API

typedef enum {
    LR_NO_PREDICTIONS,
    LR_PREDICTED_PROBABILITIES,
    LR_PREDICTED_LOGS, /* natural logarithms of probabilities, or logits */
} lr_prediction_kind;

/* What the predictions were like. An *output* is one trace's for one subkey. */
typedef struct {
    size_t classes;          /* 0 if there were no predictions */
    bool of_levels;          /* else of values */
    size_t outputs;          /* how many there are; the next four count some of them */
    size_t with_zeros;       /* that call a class impossible */
    size_t uniform;          /* that favour no class */
    size_t unnormalised;     /* probabilities that do not add up to 1 */
    size_t ruled_out;        /* that give the true class next to no chance; 0 without a key */
    size_t constant_subkeys; /* for which every trace has the same output */
    /* In bits a trace, as the mean over the subkeys. NaN without a key. */
    double perceived_information;
} lr_prediction_finding;

LR_END_API
#endif
