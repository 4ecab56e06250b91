/* A stage makes a view out of a view, mostly with a source that wraps the inner one's. It has one
 * or more settings, and the search tries every combination that makes a difference. So a stage
 * need not foresee whether it helps: if it does harm, another setting wins.
 *
 * To add one, define its row in a file of its own, and name it in LR_STAGES. */
#ifndef LR_STAGES_STAGE_H
#define LR_STAGES_STAGE_H

#include "stages/view.h"

typedef struct {
    unsigned setting;             /* 0 is what the options ask for */
    const lr_signal_facts *first; /* after setting 0: the facts that it gave */
    const lr_view *attacked;      /* for a profile, the recorded set that it must fit; else NULL */
    const lr_view *counterpart;   /* and what this stage made of that set, which stays open */
    bool textbook;                /* nothing may be dropped or replaced */
    bool gated;                   /* so a stage that the options pin must also be tried without */
    const lr_resources *resources;
    const void *argument; /* for a stage outside the table */
} lr_stage_request;

typedef struct {
    unsigned settings;
    size_t state_bytes;
    /* Optional: checks its part of facts->options against the set, before any trace is read. */
    lr_status (*check)(const lr_source *traces, lr_signal_facts *facts, lr_error *error);
    /* `view` starts as a copy of its inner one, and its state as zeros. */
    lr_status (*open)(lr_view *view, const lr_stage_request *request, lr_error *error);
    void (*close)(void *state); /* also after a failure */
    /* Its later settings only repair a faulty set, and are redundant on nearly all others. So they
     * are worth a whole job, where other stages must first show promise. */
    bool repairs;
} lr_stage;

/* The table, in the order in which a trace passes through. */
#define LR_STAGES(ROW)       \
    ROW(lr_outliers_stage)   \
    ROW(lr_distinct_stage)   \
    ROW(lr_clock_stage)      \
    ROW(lr_align_stage)      \
    ROW(lr_align_auto_stage) \
    ROW(lr_windows_stage)    \
    ROW(lr_strays_stage)     \
    ROW(lr_denoise_stage)    \
    ROW(lr_smooth_stage)     \
    ROW(lr_products_stage)

#define LR_DECLARE_STAGE(row) extern const lr_stage row;
LR_STAGES(LR_DECLARE_STAGE)

/* NULL beyond the last row. */
const lr_stage *lr_stage_at(size_t index);

/* Close the view even if this fails, and before `inner`. */
lr_status lr_stage_open(const lr_stage *stage, const lr_view *inner,
                        const lr_stage_request *request, lr_view **view, lr_error *error);

/* The set under attack, and the profile, which goes through the same stages or is NULL. */
typedef struct {
    const lr_view *attacked, *profile;
    bool only_repairs; /* no other stage has left its first setting */
    size_t earlier;    /* how many candidates the search has tried before this one */
} lr_views;

/* Either view may hold a refusal. It sets `*stop` to end the walk. */
typedef lr_status lr_chain_visitor(void *user, lr_views views, bool *stop, lr_error *error);

typedef struct {
    lr_stage_request request; /* what holds for every stage */
    unsigned changes;         /* how many stages leave their first setting */
    bool only_repairs;        /* no others may */
    const lr_stage *left_out; /* nor may this one; or NULL */
    lr_chain_visitor *visit;
    void *user;
} lr_walk;

/* Visits each distinct chain with that many changes, those to earlier stages first. A stage is
 * opened once for all that follows it. */
lr_status lr_walk_chains(lr_views recorded, const lr_walk *walk, lr_error *error);

#endif
