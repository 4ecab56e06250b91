/* Runs a job on a set's aligned traces, without the dead and wild ones. */
#ifndef LR_EVALUATE_PREPROCESSED_H
#define LR_EVALUATE_PREPROCESSED_H

#include <leakrank/signal.h>

typedef struct {
    const lr_set *set;
    lr_range traces, samples;
    const lr_signal_options *options; /* products are refused */
    /* Comes a second time if the first met dead or wild traces. */
    lr_status (*run)(void *job, const lr_signal_view *view, const lr_resources *resources,
                     lr_error *error);
    void *job;
} lr_preprocessed_job;

lr_status lr_run_preprocessed(const lr_preprocessed_job *job, const lr_resources *resources,
                              lr_signal_facts *facts, lr_error *error);

/* Runs the job on the samples without their stray values, or not at all if they have none.
 * `earlier` is from a run with them. Products are left to the job. */
lr_status lr_run_without_strays(const lr_preprocessed_job *job, const lr_signal_facts *earlier,
                                const lr_resources *resources, lr_error *error);

/* What is left of `options` for such a job to do. */
lr_signal_options lr_signal_after(lr_signal_options options);

/* Whether wild traces were dropped that no run saw, other than beside dead ones. */
bool lr_wild_is_untried(const lr_signal_facts *facts);

/* The facts of a job's first run, from those of its second. */
lr_signal_facts lr_facts_before_dropping(lr_signal_facts facts);

#endif
