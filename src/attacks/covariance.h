/* The covariance of the samples with the leakage model, under every guess. */
#ifndef LR_ATTACKS_COVARIANCE_H
#define LR_ATTACKS_COVARIANCE_H

#include "stats/projection.h"

/* Sums over the traces, for each guess: of its prediction, of the square, and of the product with
 * guess 0's. Predictions count from one that occurs, so that a constant gives exactly 0. */
typedef struct {
    double total[LR_MAX_GUESSES], squares[LR_MAX_GUESSES], with_first[LR_MAX_GUESSES];
} lr_prediction_sums;

/* Not for a distance, whose labels are more than its inputs. */
void lr_sum_predictions(const lr_accumulator *sums, size_t subkey, lr_prediction_sums *out);

typedef struct {
    const lr_accumulator *sums;
    lr_kernels kernels;
    double *inverse_variations; /* (subkeys, guesses): 1 / sum (y - mean)^2; 0 if y is constant */
    size_t terms;               /* the model is the sum of this many functions */
    lr_function *functions;     /* (subkeys, terms) */
    double *spectra;
} lr_covariance;

lr_status lr_covariance_create(const lr_accumulator *sums, const lr_resources *resources,
                               lr_covariance *covariance, lr_error *error);
void lr_covariance_free(lr_covariance *covariance);

/* by_guess[guess] = sum (x - mean) * y. */
void lr_covariance_of(const lr_covariance *covariance, const lr_sums_panel *panel, size_t subkey,
                      lr_panel *by_guess);

#endif
