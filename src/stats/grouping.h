/* How an accumulator puts traces into classes by their labels. Usually a subkey has one *partition*
 * of the traces, with a class for each input. A Hamming distance needs several, which are called
 * the subkey's *ways*. Partitions are numbered subkey * ways + way. */
#ifndef LR_STATS_GROUPING_H
#define LR_STATS_GROUPING_H

#include "targets/target.h"

typedef struct lr_grouping lr_grouping;
struct lr_grouping {
    const lr_target *target;
    size_t partitions, ways, classes;
    /* A trace in no class gets the number `classes`. Way 0 leaves none out. */
    void (*classify)(const lr_grouping *self, size_t subkey, size_t way, const lr_label *labels,
                     size_t count, uint16_t *classes);
    lr_value parities[LR_MAX_VALUES]; /* of each way, for lr_grouping_for_sums() */
};

/* A class for each input. A distance has further ways, each of which takes only the traces where
 * some bits of `previous` have odd parity: one way for each parity in the model's Walsh expansion,
 * and for each of at most `degree` bits. */
lr_grouping lr_grouping_for_sums(const lr_target *target, unsigned degree);

/* A class for each input. For a distance the input alone does not determine the leakage, so there
 * each guess has a way of its own, with a class for each predicted leakage. */
lr_grouping lr_grouping_for_counts(const lr_target *target);

/* +1 or -1. */
static inline double lr_parity_sign(unsigned value, unsigned bits)
{
    return 1 - 2 * __builtin_parity(value & bits);
}

/* The weight of one parity in the model's Walsh expansion. */
double lr_parity_weight(const lr_target *target, unsigned bits);

#endif
