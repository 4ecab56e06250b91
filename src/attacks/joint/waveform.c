#include "attacks/joint/waveform.h"

#include "base/blas.h"
#include "base/elementary.h"
#include "base/sizes.h"

#include <string.h>

/* The strength is |m|^2. Below 2 ln 256, even a known waveform would not make the right guess the
 * likeliest, and an estimate that falls so low never recovers. So the strength is held at
 * FIRST_STRENGTH or more for the first rounds, and never falls below LEAST_STRENGTH. */
#define FIRST_STRENGTH 20.0
#define LEAST_STRENGTH 10.0
enum { ROUNDS_AT_FIRST_STRENGTH = 6 };

/* Between a float's bits and a whole number of the same order, either way. */
static int32_t in_order(int32_t bits)
{
    return bits ^ (-(int32_t)(bits < 0) & INT32_MAX);
}

/* The greatest of `sign` times the values. Compilers vectorise that only for whole numbers. */
static float highest_of(const float *values, size_t count, float sign)
{
    int32_t highest = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        float value = sign * values[i];
        int32_t bits;
        memcpy(&bits, &value, sizeof bits);
        highest = in_order(bits) > highest ? in_order(bits) : highest;
    }
    float value;
    highest = in_order(highest);
    memcpy(&value, &highest, sizeof value);
    return value;
}

double lr_softmax(const float *ratios, size_t guesses, float *posteriors)
{
    const float cut_off = -30; /* before the subnormal numbers, which are slow */
    float highest = highest_of(ratios, guesses, 1);
    for (size_t guess = 0; guess < guesses; guess++) {
        float below = ratios[guess] - highest;
        posteriors[guess] = below > cut_off ? below : cut_off;
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        int32_t kept = -(int32_t)(posteriors[guess] > cut_off) & 1;
        posteriors[guess] = lr_exp_below_one(posteriors[guess]) * (float)kept;
    }
    float total = 0;
    for (size_t guess = 0; guess < guesses; guess++) {
        total += posteriors[guess];
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        posteriors[guess] /= total;
    }
    return highest + log(total / (double)guesses);
}

void lr_fit_start(const lr_region *region, lr_range part, float sign, lr_fit *fit)
{
    const float *scores = region->scores;
    for (size_t subkey = 0; subkey < region->subkeys; subkey++) {
        for (size_t guess = 0; guess < region->guesses;
             guess++, scores += lr_range_length(region->samples)) {
            float peak = highest_of(scores + part.begin, lr_range_length(part), sign);
            fit->ratios[subkey][guess] = peak > 0 ? peak * peak / 2 : 0;
        }
        lr_softmax(fit->ratios[subkey], region->guesses, fit->posteriors[subkey]);
    }
}

void lr_waveform_start(const lr_whitened *whitened, double ridge, lr_waveform *waveform)
{
    waveform->subkeys = whitened->subkeys;
    waveform->axes = whitened->axes;
    float total = 0;
    for (size_t axis = 0; axis < whitened->axes; axis++) {
        total += waveform->shares[axis] =
            whitened->variances[axis] / (whitened->variances[axis] + (float)ridge);
    }
    for (size_t axis = 0; axis < whitened->axes; axis++) {
        waveform->shares[axis] /= total;
    }
}

void lr_waveform_add_up(lr_waveform *waveform)
{
    memset(waveform->total, 0, sizeof waveform->total);
    for (size_t subkey = 0; subkey < waveform->subkeys; subkey++) {
        for (size_t axis = 0; axis < waveform->axes; axis++) {
            waveform->total[axis] += waveform->means[subkey][axis];
        }
    }
}

/* Of m along one axis, after this many observations. */
static double posterior_variance(const lr_waveform *waveform, double strength, size_t axis,
                                 double observations)
{
    double prior = strength * waveform->shares[axis];
    return prior / (1 + observations * prior);
}

double lr_waveform_next_strength(const lr_waveform *waveform, double strength)
{
    double sum = 0;
    for (size_t axis = 0; axis < waveform->axes; axis++) {
        double variance = posterior_variance(waveform, strength, axis, (double)waveform->subkeys);
        double mean = variance * waveform->total[axis];
        sum += (mean * mean + variance) / waveform->shares[axis];
    }
    return fmax(sum / (double)waveform->axes, LEAST_STRENGTH);
}

void lr_waveform_estimate(const lr_waveform *waveform, double strength, size_t left_out,
                          float *estimate)
{
    bool leave = left_out < waveform->subkeys;
    for (size_t axis = 0; axis < waveform->axes; axis++) {
        float total = waveform->total[axis] - (leave ? waveform->means[left_out][axis] : 0);
        estimate[axis] = total * (float)posterior_variance(waveform, strength, axis,
                                                           (double)(waveform->subkeys - leave));
    }
}

