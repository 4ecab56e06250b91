/* Chooses the shares' points of interest, among boxes of every width that is a power of two. */
#ifndef LR_ATTACKS_TEMPLATE_SHARES_BOXES_H
#define LR_ATTACKS_TEMPLATE_SHARES_BOXES_H

#include "attacks/template/shares/share.h"

/* For each trace of a batch, the variables that a share's samples are regressed on. They have mean
 * 0 and variance 1, and are uncorrelated. The first is the model's. */
typedef struct {
    size_t count;
    double of[LR_SHARE_ROWS][LR_MOST_FUNCTIONS];
} lr_regressors;

typedef void lr_regressor_maker(const lr_masking *masking, const lr_share_batch *batch,
                                size_t subkey, lr_regressors regressors[LR_SHARES]);

/* In nats, from the z-score of each regressor: of the model's alone, or of all if that is more. */
double lr_regressors_evidence(const double *z, size_t count);

/* Gives each share new points, after its first if it has one, and no filter. `weakest` gets, for
 * each subkey, the evidence of the share that leaks less, with the number of boxes allowed for. */
lr_status lr_shares_choose_boxes(lr_masking *masking, lr_regressor_maker *maker, double *weakest,
                                 lr_error *error);

#endif
