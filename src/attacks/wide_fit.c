/* With n a class's size, the functions are scaled by sqrt(n) and the centred sums by its inverse.
 * Plain products then give both the covariances and the Gram matrix. */
#include "attacks/wide_fit.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* A product of this shape runs near full speed, and evaluating its functions adds a tenth. */
enum { STRIP_PANELS = 64, PRODUCT_ROWS = 256 };

typedef struct {
    const lr_wide_fit *fit;
    const lr_resources *resources;
    lr_kernels kernels;
    size_t most_classes, strip, tile; /* that occur; in panels; in guesses */
} plan;

/* One subkey's. */
typedef struct {
    size_t count;
    lr_label inputs[LR_MAX_TABLE_SIDE];
    double roots[LR_MAX_TABLE_SIDE];
    lr_panel all_classes[LR_MAX_TABLE_SIDE];
    lr_sums_panel panels[STRIP_PANELS];
    lr_panel *centred, *covariances;
    double *functions, *gram;
    lr_panel room[];
} workspace;

static size_t workspace_bytes(const plan *self)
{
    size_t functions = self->fit->functions, rows = self->tile * functions;
    return sizeof(workspace) + (self->most_classes + rows) * self->strip * sizeof(lr_panel) +
           (rows * self->most_classes + 3 * functions * functions) * sizeof(double);
}

static void centre_strip(const plan *self, size_t subkey, lr_range panels, workspace *space)
{
    size_t width = lr_range_length(panels);
    for (size_t i = 0; i < width; i++) {
        space->panels[i] = lr_sums_open_panel(self->fit->sums, panels.begin + i);
        lr_sums_centre(self->fit->sums, &self->kernels, &space->panels[i], subkey,
                       space->all_classes);
        for (size_t c = 0; c < space->count; c++) {
            for (size_t lane = 0; lane < LR_PANEL; lane++) {
                space->centred[c * width + i].lane[lane] =
                    space->all_classes[space->inputs[c]].lane[lane] / space->roots[c];
            }
        }
    }
}

/* Measuring from a value that occurs makes a constant exactly 0. */
static void centre_function(const workspace *space, size_t traces, double *restrict values)
{
    double origin = values[0];
    for (size_t c = 0; c < space->count; c++) {
        values[c] = (values[c] - origin) * space->roots[c];
    }
    int count = (int)space->count;
    double mean = cblas_ddot(count, values, 1, space->roots, 1) / (double)traces;
    cblas_daxpy(count, -mean, space->roots, 1, values, 1);
}

static void fit_tile(const plan *self, size_t subkey, lr_range guesses, size_t panels,
                     workspace *space)
{
    const lr_wide_fit *fit = self->fit;
    size_t functions = fit->functions, rows = lr_range_length(guesses) * functions;
    for (size_t guess = guesses.begin; guess < guesses.end; guess++) {
        double *values = space->functions + (guess - guesses.begin) * functions * space->count;
        fit->evaluate(fit->shared, guess, space->inputs, space->count, values);
        for (size_t i = 0; i < functions; i++) {
            centre_function(space, fit->sums->traces, values + i * space->count);
        }
    }
    int count = (int)space->count, width = (int)(panels * LR_PANEL);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, width, count, 1,
                space->functions, count, space->centred->lane, width, 0, space->covariances->lane,
                width);
    for (size_t at = guesses.begin; at < guesses.end; at++) {
        size_t row = (at - guesses.begin) * functions;
        const double *own = space->functions + row * space->count;
        for (size_t i = 0; i < functions; i++) {
            for (size_t j = 0; j <= i; j++) {
                space->gram[i * functions + j] = space->gram[j * functions + i] =
                    cblas_ddot(count, own + i * space->count, 1, own + j * space->count, 1);
            }
        }
        lr_wide_guess guess = {subkey,        at,    space->gram, space->covariances + row * panels,
                               space->panels, panels};
        fit->visit(fit->shared, &guess, space->gram + functions * functions);
    }
}

static lr_status fit_in(const plan *self, size_t subkey, unsigned worker, workspace *space,
                        lr_error *error)
{
    const lr_accumulator *sums = self->fit->sums;
    size_t inputs = sums->target->inputs, guesses = sums->target->info.guesses;
    space->count = 0;
    for (size_t input = 0; input < inputs; input++) {
        size_t size = sums->class_sizes[subkey * inputs + input];
        if (size) {
            space->inputs[space->count] = (lr_label)input;
            space->roots[space->count++] = sqrt((double)size);
        }
    }
    for (size_t first = 0; first < lr_sums_panel_count(sums); first += self->strip) {
        lr_range panels = {first, lr_min(first + self->strip, lr_sums_panel_count(sums))};
        centre_strip(self, subkey, panels, space);
        for (size_t guess = 0; guess < guesses; guess += self->tile) {
            LR_TRY(lr_poll(worker ? NULL : self->resources, error));
            fit_tile(self, subkey, (lr_range){guess, lr_min(guess + self->tile, guesses)},
                     lr_range_length(panels), space);
        }
    }
    return LR_OK;
}

static lr_status fit_subkey(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    const plan *self = shared;
    workspace *space = lr_allocate(workspace_bytes(self), 1);
    if (!space) {
        return LR_OUT_OF_MEMORY(error);
    }
    size_t rows = self->tile * self->fit->functions;
    space->centred = space->room;
    space->covariances = space->centred + self->most_classes * self->strip;
    space->functions = (double *)(space->covariances + rows * self->strip);
    space->gram = space->functions + rows * self->most_classes;
    lr_status status = fit_in(self, subkey, worker, space, error);
    free(space);
    return status;
}

lr_status lr_wide_fit_run(const lr_wide_fit *fit, const lr_resources *resources, lr_error *error)
{
    const lr_accumulator *sums = fit->sums;
    plan self = {fit,
                 resources,
                 lr_kernels_in_use(),
                 lr_min(sums->traces, sums->target->inputs),
                 lr_min(STRIP_PANELS, lr_sums_panel_count(sums)),
                 lr_max(PRODUCT_ROWS / fit->functions, 1)};
    lr_resources fewer = lr_copy_resources(resources);
    fewer.threads =
        lr_worker_count(resources, lr_memory_limit(resources) / 10 / workspace_bytes(&self));
    LR_TRY(lr_blas_reserve(&fewer, error));
    lr_blas_enter();
    lr_status status = lr_parallel(&fewer, sums->target->info.subkeys, fit_subkey, &self, error);
    lr_blas_leave();
    return status;
}
