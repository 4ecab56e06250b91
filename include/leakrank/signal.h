/* Preprocessing: what a job is asked to do to the traces before it scores them, and what its search
 * (search.h) chose to do. In order: dead traces, outliers and repeated texts are dropped, the rest
 * are aligned and cut to their windows, stray values are replaced, the traces are denoised and
 * smoothed, and pairs of samples are multiplied. */
#ifndef LEAKRANK_SIGNAL_H
#define LEAKRANK_SIGNAL_H

#include <leakrank/source.h>

LR_BEGIN_API

#define LR_AUTOMATIC SIZE_MAX
#define LR_MAX_PAIRS ((size_t)1 << 26)

#define LR_MAX_STAGES 12

typedef struct {
    char text[48]; /* such as "drop outliers" or "align 700:1500 within 400" */
} lr_stage_name;

#define LR_MAX_WINDOWS 64

typedef struct {
    size_t count;
    lr_range items[LR_MAX_WINDOWS];
} lr_windows;

/* Start from lr_signal_defaults(). */
typedef struct {
    lr_range align;      /* a window of the first trace in use; {0, 0} for no alignment */
    size_t max_shift;    /* LR_AUTOMATIC: half the window, or more if the traces need it */
    bool distinct_texts; /* keep only the first trace of each text; not for a t-test */
    bool align_auto;     /* align block by block, with no window */
    bool clock;          /* cut each trace into the cycles of an unstable clock */
    bool denoise;        /* shrink the noise that many samples of a trace share */
    size_t smooth;  /* take means of so many samples; 1 for none, or 0 to leave it to the search */
    unsigned order; /* 1, or 2 for centred products */
    /* LR_AUTOMATIC: as far as 2^18 pairs reach, and at least 16. */
    size_t pair_distance;
    /* If there are any, only those of the job's `samples` that lie in one are used. They may come
     * in any order, overlap, and end with LR_TO_END. In a result they are sorted and merged, and
     * there are none unless they leave a gap; series over the samples hold NaN in the gaps. */
    lr_windows windows;
} lr_signal_options;

typedef struct {
    double period, jitter; /* a cycle's mean length and its deviation, in samples */
    size_t cycles, points; /* in a trace, and in a cycle; 0 if the clock was left as it is */
} lr_clock_facts;

/* What was done. Traces are numbered as in the original set. */
typedef struct {
    lr_signal_options options; /* with the values that were chosen */
    lr_findings dead;          /* dropped: one value at every sample */
    lr_findings wild;          /* dropped: outliers as a whole, or in a burst */
    lr_findings outlying;      /* outliers too, but kept, since they may be the leak */
    lr_findings unmatched;     /* dropped by alignment */
    lr_findings constant;      /* kept, as a sound trace of this set might have one value too */
    double match;              /* the median correlation with the reference */
    ptrdiff_t least_shift, greatest_shift; /* positive is later than the reference */
    size_t align_block, reference; /* of `align_auto`: the samples in a block, and the trace */
    lr_clock_facts clock;
    size_t samples, pairs; /* in use; no pairs at order 1 */
    size_t
        shares; /* pairs of windows that a scan with the key chose; 0 if the pairs are of samples */
    lr_findings saturated; /* samples at an end of the range in most traces */
    lr_findings replaced;  /* samples whose stray values were replaced, as they hid a leak */
    size_t repeated;       /* traces that were dropped, as an earlier one has their text */
    size_t components;     /* the most that `denoise` shrinks in any stretch of samples */
    size_t inliers;        /* traces that were dropped, as the outliers alone leak more */
    bool alignment_undone; /* the traces leak more without the shifts above, so none was used */
    bool alignment_unconfirmed; /* a second reference trace gives other shifts */
} lr_signal_facts;

#define LR_UNCONFIRMED_ALIGNMENT                                                                  \
    "the shifts depend on which trace is the reference, so the window repeats or is mostly "      \
    "noise, "                                                                                     \
    "and misaligned traces can hide a leak: align on a sharp pattern that happens once, such as " \
    "the start of the cipher or, if the traces have no jitter, leave out --align"

lr_signal_options lr_signal_defaults(void);

/* The dead, the wild, the repeated, the unmatched and the inliers. */
size_t lr_signal_dropped(const lr_signal_facts *facts);

LR_END_API
#endif
