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
    /* Optional. Comes last, once the facts are set and while the signal is still open. */
    lr_status (*finish)(void *job, lr_signal *signal, const lr_resources *resources,
                        lr_error *error);
} lr_preprocessed_job;

lr_status lr_run_preprocessed(const lr_preprocessed_job *job, const lr_resources *resources,
                              lr_signal_facts *facts, lr_error *error);

/* What a job on the signal's view may take. */
lr_resources lr_left_by_signal(const lr_signal *signal, const lr_resources *resources);

/* Whether wild traces were dropped that no run saw, other than beside dead ones. */
bool lr_wild_is_untried(const lr_signal_facts *facts);

/* The facts of a job's first run, from those of its second. */
lr_signal_facts lr_facts_before_dropping(lr_signal_facts facts);

#endif
