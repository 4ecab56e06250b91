#ifndef LR_OUTPUT_INPUT_LOG_H
#define LR_OUTPUT_INPUT_LOG_H

#include <leakrank/report.h>

#include "output/tree.h"

/* Reads every file, and adds `inputs` to `run`: a list of {path, bytes, sha256}. If each has a
 * digest, it adds `inputs_sha256` too: that of their digests, sorted, a line each. */
lr_status lr_put_inputs(json_t **run, const lr_input_log *log, const lr_resources *resources,
                        lr_error *error);

#endif
