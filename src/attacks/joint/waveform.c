#include "attacks/joint/waveform.h"

#include "base/blas.h"
#include "base/sizes.h"

#include <string.h>

/* The strength is |m|^2. Below 2 ln 256, even a known waveform would not make the right guess the
 * likeliest, and an estimate that falls so low never recovers. So the strength is held at
 * FIRST_STRENGTH or more for the first rounds, and never falls below LEAST_STRENGTH. */
#define FIRST_STRENGTH 20.0
#define LEAST_STRENGTH 10.0
enum { ROUNDS_AT_FIRST_STRENGTH = 6 };

double lr_softmax(const float *ratios, size_t guesses, float *posteriors)
{
    float highest = -INFINITY, total = 0;
    for (size_t guess = 0; guess < guesses; guess++) {
        highest = ratios[guess] > highest ? ratios[guess] : highest;
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        /* Cut off before the subnormal numbers, which are slow. */
        total += posteriors[guess] =
            ratios[guess] - highest > -30 ? expf(ratios[guess] - highest) : 0;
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
            float peak = 0;
            for (size_t i = part.begin; i < part.end; i++) {
                peak = sign * scores[i] > peak ? sign * scores[i] : peak;
            }
            fit->ratios[subkey][guess] = peak * peak / 2;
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

static void take_means(const lr_whitened *whitened, const lr_fit *fit, lr_waveform *waveform)
{
    int axes = (int)whitened->axes;
    for (size_t subkey = 0; subkey < whitened->subkeys; subkey++) {
        cblas_sgemv(CblasRowMajor, CblasTrans, (int)whitened->guesses, axes, 1,
                    scores_of(whitened, subkey), axes, fit->posteriors[subkey], 1, 0,
                    waveform->means[subkey], 1);
    }
    lr_waveform_add_up(waveform);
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

/* Returns the largest change in a posterior. */
static float score_guesses(const lr_whitened *whitened, const lr_waveform *waveform, lr_fit *fit)
{
    float change = 0;
    for (size_t subkey = 0; subkey < whitened->subkeys; subkey++) {
        float estimate[LR_WIDEST_REGION], products[LR_MAX_GUESSES], posteriors[LR_MAX_GUESSES];
        lr_waveform_estimate(waveform, fit->strength, subkey, estimate);
        float energy = match(whitened, subkey, estimate, products);
        for (size_t guess = 0; guess < whitened->guesses; guess++) {
            fit->ratios[subkey][guess] = products[guess] - energy / 2;
            fit->matches[subkey][guess] = energy > 0 ? products[guess] / sqrtf(energy) : 0;
        }
        lr_softmax(fit->ratios[subkey], whitened->guesses, posteriors);
        for (size_t guess = 0; guess < whitened->guesses; guess++) {
            change = fmaxf(change, fabsf(posteriors[guess] - fit->posteriors[subkey][guess]));
            fit->posteriors[subkey][guess] = posteriors[guess];
        }
    }
    return change;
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
    take_means(whitened, fit, &waveform);
    for (unsigned round = 0; round < rounds; round++) {
        double before = fit->strength;
        double next = lr_waveform_next_strength(&waveform, before);
        fit->strength = round < ROUNDS_AT_FIRST_STRENGTH ? fmax(next, FIRST_STRENGTH) : next;
        float change = score_guesses(whitened, &waveform, fit);
        take_means(whitened, fit, &waveform);
        if (round >= ROUNDS_AT_FIRST_STRENGTH && change < 1e-3F &&
            fabs(fit->strength - before) < 0.02 * before) {
            break;
        }
    }
    fit->evidence = bound_evidence(whitened, &waveform, fit->strength);
}
