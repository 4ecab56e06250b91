/* What a trace set holds, and the faults that a measurement leaves in it. */
#ifndef LEAKRANK_INSPECT_H
#define LEAKRANK_INSPECT_H

#include <leakrank/signal.h>

LR_BEGIN_API

typedef struct {
    bool present;
    size_t rows, bytes;
    size_t fixed_bytes; /* that are the same in every row */
    lr_error problem;   /* why they cannot be read; empty if they can */
} lr_text_facts;

/* Dead and non-finite traces are left out of the facts about samples. */
typedef struct {
    lr_range rows, samples;  /* that were inspected */
    double minimum, maximum; /* NaN if no value is finite */
    lr_findings flat;        /* samples with one value in all traces */
    lr_findings clipped;     /* samples at the set's extreme in 1% of the traces, and at least 3 */
    lr_findings dead;        /* traces with one value at all samples */
    lr_findings wild;        /* traces far from the typical one, or with a burst */
    lr_findings
        spiky; /* samples with outliers, if most traces have one; no trace is then wild for it */
    lr_findings non_finite; /* traces with a NaN or an infinity */
    lr_findings duplicates; /* traces that repeat an earlier one */
    size_t compared;        /* the traces searched for duplicates: as many as memory allows */
    size_t equal_by_chance; /* duplicates that are not listed, as sound traces are as often equal */
    size_t repeated_texts;  /* traces with an earlier one's text; 0 if chance explains them */
    double drift;   /* the share of the traces' variance that changes slowly; 0 if none was seen */
    size_t jitter;  /* samples from the earliest trace to the latest; 0 if none was seen */
    lr_range sound; /* the longest run without non-finite traces */
    lr_text_facts plaintexts, ciphertexts, keys;
    lr_key key;                     /* if the traces share one */
    lr_clock_facts clock;           /* it has no cycles unless an unstable one was seen */
    size_t infinities;              /* samples of the whole set that were read as saturated */
    lr_findings non_finite_samples; /* that are so in any trace */
    lr_windows finite_samples;      /* the first runs of the others */
} lr_inspection;

/* The ranges may end with LR_TO_END. */
lr_status lr_inspect(const lr_set *set, lr_range rows, lr_range samples,
                     const lr_resources *resources, lr_inspection *inspection, lr_error *error);

LR_END_API
#endif
