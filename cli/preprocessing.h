/* The options that align traces and multiply their samples, and the account of what was done. */
#ifndef CLI_PREPROCESSING_H
#define CLI_PREPROCESSING_H

#include "command.h"

#include <leakrank/signal.h>

#include <jansson.h>

/* The struct of both is lr_signal_options; start from lr_signal_defaults(). */
extern const cli_option alignment_options[], product_options[];

/* Lines of a summary; none if nothing was done. */
void signal_print(const lr_signal_facts *facts);

/* Adds `dropped` and its kin to a command's result. */
void signal_put_json(json_t **object, const lr_signal_facts *facts);

#endif
