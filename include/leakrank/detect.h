/* Does it leak, and where? Welch's t-test, and the signal-to-noise ratio under a known key. */
#ifndef LEAKRANK_DETECT_H
#define LEAKRANK_DETECT_H

#include <leakrank/accumulator.h>
#include <leakrank/search.h>

LR_BEGIN_API

#define LR_USUAL_THRESHOLD 4.5

/* The chance with which a t-test finds its smallest effect. */
#define LR_TTEST_POWER 0.9

/* Start from lr_ttest_defaults(). */
typedef struct {
    lr_range traces, samples;
    lr_signal_options signal; /* of order 1, and without distinct texts */
    /* Those below it are tested too. From 2 on, so are the pairs of samples: all that the budget
     * allows, or at most `signal.pair_distance` apart. */
    unsigned order;
    /* 0: the least from LR_USUAL_THRESHOLD up at which noise fails one run in a thousand. Another
     * value holds for the search's first candidate, and is the least for the others. */
    double threshold;
    lr_search_effort search;
    bool fail_on_leak; /* the gate */
    bool keep_overlay; /* in the search's log, for a report */
} lr_ttest_options;

typedef struct {
    const double *t; /* for each recorded sample in use */
    double threshold;
    double max_abs_t; /* among the leaking samples, if there are any */
    size_t sample;    /* of that, counted in the whole trace */
    size_t leaking_samples;
    /* Above the threshold, but no leak: they do not pass with the groups' variances pooled. */
    size_t unconfirmed_samples;
} lr_ttest_order;

#define LR_PAIR_MAP_SIDE 128

/* The test of the products of two different samples, each centred on its group's mean. */
typedef struct {
    size_t tested;    /* if it is 0, the members after `over_budget` are too */
    size_t distance;  /* the greatest in a pair, in the samples that the stages leave */
    bool over_budget; /* which set that distance */
    double threshold;
    double max_abs_t;             /* among the leaking pairs, if there are any */
    size_t sample, second_sample; /* of that, counted in the whole trace */
    bool leaks, unconfirmed;      /* the second as for samples */
    /* A square with the greatest |t| in each cell, or NaN where no pair was tested. Row and column
     * n begin at the recorded sample map_samples[n]. The row is of a pair's earlier sample. */
    double *map;
    size_t map_side, map_samples[LR_PAIR_MAP_SIDE];
} lr_ttest_pairs;

typedef struct {
    lr_gate gate;
    lr_search_log search;
    /* The names of the two sets or else, in the first alone, of the labels. */
    lr_sentence group_names[2];
    bool threshold_given;
    bool outliers_uneven; /* some were dropped, and one group has more than its share */
    size_t group_sizes[2];
    lr_range samples;
    lr_signal_facts signal;
    double threshold; /* of `order` */
    size_t tests;     /* that the thresholds allow for */
    /* The least difference of the groups' means at one sample, in deviations of the noise, that the
     * test finds with a chance of LR_TTEST_POWER. */
    double smallest_effect;
    unsigned order;
    lr_ttest_order orders[LR_MAX_TTEST_ORDER]; /* orders[n - 1], for each n up to `order` */
    double *mean;                              /* the mean trace */
    lr_ttest_pairs pairs;
    /* The pairs that the budget left out in any candidate, as "what: why"; or empty. */
    lr_sentence pairs_left_out;
} lr_ttest_result;

lr_ttest_options lr_ttest_defaults(void);

/* `groups` has one label for each trace, as a column or as a row. Dead and wild traces are dropped.
 * A leak that shows only without stray values is given too: `signal.replaced` then names samples.
 * A group needs 2 traces, and 10 above order 1. */
lr_status lr_ttest(lr_source *traces, lr_source *groups, const lr_ttest_options *options,
                   const lr_resources *resources, lr_ttest_result *result, lr_error *error);

/* Each source is a group. The range of traces applies to both, and the result numbers the
 * traces in use of the first and then of the second. */
lr_status lr_ttest_two_sets(lr_source *first, lr_source *second, const lr_ttest_options *options,
                            const lr_resources *resources, lr_ttest_result *result,
                            lr_error *error);

void lr_ttest_result_free(lr_ttest_result *result);

/* Start from lr_snr_defaults(). */
typedef struct {
    lr_range traces, samples;
    lr_signal_options signal;
    lr_key key; /* if its size is 0 the set's is taken, which may differ from trace to trace */
    lr_search_effort search;
    bool keep_overlay; /* in the search's log, for a report */
} lr_snr_options;

#define LR_SNR_PEAKS 3

typedef struct {
    size_t index; /* in the round key, or the column of the labels */
    /* For each recorded sample in use. At order 2 it is the highest of the sample's pairs. */
    const double *snr;
    size_t classes; /* that have a trace */
    double chance;  /* what noise alone gives on average */
    double ceiling; /* what normal noise passes in one run in a thousand, at any sample or subkey */
    /* The highest local maxima, highest first, counted in the whole trace. There is at least one.
     * If the subkey leaks, the first is a leak, even where a higher one is unconfirmed. */
    size_t peaks[LR_SNR_PEAKS], peak_count;
    /* Above the ceiling, but no leak: the sample's noise is not normal, and may give as much. */
    bool unconfirmed[LR_SNR_PEAKS];
    /* At order 2 a peak is a pair. These are its later sample, and its own ratio. */
    size_t second_samples[LR_SNR_PEAKS];
    double pair_ratios[LR_SNR_PEAKS];
} lr_subkey_snr;

typedef struct {
    lr_search_log search;
    lr_notes notes; /* as in lr_attack_result */
    lr_target_facts target;
    size_t traces;
    lr_range samples;
    lr_signal_facts signal;
    size_t subkey_count;
    lr_subkey_snr subkeys[LR_MAX_SUBKEYS];
    double *mean;       /* the mean trace; the subkeys' ratios follow it, in order */
    lr_sentence labels; /* their name, if they gave the classes; `target` then has only a name */
} lr_snr_result;

lr_snr_options lr_snr_defaults(void);

/* Traces of equal predicted leakage make a class. The ratio is the sum of squares between the
 * classes, weighted by their sizes, over that within them: 0 for a flat sample, and at most 2^40.
 * It is without stray values if more subkeys then leak: `signal.replaced` names their samples.
 *
 * If `target` is NULL, the set's `groups` are the classes: whole numbers from 0 to 255, in up to
 * 64 columns. Each column takes the place of a subkey. */
lr_status lr_snr(const lr_set *set, const lr_target *target, const lr_snr_options *options,
                 const lr_resources *resources, lr_snr_result *result, lr_error *error);

void lr_snr_result_free(lr_snr_result *result);

/* The ratio at one of a subkey's peaks, and whether it is a leak: above the ceiling, and confirmed.
 */
double lr_snr_at_peak(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak);
bool lr_snr_stands_out(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak);

LR_END_API
#endif
