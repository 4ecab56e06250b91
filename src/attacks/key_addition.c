/* CPA under a key addition, text xor guess. It differs from the usual one in two ways.
 *
 * The complement of a guess predicts the opposite leakage. So only positive correlations count, and
 * the scores for a device of the other sign are those of the complements: see `complement_ties`.
 *
 * The text itself leaks on most devices, sound ones too. That looks like guess 0 or its complement,
 * the *text guesses*, and lifts their neighbours. So each guess also has a *partial* correlation,
 * with the text's leakage regressed out. Where only the text leaks, that has one distribution for
 * all guesses, and favours no key. The plain correlations, which are stronger, count only once the
 * partial ones have shown the addition. */
#include "attacks/correlations.h"
#include "attacks/distinguisher.h"
#include "attacks/peaks.h"
#include "base/sizes.h"
#include "stats/chance.h"

/* A sample is the text's if that explains this share of what the text's bits explain. It has no
 * partial correlations, as bits of unequal weight would leave a residue that looks like a key. The
 * share is 1 for the text, 0.9 if its weights vary by a third, and at most (3/4)^2 for the weight
 * of a byte under any other guess. */
#define TEXTS_SHARE 0.75

/* The evidence that shows the addition. Below it, the text's leakage cannot lower a rank, so it
 * adds at most 2^-20 to the chance of a false alarm. */
#define SHOWN_BITS 20

/* A text guess may score this many nats above the log of the number of tests. Noise passes
 * that in under 1% of subkeys, so it wins unless another guess has a real peak. */
#define LEAD_OVER_NOISE 3

typedef struct {
    double measure, rho; /* of the peak of the partial correlation; rho is the plain one there */
    size_t sample;
    bool is_text;
} partial_peak;

/* How each guess's prediction relates to the text's, on the traces so far. */
typedef struct {
    double correlation[LR_MAX_GUESSES];
    double inverse_rest[LR_MAX_GUESSES]; /* 1 / (1 - correlation^2); 0 for a text guess */
    double sum_of_squares;               /* of the correlations */
} likeness;

typedef struct {
    lr_scores *plain;
    partial_peak *partial;
    bool is_signed;
    const likeness *likenesses; /* for each subkey */
} scoring;

/* Whether a value and its complement always leak the same in sum. All models do but some tables. */
static bool complement_is_opposite(const lr_target *target)
{
    const double *leakage = target->leakage_of_value;
    size_t last = target->info.guesses - 1;
    double error = 0, spread = 0;
    for (size_t value = 0; value <= last; value++) {
        error += fabs(leakage[value] + leakage[last - value] - leakage[0] - leakage[last]);
        spread += fabs(leakage[value] - leakage[0]);
    }
    return error <= 1e-6 * spread; /* a table may be in single precision */
}

static void compare_with_text(const lr_accumulator *sums, size_t subkey, likeness *out)
{
    lr_prediction_sums of;
    lr_sum_predictions(sums, subkey, &of);
    const double *total = of.total, *squares = of.squares;
    double traces = (double)sums->traces, of_text = squares[0] - total[0] * total[0] / traces;
    out->sum_of_squares = 0;
    for (size_t guess = 0; guess < sums->target->info.guesses; guess++) {
        double variations = of_text * (squares[guess] - total[guess] * total[guess] / traces);
        double covariance = of.with_first[guess] - total[guess] * total[0] / traces;
        double r = variations > 0 ? covariance / sqrt(variations) : 0;
        out->correlation[guess] = r;
        out->inverse_rest[guess] = 1 - r * r > 1e-9 ? 1 / (1 - r * r) : 0;
        out->sum_of_squares += r * r;
    }
}

static void note_timeline(const scoring *job, const lr_correlations *rho)
{
    size_t last = job->plain->guesses - 1, marked = job->plain->timeline.marked_guess[rho->subkey];
    for (size_t guess = 0; guess <= last; guess++) {
        if (!job->is_signed || last - guess != marked) {
            lr_peaks_note(job->plain, rho->subkey, guess, rho->sample, fabs(rho->of[guess]));
        }
    }
}

static void offer_sample(void *shared, const lr_correlations *rho)
{
    const scoring *job = shared;
    size_t guesses = job->plain->guesses, first = rho->subkey * guesses;
    if (job->plain->timeline.marked) {
        note_timeline(job, rho);
    }
    double sum_of_squares = 0;
    for (size_t guess = 0; guess < guesses; guess++) {
        double value = rho->of[guess];
        lr_peaks_offer(job->plain, first + guess, value * (job->is_signed ? fabs(value) : value),
                       value, rho->sample);
        sum_of_squares += value * value;
    }
    /* The text alone would give each guess `text` times its likeness. The test does not see the
     * direction of the residue, so it favours no guess either. */
    const likeness *like = &job->likenesses[rho->subkey];
    double text = rho->of[0], unexplained = 1 - text * text;
    if (text * text * like->sum_of_squares > TEXTS_SHARE * sum_of_squares || unexplained == 0) {
        return;
    }
    double inverse_unexplained = 1 / unexplained;
    for (size_t guess = 0; guess < guesses; guess++) {
        double residue = rho->of[guess] - like->correlation[guess] * text;
        double measure = residue * (job->is_signed ? fabs(residue) : residue) *
                         like->inverse_rest[guess] * inverse_unexplained;
        if (measure > job->partial[first + guess].measure) {
            job->partial[first + guess] =
                (partial_peak){measure, rho->of[guess], .sample = rho->sample};
        }
    }
}

