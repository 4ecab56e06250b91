#include "stats/projection.h"

#include <math.h>

void lr_function_spectrum(const lr_kernels *kernels, double *values, size_t texts)
{
    lr_panel spectrum[LR_MAX_TEXTS] = {0};
    for (size_t i = 0; i < texts; i++) {
        spectrum[i].lane[0] = values[i] / (double)texts;
    }
    kernels->walsh_panels(spectrum, NULL, texts, spectrum);
    for (size_t i = 0; i < texts; i++) {
        values[i] = spectrum[i].lane[0];
    }
}

static void centre_way(const lr_projector *projector, size_t way, lr_panel *out)
{
    const lr_accumulator *sums = projector->sums;
    lr_sums_centre(sums, projector->kernels, projector->panel,
                   projector->subkey * sums->grouping.ways + way, out);
    if (sums->target->step) {
        projector->kernels->walsh_panels(out, NULL, sums->target->texts, out);
    }
}

void lr_projector_start(lr_projector *projector, const lr_accumulator *sums,
                        const lr_kernels *kernels, const lr_sums_panel *panel, size_t subkey)
{
    projector->sums = sums;
    projector->kernels = kernels;
    projector->panel = panel;
    projector->subkey = subkey;
    centre_way(projector, 0, projector->plain);
}

void lr_project(const lr_projector *projector, lr_function function, lr_panel *by_guess)
{
    const lr_target *target = projector->sums->target;
    const lr_kernels *kernels = projector->kernels;
    if (!target->step) {
        kernels->multiply_panels(projector->plain, target->texts, function.coefficients,
                                 LR_MAX_GUESSES, target->info.guesses, by_guess);
        return;
    }
    const lr_panel *spectrum = projector->plain;
    if (function.way) {
        centre_way(projector, function.way, by_guess);
        kernels->add_scaled(by_guess, -2, projector->plain, target->texts); /* even less odd */
        spectrum = by_guess;
    }
    kernels->walsh_panels(spectrum, function.coefficients, target->texts, by_guess);
}

double lr_projection_cost(const lr_target *target, size_t functions)
{
    const double operation_on_doubles = 3;
    double texts = (double)target->texts, transform = texts * (log2(texts) + 1);
    double each = !target->step                 ? texts * (double)target->info.guesses
                  : lr_target_has_masks(target) ? 2 * transform
                                                : transform;
    return operation_on_doubles * (transform + (double)functions * each);
}
