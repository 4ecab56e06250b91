#include "attacks/joint/region.h"

#include "attacks/covariance.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/scan.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_ROWS = 256 };

typedef struct {
    lr_region *region;
    lr_scores *cpa_peaks;
    lr_covariance model;
} loading;

static lr_status create_sums(void *shared, lr_matrix pilot, lr_accumulator **accumulators,
                             lr_error *error)
{
    const loading *self = shared;
    return lr_sums_create(self->region->job->target, pilot.type, pilot.columns, 0, accumulators,
                          error);
}

static lr_status copy_subkey(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const loading *self = shared;
    const lr_region *region = self->region;
    const lr_accumulator *sums = self->model.sums;
    size_t width = lr_range_length(region->samples);
    double by_guess[LR_MAX_GUESSES];
    for (size_t guess = 0; guess < region->guesses; guess++) {
        by_guess[guess] = sqrt(self->model.inverse_variations[subkey * region->guesses + guess]);
    }
    for (size_t index = 0; index < lr_sums_panel_count(sums); index++) {
        lr_sums_panel panel = lr_sums_open_panel(sums, index);
        lr_panel covariance[LR_MAX_GUESSES];
        lr_covariance_of(&self->model, &panel, subkey, covariance);
        size_t first = sums->first_sample + panel.first - region->samples.begin;
        double scales[LR_PANEL];
        for (size_t i = 0; i < panel.width; i++) {
            scales[i] = sqrt(panel.inverse_variation.lane[i] * (double)region->traces);
        }
        if (subkey == 0) {
            memcpy(region->scales + first, scales, panel.width * sizeof *scales);
        }
        for (size_t guess = 0; guess < region->guesses; guess++) {
            float *scores = region->scores + (subkey * region->guesses + guess) * width + first;
            for (size_t i = 0; i < panel.width; i++) {
                scores[i] = (float)(covariance[guess].lane[i] * scales[i] * by_guess[guess]);
            }
        }
    }
    return LR_OK;
}

static lr_status collect(void *shared, size_t stop, lr_accumulator *const *accumulators,
                         const lr_resources *resources, lr_error *error)
{
    (void)stop;
    loading *self = shared;
    if (self->cpa_peaks) {
        LR_TRY(lr_cpa.offer(*accumulators, &self->region->job->scoring, resources, self->cpa_peaks,
                            error));
    }
    LR_TRY(lr_covariance_create(*accumulators, resources, &self->model, error));
    lr_status status = lr_parallel(resources, self->region->subkeys, copy_subkey, self, error);
    lr_covariance_free(&self->model);
    return status;
}

lr_status lr_region_load(lr_region *region, lr_range samples, lr_scores *cpa_peaks,
                         const lr_resources *resources, lr_error *error)
{
    const lr_scoring_job *job = region->job;
    size_t width = lr_range_length(samples), rows = region->subkeys * region->guesses;
    loading self = {.region = region, .cpa_peaks = cpa_peaks};
    lr_scan scan = {
        .selection = job->selection,
        .stops = &region->traces,
        .stop_count = 1,
        .state_bytes = lr_sums_bytes_per_sample(job->target, 0),
        .create = create_sums,
        .collect = collect,
        .job = &self,
        .results = {{region->scales, width * sizeof *region->scales},
                    {region->scores, rows * width * sizeof *region->scores}},
    };
    scan.selection.rows.end = scan.selection.rows.begin + region->traces;
    scan.selection.samples = region->samples = samples;
    return lr_scan_run(&scan, resources, error);
}

static void standardise(lr_matrix rows, const double *scales, bool first, double *centres,
                        double *values, float *block)
{
    for (size_t row = 0; first && row < rows.rows; row++) {
        lr_to_doubles(lr_matrix_row(rows, row), rows.type, rows.columns, values);
        for (size_t i = 0; i < rows.columns; i++) {
            centres[i] += values[i] / (double)rows.rows;
        }
    }
    for (size_t row = 0; row < rows.rows; row++, block += rows.columns) {
        lr_to_doubles(lr_matrix_row(rows, row), rows.type, rows.columns, values);
        for (size_t i = 0; i < rows.columns; i++) {
            block[i] = (float)((values[i] - centres[i]) * scales[i]);
        }
    }
}

lr_status lr_region_visit(const lr_region *region, lr_range part, size_t traces,
                          lr_region_visitor *visit, void *context, lr_error *error)
{
    const lr_selection *selection = &region->job->selection;
    lr_source *source = selection->traces;
    size_t width = lr_range_length(part);
    lr_range columns = {region->samples.begin + part.begin, region->samples.begin + part.end};
    void *raw = lr_allocate(BLOCK_ROWS * width, lr_type_size(source->type));
    double *centres = lr_allocate_zeroed(2 * width, sizeof *centres);
    float *block = lr_allocate(BLOCK_ROWS * width, sizeof *block);
    lr_status status = raw && centres && block ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t first = 0; first < traces && status == LR_OK; first += BLOCK_ROWS) {
        size_t count = lr_min(BLOCK_ROWS, traces - first);
        lr_range rows = {selection->rows.begin + first, selection->rows.begin + first + count};
        status = source->read(source, rows, columns, raw, error);
        if (status == LR_OK) {
            standardise(lr_matrix_dense(raw, source->type, count, width),
                        region->scales + part.begin, first == 0, centres, centres + width, block);
            visit(context, block, first, count);
            status = lr_poll(region->job->resources, error);
        }
    }
    free(raw);
    free(centres);
    free(block);
    return status;
}

typedef struct {
    int width;
    float *products, *totals;
} correlating;

static void add_products(void *context, const float *block, size_t first_trace, size_t rows)
{
    (void)first_trace;
    const correlating *self = context;
    cblas_ssyrk(CblasRowMajor, CblasUpper, CblasTrans, self->width, (int)rows, 1, block,
                self->width, 1, self->products, self->width);
    for (size_t row = 0; row < rows; row++) {
        cblas_saxpy(self->width, 1, block + row * (size_t)self->width, 1, self->totals, 1);
    }
}

lr_status lr_region_correlations(const lr_region *region, size_t traces, float *matrix,
                                 lr_error *error)
{
    size_t width = lr_range_length(region->samples);
    correlating self = {(int)width, memset(matrix, 0, width * width * sizeof *matrix),
                        calloc(width, sizeof(float))};
    lr_status status = self.totals ? lr_region_visit(region, (lr_range){0, width}, traces,
                                                     add_products, &self, error)
                                   : LR_OUT_OF_MEMORY(error);
    float share = 1 / (float)traces;
    for (size_t i = 0; i < width && status == LR_OK; i++) {
        for (size_t j = i; j < width; j++) {
            matrix[i * width + j] =
                (matrix[i * width + j] - self.totals[i] * self.totals[j] * share) * share;
        }
    }
    free(self.totals);
    return status;
}