static lr_status offer(const lr_accumulator *sums, const lr_scoring *settings,
                       const lr_resources *resources, lr_scores *peaks, lr_error *error)
{
    likeness likenesses[LR_SUBKEYS_AT_ONCE] = {0};
    scoring job = {peaks, settings->state, complement_is_opposite(sums->target), likenesses};
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        compare_with_text(sums, subkey, &likenesses[subkey]);
        for (size_t guess = 0; guess < peaks->guesses; guess++) {
            job.partial[subkey * peaks->guesses + guess].is_text =
                likenesses[subkey].inverse_rest[guess] == 0;
        }
    }
    return lr_visit_correlations(sums, settings->fresh, offer_sample, &job, resources, error);
}

/* Later processes have later samples, so of equal peaks the earliest stays. */
static void keep_higher_peaks(void *into, const void *from, size_t count)
{
    partial_peak *ours = into;
    const partial_peak *theirs = from;
    for (size_t i = 0; i < count; i++) {
        if (theirs[i].measure > ours[i].measure) {
            ours[i] = theirs[i];
        }
    }
}

/* A test of one sample and guess passes l nats with a chance below exp(-l) / sqrt(pi l). */
static bool addition_is_shown(const lr_scores *partial, double log_tests)
{
    double nats = 0;
    for (size_t subkey = 0; subkey < partial->subkeys; subkey++) {
        double best = 0;
        for (size_t guess = 0; guess < partial->guesses; guess++) {
            best = fmax(best, partial->log_likelihood[subkey * partial->guesses + guess]);
        }
        nats += fmax(best + log(fmax(M_PI * best, 1)) / 2 - log_tests, 0);
    }
    return lr_combined_evidence(nats / M_LN2, partial->subkeys) >= SHOWN_BITS;
}

/* Each guess gets the better of its two log-likelihoods, after the plain one is lowered by as much
 * as the text's is above its ceiling. Until the addition is shown only the partial one counts, and
 * the text guesses, which have none, get the others' mean. */
static void score_subkey(lr_scores *peaks, size_t first, const double *partial,
                         const partial_peak *found, bool shown, const double *ceilings)
{
    double *plain = peaks->log_likelihood + first, excess = 0, total = 0, others = 0;
    for (size_t guess = 0; guess < peaks->guesses; guess++) {
        excess = found[guess].is_text ? fmax(excess, plain[guess] - ceilings[guess]) : excess;
        total += partial[guess];
        others += !found[guess].is_text;
    }
    for (size_t guess = 0; guess < peaks->guesses; guess++) {
        if (found[guess].is_text) {
            plain[guess] = shown ? fmin(plain[guess], ceilings[guess]) : total / fmax(others, 1);
        } else if (shown && plain[guess] - excess >= partial[guess]) {
            plain[guess] -= excess;
        } else {
            plain[guess] = partial[guess];
            if (found[guess].measure > 0) {
                peaks->statistic[first + guess] = found[guess].rho;
                peaks->sample[first + guess] = found[guess].sample;
            }
        }
    }
}

/* The most that a text guess may score. The text leaks with the same sign in every subkey, so a
 * peak that few subkeys have is likelier the key's. That tells guess 0 from its complement. */
static double ceiling_of(const lr_scores *plain, size_t guess, double log_tests)
{
    double ceiling = log_tests + LEAD_OVER_NOISE, peaks = 0;
    for (size_t subkey = 0; subkey < plain->subkeys; subkey++) {
        peaks += plain->log_likelihood[subkey * plain->guesses + guess] > ceiling;
    }
    return ceiling + log((double)plain->subkeys / fmax(peaks, 1));
}

static void finish(const lr_target *target, const lr_scoring *settings, size_t traces,
                   lr_scores *peaks)
{
    const partial_peak *found = settings->state;
    double table[LR_SUBKEYS_AT_ONCE * LR_MAX_GUESSES] = {0};
    lr_scores partial = {peaks->subkeys, peaks->guesses, .log_likelihood = table};
    /* The partial fit has a constant, the text and the guess, and so fits any three traces. */
    for (size_t i = 0; traces > 3 && i < peaks->subkeys * peaks->guesses; i++) {
        table[i] = found[i].measure;
    }
    lr_fit_log_likelihoods(&partial, fmax((double)traces - 3, 0));
    lr_fit_log_likelihoods(peaks, (double)traces);
    peaks->complement_ties = complement_is_opposite(target);

    double log_tests =
        log((double)(settings->samples * peaks->guesses) / (peaks->complement_ties ? 2 : 1));
    bool shown = addition_is_shown(&partial, log_tests);
    double ceilings[LR_MAX_GUESSES];
    for (size_t guess = 0; guess < peaks->guesses; guess++) {
        ceilings[guess] = ceiling_of(peaks, guess, log_tests);
    }
    for (size_t first = 0; first < peaks->subkeys * peaks->guesses; first += peaks->guesses) {
        score_subkey(peaks, first, table + first, found + first, shown, ceilings);
    }
    lr_peaks_restore_ties(peaks, 1e-9);
}

const lr_distinguisher lr_cpa_of_key_addition = {
    .name = "cpa",
    .statistic = "rho",
    .needs = LR_NEEDS_SUMS,
    .has_timelines = true,
    .suits_products = true,
    .offer = offer,
    .finish = finish,
    .state_bytes = sizeof(partial_peak),
    .merge_states = keep_higher_peaks,
};
