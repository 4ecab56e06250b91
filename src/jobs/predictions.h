/* What the jobs allow, and may conclude, where the traces are a model's predictions. */
#ifndef LR_JOBS_PREDICTIONS_H
#define LR_JOBS_PREDICTIONS_H

#include <leakrank/verdict.h>

/* With predictions, these refuse the options that are about samples, and turn the search off. */
lr_status lr_predictions_suit_attack(lr_attack_options *options, lr_error *error);
lr_status lr_predictions_suit_comparison(lr_compare_options *options, lr_error *error);

/* It points into itself, and needs no closing. */
typedef struct {
    lr_source source, *stored;
    lr_set set;
} lr_turned_predictions;

/* Points `*set` into `turned` if the axes are (traces, classes, subkeys). Refuses three axes that
 * fit neither order, or both. */
lr_status lr_predictions_turn(const lr_set **set, const lr_target *target,
                              lr_turned_predictions *turned, lr_error *error);

/* These two do nothing without predictions. Faults that only weaken an attack do not matter once
 * the key is `recovered`. */
void lr_predictions_explain(const lr_prediction_finding *finding, bool recovered,
                            lr_verdict *verdict);
void lr_predictions_judge(const lr_attack_result *attack, lr_gate *gate);

#endif
