/* Leakage models: from an intermediate value to the leakage that it is expected to cause. */
#ifndef LR_TARGETS_MODEL_H
#define LR_TARGETS_MODEL_H

#include <leakrank/target.h>

/* Fills `leakage` for each value below `values`, and writes the model's plain name. */
lr_status lr_model_tabulate_below(const lr_target_options *options, size_t values, double *leakage,
                                  char name[16], lr_error *error);

/* The same, for all 2^bits values. */
static inline lr_status lr_model_tabulate(const lr_target_options *options, unsigned bits,
                                          double *leakage, char name[16], lr_error *error)
{
    return lr_model_tabulate_below(options, (size_t)1 << bits, leakage, name, error);
}

/* Refuses NaN, and sizes whose squares would overflow or vanish. */
lr_status lr_model_check_values(const char *what, const double *values, size_t rows, size_t columns,
                                lr_error *error);

#endif