double lr_waveform_evidence(const lr_waveform *waveform, double strength, double overlap)
{
    double twice = 0;
    for (size_t axis = 0; axis < waveform->axes; axis++) {
        double variance = posterior_variance(waveform, strength, axis,
                                             fmax((double)waveform->subkeys + overlap, 1));
        twice += variance * waveform->total[axis] * waveform->total[axis] +
                 log(variance / (strength * waveform->shares[axis]));
    }
    return twice / 2;
}

static const float *scores_of(const lr_whitened *whitened, size_t subkey)
{
    return whitened->scores + subkey * whitened->guesses * whitened->axes;
}

static void take_mean(const lr_whitened *whitened, const lr_fit *fit, size_t subkey,
                      lr_waveform *waveform)
{
    int axes = (int)whitened->axes;
    cblas_sgemv(CblasRowMajor, CblasTrans, (int)whitened->guesses, axes, 1,
                scores_of(whitened, subkey), axes, fit->posteriors[subkey], 1, 0,
                waveform->means[subkey], 1);
}

/* Returns |estimate|^2. */
static float match(const lr_whitened *whitened, size_t subkey, const float *estimate,
                   float *products)
{
    int axes = (int)whitened->axes;
    cblas_sgemv(CblasRowMajor, CblasNoTrans, (int)whitened->guesses, axes, 1,
                scores_of(whitened, subkey), axes, estimate, 1, 0, products, 1);
    return cblas_sdot(axes, estimate, 1, estimate, 1);
}

/* Scores the guesses, and takes each subkey's new mean while its scores are in the cache. The
 * others see that only in the next total. Returns whether no posterior has moved by 0.001. */
static bool score_guesses(const lr_whitened *whitened, lr_waveform *waveform, lr_fit *fit)
{
    unsigned moved = 0;
    for (size_t subkey = 0; subkey < whitened->subkeys; subkey++) {
        float estimate[LR_WIDEST_REGION], products[LR_MAX_GUESSES], posteriors[LR_MAX_GUESSES];
        lr_waveform_estimate(waveform, fit->strength, subkey, estimate);
        float energy = match(whitened, subkey, estimate, products);
        float scale = energy > 0 ? 1 / sqrtf(energy) : 0;
        for (size_t guess = 0; guess < whitened->guesses; guess++) {
            fit->ratios[subkey][guess] = products[guess] - energy / 2;
            fit->matches[subkey][guess] = products[guess] * scale;
        }
        lr_softmax(fit->ratios[subkey], whitened->guesses, posteriors);
        for (size_t guess = 0; guess < whitened->guesses; guess++) {
            moved |= fabsf(posteriors[guess] - fit->posteriors[subkey][guess]) >= 1e-3F;
            fit->posteriors[subkey][guess] = posteriors[guess];
        }
        take_mean(whitened, fit, subkey, waveform);
    }
    lr_waveform_add_up(waveform);
    return !moved;
}

/* The bound holds for any posteriors, and is highest for those that the whole estimate implies.
 * They replace the term estimate . total in the evidence for known keys. */
static double bound_evidence(const lr_whitened *whitened, const lr_waveform *waveform,
                             double strength)
{
    float estimate[LR_WIDEST_REGION];
    lr_waveform_estimate(waveform, strength, SIZE_MAX, estimate);
    double evidence = lr_waveform_evidence(waveform, strength, 0) -
                      cblas_sdot((int)whitened->axes, estimate, 1, waveform->total, 1);
    for (size_t subkey = 0; subkey < whitened->subkeys; subkey++) {
        float products[LR_MAX_GUESSES], posteriors[LR_MAX_GUESSES];
        match(whitened, subkey, estimate, products);
        evidence += lr_softmax(products, whitened->guesses, posteriors);
    }
    return evidence;
}

void lr_fit_iterate(const lr_whitened *whitened, unsigned rounds, lr_fit *fit)
{
    fit->strength = FIRST_STRENGTH;
    fit->evidence = -INFINITY;
    if (whitened->axes == 0) {
        return;
    }
    lr_waveform waveform;
    lr_waveform_start(whitened, fit->ridge, &waveform);
    for (size_t subkey = 0; subkey < whitened->subkeys; subkey++) {
        take_mean(whitened, fit, subkey, &waveform);
    }
    lr_waveform_add_up(&waveform);
    for (unsigned round = 0; round < rounds; round++) {
        double before = fit->strength;
        double next = lr_waveform_next_strength(&waveform, before);
        fit->strength = round < ROUNDS_AT_FIRST_STRENGTH ? fmax(next, FIRST_STRENGTH) : next;
        bool settled = score_guesses(whitened, &waveform, fit);
        if (round >= ROUNDS_AT_FIRST_STRENGTH && settled &&
            fabs(fit->strength - before) < 0.02 * before) {
            break;
        }
    }
    fit->evidence = bound_evidence(whitened, &waveform, fit->strength);
}
