#include "attacks/predictions/output.h"

#include "base/elementary.h"
#include "base/error.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* Within these, a product with a number from 1 to 2 stays normal, as does a floor. */
#define LEAST_PROBABILITY 1e-300
#define GREATEST_VALUE 1e100

/* What float32 resolves. A probability this far below the greatest adds nothing to their sum. A
 * logarithm that is its inverse below the greatest has no digit left for a nat: it stands for minus
 * infinity, as -1e9 does in a masked softmax. */
#define RESOLUTION 0x1p-24

/* Five times the rounding of bfloat16, the coarsest type that models compute in. */
#define SUM_TOLERANCE 0.02

typedef struct {
    double least, greatest, sum;
} extent;

/* In lanes, so that no step waits for the one before. NaN shows in the sum. */
static extent extent_of(const double *row, size_t classes)
{
    enum { LANES = 4 };
    double least[LANES], greatest[LANES], sum[LANES] = {0};
    for (size_t lane = 0; lane < LANES; lane++) {
        least[lane] = greatest[lane] = *row;
    }
    size_t i = 0;
    for (; i + LANES <= classes; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            double value = row[i + lane];
            least[lane] = least[lane] < value ? least[lane] : value;
            greatest[lane] = greatest[lane] > value ? greatest[lane] : value;
            sum[lane] += value;
        }
    }
    extent all = {*row, *row, 0};
    for (size_t lane = 0; lane < LANES; lane++) {
        all.least = all.least < least[lane] ? all.least : least[lane];
        all.greatest = all.greatest > greatest[lane] ? all.greatest : greatest[lane];
        all.sum += sum[lane];
    }
    for (; i < classes; i++) {
        all.least = all.least < row[i] ? all.least : row[i];
        all.greatest = all.greatest > row[i] ? all.greatest : row[i];
        all.sum += row[i];
    }
    return all;
}

static lr_status refuse(const double *row, size_t classes, bool logs, lr_error *error)
{
    size_t i = 0;
    while (i + 1 < classes && row[i] <= GREATEST_VALUE && (logs || row[i] >= 0)) {
        i++;
    }
    if (isnan(row[i])) {
        return LR_FAIL(error, LR_BAD_INPUT, "class %zu is NaN", i);
    }
    return LR_FAIL(error, LR_BAD_INPUT, "class %zu is %g, %s", i, row[i],
                   row[i] < 0 ? "which is no probability; for logarithms or logits, give "
                                "--predictions log"
                              : "beyond the limit of 1e100");
}

/* A zero would rule a guess out for good, whatever the other traces say. So the zeros together get
 * less than the least likely of the other classes, and no class of that output less than RESOLUTION
 * of the likeliest. Returns the floor. */
static double raise_zeros(double *row, size_t classes, bool logs, double zero, double greatest)
{
    double least = greatest, zeros = 0;
    for (size_t i = 0; i < classes; i++) {
        zeros += row[i] <= zero;
        least = row[i] > zero && row[i] < least ? row[i] : least;
    }
    double floor = logs ? fmax(least - log(zeros + 1), greatest + log(RESOLUTION))
                        : fmax(least / (zeros + 1), greatest * RESOLUTION);
    for (size_t i = 0; i < classes; i++) {
        row[i] = row[i] > floor ? row[i] : floor;
    }
    return floor;
}

/* Its error is the same for all guesses, and so changes no rank. */
static double log_sum_exp(const double *row, size_t classes, double greatest)
{
    enum { LANES = 32 };
    float sums[LANES] = {0};
    for (size_t i = 0; i < classes; i += LANES) {
        for (size_t lane = 0, end = lr_min(classes - i, LANES); lane < end; lane++) {
            sums[lane] += lr_exp_below_one((float)(row[i + lane] - greatest));
        }
    }
    double sum = 0;
    for (size_t lane = 0; lane < LANES; lane++) {
        sum += sums[lane];
    }
    return greatest + log(sum);
}

static bool are_negated_logs(const double *row, size_t classes, extent all)
{
    double sum = 0;
    for (size_t i = 0; all.least >= 0 && i < classes && sum <= 1 + SUM_TOLERANCE; i++) {
        sum += lr_exp_below_one((float)fmax(-row[i], -100));
    }
    return fabs(sum - 1) <= SUM_TOLERANCE;
}

lr_status lr_model_output_prepare(double *row, size_t classes, lr_prediction_kind kind,
                                  lr_model_output *output, lr_error *error)
{
    bool logs = kind == LR_PREDICTED_LOGS;
    extent all = extent_of(row, classes);
    if (isnan(all.sum) || all.greatest > GREATEST_VALUE || (!logs && all.least < 0)) {
        return refuse(row, classes, logs, error);
    }
    double zero = logs ? fmax(all.greatest - 1 / RESOLUTION, -GREATEST_VALUE) : LEAST_PROBABILITY;
    *output = (lr_model_output){
        .negligible = logs ? all.greatest + log(RESOLUTION) : all.greatest * RESOLUTION,
        .has_zeros = all.least <= zero,
        .is_uniform = all.least == all.greatest || all.greatest <= zero,
        .like_probabilities = all.least >= 0 && fabs(all.sum - 1) <= SUM_TOLERANCE,
        .like_losses = logs && are_negated_logs(row, classes, all),
    };
    if (output->is_uniform) {
        return LR_OK;
    }
    if (output->has_zeros) {
        output->negligible = raise_zeros(row, classes, logs, zero, all.greatest);
        all.sum = extent_of(row, classes).sum;
    }
    output->log_sum = logs ? log_sum_exp(row, classes, all.greatest) : log(all.sum);
    output->is_normalised = fabs(output->log_sum) <= SUM_TOLERANCE;
    return LR_OK;
}
