/* Scans all pairs of the profile's samples for a product that follows a subkey's prediction. */
#ifndef LR_ATTACKS_TEMPLATE_SHARES_PAIRS_H
#define LR_ATTACKS_TEMPLATE_SHARES_PAIRS_H

#include "attacks/template/shares/share.h"

typedef struct {
    size_t width; /* of the narrowest boxes that were paired */
    double pairs; /* how many there were at most for a subkey, at all widths */
} lr_pair_coverage;

/* Gives each subkey in use its best pair of boxes, as a point and a filter for each share. That
 * pair may be chance. The scan takes about `budget` operations at most. */
lr_status lr_shares_scan_pairs(lr_masking *masking, double budget, lr_pair_coverage *coverage,
                               lr_error *error);

#endif
