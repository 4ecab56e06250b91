/* Tells a pair of shares from a pair at which the texts leak. */
#ifndef LR_JOBS_ATTACK_CONFIRM_PAIR_H
#define LR_JOBS_ATTACK_CONFIRM_PAIR_H

#include "attacks/pair_scan.h"
#include "stages/view.h"

/* Scores every guess on the probe's one product, over all the traces, and sets `z_squared` to what
 * the wrong guesses leave of the true one's. `multiplicity` is as in lr_repeats. */
lr_status lr_confirm_pair(const lr_view *view, double multiplicity, lr_pair_probe *probe,
                          const lr_resources *resources, lr_error *error);

#endif
