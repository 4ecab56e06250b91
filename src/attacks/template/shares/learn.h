/* Two ways to learn the shares' templates. Each starts from the subkeys in use, whose shares are
 * all zeros, and leaves in use those of which both shares leak. */
#ifndef LR_ATTACKS_TEMPLATE_SHARES_LEARN_H
#define LR_ATTACKS_TEMPLATE_SHARES_LEARN_H

#include "attacks/template/shares/pairs.h"

lr_status lr_shares_learn_from_masks(lr_masking *masking, lr_error *error);

/* `budget` and `coverage` are those of the scan of pairs. */
lr_status lr_shares_learn_from_pairs(lr_masking *masking, double budget, lr_pair_coverage *coverage,
                                     lr_error *error);

#endif
