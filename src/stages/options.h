/* Checks the options of preprocessing against a set, and makes their automatic choices. */
#ifndef LR_STAGES_OPTIONS_H
#define LR_STAGES_OPTIONS_H

#include <leakrank/signal.h>

/* `facts` must hold the options as they were given, and the number of samples. */
lr_status lr_signal_settle_options(const lr_source *traces, lr_signal_facts *facts,
                                   lr_error *error);

#endif
