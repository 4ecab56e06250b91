/* Streaming statistics. Every accumulator has the same contract:
 *
 * - Update it with batches of any size, merge it with others of the same settings, and ask for its
 *   result at any time; that leaves it usable.
 * - For integer traces the result is identical for any batch size, thread count, instruction set
 *   and order of merging.
 * - A refused batch or state leaves it as it was. If an update or a merge stops halfway (it is
 *   interrupted, or runs out of memory or of bins), the accumulator refuses all further use. */
#ifndef LEAKRANK_ACCUMULATOR_H
#define LEAKRANK_ACCUMULATOR_H

#include <leakrank/predictions.h>
#include <leakrank/target.h>

LR_BEGIN_API

typedef struct lr_accumulator lr_accumulator;

/* `texts` is uint8 with one row a trace. NaN and infinite samples are refused. */
lr_status lr_accumulator_update(lr_accumulator *accumulator, lr_matrix traces, lr_matrix texts,
                                const lr_resources *resources, lr_error *error);

lr_status lr_accumulator_merge(lr_accumulator *into, const lr_accumulator *from,
                               const lr_resources *resources, lr_error *error);

/* The state, with a version and a checksum. Release `*bytes` with free(). */
lr_status lr_accumulator_serialise(const lr_accumulator *accumulator, void **bytes, size_t *size,
                                   lr_error *error);

/* To restore a state, merge it into a new accumulator of the same settings. */
lr_status lr_accumulator_merge_serialised(lr_accumulator *into, const void *bytes, size_t size,
                                          const lr_resources *resources, lr_error *error);

size_t lr_accumulator_traces(const lr_accumulator *accumulator);
void lr_accumulator_free(lr_accumulator *accumulator);

/* What the joint attack made of the traces. If it found nothing, its scores are CPA's. */
typedef struct {
    bool sought, found;
    double evidence; /* the log Bayes factor for a shared waveform is at least this */
    double needed;   /* to count as found */
    lr_range samples;
} lr_waveform_finding;

/* The size of a distinguisher's statistic at every sample, for plots. It takes no part in scoring.
 * The arrays are (subkeys, samples), and are NULL unless they were asked for. */
typedef struct {
    lr_range samples;
    size_t marked_guess[LR_MAX_SUBKEYS]; /* the true one; SIZE_MAX without a key */
    float *marked, *others;              /* of that guess, and the largest of all the others */
} lr_timeline;

#define LR_MAX_POI 512 /* points of interest for each subkey */

/* What the templates made of their profile. All zeros for other distinguishers. */
typedef struct {
    size_t traces, points;
    size_t silent_subkeys; /* of which the profile shows no leakage */
    size_t masked_subkeys; /* scored by templates for two shares */
    size_t silent_masks;   /* subkeys of which the given masks did not show both shares */
    size_t pair_width;     /* of the narrowest sums of samples that were paired; 0 without a scan */
    bool singular;         /* a covariance was, before its regularisation */
    bool mismatched;       /* the attacked traces' level or spread is unlike the profile's */
} lr_profile_finding;

/* Each guess at its best sample. The arrays are (subkeys, guesses). Guesses whose log-likelihoods
 * differ only by rounding (1 part in 10^10) are given exactly the same one. */
typedef struct {
    size_t subkeys, guesses;
    double *log_likelihood; /* natural logarithm; this is what is ranked */
    double *statistic;      /* the distinguisher's own measure */
    size_t *sample;
    /* LRA alone: the fitted weight of each bit of the value, (subkeys, guesses, weight_count). */
    double *weights;
    size_t weight_count;
    lr_waveform_finding waveform;
    lr_timeline timeline;
    lr_profile_finding profile;
    /* CPA of a key addition: the leakage's sign is open, so each key ties with its complement. The
     * scores are for one sign. For the other, reverse each subkey's row. */
    bool complement_ties;
    lr_prediction_finding predictions;
} lr_scores;

void lr_scores_free(lr_scores *scores);

#define LR_MAX_LRA_DEGREE 4

/* Sums of the samples for each text value. Keeps `target`, which must outlive it. `lra_degree` is
 * the highest that will be asked of it, or 0; only a Hamming distance needs more sums for it. */
