#include "attacks/covariance.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "stats/value_counts.h"

#include <stdlib.h>
#include <string.h>

/* 1 / sum (y - mean)^2, where y is the predicted leakage. Both callers measure y from a value that
 * occurs, so that a constant model gives exactly 0. */
static double inverse_variation(double total, double squares, size_t traces)
{
    double variation = squares - total * total / (double)traces;
    return variation > 0 ? 1 / variation : 0;
}

void lr_sum_predictions(const lr_accumulator *sums, size_t subkey, lr_prediction_sums *out)
{
    const lr_target *target = sums->target;
    size_t guesses = target->info.guesses;
    *out = (lr_prediction_sums){0};
    const double *origin = NULL;
    for (size_t input = 0; input < target->inputs; input++) {
        double size = (double)sums->class_sizes[subkey * target->inputs + input];
        if (size == 0) {
            continue;
        }
        const double *leakages = lr_target_leakages(target, subkey, input);
        origin = origin ? origin : leakages;
        for (size_t guess = 0; guess < guesses; guess++) {
            double y = leakages[guess] - origin[guess];
            out->total[guess] += size * y;
            out->squares[guess] += size * y * y;
            out->with_first[guess] += size * y * (leakages[0] - origin[0]);
        }
    }
}

/* Under XOR, the totals and squares are convolutions. Those are taken only if nothing in them is
 * rounded: the leakages are whole, and the two transforms' factor of 2^16 leaves room. */
static bool convolve_predictions(const lr_covariance *self, size_t subkey, lr_prediction_sums *out)
{
    const lr_accumulator *sums = self->sums;
    size_t inputs = sums->target->inputs, first = 0;
    const double *leakages = lr_target_leakages(sums->target, subkey, 0);
    double sizes[LR_LONGEST_WALSH], traces = (double)sums->traces;
    lr_panel powers[LR_LONGEST_WALSH];
    for (size_t input = inputs; input-- > 0;) {
        double y = leakages[input];
        if (y * y * traces > 0x1p36 || y != (int32_t)y) {
            return false;
        }
        powers[input] = (lr_panel){{y, y * y}};
        sizes[input] = (double)sums->class_sizes[subkey * inputs + input];
        first = sizes[input] > 0 ? input : first;
    }
    lr_function_spectrum(&self->kernels, sizes, inputs);
    self->kernels.walsh_panels(powers, NULL, inputs, powers);
    self->kernels.walsh_panels(powers, sizes, inputs, powers);
    for (size_t guess = 0; guess < inputs; guess++) {
        double origin = leakages[first ^ guess], total = powers[guess].lane[0];
        out->total[guess] = total - traces * origin;
        out->squares[guess] = powers[guess].lane[1] - origin * (total + out->total[guess]);
    }
    return true;
}

static void inverse_variations_by_input(const lr_covariance *self, size_t subkey, double *inverse)
{
    const lr_accumulator *sums = self->sums;
    lr_prediction_sums of = {0};
    if (!lr_target_is_xor(sums->target) || !convolve_predictions(self, subkey, &of)) {
        lr_sum_predictions(sums, subkey, &of);
    }
    for (size_t guess = 0; guess < sums->target->info.guesses; guess++) {
        inverse[guess] = inverse_variation(of.total[guess], of.squares[guess], sums->traces);
    }
}

static void inverse_variations_by_value(const lr_covariance *self, size_t subkey,
                                        lr_value_counts *counts, double *inverse)
{
    const lr_target *target = self->sums->target;
    lr_count_values(self->sums, &self->kernels, subkey, counts);
    for (size_t guess = 0; guess < target->info.guesses; guess++) {
        double total = 0, squares = 0;
        const double *origin = NULL;
        for (size_t value = 0; value < (size_t)1 << target->info.value_bits; value++) {
            double size = counts->of[guess][value];
            origin = origin || size == 0 ? origin : &target->leakage_of_value[value];
            double y = origin ? target->leakage_of_value[value] - *origin : 0;
            total += size * y;
            squares += size * y * y;
        }
        inverse[guess] = inverse_variation(total, squares, self->sums->traces);
    }
}

