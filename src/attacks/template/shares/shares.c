#include "attacks/template/shares/shares.h"

#include "attacks/peaks.h"
#include "attacks/template/match.h"
#include "attacks/template/shares/learn.h"
#include "base/error.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* The operations for the scan of pairs: a few seconds of one core, or a minute under --order 2. */
#define USUAL_BUDGET 0x1p37
#define SECOND_ORDER_BUDGET 0x1p41

/* The attacked traces are taken to share an offset once their mean is 3 standard errors away. */
#define OFFSET_CHI_SQUARE 9.0

/* Added to each value's probability. It hides the transform's rounding, and limits what one faulty
 * trace can do. */
#define LEAST_PROBABILITY 1e-9

typedef struct {
    const lr_scoring_job *job;
    const lr_masking *masking;
    lr_scores *scores;
} matching;

static void walsh_hadamard(double *values, size_t count)
{
    for (size_t half = 1; half < count; half *= 2) {
        for (double *low = values; low < values + count; low += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                double high = low[half + i];
                low[half + i] = low[i] - high;
                low[i] += high;
            }
        }
    }
}

/* The transform of the share's likelihoods. Its first entry is their sum, which is at least 1. */
static void transform_share(const lr_share *share, const double *outputs, size_t count,
                            double *spectrum)
{
    double best = -INFINITY;
    for (size_t value = 0; value < count; value++) {
        double sum = share->biases[value];
        for (size_t i = 0; i < share->filter_count; i++) {
            sum += outputs[i] * share->slopes[i][value];
        }
        spectrum[value] = sum;
        best = sum > best ? sum : best;
    }
    for (size_t value = 0; value < count; value++) {
        spectrum[value] = exp(spectrum[value] - best);
    }
    walsh_hadamard(spectrum, count);
}

/* A value's likelihood is the XOR convolution of its shares', and so a product of transforms. The
 * first-order templates have checked the texts. */
static void add_batch(void *shared, const lr_share_batch *batch, size_t subkey)
{
    const matching *self = shared;
    const lr_target *target = self->job->target;
    const lr_share *shares = self->masking->of[subkey].shares;
    size_t count = self->masking->profile->classes.count, guesses = self->scores->guesses;
    lr_label labels[LR_SHARE_ROWS];
    lr_target_read_labels(target, subkey, batch->texts, labels);
    for (size_t row = 0; row < batch->rows; row++) {
        double joint[LR_CLASSES] = {0}, other[LR_CLASSES] = {0};
        transform_share(&shares[0], batch->outputs[0][row], count, joint);
        transform_share(&shares[1], batch->outputs[1][row], count, other);
        double scale = 1 / (joint[0] * other[0] * (double)count);
        for (size_t i = 0; i < count; i++) {
            joint[i] *= other[i] * scale;
        }
        walsh_hadamard(joint, count);
        for (size_t guess = 0; guess < guesses; guess++) {
            self->scores->log_likelihood[subkey * guesses + guess] +=
                log(joint[lr_target_value(target, subkey, labels[row], guess)] + LEAST_PROBABILITY);
        }
    }
}

/* Scores the subkeys in use, and marks them as done. */
static lr_status match(const lr_scoring_job *job, lr_masking *masking,
                       const lr_first_order *first_order, bool *done, lr_scores *scores,
                       lr_error *error)
{
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        if (masking->of[subkey].in_use && first_order[subkey] != LR_CLEAR_LEAK) {
            memset(scores->log_likelihood + subkey * scores->guesses, 0,
                   scores->guesses * sizeof(double));
        }
    }
    matching self = {job, masking, scores};
    LR_TRY(lr_shares_centre(masking, &job->selection, OFFSET_CHI_SQUARE, error));
    LR_TRY(lr_share_pass_run(masking, (lr_share_pass){&job->selection, add_batch, .shared = &self},
                             error));
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        if (masking->of[subkey].in_use) {
            lr_box leakiest = masking->of[subkey].shares[1].points[0];
            lr_templates_normalise(scores, subkey, leakiest.begin + leakiest.width / 2);
            done[subkey] = true;
            scores->profile.masked_subkeys++;
            scores->profile.silent_subkeys -= first_order[subkey] == LR_NO_LEAK;
        }
    }
    return LR_OK;
}

static lr_status run(const lr_scoring_job *job, lr_masking *masking,
                     const lr_first_order *first_order, lr_scores *scores, lr_error *error)
{
    bool done[LR_SUBKEYS_AT_ONCE] = {0};
    if (masking->masks) {
        for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
            masking->of[subkey].in_use = true;
        }
        LR_TRY(lr_shares_learn_from_masks(masking, error));
        LR_TRY(match(job, masking, first_order, done, scores, error));
        scores->profile.silent_masks = masking->subkeys - scores->profile.masked_subkeys;
        masking->masks = NULL;
        memset(masking->of, 0, masking->subkeys * sizeof *masking->of);
    }
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        masking->of[subkey].in_use =
            !done[subkey] && (job->of_products || first_order[subkey] != LR_CLEAR_LEAK);
    }
    lr_pair_coverage coverage;
    LR_TRY(lr_shares_learn_from_pairs(
        masking, job->of_products ? SECOND_ORDER_BUDGET : USUAL_BUDGET, &coverage, error));
    scores->profile.pair_width = coverage.width;
    LR_TRY(match(job, masking, first_order, done, scores, error));
    if (scores->profile.masked_subkeys) {
        lr_peaks_restore_ties(scores, 1e-7);
    }
    return LR_OK;
}

lr_status lr_shares_score(const lr_scoring_job *job, lr_profile *profile,
                          const lr_first_order *first_order, lr_scores *scores, lr_error *error)
{
    if (!job->target->info.value_bits) {
        return LR_OK; /* a table of leakages has no value to split */
    }
    lr_masking *masking = calloc(1, sizeof *masking + profile->subkeys * sizeof *masking->of);
    if (!masking) {
        return LR_OUT_OF_MEMORY(error);
    }
    *masking = (lr_masking){profile, job->profile->masks, job->resources, profile->subkeys};
    lr_status status = run(job, masking, first_order, scores, error);
    free(masking);
    return status;
}
