/* For a wide table: the covariances of the samples with some functions of each guess's predictions,
 * by matrix products over the texts that occur. */
#ifndef LR_ATTACKS_WIDE_FIT_H
#define LR_ATTACKS_WIDE_FIT_H

#include "stats/sums.h"

/* One guess, on a strip of samples. The functions are taken less their means. */
typedef struct {
    size_t subkey, guess;
    const double *gram;          /* (functions, functions); exactly 0 for a constant one */
    const lr_panel *covariances; /* (functions, panel_count) */
    const lr_sums_panel *panels;
    size_t panel_count;
} lr_wide_guess;

typedef struct {
    const lr_accumulator *sums;
    size_t functions;
    /* Writes (functions, count) values, for these inputs. */
    void (*evaluate)(void *shared, size_t guess, const lr_label *inputs, size_t count, double *out);
    /* No two threads have the same subkey at once. `scratch` has room for two Gram matrices. */
    void (*visit)(void *shared, const lr_wide_guess *fit, double *scratch);
    void *shared;
} lr_wide_fit;

lr_status lr_wide_fit_run(const lr_wide_fit *fit, const lr_resources *resources, lr_error *error);

#endif
