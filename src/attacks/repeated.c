/* For a value that leaks at several samples, each too weakly for its peak to stand out.
 *
 * Let z be a sample's correlation times the root of the number of traces. It is standard normal
 * where the sample does not leak, and has a mean of +-height where it does. If each sample leaks
 * with chance p, a guess's log-likelihood is the sum over the samples of
 *
 *     f(z) = ln(1 - p + p exp(+-height z - height^2 / 2)).
 *
 * The chance, height and sign make a *pattern*. It is unknown, but the subkeys share it. So each of
 * a grid of patterns is weighted by how well it explains all the subkeys.
 *
 * The scan keeps a histogram of each guess's z. A value is shared between the whole numbers on
 * either side, the *knots*, which gives the sum of any f that is linear between them. The shares
 * are integers, so the order of the samples does not matter. */
#include "attacks/correlations.h"
#include "attacks/distinguisher.h"
#include "attacks/peaks.h"
#include "base/sizes.h"

#include <stdlib.h>

/* Beyond the outer knots f is nearly linear, and is extrapolated. In simulations, knots half as far
 * apart, or a grid of patterns three times as large, left the same rank to within 2 bits. */
enum { LAST_KNOT = 6, KNOTS = 2 * LAST_KNOT + 1, ONE = 1 << 16 };

static const double leaking_samples[] = {2, 8, 32, 128, 512};
static const double heights[] = {0.75, 1.5, 2.25, 3}; /* a higher one is CPA's to find */
static const double positive_shares[] = {0, 0.5, 1};
enum {
    PATTERNS = LR_COUNT_OF(leaking_samples) * LR_COUNT_OF(heights) * LR_COUNT_OF(positive_shares)
};

/* In units of 1 / ONE. As |z| <= 2^16, there is room for 2^30 samples. */
typedef struct {
    int64_t at_knot[KNOTS];
} histogram;

typedef struct {
    lr_scores *peaks; /* of |rho|, which only say where a guess leaks most */
    histogram *histograms;
    double root_of_traces;
} counting;

static void count_sample(void *shared, const lr_correlations *rho)
{
    const counting *job = shared;
    size_t guesses = job->peaks->guesses, first = rho->subkey * guesses;
    for (size_t guess = 0; guess < guesses; guess++) {
        lr_peaks_offer(job->peaks, first + guess, fabs(rho->of[guess]), rho->of[guess],
                       rho->sample);
    }
    for (size_t guess = 0; !rho->is_flat && guess < guesses; guess++) {
        double z = rho->of[guess] * job->root_of_traces * ONE;
        int64_t position = (int64_t)(z + copysign(0.5, z)) + (int64_t)LAST_KNOT * ONE;
        int64_t knot = position < 0 ? 0 : position / ONE;
        knot = knot < KNOTS - 2 ? knot : KNOTS - 2;
        int64_t *shares = job->histograms[first + guess].at_knot + knot;
        shares[0] += (knot + 1) * ONE - position;
        shares[1] += position - knot * ONE;
    }
}

static lr_status offer(const lr_accumulator *sums, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error)
{
    counting job = {peaks, settings->state, sqrt((double)sums->traces)};
    return lr_visit_correlations(sums, settings->fresh, count_sample, &job, resources, error);
}

static void add_histograms(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count * KNOTS; i++) {
        ((int64_t *)into)[i] += ((const int64_t *)from)[i];
    }
}

typedef struct {
    double f[KNOTS];
    /* For independent samples of noise: the variance of f's sum, and by how much the log of the
     * mean of its exponential exceeds its mean. */
    double variance, excess;
    /* From the traces, in fit_pattern(): */
    double inflation, means[LR_SUBKEYS_AT_ONCE], evidences[LR_SUBKEYS_AT_ONCE], evidence;
} pattern;

static pattern make_pattern(size_t index, double samples)
{
    double positive = positive_shares[index % LR_COUNT_OF(positive_shares)];
    index /= LR_COUNT_OF(positive_shares);
    double height = heights[index % LR_COUNT_OF(heights)];
    double chance = fmin(leaking_samples[index / LR_COUNT_OF(heights)] / samples, 0.5);
    pattern made = {0};
    for (int knot = 0; knot < KNOTS; knot++) {
        double rise = exp(height * (knot - LAST_KNOT));
        double ratio = (positive * rise + (1 - positive) / rise) * exp(-height * height / 2);
        made.f[knot] = log1p(chance * (ratio - 1));
    }
    enum { POINTS_A_KNOT = 8, REACH = 9 }; /* of the midpoint rule, over |z| < REACH */
    double mean = 0, square = 0, exponential = 0;
    for (int i = -REACH * POINTS_A_KNOT; i < REACH * POINTS_A_KNOT; i++) {
        double z = (i + 0.5) / POINTS_A_KNOT;
        double weight = exp(-z * z / 2) / (sqrt(2 * M_PI) * POINTS_A_KNOT);
        int knot = (int)fmin(fmax(z + LAST_KNOT, 0), KNOTS - 2);
        double f = made.f[knot] + (made.f[knot + 1] - made.f[knot]) * (z + LAST_KNOT - knot);
        mean += weight * f;
        square += weight * f * f;
        exponential += weight * expm1(f);
    }
    made.variance = samples * (square - mean * mean);
    made.excess = samples * (log1p(exponential) - mean);
    return made;
}

