/* Preprocessing, which turns one set into another as it is read: dead and wild traces are dropped,
 * then the rest are aligned, then pairs of samples are multiplied. No trace is kept in memory. */
#ifndef LEAKRANK_SIGNAL_H
#define LEAKRANK_SIGNAL_H

#include <leakrank/inspect.h>
#include <leakrank/search.h>

LR_BEGIN_API

#define LR_AUTOMATIC SIZE_MAX
#define LR_MAX_PAIRS ((size_t)1 << 26)

/* Start from lr_signal_defaults(). */
typedef struct {
    lr_range align;   /* a window of the first trace in use; {0, 0} for no alignment */
    size_t max_shift; /* LR_AUTOMATIC: half the window, or more if the traces need it */
    unsigned order;   /* 1, or 2 for centred products */
    /* LR_AUTOMATIC: as far as 2^18 pairs reach, and at least 16. */
    size_t pair_distance;
    bool by_groups; /* never drop much of one of the set's `groups` as wild; the t-test sets it */
    bool drop_all_wild; /* however many they are; the attacks try it where some were kept */
    bool keep_wild;     /* however few they are; the jobs try it where some were dropped */
    bool only_wild;     /* drop all the other traces; the jobs try it where 32 or more are far */
} lr_signal_options;

/* What was done. Traces are numbered as in the original set. */
typedef struct {
    lr_signal_options options; /* with the values that were chosen */
    lr_findings dead;          /* dropped: one value at every sample */
    lr_findings wild;          /* dropped: far from the typical trace, or in a burst */
    lr_findings outlying;      /* as far, but kept, since they may be the leak */
    lr_findings unmatched;     /* dropped by alignment */
    lr_findings constant;      /* kept, as a sound trace of this set might have one value too */
    double match;              /* the median correlation with the reference */
    ptrdiff_t least_shift, greatest_shift; /* positive is later than the reference */
    size_t samples, pairs;                 /* in use; no pairs at order 1 */
    lr_findings saturated;                 /* samples at an end of the range in most traces */
    lr_findings swollen;   /* samples whose stray values were replaced, as they hid a leak */
    size_t typical;        /* traces that were dropped, as the far ones alone leak more */
    bool alignment_undone; /* the traces leak more without the shifts above, so none was used */
} lr_signal_facts;

/* The dead, the wild, the unmatched and the typical. */
size_t lr_signal_dropped(const lr_signal_facts *facts);

/* What a job works on in place of the original. Its sources are not the caller's to close. */
typedef struct {
    lr_set set;
    lr_range traces, samples;
    size_t memory; /* that the preprocessing takes, and that the job should leave to it */
    lr_signal_facts facts;
} lr_signal_view;

typedef struct lr_signal lr_signal;

lr_signal_options lr_signal_defaults(void);

/* Keeps the sources of `set`, which must outlive it. The ranges may end with LR_TO_END. `like` is
 * NULL, or a signal of the same options, to whose reference trace this set is aligned. */
lr_status lr_signal_open(const lr_set *set, lr_range traces, lr_range samples,
                         const lr_signal_options *options, const lr_signal *like,
                         const lr_resources *resources, lr_signal **signal, lr_error *error);

const lr_signal_view *lr_signal_get(const lr_signal *signal);

/* Dead and wild traces are noticed as the job reads them, so that a clean set is read once. Call
 * this after the job. If it sets `*again`, which it does at most once, the view has changed and the
 * job must be repeated. Called before a job, it reads the samples in use by itself. After a failure
 * the signal can only be closed. */
lr_status lr_signal_drop_dead(lr_signal *signal, const lr_resources *resources, bool *again,
                              lr_error *error);

typedef struct {
    size_t first, second; /* counted in the whole trace; the same at order 1 */
} lr_sample_pair;

/* The samples behind a column of the view. */
lr_sample_pair lr_signal_locate(const lr_signal *signal, size_t column);

void lr_signal_close(lr_signal *signal);

LR_END_API
#endif
