/* Runs a job on a set's preprocessed traces. Far traces and stray values may be faults that drown a
 * leak, or the leak itself, so the job is tried with them and without, as an attacker would.
 * So is alignment, which may undo jitter or cause it. */
#ifndef LR_JOBS_PREPROCESSED_H
#define LR_JOBS_PREPROCESSED_H

#include <leakrank/signal.h>

/* One way to preprocess the set. */
typedef struct {
    lr_signal *signal, *profile; /* the second may be NULL */
    /* Of each sample. A run that has them at hand leaves them here, which saves a reading. */
    double *variances;
    /* A run sets this if strays can harm it only in so many traces at the start. */
    size_t decisive_traces;
} lr_attempt;

/* Whether `one` result should take the place of the `other`. */
typedef bool lr_preference(const void *one, const void *other);

typedef struct {
    size_t result_size, facts_offset, profile_facts_offset;
    /* `result` starts as zeros, and is freed even if this fails. `best` is NULL in the first
     * attempt. A later one that has too few traces leaves the zeros, which must never be preferred.
     */
    lr_status (*run)(void *job, lr_attempt *attempt, const void *best,
                     const lr_resources *resources, void *result, lr_error *error);
    void (*free)(void *result);
    bool (*is_plain)(const void *result); /* no other attempt need look for a leak */
    lr_preference *leaks_more;            /* by more than chance would give */
    /* Judges the attempt without any far trace; NULL if there may be none. That should win a tie
     * with replaced strays, since it changes less. */
    lr_preference *is_stronger;
    bool reads_part;       /* of the traces, so that they must be screened first */
    bool glitches_mislead; /* so far traces are never put back or taken alone */
} lr_job_kind;

typedef struct {
    const lr_job_kind *kind;
    void *job;
    const lr_set *set, *profile; /* the second may be NULL */
    lr_range traces, samples;
    lr_signal_options options;
    lr_range profile_traces;
} lr_preprocessed_job;

/* Gives the best result, with its facts. After a failure there is nothing to free. */
lr_status lr_run_preprocessed(const lr_preprocessed_job *job, const lr_resources *resources,
                              void *result, lr_error *error);

/* For the jobs that take samples. */
lr_status lr_refuse_products(const lr_signal_options *options, lr_error *error);

#endif
