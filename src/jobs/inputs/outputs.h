#ifndef LR_JOBS_INPUTS_OUTPUTS_H
#define LR_JOBS_INPUTS_OUTPUTS_H

#include <leakrank/options.h>

/* Before the work starts: refuses an output that cannot be written, or that would replace another
 * output or a file that the settings name as an input. */
lr_status lr_outputs_check(const lr_settings *settings, lr_error *error);

#endif
