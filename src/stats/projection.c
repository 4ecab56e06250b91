#include "stats/projection.h"

#include <math.h>

void lr_function_spectrum(const lr_kernels *kernels, double *values, size_t inputs)
{
    lr_panel spectrum[LR_LONGEST_WALSH] = {0};
    for (size_t i = 0; i < inputs; i++) {
        spectrum[i].lane[0] = values[i] / (double)inputs;
    }
    kernels->walsh_panels(spectrum, NULL, inputs, spectrum);
    for (size_t i = 0; i < inputs; i++) {
        values[i] = spectrum[i].lane[0];
    }
}

static void centre_way(const lr_projector *projector, size_t way, lr_panel *out)
{
    const lr_accumulator *sums = projector->sums;
    lr_sums_centre(sums, projector->kernels, projector->panel,
                   projector->subkey * sums->grouping.ways + way, out);
    if (lr_target_is_xor(sums->target)) {
        projector->kernels->walsh_panels(out, NULL, sums->target->inputs, out);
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
    if (!lr_target_is_xor(target)) {
        kernels->multiply_panels(projector->plain, target->inputs, function.coefficients,
                                 target->predicted.stride, target->info.guesses, by_guess);
        return;
    }
    const lr_panel *spectrum = projector->plain;
    if (function.way) {
        centre_way(projector, function.way, by_guess);
        kernels->add_scaled(by_guess, -2, projector->plain, target->inputs); /* even less odd */
        spectrum = by_guess;
    }
    kernels->walsh_panels(spectrum, function.coefficients, target->inputs, by_guess);
}
