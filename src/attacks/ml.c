#include "attacks/ml.h"

#include "base/matrix.h"
#include "targets/target.h"

#include <math.h>

static double log_likelihood(const lr_law *law, size_t level, float sample)
{
    if (law->deviation > 0) {
        double z = ((double)sample - lr_law_centre(law, level, 0)) / law->deviation;
        return -0.5 * z * z;
    }
    double probability = 0;
    for (size_t offset = 0; offset < law->offset_count; offset++) {
        probability += lr_law_centre(law, level, offset) == sample ? law->odds[offset] : 0;
    }
    return probability > 0 ? log(probability) : -INFINITY;
}

void lr_ml_add(const lr_law *law, const lr_target *target, size_t subkey, const float *samples,
               lr_matrix texts, double *totals)
{
    for (size_t row = 0; row < texts.rows; row++) {
        double of_level[LR_LAW_LEVELS];
        for (size_t level = 0; level < law->levels; level++) {
            of_level[level] = log_likelihood(law, level, samples[row]);
        }
        lr_label label;
        lr_target_read_labels(target, subkey, lr_matrix_rows(texts, (lr_range){row, row + 1}),
                              &label);
        lr_label_parts parts = lr_label_split(target->structure, label);
        const lr_value *values = lr_target_values(target, subkey, parts.input);
        for (size_t guess = 0; guess < target->info.guesses; guess++) {
            totals[guess] +=
                of_level[(int)target->leakage_of_value[values[guess] ^ parts.previous]];
        }
    }
}
