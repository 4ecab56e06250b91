/* A table merged down to its last two staircases, which is where David and Wool stop.
 *
 * No one fixed-point unit suits costs of both 1 and 1e300, so the costs are cut into bands, each
 * with its own unit and staircases. Most tables need one or two. */
#ifndef LR_RANK_PREPARED_LISTS_H
#define LR_RANK_PREPARED_LISTS_H

#include "rank/prepared_scale.h"
#include "rank/staircase.h"

typedef struct {
    double floor, ceiling; /* it serves the costs from the first to just below the second */
    int lift;              /* a fixed-point cost is the real one times 2 to this power */
    lr_cost limit, slack;  /* for each merge */
    lr_staircase first, second;
} lr_band;

typedef struct {
    lr_score_scale scale;
    lr_rank_bounds impossible; /* of a score that is ruled out */
    double bits;               /* the gap that was asked for */
    double merged_ratio;       /* for merging a band's two staircases */
    lr_band *bands;            /* the dearest first; the last one's floor is 0 */
    size_t band_count;
} lr_two_lists;

/* Free it after a failure too. */
lr_status lr_two_lists_build(const lr_sorted_table *table, const lr_prepare_options *options,
                             lr_workspace *workspace, lr_two_lists *lists);

void lr_two_lists_free(lr_two_lists *lists, lr_workspace *workspace);

/* What lr_prepared_rank() does, by the paper's walk with two pointers. It takes linear time, and
 * saves the last gamma. */
lr_status lr_two_lists_rank(const lr_two_lists *lists, double score, lr_rank_bounds *bounds,
                            lr_error *error);

/* From the number of keys at least as likely as a score, and the number that are likelier. */
lr_rank_bounds lr_bounds_of_counts(lr_count rank, lr_count likelier, double roundings);

/* The logarithm of one more than `likelier`, rounded down. */
double lr_log2_next_rank(lr_count likelier, double roundings);

#endif
