/* Each command's report. Without --report these do nothing. */
#ifndef CLI_REPORT_COMMANDS_H
#define CLI_REPORT_COMMANDS_H

#include "compare_output.h"
#include "plot_data.h"
#include "subject.h"
#include "ttest_output.h"

/* Asks the attack for what its plots need, if a report or `data` will use it. */
void report_prepare_attack(const invocation *call, const attack_data_paths *data,
                           const set_subject *attacked, lr_attack_options *options);

lr_status report_attack(const invocation *call, const set_settings *set,
                        const set_subject *attacked, const lr_attack_options *options,
                        const lr_attack_result *result, const lr_sentence *doubt, lr_error *error);

lr_status report_ttest(const invocation *call, const set_settings *set,
                       const ttest_outcome *outcome, lr_error *error);

lr_status report_snr(const invocation *call, const set_settings *set, const set_subject *measured,
                     const lr_snr_result *result, lr_error *error);

lr_status report_compare(const invocation *call, const set_settings *set,
                         const compare_subject *subject, uint64_t seed, const lr_comparison *result,
                         lr_error *error);

#endif
