#include "attacks/template/stream.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/feed.h"

#include <stdlib.h>

typedef struct {
    const lr_stream *stream;
    double *values;
    lr_stream_batch batch;
} pass;

static size_t length_of(const lr_stream *stream, size_t column)
{
    return stream->lengths ? stream->lengths[column] : 1;
}

static lr_range span_of(const lr_stream *stream)
{
    lr_range span = stream->stored.end ? stream->stored : (lr_range){SIZE_MAX, 0};
    for (size_t i = 0; i < stream->width; i++) {
        span.begin = lr_min(span.begin, stream->columns[i]);
        span.end = lr_max(span.end, stream->columns[i] + length_of(stream, i));
    }
    return span;
}

/* Four partial sums, so that no addition waits for the one before. */
static double sum_of(const double *values, size_t count)
{
    double sums[4] = {0};
    for (; count >= 4; count -= 4, values += 4) {
        for (size_t i = 0; i < 4; i++) {
            sums[i] += values[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        sums[0] += values[i];
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void convert(const pass *self, size_t row, double *out)
{
    const lr_stream *stream = self->stream;
    const size_t *columns = stream->columns;
    const char *trace = lr_matrix_row(self->batch.traces, row);
    size_t size = lr_type_size(self->batch.traces.type);
    for (size_t begin = 0, end = 1; begin < stream->width; begin = end++) {
        /* Adjacent columns of one length are converted together. */
        double samples[LR_LONGEST_COLUMN];
        size_t length = length_of(stream, begin);
        while (end < stream->width && columns[end] == columns[end - 1] + length &&
               length_of(stream, end) == length &&
               (length == 1 || (end + 1 - begin) * length <= LR_LONGEST_COLUMN)) {
            end++;
        }
        lr_to_doubles(trace + (columns[begin] - self->batch.first_sample) * size,
                      self->batch.traces.type, (end - begin) * length,
                      length == 1 ? out + begin : samples);
        for (size_t i = begin; length > 1 && i < end; i++) {
            out[i] = sum_of(samples + (i - begin) * length, length);
        }
    }
}

static lr_status convert_row(void *shared, size_t row, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const pass *self = shared;
    double *out = self->values + row * self->stream->width;
    convert(self, row, out);
    for (size_t i = 0; i < self->stream->width; i++) {
        out[i] -= self->stream->origin[i];
    }
    return LR_OK;
}

static lr_status run_task(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker;
    const pass *self = shared;
    return self->stream->task(self->stream->shared, &self->batch, index, error);
}

static lr_status run_batches(pass *self, lr_feed *feed, const lr_resources *resources,
                             lr_error *error)
{
    const lr_stream *stream = self->stream;
    LR_TRY(lr_feed_open(feed, error));
    for (;;) {
        const lr_feed_slot *slot;
        LR_TRY(lr_feed_next(feed, &slot, error));
        if (!slot) {
            return LR_OK;
        }
        self->batch = (lr_stream_batch){slot->traces.rows,  stream->width, self->values,
                                        slot->rows.begin,   slot->texts,   slot->traces,
                                        feed->samples.begin};
        if (slot->rows.begin == feed->rows.begin) {
            convert(self, 0, stream->origin);
        }
        LR_TRY(lr_parallel(resources, stream->width ? slot->traces.rows : 0, convert_row, self,
                           error));
        LR_TRY(lr_parallel(resources, stream->task_count, run_task, self, error));
    }
}

lr_status lr_stream_run(const lr_stream *stream, const lr_resources *resources, lr_error *error)
{
    lr_feed feed = {.traces = stream->selection.traces,
                    .texts = stream->selection.texts,
                    .rows = stream->selection.rows,
                    .samples = span_of(stream),
                    .threads = 1};
    size_t row_bytes = lr_feed_row_bytes(feed.traces, feed.texts, lr_range_length(feed.samples)) +
                       stream->width * sizeof(double);
    feed.batch_rows = lr_min(lr_max(lr_memory_limit(resources) / 4 / row_bytes, 1), LR_STREAM_ROWS);
    pass self = {stream, .values = lr_allocate(feed.batch_rows * stream->width, sizeof(double))};
    lr_status status =
        self.values ? run_batches(&self, &feed, resources, error) : LR_OUT_OF_MEMORY(error);
    lr_feed_close(&feed);
    free(self.values);
    return status;
}
