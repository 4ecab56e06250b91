/* The parts of a comparison. A lab plans the curves, runs the experiments and sums them up; where
 * an experiment's traces come from is its supplier's business. */
#ifndef LR_JOBS_COMPARE_LAB_H
#define LR_JOBS_COMPARE_LAB_H

#include <leakrank/compare.h>

#include "attacks/distinguishers.h"
#include "attacks/ml.h"
#include "base/random.h"
#include "jobs/search.h"

/* One experiment's traces. The selection lies in the set or its products, which the lab closes. */
typedef struct {
    lr_set set;
    lr_view *recorded, *products; /* over the set; may be NULL */
    lr_selection selection;
    lr_true_key key;
} lr_experiment;

/* One scan of an experiment's traces, which serves a curve for each distinguisher chosen. */
typedef struct {
    lr_choice choice;
    lr_bins bins;
    unsigned lra_degree;
    size_t curves[LR_MOST_DISTINGUISHERS];
} lr_lab_pass;

typedef struct lr_lab lr_lab;
struct lr_lab {
    const lr_compare_options *options;
    const lr_target *target;
    const lr_law *law; /* of the first subkey at the first sample; NULL if it is not known */
    /* Called from any thread. `random` is the experiment's own. */
    lr_status (*supply)(const lr_lab *lab, size_t index, lr_random random,
                        const lr_resources *resources, lr_experiment *experiment, lr_error *error);
    void *supplier;
    lr_comparison *result; /* with `sampling`, `experiments`, `traces` and `signal` set */

    /* The plan: */
    lr_lab_pass passes[LR_MAX_COMPARE_BINS];
    size_t pass_count;
    bool with_ml;
    size_t ml_curve;
};

static inline size_t lr_most_traces(const lr_compare_options *options)
{
    return options->points[options->point_count - 1];
}

lr_status lr_compare_check(const lr_compare_options *options, lr_error *error);

/* Makes the result's curves and the passes that serve them. */
lr_status lr_lab_plan(lr_lab *lab, lr_selection typical, lr_error *error);

lr_scoring_job lr_lab_job(const lr_lab *lab, const lr_lab_pass *pass, lr_selection selection,
                          const lr_resources *resources);

/* Sums in fixed point, which unlike floating point do not depend on who ran which experiment. A
 * term is at most 512, and there are fewer than 2^38. */
typedef unsigned __int128 lr_exact_sum;
#define LR_EXACT_UNIT 0x1p64

typedef struct {
    lr_exact_sum successes, ranks; /* over the subkeys too */
    lr_exact_sum key_successes, log2_lower, log2_upper, log2_best_case;
} lr_tally;

/* Adds the experiment to tallies[curve * points + point]. */
lr_status lr_lab_score(const lr_lab *lab, const lr_experiment *experiment,
                       const lr_resources *resources, lr_tally *tallies, lr_error *error);

/* Plans, runs and sums up. Free the result even if this fails. */
lr_status lr_lab_run(lr_lab *lab, const lr_resources *resources, lr_error *error);

lr_outcome lr_comparison_outcome(const lr_comparison *result);

#endif
