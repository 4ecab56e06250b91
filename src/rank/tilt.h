/* Chooses a *tilt*: each entry is weighted by 2^(-slope * cost), so that a key drawn by weight
 * costs as much as the true key, on average. The choice decides speed and gap, but never soundness.
 */
#ifndef LR_RANK_TILT_H
#define LR_RANK_TILT_H

#include "rank/costs.h"

typedef struct {
    double slope;     /* in bits for each unit of cost; next to 0 if the key is above the mean */
    double deviation; /* of a drawn key's cost; at least 1 */
    lr_cost largest;  /* of any entry */
} lr_tilt;

/* The key's cost must not be 0. */
lr_status lr_tilt_choose(const lr_costs *costs, lr_workspace *workspace, lr_tilt *tilt);

#endif
