/* The stage for noise that many samples of a trace share: an offset, a drift, a gain, hum or tones.
 * Each of those has one or two shapes, in amounts that vary from trace to trace, so a pilot's
 * strongest principal components hold them all.
 *
 * Each stretch of samples has a filter of its own. So a block of columns needs few others, nothing
 * is kept for each trace, and a tone need only keep its phase for one stretch. */
#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stages/components.h"
#include "stages/stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AS_ASKED, THE_OTHER_WAY, SETTINGS };

enum {
    /* A component's error adds one part in so many to the noise, however strong it is. */
    PILOT_ROWS = 256,
    STRIP_BYTES = 32 << 20,
    /* In all components together, so very long traces get fewer, down to those of two tones. */
    MOST_VALUES = 1 << 26,
    LEAST_COMPONENTS = 4,
};

typedef struct {
    lr_source source;
    lr_source *inner;
    lr_range samples;
    size_t stretches, length, longer; /* the first `longer` have one more sample */
    lr_components *filters;           /* for each stretch */
    bool borrowed;
    lr_kernels kernels;
} denoising;

/* Where a stretch begins. */
static size_t boundary(const denoising *self, size_t stretch)
{
    return self->samples.begin + stretch * self->length + lr_min(stretch, self->longer);
}

/* How many stretches end at or before the column. */
static size_t stretches_before(const denoising *self, size_t column)
{
    size_t stretch = (column - lr_min(column, self->samples.begin)) / LR_LONGEST_STRETCH;
    while (stretch < self->stretches && boundary(self, stretch + 1) <= column) {
        stretch++;
    }
    return lr_min(stretch, self->stretches);
}

typedef struct {
    const denoising *denoising;
    lr_range stretches, columns;
    size_t first; /* the chunk's column */
    double *values;
    char *out;
} transfer;

static lr_status filter_rows(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    transfer *self = user;
    const denoising *stage = self->denoising;
    size_t width = lr_range_length(self->columns);
    LR_TRY(lr_chunk_check(stage->inner, chunk, first_row, self->first, 1, error));
    for (size_t row = 0; row < chunk.rows; row++) {
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, self->values);
        for (size_t i = self->stretches.begin; i < self->stretches.end; i++) {
            if (stage->filters[i].count) {
                size_t begin = boundary(stage, i);
                lr_components_shrink(&stage->kernels, &stage->filters[i],
                                     boundary(stage, i + 1) - begin,
                                     self->values + (begin - self->first));
            }
        }
        lr_from_doubles(self->values + (self->columns.begin - self->first), width,
                        stage->source.type, self->out);
        self->out += width * lr_type_size(stage->source.type);
    }
    return LR_OK;
}

static lr_status read_denoised(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    const denoising *self = (const denoising *)source;
    lr_range stretches = {stretches_before(self, columns.begin),
                          lr_min(stretches_before(self, columns.end - 1) + 1, self->stretches)};
    lr_range reach = {lr_min(columns.begin, boundary(self, stretches.begin)),
                      lr_max(columns.end, boundary(self, stretches.end))};
    size_t length = lr_range_length(reach);
    transfer job = {self, stretches, columns, reach.begin, lr_allocate(length, sizeof(double)),
                    out};
    if (!job.values) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = lr_read_chunks(self->inner, rows, reach, lr_chunk_rows(self->inner, length),
                                      NULL, filter_rows, &job, error);
    free(job.values);
    return status;
}

/* The pilot's rows, over some stretches. */
typedef struct {
    const denoising *denoising;
    lr_range stretches;
    lr_matrix values;
} strip;

static lr_status find_filter(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker;
    const strip *self = shared;
    const denoising *stage = self->denoising;
    size_t stretch = self->stretches.begin + index, first = boundary(stage, self->stretches.begin);
    lr_range columns = {boundary(stage, stretch) - first, boundary(stage, stretch + 1) - first};
    size_t most = lr_max(LEAST_COMPONENTS, MOST_VALUES / lr_range_length(stage->samples));
    return lr_components_find(
        &stage->kernels, lr_matrix_block(self->values, (lr_range){0, self->values.rows}, columns),
        lr_min(most, LR_MOST_COMPONENTS), &stage->filters[stretch], error);
}

/* One row from each part of the set, at random, as the noise may come in spells or periods. */
static lr_status find_filters(const denoising *self, lr_range rows, lr_range stretches,
                              const lr_resources *resources, lr_error *error)
{
    lr_source *inner = self->inner;
    lr_range columns = {boundary(self, stretches.begin), boundary(self, stretches.end)};
    size_t count = lr_min(PILOT_ROWS, lr_range_length(rows)), width = lr_range_length(columns);
    char *values = lr_allocate(count, width * lr_type_size(inner->type));
    strip pilot = {self, stretches, lr_matrix_dense(values, inner->type, count, width)};
    lr_status status = values ? LR_OK : LR_OUT_OF_MEMORY(error);
    lr_random random = {1};
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        lr_range part = lr_even_part(lr_range_length(rows), count, i);
        size_t row = rows.begin + part.begin + lr_random_below(&random, lr_range_length(part));
        status = inner->read(inner, (lr_range){row, row + 1}, columns,
                             values + i * pilot.values.stride, error);
        if (status == LR_OK) {
            status = lr_chunk_check(inner, lr_matrix_rows(pilot.values, (lr_range){i, i + 1}), row,
                                    columns.begin, 1, error);
        }
    }
    if (status == LR_OK) {
        status = lr_parallel(resources, lr_range_length(stretches), find_filter, &pilot, error);
    }
    free(values);
    return status;
}

