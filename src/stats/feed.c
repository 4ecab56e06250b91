#include "stats/feed.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>

static size_t buffered_bytes(const lr_source *traces, size_t samples)
{
    return traces->resident ? 0 : samples * lr_type_size(traces->type);
}

size_t lr_feed_row_bytes(const lr_source *traces, const lr_source *texts, size_t samples)
{
    return 2 * (buffered_bytes(traces, samples) + texts->columns);
}

/* Traces in memory need no waiting for, so a thread would only exceed the caller's count. */
static bool reads_ahead(const lr_feed *feed)
{
    return feed->mapping || !feed->traces->resident;
}

static lr_status read_batch(const lr_feed *feed, lr_feed_slot *slot, lr_error *error)
{
    lr_source *source = feed->traces;
    size_t rows = lr_range_length(slot->rows);
    if (feed->mapping) {
        lr_mapping_visit(feed->mapping, slot->rows);
        lr_mapping_fetch(feed->mapping, slot->rows);
    }
    LR_TRY(lr_view_or_read(source, slot->rows, feed->samples, slot->trace_buffer, &slot->traces,
                           error));
    if (!feed->unchecked) {
        LR_TRY(lr_chunk_check(source, slot->traces, slot->rows.begin, feed->samples.begin,
                              reads_ahead(feed) ? 1 : feed->threads, error));
    }
    if (!feed->texts) {
        return LR_OK;
    }
    if (feed->texts->type == LR_U8) {
        return lr_view_or_read(feed->texts, slot->rows, (lr_range){0, feed->texts->columns},
                               slot->text_buffer, &slot->texts, error);
    }
    slot->texts = lr_matrix_dense(slot->text_buffer, LR_U8, rows, feed->texts->columns);
    return lr_source_read_bytes(feed->texts, slot->rows, slot->text_buffer, error);
}

static void *read_coming(void *argument)
{
    lr_feed *feed = argument;
    feed->coming->status = read_batch(feed, feed->coming, &feed->coming->error);
    return NULL;
}

static void plan_coming(lr_feed *feed, lr_feed_slot *slot, size_t first_row)
{
    slot->rows = (lr_range){first_row, lr_min(first_row + feed->batch_rows, feed->rows.end)};
    feed->coming = first_row < feed->rows.end ? slot : NULL;
}

lr_status lr_feed_open(lr_feed *feed, lr_error *error)
{
    size_t slots = feed->batch_rows < lr_range_length(feed->rows) ? 2 : 1;
    for (lr_feed_slot *slot = feed->slots; slot < feed->slots + slots; slot++) {
        slot->trace_buffer = lr_allocate(
            feed->batch_rows, buffered_bytes(feed->traces, lr_range_length(feed->samples)));
        slot->text_buffer = lr_allocate(feed->batch_rows, feed->texts ? feed->texts->columns : 0);
        if (!slot->trace_buffer || !slot->text_buffer) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    plan_coming(feed, &feed->slots[0], feed->rows.begin);
    return LR_OK;
}

static bool wait_for_reader(lr_feed *feed)
{
    bool was_reading = feed->reading;
    if (was_reading) {
        pthread_join(feed->reader, NULL);
        feed->reading = false;
    }
    return was_reading;
}

lr_status lr_feed_next(lr_feed *feed, const lr_feed_slot **batch, lr_error *error)
{
    lr_feed_slot *slot = feed->coming;
    *batch = slot;
    if (!slot) {
        return LR_OK;
    }
    if (!wait_for_reader(feed)) {
        read_coming(feed);
    }
    if (slot->status != LR_OK) {
        return LR_FAIL(error, slot->status, "%s", slot->error.message);
    }
    plan_coming(feed, &feed->slots[slot == feed->slots], slot->rows.end);
    feed->reading = feed->coming && reads_ahead(feed) &&
                    pthread_create(&feed->reader, NULL, read_coming, feed) == 0;
    return LR_OK;
}

void lr_feed_close(lr_feed *feed)
{
    wait_for_reader(feed);
    for (size_t i = 0; i < LR_COUNT_OF(feed->slots); i++) {
        free(feed->slots[i].trace_buffer);
        free(feed->slots[i].text_buffer);
    }
}