/* The model of a distance is a weighted sum of parities, one for each way but the first. */
static void make_parity_functions(lr_covariance *self, size_t subkey)
{
    const lr_target *target = self->sums->target;
    const lr_value *values = lr_target_values(target, subkey, 0);
    for (size_t term = 0, at = subkey * self->terms; term < self->terms; term++, at++) {
        double *spectrum = self->spectra + at * target->inputs;
        unsigned bits = self->sums->grouping.parities[1 + term];
        double weight = lr_parity_weight(target, bits);
        for (size_t input = 0; input < target->inputs; input++) {
            spectrum[input] = weight * lr_parity_sign(values[input], bits);
        }
        lr_function_spectrum(&self->kernels, spectrum, target->inputs);
        self->functions[at] = (lr_function){1 + term, spectrum};
    }
}

/* Any other model is a single function. */
static void make_function(lr_covariance *self, size_t subkey)
{
    const lr_target *target = self->sums->target;
    const double *coefficients = lr_target_leakages(target, subkey, 0);
    if (lr_target_is_xor(target)) {
        double *spectrum = self->spectra + subkey * target->inputs;
        memcpy(spectrum, coefficients, target->inputs * sizeof *spectrum);
        lr_function_spectrum(&self->kernels, spectrum, target->inputs);
        spectrum[0] = 0; /* the mean adds only rounding */
        coefficients = spectrum;
    }
    self->functions[subkey] = (lr_function){0, coefficients};
}

typedef struct {
    lr_covariance *covariance;
    lr_value_counts *counts; /* for each worker, if the target is a distance */
} preparing;

static lr_status prepare_subkey(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    (void)error;
    const preparing *job = shared;
    lr_covariance *self = job->covariance;
    double *inverse = self->inverse_variations + subkey * self->sums->target->info.guesses;
    if (lr_target_is_distance(self->sums->target)) {
        make_parity_functions(self, subkey);
        inverse_variations_by_value(self, subkey, &job->counts[worker], inverse);
    } else {
        make_function(self, subkey);
        inverse_variations_by_input(self, subkey, inverse);
    }
    return LR_OK;
}

lr_status lr_covariance_create(const lr_accumulator *sums, const lr_resources *resources,
                               lr_covariance *covariance, lr_error *error)
{
    const lr_target *target = sums->target;
    size_t subkeys = target->info.subkeys;
    size_t terms = sums->grouping.ways - lr_target_is_distance(target);
    *covariance = (lr_covariance){
        .sums = sums,
        .kernels = lr_kernels_in_use(),
        .inverse_variations = lr_allocate(subkeys * target->info.guesses, sizeof(double)),
        .terms = terms,
        .functions = lr_allocate(subkeys * terms, sizeof(lr_function)),
        .spectra = lr_allocate(subkeys * terms * target->inputs, sizeof(double)),
    };
    size_t counting = lr_target_is_distance(target) ? lr_worker_count(resources, subkeys) : 0;
    preparing job = {covariance, lr_allocate(counting, sizeof *job.counts)};
    bool allocated = job.counts && covariance->inverse_variations && covariance->functions &&
                     covariance->spectra;
    lr_status status = allocated ? lr_parallel(resources, subkeys, prepare_subkey, &job, error)
                                 : LR_OUT_OF_MEMORY(error);
    free(job.counts);
    if (status != LR_OK) {
        lr_covariance_free(covariance);
    }
    return status;
}

void lr_covariance_free(lr_covariance *covariance)
{
    free(covariance->inverse_variations);
    free(covariance->functions);
    free(covariance->spectra);
}

void lr_covariance_of(const lr_covariance *covariance, const lr_sums_panel *panel, size_t subkey,
                      lr_panel *by_guess)
{
    size_t guesses = covariance->sums->target->info.guesses;
    const lr_function *functions = covariance->functions + subkey * covariance->terms;
    lr_projector projector;
    lr_projector_start(&projector, covariance->sums, &covariance->kernels, panel, subkey);
    for (size_t guess = 0; covariance->terms == 0 && guess < guesses; guess++) {
        by_guess[guess] = (lr_panel){0}; /* a constant model */
    }
    for (size_t term = 0; term < covariance->terms; term++) {
        lr_panel added[LR_MAX_GUESSES];
        lr_project(&projector, functions[term], term ? added : by_guess);
        if (term) {
            covariance->kernels.add_scaled(by_guess, 1, added, guesses);
        }
    }
}
