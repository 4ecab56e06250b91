/* The second order where the shares have been found: a column for each pair of windows, with the
 * product of their centred sums. It follows a whole chain, in place of the stage for products. */
#ifndef LR_STAGES_SHARES_H
#define LR_STAGES_SHARES_H

#include "stages/stage.h"
#include "targets/target.h"

typedef struct {
    size_t count;
    lr_range windows[LR_SUBKEYS_AT_ONCE][2]; /* in the view's samples; the earlier one first */
} lr_shares;

/* How far apart samples are paired where nothing says which to take. */
size_t lr_default_pair_distance(size_t samples);

/* Without any shares, it pairs each sample with its nearest neighbours instead. Close the view even
 * if this fails. */
lr_status lr_view_of_shares(const lr_view *inner, const lr_shares *shares,
                            const lr_resources *resources, lr_view **view, lr_error *error);

#endif
