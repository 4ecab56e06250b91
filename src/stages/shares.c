#include "stages/shares.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stages/copy.h"

#include <stdlib.h>

/* An attack on so many takes about as long as one on a usual trace. */
enum { NEAREST_PAIRS = 4096 };

typedef struct {
    lr_source source;
    lr_source *inner;
    lr_shares shares;
    double means[LR_SUBKEYS_AT_ONCE][2]; /* of a sample in each window */
} share_products;

typedef struct {
    const share_products *stage;
    lr_range columns;
    size_t first; /* the chunk's sample */
    double *values, *out;
} transfer;

/* Of the window's samples less its mean, which is 0 until it has been measured. */
static double sum_window(const transfer *self, lr_matrix chunk, size_t row, size_t column,
                         size_t side)
{
    lr_range window = self->stage->shares.windows[column][side];
    const char *trace = lr_matrix_row(chunk, row);
    lr_to_doubles(trace + (window.begin - self->first) * lr_type_size(chunk.type), chunk.type,
                  lr_range_length(window), self->values);
    double sum = 0;
    for (size_t i = 0; i < lr_range_length(window); i++) {
        sum += self->values[i] - self->stage->means[column][side];
    }
    return sum;
}

static lr_status multiply(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)first_row, (void)error;
    transfer *self = user;
    for (size_t row = 0; row < chunk.rows; row++) {
        for (size_t column = self->columns.begin; column < self->columns.end; column++) {
            *self->out++ =
                sum_window(self, chunk, row, column, 0) * sum_window(self, chunk, row, column, 1);
        }
    }
    return LR_OK;
}

static lr_status add_windows(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    const transfer *self = user;
    for (size_t i = 0; i < 2 * self->columns.end; i++) {
        lr_range window = self->stage->shares.windows[i / 2][i % 2];
        lr_matrix block = lr_matrix_block(chunk, (lr_range){0, chunk.rows},
                                          lr_range_within(window, self->first, chunk.columns));
        LR_TRY(lr_chunk_check(self->stage->inner, block, first_row, window.begin, 1, error));
        for (size_t row = 0; row < chunk.rows; row++) {
            self->out[i] += sum_window(self, chunk, row, i / 2, i % 2);
        }
    }
    return LR_OK;
}

static lr_range span_of(const lr_shares *shares, lr_range columns)
{
    lr_range span = {SIZE_MAX, 0};
    for (size_t i = columns.begin; i < columns.end; i++) {
        span = (lr_range){lr_min(span.begin, shares->windows[i][0].begin),
                          lr_max(span.end, shares->windows[i][1].end)};
    }
    return span;
}

/* One reading of the samples that these columns need. */
static lr_status read_windows(transfer job, lr_range rows, const lr_resources *resources,
                              lr_chunk_user *use, lr_error *error)
{
    lr_source *inner = job.stage->inner;
    lr_range span = span_of(&job.stage->shares, job.columns);
    job.first = span.begin;
    job.values = lr_allocate(lr_range_length(span), sizeof(double));
    if (!job.values) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status =
        lr_read_chunks(inner, rows, span, lr_chunk_rows(inner, lr_range_length(span)), resources,
                       use, &job, error);
    free(job.values);
    return status;
}

static lr_status read_products(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    transfer job = {(const share_products *)source, columns, .out = out};
    return read_windows(job, rows, NULL, multiply, error);
}

static lr_sample_pair locate(const void *state, size_t column)
{
    const lr_range *windows = ((const share_products *)state)->shares.windows[column];
    return (lr_sample_pair){(windows[0].begin + windows[0].end) / 2,
                            (windows[1].begin + windows[1].end) / 2};
}

static lr_status measure_means(share_products *self, lr_range rows, const lr_resources *resources,
                               lr_error *error)
{
    size_t windows = 2 * self->shares.count;
    double sums[2 * LR_SUBKEYS_AT_ONCE] = {0};
    transfer job = {self, {0, self->shares.count}, .out = sums};
    LR_TRY(read_windows(job, lr_team_share(resources, rows), resources, add_windows, error));
    LR_TRY(lr_team_add(resources, sums, windows, error));
    for (size_t i = 0; i < windows; i++) {
        size_t samples = lr_range_length(self->shares.windows[i / 2][i % 2]);
        self->means[i / 2][i % 2] = sums[i] / (double)(lr_range_length(rows) * samples);
    }
    return LR_OK;
}

static lr_status open_shares(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    const lr_shares *shares = request->argument;
    lr_signal_facts *facts = &view->facts;
    facts->options.order = 2;
    facts->pairs = lr_max(shares->count, 1);
    facts->shares = shares->count;
    if (shares->count == 0) {
        facts->options.pair_distance =
            lr_max(NEAREST_PAIRS / lr_range_length(view->samples), 1) - 1;
        view->close = lr_products_stage.close;
        return lr_products_stage.open(view, request, error);
    }
    share_products *self = view->state;
    lr_source *inner = view->set.traces;
    *self =
        (share_products){{inner->name, LR_F64, inner->rows, shares->count, .read = read_products},
                         inner,
                         .shares = *shares};
    facts->options.pair_distance = 0;
    for (size_t i = 0; i < shares->count; i++) {
        size_t distance = shares->windows[i][1].begin - shares->windows[i][0].begin;
        facts->options.pair_distance = lr_max(facts->options.pair_distance, distance);
    }
    view->set.traces = &self->source;
    view->samples = (lr_range){0, shares->count};
    view->fill = NULL;
    view->locate = locate;
    LR_TRY(measure_means(self, view->traces, request->resources, error));
    return lr_view_keep_copy(view, request->resources, error);
}

lr_status lr_view_of_shares(const lr_view *inner, const lr_shares *shares,
                            const lr_resources *resources, lr_view **view, lr_error *error)
{
    lr_stage stage = {1, lr_max(sizeof(share_products), lr_products_stage.state_bytes),
                      .open = open_shares};
    return lr_stage_open(&stage, inner,
                         &(lr_stage_request){.resources = resources, .argument = shares}, view,
                         error);
}
