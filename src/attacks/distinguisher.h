/* What a distinguisher is given, and what it says about itself. To add one, define its row in a
 * file or folder of its own, and name it in LR_DISTINGUISHERS. */
#ifndef LR_ATTACKS_DISTINGUISHER_H
#define LR_ATTACKS_DISTINGUISHER_H

#include "base/team.h"
#include "stats/accumulator.h"
#include "stats/selection.h"

#include <math.h>

typedef struct {
    unsigned lra_degree;
    unsigned window;                /* in `offer` and `finish`, no more than the samples */
    const lr_accumulator *products; /* in `offer`, under LR_NEEDS_NEIGHBOURS */
    size_t samples;                 /* in `offer` and `finish`: how many there are in all blocks */
    /* In `offer`: blocks may overlap or come twice, but each sample is fresh in only one. */
    lr_range fresh;
    void *state; /* in `offer` and `finish`: see `state_bytes` */
} lr_scoring;

/* What is to be scored. No key of the attacked traces enters a score. */
typedef struct {
    lr_selection selection;
    const lr_target *target;
    lr_bins bins;
    lr_scoring scoring;
    /* Scores are wanted after each of these numbers of traces. They rise, and the last is all. */
    const size_t *points;
    size_t point_count;
    const lr_resources *resources;
    const lr_set *profile; /* or NULL; its keys are its own */
    lr_range profile_rows;
    size_t poi;
    bool of_products; /* second order: each column is the product of a pair of samples */
    /* The samples behind any products. The profile is never multiplied. */
    struct {
        lr_source *traces;
        lr_range samples;
    } unmultiplied;
    lr_prediction_kind predictions;
    const size_t *marked; /* NULL, or the true subkeys, for the predictions' finding alone */
} lr_scoring_job;

enum {
    LR_NEEDS_SUMS = 1,       /* of the samples, for each label */
    LR_NEEDS_DEGREE = 2,     /* and these must allow a regression of `lra_degree` */
    LR_NEEDS_NEIGHBOURS = 4, /* beside the sums, the products of samples within a `window` */
    LR_NEEDS_COUNTS = 8,     /* in place of sums: the counts of the `bins`, for each label */
    LR_NEEDS_PROFILE = 16,
    LR_NEEDS_PREDICTIONS = 32, /* in place of samples; see attacks/predictions/ */
};

typedef struct lr_distinguisher {
    const char *name, *statistic;
    unsigned needs;
    bool has_timelines;
    bool suits_products; /* if not, it is no default at second order */
    bool takes_samples;  /* at second order it reads `unmultiplied`, and its peaks count in those */
    /* It scores each subkey by itself, and a wide table too. See targets/target.h. */
    bool takes_large_tables;
    /* The row that scores a key addition under this name. It must not take the text's own leakage
     * for a key. NULL if there is none. */
    const struct lr_distinguisher *for_key_addition;

    /* Optional: whether it belongs among the defaults for this job. */
    bool (*applies)(const lr_scoring_job *job);
    /* Optional: refuses a job that it cannot do, before any trace is read. */
    lr_status (*check)(const lr_scoring_job *job, lr_error *error);
    /* Optional: whether wide margins may be no sign of the right key. See lr_margins_count(). */
    bool (*margins_may_mislead)(const lr_scores *scores, bool first_in_choice);

    /* One that needs sums or counts has these two, and shares a scan with the others. `offer`
     * offers each sample of a block's accumulator to the peaks. After the last block, `finish`
     * turns the peaks into log-likelihoods. */
    lr_status (*offer)(const lr_accumulator *accumulator, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error);
    void (*finish)(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks);
    /* Optional: what these two keep for each subkey and guess, beside its peak. It starts as zeros.
     * Under MPI, the processes' states are merged before `finish`. */
    size_t state_bytes;
    lr_combiner *merge_states;
    /* Any other reads the traces itself. The job has one point, at which its rows end, and `scores`
     * comes from lr_peaks_create(). */
    lr_status (*score)(const lr_scoring_job *job, lr_scores *scores, lr_error *error);
    /* Under MPI, `score` runs on rank 0 alone unless this is set. If it is, all processes must make
     * the same scans and exchanges. Rank 0's scores are kept either way. */
    bool shares_work;
} lr_distinguisher;

/* The table, in the order of the results. */
#define LR_DISTINGUISHERS(ROW) \
    ROW(lr_cpa)                \
    ROW(lr_mia)                \
    ROW(lr_lra)                \
    ROW(lr_window)             \
    ROW(lr_joint)              \
    ROW(lr_repeated)           \
    ROW(lr_templates)          \
    ROW(lr_predictions)        \
    ROW(lr_rebalanced)

#define LR_DECLARE_DISTINGUISHER(row) extern const lr_distinguisher row;
LR_DISTINGUISHERS(LR_DECLARE_DISTINGUISHER)
LR_DECLARE_DISTINGUISHER(lr_cpa_of_key_addition)

/* Replaces a row of the table by the one that scores this target, or refuses if there is none. */
lr_status lr_suit_target(const lr_distinguisher **row, const lr_target *target, lr_error *error);

/* The window, cut to the samples in use. */
unsigned lr_job_window(const lr_scoring_job *job);

lr_status lr_lra_check_degree(unsigned degree, lr_error *error);

/* `offer` and `finish`, for an accumulator that holds the whole trace. */
lr_status lr_score_accumulator(const lr_distinguisher *distinguisher,
                               const lr_accumulator *accumulator, lr_scoring settings,
                               const lr_resources *resources, lr_scores *scores, lr_error *error);

/* Turns peaks that are the R^2 of least-squares fits into log-likelihoods, which are -ln(1 - R^2)
 * times half the traces that the fit leaves free. An exact fit comes first, with a bounded lead. */
void lr_fit_log_likelihoods(lr_scores *peaks, double freedom);

/* Counted in the whole trace. */
static inline lr_range lr_block_samples(const lr_accumulator *block)
{
    return (lr_range){block->first_sample, block->first_sample + block->samples};
}

static inline double lr_log_sum_exp(double a, double b)
{
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

#endif
