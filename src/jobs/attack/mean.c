#include "jobs/attack/mean.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stats/feed.h"

enum { WIDEST = 4096, BATCH_BYTES = 4 << 20 };

static lr_status average(lr_feed *feed, const lr_resources *resources, double *mean,
                         lr_error *error)
{
    LR_TRY(lr_feed_open(feed, error));
    double share = 1 / (double)lr_range_length(feed->rows);
    for (;;) {
        const lr_feed_slot *batch;
        LR_TRY(lr_poll(resources, error));
        LR_TRY(lr_feed_next(feed, &batch, error));
        if (!batch) {
            return LR_OK;
        }
        for (size_t row = 0; row < batch->traces.rows; row++) {
            double values[WIDEST];
            lr_to_doubles(lr_matrix_row(batch->traces, row), batch->traces.type,
                          batch->traces.columns, values);
            for (size_t i = 0; i < batch->traces.columns; i++) {
                mean[i] += values[i] * share;
            }
        }
    }
}

lr_status lr_mean_trace(const lr_selection *selection, const lr_resources *resources, double **mean,
                        lr_error *error)
{
    lr_range all = selection->samples, own = lr_team_share(resources, all);
    *mean = lr_allocate_zeroed(lr_range_length(all), sizeof **mean);
    lr_status status = *mean ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t first = own.begin; first < own.end && status == LR_OK; first += WIDEST) {
        lr_feed feed = {.traces = selection->traces,
                        .rows = selection->rows,
                        .samples = {first, lr_min(first + WIDEST, own.end)},
                        .unchecked = true};
        feed.batch_rows = BATCH_BYTES / sizeof(double) / lr_range_length(feed.samples);
        status = average(&feed, resources, *mean + (first - all.begin), error);
        lr_feed_close(&feed);
    }
    LR_TRY(status);
    return lr_team_unite(resources, *mean, lr_range_length(all) * sizeof **mean, error);
}
