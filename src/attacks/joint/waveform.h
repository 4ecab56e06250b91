/* The waveform that the subkeys share, learned by variational inference without the key.
 *
 * In whitened coordinates a wrong guess scores N(0, I) and the right one N(m, I), with one m for
 * all subkeys. Along each axis m has the prior variance strength * share. The shares sum to 1, and
 * are proportional to variance / (variance + ridge). A subkey's guesses are scored against the m
 * estimated from the *other* subkeys, so that a wrong guess cannot reinforce itself. */
#ifndef LR_ATTACKS_JOINT_WAVEFORM_H
#define LR_ATTACKS_JOINT_WAVEFORM_H

#include "attacks/joint/whitening.h"

enum { LR_WIDEST_REGION = 1024, LR_MOST_JOINT_SUBKEYS = LR_MAX_KEY_BYTES };

typedef float lr_by_guess[LR_MOST_JOINT_SUBKEYS][LR_MAX_GUESSES];
typedef float lr_by_axis[LR_MOST_JOINT_SUBKEYS][LR_WIDEST_REGION];

typedef struct {
    lr_by_guess posteriors; /* each subkey's probabilities */
    lr_by_guess ratios;     /* log-likelihood against no leakage */
    lr_by_guess matches;    /* rho * sqrt(traces), of the trace filtered for that subkey */
    double ridge, strength;
    /* A lower bound on the log Bayes factor for a shared waveform against none. */
    double evidence;
} lr_fit;

/* Starts from CPA's best sample of one sign, in a part of the region. */
void lr_fit_start(const lr_region *region, lr_range part, float sign, lr_fit *fit);

/* Iterates from the fit's posteriors, with its ridge. */
void lr_fit_iterate(const lr_whitened *whitened, unsigned rounds, lr_fit *fit);

/* The pieces of a round. `means` holds each subkey's mean score under its posteriors. */
typedef struct {
    size_t subkeys, axes;
    float shares[LR_WIDEST_REGION];
    lr_by_axis means;
    float total[LR_WIDEST_REGION]; /* of the means */
} lr_waveform;

void lr_waveform_start(const lr_whitened *whitened, double ridge, lr_waveform *waveform);
void lr_waveform_add_up(lr_waveform *waveform);

/* One update of expectation-maximisation. */
double lr_waveform_next_strength(const lr_waveform *waveform, double strength);

/* The posterior mean of m without one subkey, or with all if `left_out` is none of them. */
void lr_waveform_estimate(const lr_waveform *waveform, double strength, size_t left_out,
                          float *estimate);

/* The log Bayes factor if the subkeys were known. `overlap` is the sum of the covariances between
 * different subkeys' predictions, which is near 0 if their texts are independent. */
double lr_waveform_evidence(const lr_waveform *waveform, double strength, double overlap);

/* Converts log-likelihood ratios to posteriors under a uniform prior. Returns the log of the mean
 * likelihood ratio, which is the subkey's log Bayes factor. */
double lr_softmax(const float *ratios, size_t guesses, float *posteriors);

#endif
