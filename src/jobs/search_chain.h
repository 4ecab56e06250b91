/* The search's work on one chain of stages: which set-ups run on it, and which result is kept. */
#ifndef LR_JOBS_SEARCH_CHAIN_H
#define LR_JOBS_SEARCH_CHAIN_H

#include "jobs/search.h"

/* A set-up on the chain in hand. */
typedef struct {
    lr_setup *setup;
    lr_views views;
    lr_prospect prospect;
    size_t entry; /* in the log; SIZE_MAX until it has one */
    bool refused;
} lr_candidate;

typedef struct {
    const lr_search *search;
    const lr_resources *resources;
    lr_search_log log;
    lr_setup *setups[LR_MOST_SETUPS]; /* those of the order in hand */
    size_t setup_count;
    unsigned changes; /* of the chains in hand */
    size_t chains;    /* visited so far */
    /* Those of the first chain that show no promise. Their whole runs come last, as a stage will
     * often end the search before. */
    lr_candidate put_off[LR_MOST_SETUPS];
    size_t put_off_count;
    double budget, spent;
    const lr_setup *chosen; /* NULL until there is a result */
    void *best, *latest;    /* results */
    lr_outcome best_outcome;
    double surest_evidence;   /* of any candidate that may give the result */
    lr_error refusal;         /* the first */
    bool options_are_refused; /* by a stage, in the first chain */
} lr_searching;

/* Whether that is enough to say that there is a leak, after so many candidates. */
bool lr_search_shows_leak(const lr_searching *self, double evidence);

bool lr_search_is_over(const lr_searching *self);

/* Both take an lr_searching. The second needs the first chain again. */
lr_chain_visitor lr_search_chain, lr_search_put_off;

#endif
