/* The search, and the gate that rests on it.
 *
 * Jitter, a glitch, an offset or a wrong target can hide a leak. So a job is tried on *candidates*:
 * a chain of preprocessing stages, a target with its model, and an order. Each gives *evidence* in
 * bits: -log2 of the chance that a device without a leak would give such a result, in any of the
 * candidates tried. The first candidate is the job as it was asked for. A later one takes its place
 * if a leak is found in it and it is stronger. docs/search.md has the rest. */
#ifndef LEAKRANK_SEARCH_H
#define LEAKRANK_SEARCH_H

#include <leakrank/overlay.h>
#include <leakrank/signal.h>
#include <leakrank/words.h>

LR_BEGIN_API

/* The one rule for "found". A rank gives key bits - log2(rank) of evidence, so a short key can
 * never give LR_FOUND_BITS, and half its bits must do. `key_bits` is INFINITY for other tests. */
bool lr_is_found(double evidence_bits, double key_bits);

typedef enum {
    LR_SEARCH_DEFAULT, /* full under a gate, and else quick */
    LR_SEARCH_OFF,     /* exactly the job that the options name, on the traces as they are */
    LR_SEARCH_QUICK,   /* each stage alone, and their combinations within a budget */
    LR_SEARCH_FULL,    /* the same, with 32 times the budget */
} lr_search_effort;

/* "off", "quick" or "full"; NULL for the default. */
const char *lr_search_effort_name(lr_search_effort effort);

#define LR_MAX_NOT_TRIED 16

typedef struct {
    const char *target; /* static; NULL for a t-test */
    char model[16];
    unsigned order;
    size_t stage_count;
    lr_stage_name stages[LR_MAX_STAGES];
    bool ran;             /* else the survey showed no promise in it */
    double evidence_bits; /* at least 0 */
    /* What the survey with the key made of it, before any other candidate or wrong key is counted.
     * NaN if there was none. */
    double survey_bits;
    size_t survey_sample;
    bool decrypts;
} lr_tried;

typedef struct {
    lr_search_effort effort; /* never the default */
    size_t tried_count;
    lr_tried *tried;
    size_t chosen;       /* the one that the result describes */
    bool found;          /* the evidence of `surest` shows a leak */
    size_t surest;       /* the chosen one, unless the leak is found in another alone */
    lr_sentence repeat;  /* the options that pin the chosen one */
    bool pairs_left_out; /* by a scan for shares, and `not_tried` says which */
    size_t not_tried_count;
    lr_sentence not_tried[LR_MAX_NOT_TRIED]; /* each as "what: why" */
    lr_overlay *overlay; /* of the chosen one; NULL unless the options ask for it */
} lr_search_log;

#define LR_MAX_GATE_REASONS 8

/* A gate passes only if nothing speaks against it: finding nothing is not enough. */
typedef struct {
    const char *option; /* that asked for it, such as "--require-bits"; NULL if none did */
    bool passed;
    size_t reason_count;
    lr_sentence reasons[LR_MAX_GATE_REASONS]; /* the weightiest first; no capital or full stop */
} lr_gate;

LR_END_API
#endif
