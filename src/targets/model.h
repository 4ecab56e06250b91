/* Leakage models: from an intermediate value to the leakage that it is expected to cause. */
#ifndef LR_TARGETS_MODEL_H
#define LR_TARGETS_MODEL_H

#include <leakrank/base.h>

/* Fills `leakage` for each of the 2^bits values. */
lr_status lr_model_tabulate(const char *name, unsigned bits, double *leakage, lr_error *error);

#endif
