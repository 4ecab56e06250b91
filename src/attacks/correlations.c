#include "attacks/correlations.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>

typedef struct {
    lr_covariance model;
    lr_range columns; /* of the sums */
    lr_correlation_visitor *visit;
    void *shared;
} walk;

static lr_status visit_subkey(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const walk *self = shared;
    const lr_accumulator *sums = self->model.sums;
    size_t guesses = sums->target->info.guesses;
    double scales[LR_MAX_GUESSES];
    for (size_t guess = 0; guess < guesses; guess++) {
        scales[guess] = sqrt(self->model.inverse_variations[subkey * guesses + guess]);
    }
    lr_correlations found = {.subkey = subkey};
    for (size_t column = self->columns.begin; column < self->columns.end;) {
        lr_sums_panel panel = lr_sums_open_panel(sums, column / LR_PANEL);
        lr_panel covariance[LR_MAX_GUESSES];
        lr_covariance_of(&self->model, &panel, subkey, covariance);
        for (; column < lr_min(self->columns.end, panel.first + panel.width); column++) {
            size_t lane = column - panel.first;
            double scale = sqrt(panel.inverse_variation.lane[lane]);
            found.sample = sums->first_sample + column;
            found.is_flat = scale == 0;
            for (size_t guess = 0; guess < guesses; guess++) {
                double rho = covariance[guess].lane[lane] * scale * scales[guess];
                rho = rho < 1 ? rho : 1;
                found.of[guess] = rho > -1 ? rho : -1;
            }
            self->visit(self->shared, &found);
        }
    }
    return LR_OK;
}

lr_status lr_visit_correlations(const lr_accumulator *sums, lr_range samples,
                                lr_correlation_visitor *visit, void *shared,
                                const lr_resources *resources, lr_error *error)
{
    walk self = {.columns = {samples.begin - sums->first_sample, samples.end - sums->first_sample},
                 .visit = visit,
                 .shared = shared};
    LR_TRY(lr_covariance_create(sums, resources, &self.model, error));
    lr_status status =
        lr_parallel(resources, sums->target->info.subkeys, visit_subkey, &self, error);
    lr_covariance_free(&self.model);
    return status;
}
