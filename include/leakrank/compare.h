/* Which distinguisher needs the fewest traces? An attack is repeated many times, and in each
 * experiment all the distinguishers see the same traces. See docs/commands/compare.md. */
#ifndef LEAKRANK_COMPARE_H
#define LEAKRANK_COMPARE_H

#include <leakrank/accumulator.h>
#include <leakrank/rank.h>
#include <leakrank/search.h>

LR_BEGIN_API

#define LR_MAX_COMPARE_POINTS 1024
#define LR_MAX_COMPARE_BINS 32

/* Start from lr_compare_defaults(), and give the points. */
typedef struct {
    /* As for lr_attack(), but for "template"; and "ml" on one subkey of a scenario. NULL for all
     * that apply. */
    const char *distinguishers;
    /* MIA is run with each of the bins, and LRA with each of the degrees. */
    lr_bins bins[LR_MAX_COMPARE_BINS];
    size_t bins_count;
    unsigned lra_degrees[LR_MAX_LRA_DEGREE];
    size_t lra_degree_count;
    size_t points[LR_MAX_COMPARE_POINTS]; /* numbers of traces, rising */
    size_t point_count;
    size_t experiments; /* 0: a number that suits the scenario or the set */
    uint64_t seed;
    /* An order of 0, the default, is the scenario's own, or 1 for a set. A scenario is never
     * aligned, and one that is attacked at a single sample has no second order. */
    lr_signal_options signal;
    /* For a set alone, as for lr_attack(). There must be a key. */
    lr_range traces, samples;
    lr_key key;
    lr_search_effort search;
    lr_prediction_kind predictions;
} lr_compare_options;

lr_compare_options lr_compare_defaults(void);

/* A key that shares first place with others counts as 1 / (the number tied). */
typedef struct {
    double rate;
    double low, high; /* Wilson's 95% confidence interval */
} lr_success;

typedef struct {
    size_t traces;
    /* How many independent experiments the intervals count: fewer, where subsets overlap. */
    double effective_experiments;
    /* Means over the experiments and the subkeys. */
    lr_success success;
    double guessing_entropy; /* the true subkey's rank, from 1; in a tie, the middle place */
    /* If the comparison has a full key: all the attacked subkeys together. */
    lr_success key_success;
    lr_rank_bounds key_rank; /* the mean of each logarithm */
} lr_compare_point;

typedef struct {
    const char *distinguisher;
    bool has_bins;
    lr_bins bins;
    unsigned lra_degree; /* 0 if it has none */
    lr_compare_point *points;
} lr_compare_curve;

typedef enum { LR_SIMULATED, LR_DISJOINT, LR_RESAMPLED } lr_sampling;

typedef struct {
    lr_search_log search; /* of a scenario, its one candidate */
    lr_notes notes;       /* as in lr_attack_result */
    lr_target_facts target;
    const char *scenario; /* static; NULL for a set */
    double noise;         /* of the scenario */
    lr_sampling sampling;
    size_t experiments;
    size_t traces; /* of a set: how many the subsets are drawn from */
    size_t subkeys, guesses;
    bool has_full_key;
    lr_signal_facts signal;   /* of a scenario, only `options.order` */
    lr_compare_curve *curves; /* in the order of the distinguishers, then of their settings */
    size_t curve_count, point_count;
    lr_prediction_finding predictions; /* of all the traces in use */
} lr_comparison;

/* Each experiment has a key and traces of its own. It attacks the whole key of "hardware" and
 * "masked", and one subkey of the others. `scenario` and `noise` are lr_simulation's. */
lr_status lr_compare_scenario(const char *scenario, double noise, const lr_compare_options *options,
                              const lr_resources *resources, lr_comparison *result,
                              lr_error *error);

/* The set is preprocessed as a whole, with the same tries as in lr_attack(). The
 * experiments take consecutive, disjoint runs of traces if there are enough. If not, each draws its
 * own at random, without replacement. */
lr_status lr_compare_set(const lr_set *set, const lr_target *target,
                         const lr_compare_options *options, const lr_resources *resources,
                         lr_comparison *result, lr_error *error);

void lr_comparison_free(lr_comparison *result);

LR_END_API
#endif
