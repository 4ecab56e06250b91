#include "attacks/joint/whitening.h"

#include "base/blas.h"
#include "base/eigen.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* An axis with less than this share of the largest variance holds only single-precision
 * rounding. */
#define EMPTY_AXIS 3e-6F

static void gather_correlations(const lr_region *region, lr_range part, const float *correlations,
                                float *matrix)
{
    size_t stride = lr_range_length(region->samples), width = lr_range_length(part);
    int rows = (int)(region->subkeys * region->guesses);
    if (!correlations) {
        cblas_ssyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)width, rows, 1 / (float)rows,
                    region->scores + part.begin, (int)stride, 0, matrix, (int)width);
    }
    for (size_t i = 0; correlations && i < width; i++) {
        memcpy(matrix + i * width, correlations + (part.begin + i) * stride + part.begin,
               width * sizeof *matrix);
    }
}

/* The eigenvalues come in rising order, so the empty axes are the first. */
static void keep_and_scale_axes(lr_whitened *self, size_t width)
{
    size_t empty = 0;
    while (empty < width &&
           !(self->variances[empty] > fmaxf(EMPTY_AXIS * self->variances[width - 1], 1e-5F))) {
        empty++;
    }
    self->axes = width - empty;
    for (size_t axis = 0; axis < self->axes; axis++) {
        self->variances[axis] = self->variances[empty + axis];
        float scale = 1 / sqrtf(self->variances[axis]);
        for (size_t i = 0; i < width; i++) {
            self->transform[axis * width + i] = self->transform[(empty + axis) * width + i] * scale;
        }
    }
}

/* Correlations estimated from some of the traces understate the smallest variances, so whitened
 * noise would count as evidence. Nearly all guesses are wrong and should have variance 1, so their
 * measured variance corrects each axis. */
static void calibrate(lr_whitened *self, size_t width, float *spreads)
{
    size_t rows = self->subkeys * self->guesses;
    for (const float *row = self->scores; row < self->scores + rows * self->axes;
         row += self->axes) {
        for (size_t axis = 0; axis < self->axes; axis++) {
            spreads[axis] += row[axis] * row[axis];
        }
    }
    for (size_t axis = 0; axis < self->axes; axis++) {
        spreads[axis] = 1 / sqrtf(fmaxf(spreads[axis] / (float)rows, 1));
        cblas_sscal((int)width, spreads[axis], self->transform + axis * width, 1);
    }
    for (float *row = self->scores; row < self->scores + rows * self->axes; row += self->axes) {
        for (size_t axis = 0; axis < self->axes; axis++) {
            row[axis] *= spreads[axis];
        }
    }
}

lr_status lr_whiten(const lr_region *region, lr_range part, const float *correlations, bool exact,
                    lr_whitened *whitened, lr_error *error)
{
    size_t width = lr_range_length(part), rows = region->subkeys * region->guesses;
    *whitened = (lr_whitened){
        .part = part,
        .subkeys = region->subkeys,
        .guesses = region->guesses,
        .variances = lr_allocate_zeroed(2 * width, sizeof(float)), /* the second half is scratch */
        .transform = lr_allocate_zeroed(width * width, sizeof(float)),
        .scores = lr_allocate(rows * width, sizeof(float)),
    };
    if (!whitened->variances || !whitened->transform || !whitened->scores) {
        return LR_OUT_OF_MEMORY(error);
    }
    gather_correlations(region, part, correlations, whitened->transform);
    lr_status status = lr_eigen(LR_F32, width, whitened->transform, whitened->variances,
                                "the samples' correlations", error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", region->job->selection.traces->name);
        return status;
    }
    keep_and_scale_axes(whitened, width);
    if (whitened->axes > 0) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows, (int)whitened->axes,
                    (int)width, 1, region->scores + part.begin,
                    (int)lr_range_length(region->samples), whitened->transform, (int)width, 0,
                    whitened->scores, (int)whitened->axes);
    }
    if (correlations && !exact) {
        calibrate(whitened, width, whitened->variances + width);
    }
    return LR_OK;
}

void lr_whitened_free(lr_whitened *whitened)
{
    free(whitened->variances);
    free(whitened->transform);
    free(whitened->scores);
    *whitened = (lr_whitened){0};
}