static lr_status share_filter(lr_view *view, size_t stretch, const lr_resources *resources,
                              lr_error *error)
{
    const denoising *self = view->state;
    lr_components *filter = &self->filters[stretch], shared = *filter;
    LR_TRY(lr_team_broadcast(resources, &shared, sizeof shared, error));
    if (shared.count == 0) {
        return LR_OK;
    }
    size_t bytes =
        lr_components_bytes(boundary(self, stretch + 1) - boundary(self, stretch), shared.count);
    LR_TRY(lr_view_reserve(view, bytes, resources, error));
    if (!lr_team_leads(resources)) {
        *filter = shared;
        filter->means = lr_allocate(bytes, 1);
    }
    view->facts.components = lr_max(view->facts.components, filter->count);
    return filter->means ? lr_team_broadcast(resources, filter->means, bytes, error)
                         : LR_OUT_OF_MEMORY(error);
}

static lr_status learn(lr_view *view, const lr_resources *resources, lr_error *error)
{
    denoising *self = view->state;
    self->filters = calloc(self->stretches, sizeof *self->filters);
    if (!self->filters) {
        return LR_OUT_OF_MEMORY(error);
    }
    /* In the strip, and in its worker's copy. */
    size_t stretch_bytes = (lr_type_size(self->inner->type) + sizeof(float)) * LR_LONGEST_STRETCH *
                           lr_min(PILOT_ROWS, lr_range_length(view->traces));
    size_t at_once = lr_max(1, lr_min(STRIP_BYTES, lr_memory_limit(resources) / 4) / stretch_bytes);
    for (size_t first = 0; first < self->stretches; first += at_once) {
        lr_range stretches = {first, lr_min(first + at_once, self->stretches)};
        if (lr_team_leads(resources)) {
            LR_TRY(find_filters(self, view->traces, stretches, resources, error));
        }
        for (size_t i = stretches.begin; i < stretches.end; i++) {
            LR_TRY(share_filter(view, i, resources, error));
        }
    }
    return LR_OK;
}

static lr_status open_denoising(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    bool *wanted = &view->facts.options.denoise;
    if (request->setting == THE_OTHER_WAY) {
        view->redundant = *wanted && !(request->gated && request->first->components);
        *wanted = !*wanted;
    }
    if (!*wanted) {
        return LR_OK;
    }
    lr_source *inner = view->set.traces;
    size_t samples = lr_range_length(view->samples);
    size_t stretches = (samples - 1) / LR_LONGEST_STRETCH + 1;
    /* Float32 has 8 bits to spare beyond those of 16-bit samples. */
    lr_type type = lr_type_size(lr_view_recorded(view)->set.traces->type) <= 2 ? LR_F32 : LR_F64;
    denoising *self = view->state;
    *self = (denoising){{inner->name, type, inner->rows, inner->columns, .read = read_denoised},
                        inner,
                        view->samples,
                        stretches,
                        samples / stretches,
                        samples % stretches,
                        .kernels = lr_kernels_in_use()};
    /* Templates fit only traces that went through the same filter. */
    const denoising *other = request->counterpart ? request->counterpart->state : NULL;
    if (other && !memcmp(&other->samples, &self->samples, sizeof self->samples)) {
        self->filters = other->filters;
        self->borrowed = true;
        view->facts.components = request->counterpart->facts.components;
    } else {
        LR_TRY(learn(view, request->resources, error));
    }
    if (view->facts.components == 0) {
        view->redundant = request->setting != AS_ASKED;
        return LR_OK;
    }
    view->set.traces = &self->source;
    view->fill = NULL;
    snprintf(view->name.text, sizeof view->name.text, "denoise");
    snprintf(view->option.text, sizeof view->option.text, "--denoise");
    return lr_view_reserve(view, 2 * samples * sizeof(double) + LR_CHUNK_BYTES, request->resources,
                           error);
}

static void close_denoising(void *state)
{
    denoising *self = state;
    if (self->filters && !self->borrowed) {
        for (size_t i = 0; i < self->stretches; i++) {
            free(self->filters[i].means);
        }
        free(self->filters);
    }
}

const lr_stage lr_denoise_stage = {SETTINGS, sizeof(denoising), .open = open_denoising,
                                   .close = close_denoising};