static double sum_of_f(const pattern *self, const histogram *counts)
{
    double sum = 0;
    for (size_t knot = 0; knot < KNOTS; knot++) {
        sum += self->f[knot] * (double)counts->at_knot[knot];
    }
    return sum / ONE;
}

/* It is measured from the wrong guesses' mean, as z is not quite normal. */
static double log_likelihood(const pattern *self, size_t subkey, double sum)
{
    return (sum - self->means[subkey] - self->excess) / self->inflation;
}

static double log_of_sum(const double *logarithms, size_t count)
{
    double highest = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++) {
        highest = logarithms[i] > highest ? logarithms[i] : highest;
    }
    for (size_t i = 0; i < count; i++) {
        sum += logarithms[i] > highest - 40 ? exp(logarithms[i] - highest) : 0;
    }
    return highest + log(sum);
}

/* Samples that share their noise repeat each other's evidence. If each does so n times, the sums of
 * the wrong guesses, all but the best, vary n times too much. That `inflation` is divided out. */
static void fit_pattern(pattern *self, const histogram *histograms, size_t subkeys, size_t guesses)
{
    double sums[LR_SUBKEYS_AT_ONCE][LR_MAX_GUESSES], variation = 0, wrong = (double)guesses - 1;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        double *row = sums[subkey], mean = 0;
        size_t best = 0;
        for (size_t guess = 0; guess < guesses; guess++) {
            row[guess] = sum_of_f(self, &histograms[subkey * guesses + guess]);
            best = row[guess] > row[best] ? guess : best;
        }
        for (size_t guess = 0; guess < guesses; guess++) {
            mean += guess == best ? 0 : row[guess] / wrong;
        }
        for (size_t guess = 0; guess < guesses; guess++) {
            variation += guess == best ? 0 : (row[guess] - mean) * (row[guess] - mean);
        }
        self->means[subkey] = mean;
    }
    self->inflation = fmax(variation / ((double)subkeys * wrong) / self->variance, 1);
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        for (size_t guess = 0; guess < guesses; guess++) {
            sums[subkey][guess] = log_likelihood(self, subkey, sums[subkey][guess]);
        }
        self->evidences[subkey] = log_of_sum(sums[subkey], guesses);
        self->evidence += self->evidences[subkey];
    }
}

static int highest_first(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* Without a key, a lead of m nats is taken to have a chance of exp(-m). That holds if the wrong
 * guesses' scores have an exponential tail of scale 1, but a few samples that are alike can stretch
 * it. In such a tail, k times the gap below the k-th score has the scale as its mean (Hill's
 * estimator). All scores are divided by the widest scale of any subkey, which changes no rank. */
static void calibrate_margins(lr_scores *scores)
{
    size_t guesses = scores->guesses, gaps = lr_min(16, guesses / 4);
    double widest = 1;
    for (size_t subkey = 0; subkey < scores->subkeys; subkey++) {
        double sorted[LR_MAX_GUESSES], scale = 0;
        for (size_t guess = 0; guess < guesses; guess++) {
            sorted[guess] = scores->log_likelihood[subkey * guesses + guess];
        }
        qsort(sorted, guesses, sizeof *sorted, highest_first);
        for (size_t k = 2; k < 2 + gaps; k++) {
            scale += (double)k * (sorted[k - 1] - sorted[k]) / (double)gaps;
        }
        widest = fmax(widest, scale);
    }
    for (size_t i = 0; i < scores->subkeys * guesses; i++) {
        scores->log_likelihood[i] /= widest;
    }
}

static void finish(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks)
{
    (void)target, (void)traces;
    const histogram *histograms = settings->state;
    double samples = 0; /* that vary */
    for (size_t knot = 0; knot < KNOTS; knot++) {
        samples += (double)histograms->at_knot[knot] / ONE;
    }
    pattern patterns[PATTERNS];
    double evidences[PATTERNS];
    for (size_t i = 0; i < PATTERNS; i++) {
        patterns[i] = make_pattern(i, fmax(samples, 1));
        fit_pattern(&patterns[i], histograms, peaks->subkeys, peaks->guesses);
        evidences[i] = patterns[i].evidence;
    }
    double evidence = log_of_sum(evidences, PATTERNS);
    for (size_t at = 0; at < peaks->subkeys * peaks->guesses; at++) {
        size_t subkey = at / peaks->guesses;
        double terms[PATTERNS]; /* the posterior of the pattern, times the guess's under it */
        for (size_t i = 0; i < PATTERNS; i++) {
            const pattern *one = &patterns[i];
            terms[i] = one->evidence - evidence - one->evidences[subkey] +
                       log_likelihood(one, subkey, sum_of_f(one, &histograms[at]));
        }
        peaks->log_likelihood[at] = log_of_sum(terms, PATTERNS);
    }
    calibrate_margins(peaks);
    lr_peaks_restore_ties(peaks, 1e-9);
}

/* On a few samples, `window` does the same and more. */
static bool has_samples_to_spare(const lr_scoring_job *job)
{
    return lr_range_length(job->selection.samples) > LR_MAX_WINDOW;
}

const lr_distinguisher lr_repeated = {
    .name = "repeated",
    .statistic = "rho",
    .needs = LR_NEEDS_SUMS,
    .suits_products = true,
    .applies = has_samples_to_spare,
    .offer = offer,
    .finish = finish,
    .state_bytes = sizeof(histogram),
    .merge_states = add_histograms,
};
