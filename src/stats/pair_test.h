/* Welch's t of the products of two samples, each centred on its group's mean, for many pairs. */
#ifndef LR_STATS_PAIR_TEST_H
#define LR_STATS_PAIR_TEST_H

#include "stats/moments.h"
#include "stats/selection.h"

typedef struct {
    lr_selection selection;       /* its texts are the groups, and its samples are checked */
    const lr_centring *centrings; /* for each of those samples */
    size_t group_sizes[2];
    size_t distance; /* the greatest between the samples of a pair; at least 1 */
    /* A pair leaks if |t| and the pooled |t| pass these. */
    double threshold, pooled_threshold;
    /* The map has a row and a column for each `cell_width` samples, and starts as zeros. A cell
     * gets the greatest |t| of its pairs, to about five digits. */
    double *map;
    size_t cell_width;
} lr_pair_test;

typedef struct {
    size_t first, second; /* counted from the selection's first sample */
    double t, pooled;     /* absolute */
    bool leaks;
} lr_pair_peak;

/* Finds the greatest |t| among the pairs that leak, or else among all. All members of a team get
 * the same result. */
lr_status lr_pair_test_run(const lr_pair_test *test, const lr_resources *resources,
                           lr_pair_peak *peak, lr_error *error);

#endif
