/* Ranking long keys by tilted convolution. The tilt moves the bulk of the mass to the key's cost,
 * so that an FFT's absolute error is small beside the count that matters. */
#ifndef LR_RANK_TILTED_H
#define LR_RANK_TILTED_H

#include "rank/costs.h"

typedef struct {
    double bits;
    double low_bits; /* to show a rank of at most 2 to this power will do as well */
    bool patient;    /* goes on for some tenths of a second where finer bins seem not to help */
} lr_tilted_goal;

typedef struct {
    lr_rank_bounds bounds; /* sound, whatever their gap */
    bool proved;           /* they meet the goal */
    bool stalled;          /* finer bins did not help as they should, so patience might */
    double finest_gap;     /* that the limits seem to allow; may be infinite */
} lr_tilted_result;

/* Tries ever finer bins; a gap of 0 gets just one round. The key's cost must not be 0. */
lr_status lr_tilted_refine(const lr_costs *costs, lr_tilted_goal goal, lr_workspace *workspace,
                           lr_tilted_result *result);

#endif