lr_status lr_sums_create(const lr_target *target, lr_type type, size_t samples, unsigned lra_degree,
                         lr_accumulator **sums, lr_error *error);

/* The statistic is the signed sample Pearson correlation. */
lr_status lr_cpa_scores(const lr_accumulator *sums, const lr_resources *resources,
                        lr_scores *scores, lr_error *error);

/* The statistic is R^2, of a regression on the products of up to `degree` bits of the value. */
lr_status lr_lra_scores(const lr_accumulator *sums, unsigned degree, const lr_resources *resources,
                        lr_scores *scores, lr_error *error);

#define LR_DEFAULT_WINDOW 4
#define LR_MAX_WINDOW 16

/* Sums of the products of samples that lie within `window` neighbours: 2 to LR_MAX_WINDOW, and cut
 * to `samples`. Keeps `target`, which must outlive it. */
lr_status lr_products_create(const lr_target *target, lr_type type, size_t samples, unsigned window,
                             lr_accumulator **products, lr_error *error);

/* The statistic is R^2, of a regression of the model on a window; `sample` is the window's first.
 * The two accumulators must have seen the same traces. */
lr_status lr_window_scores(const lr_accumulator *sums, const lr_accumulator *products,
                           const lr_resources *resources, lr_scores *scores, lr_error *error);

typedef enum {
    LR_BINS_AUTO,     /* four shifted grids less their bias, and one bin a value if there are few */
    LR_BINS_DISTINCT, /* one bin for each value */
    LR_BINS_COUNT,    /* `count` equal bins over the pilot's range; the outer two are open */
    LR_BINS_WIDTH,    /* floor(x / width) */
} lr_bin_rule;

#define LR_MAX_BINS 4096

typedef struct {
    lr_bin_rule rule;
    size_t count;
    double width;
} lr_bins;

/* Reads "auto", "distinct", a count, or "width:W". */
lr_status lr_bins_parse(const char *text, lr_bins *bins, lr_error *error);

/* Where one sample's values lie. Automatic and counted bins take their edges from this. */
typedef struct {
    double mean, deviation, minimum, maximum;
} lr_spread;

/* lr_attack() measures the spreads on this many traces, the first of its range. */
#define LR_PILOT_TRACES 4096

/* Fills one spread for each column of `pilot`. */
lr_status lr_spreads_measure(lr_matrix pilot, lr_spread *spreads, lr_error *error);

/* Counts of each sample's bins for each text value. Keeps `target`, which must outlive it.
 * `spreads` has one entry a sample; it may be NULL for distinct bins and for a width. */
lr_status lr_counts_create(const lr_target *target, lr_type type, size_t samples, lr_bins bins,
                           const lr_spread *spreads, lr_accumulator **counts, lr_error *error);

/* The statistic is the mutual information in bits; for automatic bins, its mean on the four grids.
 */
lr_status lr_mia_scores(const lr_accumulator *counts, const lr_resources *resources,
                        lr_scores *scores, lr_error *error);

/* Any distinguisher that needs only sums or only counts, by its name: "cpa", "lra", "mia" or
 * "repeated". `degree` is LRA's, and the others ignore it. */
lr_status lr_accumulator_scores(const lr_accumulator *accumulator, const char *distinguisher,
                                unsigned degree, const lr_resources *resources, lr_scores *scores,
                                lr_error *error);

#define LR_MAX_TTEST_ORDER 3

/* Power sums of two groups of traces. Its texts are one
 * column: each trace's group, 0 or 1. Above order 1, results agree to rounding rather than to the
 * bit. */
lr_status lr_moments_create(lr_type type, size_t samples, unsigned order, lr_accumulator **moments,
                            lr_error *error);

/* Welch's t of group 0 against group 1, for each sample. Order 2 compares the squares of the
 * samples less their group's mean, and order 3 the cubes of the standardised samples. Where both
 * groups are constant, t is 0 if they agree and else +-10^9. */
lr_status lr_moments_t(const lr_accumulator *moments, unsigned order, double *t, lr_error *error);

LR_END_API
#endif
