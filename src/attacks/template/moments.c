#include "attacks/template/moments.h"

#include "attacks/template/blocks.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const lr_profile *profile;
    const lr_points *points;
    lr_point_moments *moments;
    lr_kernels kernels;
} measuring;

/* What the points of all subkeys share in a panel. */
typedef struct {
    lr_panel clean[LR_CLASSES], slopes[LR_SUBKEYS_AT_ONCE];
} panel_totals;

static void add_subkeys(const lr_profile *profile, const lr_cell_panel *panel, panel_totals *out)
{
    memset(out->clean, 0, sizeof out->clean);
    for (size_t subkey = 0; subkey < profile->subkeys; subkey++) {
        lr_panel scores[LR_FUNCTION_STRIDE];
        panel->kernels->add_scaled(out->clean, 1, panel->clean[subkey], LR_CLASSES);
        panel->kernels->multiply_panels(panel->raw[subkey], LR_CLASSES,
                                        profile->of[subkey].functions_by_class[0],
                                        LR_FUNCTION_STRIDE, 1, scores);
        out->slopes[subkey] = scores[0];
    }
}

/* The subkey's points that lie in the panel. */
static lr_range points_within(const measuring *self, size_t subkey, const lr_cell_panel *panel)
{
    const lr_subkey_points *own = &self->points->of[subkey];
    lr_range found = panel->scale == 0            ? (lr_range){0, own->singles}
                     : panel->scale == own->scale ? (lr_range){own->singles, self->points->count}
                                                  : (lr_range){0, 0};
    while (found.begin < found.end && own->cells[found.begin] < panel->first) {
        found.begin++;
    }
    while (found.begin < found.end && own->cells[found.end - 1] >= panel->first + panel->count) {
        found.end--;
    }
    return found;
}

static void take_points(void *shared, const lr_cell_panel *panel)
{
    const measuring *self = shared;
    size_t subkeys = self->profile->subkeys, count = self->points->count;
    panel_totals totals;
    bool added = false;
    for (size_t subkey = 0; subkey < subkeys; subkey++) {
        lr_range points = points_within(self, subkey, panel);
        if (points.begin == points.end) {
            continue;
        }
        if (!added) {
            add_subkeys(self->profile, panel, &totals);
            added = true;
        }
        const lr_point_moments *own = &self->moments[subkey];
        const size_t *cells = self->points->of[subkey].cells;
        for (size_t class = 0; class < LR_CLASSES; class ++) {
            for (size_t i = points.begin; i < points.end; i++) {
                size_t lane = cells[i] - panel->first, at = class * count + i;
                own->raw[at] = panel->raw[subkey][class].lane[lane];
                own->clean[at] = panel->clean[subkey][class].lane[lane];
                own->others[at] = totals.clean[class].lane[lane] - own->clean[at];
            }
        }
        for (size_t other = 0; other < subkeys; other++) {
            for (size_t i = points.begin; i < points.end; i++) {
                own->slopes[other * count + i] = totals.slopes[other].lane[cells[i] - panel->first];
            }
        }
    }
}

/* The rows of `raw`, `clean`, `others` and `slopes`, which lie one after another. */
static size_t table_rows(size_t subkeys)
{
    return (size_t)3 * LR_CLASSES + subkeys;
}

lr_status lr_point_moments_sum(const lr_profile *profile, lr_class_sums *sums,
                               const lr_points *points, lr_point_moments *moments, lr_error *error)
{
    size_t count = points->count;
    for (lr_point_moments *own = moments; own < moments + profile->subkeys; own++) {
        own->raw = lr_allocate(table_rows(profile->subkeys) * count, sizeof(double));
        if (!own->raw) {
            return LR_OUT_OF_MEMORY(error);
        }
        own->clean = own->raw + LR_CLASSES * count;
        own->others = own->clean + LR_CLASSES * count;
        own->slopes = own->others + LR_CLASSES * count;
    }
    lr_range all = profile->selection.samples;
    bool *wanted = calloc(lr_divide_up(lr_range_length(all), LR_LONGEST_CELL), sizeof *wanted);
    if (!wanted) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t subkey = 0; subkey < profile->subkeys; subkey++) {
        for (size_t i = 0; i < count; i++) {
            wanted[(points->of[subkey].samples[i] - all.begin) / LR_LONGEST_CELL] = true;
        }
    }
    measuring self = {.profile = profile, .points = points, .moments = moments};
    lr_status status = lr_class_sums_visit(sums, wanted, take_points, &self, error);
    free(wanted);
    return status;
}

/* Until they are standardised, the correlations are the kernel's products, and its totals are their
 * last row. */
static double *totals_of(const lr_point_moments *own, size_t stride)
{
    return own->correlations + stride * stride;
}

static void multiply_block(void *shared, const lr_block *block)
{
    const measuring *self = shared;
    lr_point_moments *own = &self->moments[block->subkey];
    if (block->first == 0) {
        memcpy(own->centre, block->origin, self->points->count * sizeof(double));
    }
    self->kernels.multiply_columns(block->values, block->rows, self->points->count,
                                   totals_of(own, block->stride), own->correlations);
}

static lr_status standardise(void *shared, size_t subkey, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const measuring *self = shared;
    lr_point_moments *own = &self->moments[subkey];
    size_t count = self->points->count, stride = lr_product_stride(count);
    double traces = self->profile->of[subkey].design.traces, means[LR_MAX_POI];
    double *scales = own->scales;
    for (size_t i = 0; i < count; i++) {
        means[i] = totals_of(own, stride)[i] / traces;
        double variance = own->correlations[i * stride + i] / traces - means[i] * means[i];
        scales[i] = variance > LR_LEAST_VARIANCE ? 1 / sqrt(variance) : 0;
        own->centre[i] += means[i];
    }
    for (size_t i = 0; i < count; i++) { /* the rows move closer, so none is overwritten early */
        for (size_t j = i; j < count; j++) {
            double covariance = own->correlations[i * stride + j] / traces - means[i] * means[j];
            own->correlations[i * count + j] = covariance * scales[i] * scales[j];
        }
    }
    for (size_t row = 0; row < table_rows(self->profile->subkeys); row++) {
        for (size_t i = 0; i < count; i++) {
            own->raw[row * count + i] *= scales[i];
        }
    }
    return LR_OK;
}

lr_status lr_point_moments_multiply(const lr_profile *profile, const lr_points *points,
                                    const lr_resources *resources, lr_point_moments *moments,
                                    lr_error *error)
{
    size_t stride = lr_product_stride(points->count);
    for (lr_point_moments *own = moments; own < moments + profile->subkeys; own++) {
        own->correlations = lr_allocate_zeroed((stride + 1) * stride, sizeof(double));
        if (!own->correlations) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    measuring self = {profile, points, moments, lr_kernels_in_use()};
    LR_TRY(lr_blocks_stream(points, profile->classes.target, profile->selection, multiply_block,
                            &self, resources, error));
    return lr_parallel(resources, profile->subkeys, standardise, &self, error);
}

void lr_point_moments_free(lr_point_moments *moments, size_t subkeys)
{
    for (size_t i = 0; i < subkeys; i++) {
        free(moments[i].raw);
        free(moments[i].correlations);
    }
}
