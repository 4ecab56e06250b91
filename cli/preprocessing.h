/* The options that align traces and multiply their samples. */
#ifndef CLI_PREPROCESSING_H
#define CLI_PREPROCESSING_H

#include "command.h"

#include <leakrank/signal.h>

/* The struct of both is lr_signal_options; start from lr_signal_defaults(). */
extern const cli_option alignment_options[], product_options[];

#endif
