/* One trace's predictions for one subkey: checked, measured, and rid of zeros. */
#ifndef LR_ATTACKS_PREDICTIONS_OUTPUT_H
#define LR_ATTACKS_PREDICTIONS_OUTPUT_H

#include <leakrank/predictions.h>

typedef struct {
    double log_sum;    /* ln of the sum of its probabilities */
    double negligible; /* a class at or below this is as good as ruled out */
    bool has_zeros, is_uniform, is_normalised;
    bool like_probabilities; /* as it was given: none is negative, and they add up to 1 */
    bool like_losses;        /* logarithms that would be those of probabilities if negated */
} lr_model_output;

/* Afterwards the row holds finite, normal numbers, unless it is uniform. A message names
 * the class. */
lr_status lr_model_output_prepare(double *row, size_t classes, lr_prediction_kind kind,
                                  lr_model_output *output, lr_error *error);

#endif
