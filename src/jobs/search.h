/* Runs a job on each candidate, and keeps the best result. leakrank/search.h has the rule. A
 * candidate is one of the job's set-ups with one chain of stages. */
#ifndef LR_JOBS_SEARCH_H
#define LR_JOBS_SEARCH_H

#include <leakrank/search.h>
#include <leakrank/target.h>

#include "stages/shares.h"

/* What the search needs to know of a result. */
typedef struct {
    double evidence; /* in bits, as if no other candidate had been tried */
    double strength; /* higher is stronger; the unit is the job's own */
    bool conclusive; /* no result can be stronger */
    /* Why the job cannot run on this candidate, which is no failure while another may do. */
    lr_error refusal;
} lr_outcome;

typedef enum {
    LR_ASKED_FOR, /* the first set-up */
    LR_RIVAL,     /* the options leave it open, so it may give the result */
    LR_CHECK,     /* they rule it out, so it can only show that they are wrong */
} lr_setup_role;

typedef struct {
    lr_setup_role role;
    const lr_target *target; /* NULL for a t-test */
    unsigned order;
    const char *distinguishers;
    bool by_shares; /* of the second order, on the shares that the survey finds */
    /* Few devices leak so. It is surveyed under its model alone, and run only on promise. */
    bool unlikely;
    /* Fewer still. Where there is no survey, it is tried on the first chain alone. */
    bool remote;
    bool folded; /* its texts hold each trace's key, and so fit no further round */
    /* The search sets the rest. These two are of its strongest candidate in which a leak is found.
     */
    bool found;
    double strength;
    /* The most that a candidate has shown which was given a whole run: with repeated texts, and
     * without them. The two do not compare, as a repeated text also favours wrong guesses. */
    double promise[2];
} lr_setup;

enum { LR_MOST_SETUPS = 80 };

/* What a survey with the key makes of a candidate, in bits. */
typedef struct {
    bool surveyed;
    double promise, evidence; /* as in lr_surveyed */
    size_t sample;            /* in the recorded traces */
    lr_shares shares;
} lr_prospect;

/* A survey of one view, for set-ups of one order. */
typedef struct {
    lr_setup *const *setups;
    size_t count;
    const lr_view *view;
    double budget, *spent; /* in samples of traces, as if each were read by CPA */
    lr_search_log *log;    /* for what it has to leave out */
    const lr_resources *resources;
    bool only_repairs; /* the view has no searched stage that alters sound traces */
} lr_look;

/* `result` starts as zeros, and is freed even if this fails. Under MPI only rank 0's outcome
 * counts, but all ranks must refuse alike. */
typedef lr_status lr_job_runner(const void *job, const lr_setup *setup, lr_views views,
                                const lr_resources *resources, void *result, lr_outcome *outcome,
                                lr_error *error);

typedef struct {
    const lr_set *set, *profile; /* the second may be NULL; no LR_CHECK uses it */
    lr_range traces, profile_traces, samples;
    lr_signal_options signal; /* the order is each set-up's own */
    lr_search_effort effort;
    bool gated, keep_overlay;
    bool only_repairs; /* other stages are used only if the options pin them */
    double key_bits;   /* as for lr_is_found() */
    lr_setup *setups;
    size_t setup_count;

    size_t result_bytes;
    lr_job_runner *run;
    /* Optional: a cheap part of `run`, which may be conclusive by itself. */
    lr_job_runner *glance;
    /* Optional: fills a prospect for each of the set-ups, if there is a key. */
    lr_status (*survey)(const void *job, const lr_look *look, lr_prospect *prospects,
                        lr_error *error);
    /* With `survey`: lowers a prospect's evidence by as much as wrong keys show it to be inflated.
     */
    lr_status (*confirm)(const void *job, const lr_setup *setup, const lr_view *view,
                         const lr_resources *resources, double *evidence, lr_error *error);
    void (*free)(void *result);
    const void *job;
} lr_search;

/* `log` may lie within `result`. `chosen` may be NULL. After a failure there is nothing to free. */
lr_status lr_search_run(const lr_search *search, const lr_resources *resources, void *result,
                        lr_search_log *log, const lr_setup **chosen, lr_error *error);

void lr_search_log_free(lr_search_log *log);

/* Adds a line, as "what: why", unless the log has it. */
void lr_search_not_tried(lr_search_log *log, const char *line);

/* Adds a reason, which fails the gate. */
__attribute__((format(printf, 2, 3))) void lr_gate_fail(lr_gate *gate, const char *format, ...);

#endif
