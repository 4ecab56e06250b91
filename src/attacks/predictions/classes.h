/* Which column of the predictions stands for which subkey and intermediate value. */
#ifndef LR_ATTACKS_PREDICTIONS_CLASSES_H
#define LR_ATTACKS_PREDICTIONS_CLASSES_H

#include "targets/target.h"

typedef struct {
    size_t count;
    bool of_levels;
    bool for_all_subkeys; /* else the columns are of the attacked ones alone */
    bool balanced;        /* random texts and keys give all the classes that occur equally often */
    double entropy;       /* of the class, in bits */
    uint32_t *of_value;
    double *surprise; /* for each value: -ln of how often its class occurs */
} lr_prediction_classes;

/* Refuses a number of columns that fits no reading, or two. Free them even if this fails. */
lr_status lr_prediction_classes_find(const lr_source *predictions, const lr_target *target,
                                     lr_prediction_classes *classes, lr_error *error);
void lr_prediction_classes_free(lr_prediction_classes *classes);

#endif
