/* The maximum-likelihood distinguisher, for a leakage law that is known. No distinguisher succeeds
 * more often (de Cherisey, Guilley, Heuser and Rioul, "On the Optimality and Practicability of
 * Mutual Information Analysis in Some Scenarios", Theorem 3). */
#ifndef LR_ATTACKS_ML_H
#define LR_ATTACKS_ML_H

#include <leakrank/accumulator.h>

enum { LR_LAW_LEVELS = 9, LR_LAW_OFFSETS = 8 };

/* A sample is signal[y] + one of the offsets + deviation * N(0, 1), rounded to float32. The model's
 * prediction y must be a whole number below `levels`. */
typedef struct {
    size_t levels;
    double signal[LR_LAW_LEVELS];
    size_t offset_count;                                  /* at least 1 */
    double offsets[LR_LAW_OFFSETS], odds[LR_LAW_OFFSETS]; /* the odds sum to 1 */
    double deviation;                                     /* if above 0, there is only one offset */
} lr_law;

/* Rounded once, so that sums which are equal on paper give the same sample. */
static inline float lr_law_centre(const lr_law *law, size_t level, size_t offset)
{
    return (float)(law->signal[level] + law->offsets[offset]);
}

/* Adds each row's ln P(sample | text, guess) to that guess's total, up to a constant that all
 * guesses share. A guess under which a sample is impossible goes to minus infinity. */
void lr_ml_add(const lr_law *law, const lr_target *target, size_t subkey, const float *samples,
               lr_matrix texts, double *totals);

#endif
