/* What the jobs allow, and may conclude, where the traces are a model's predictions. */
#ifndef LR_JOBS_PREDICTIONS_H
#define LR_JOBS_PREDICTIONS_H

#include <leakrank/verdict.h>

/* With predictions, these refuse the options that are about samples, and turn the search off. */
lr_status lr_predictions_suit_attack(lr_attack_options *options, lr_error *error);
lr_status lr_predictions_suit_comparison(lr_compare_options *options, lr_error *error);

/* These two do nothing without predictions. Faults that only weaken an attack do not matter once
 * the key is `recovered`. */
void lr_predictions_explain(const lr_prediction_finding *finding, bool recovered,
                            lr_verdict *verdict);
void lr_predictions_judge(const lr_attack_result *attack, lr_gate *gate);

#endif
