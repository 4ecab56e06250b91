/* Hands out a block of a set in batches of rows. While one batch is in use, a thread reads and
 * checks the next. */
#ifndef LR_STATS_FEED_H
#define LR_STATS_FEED_H

#include "io/mapping.h"

#include <pthread.h>

typedef struct {
    lr_range rows;
    lr_matrix traces, texts;
    void *trace_buffer;
    uint8_t *text_buffer;
    lr_status status;
    lr_error error;
} lr_feed_slot;

typedef struct {
    /* Set these, leave the rest zero, and open it. */
    lr_source *traces, *texts; /* the texts may be NULL */
    lr_mapping *mapping;       /* if the traces are its source */
    lr_range rows, samples;
    size_t batch_rows;
    bool unchecked;   /* let NaN and its like through */
    unsigned threads; /* for checking traces that are in memory */

    lr_feed_slot slots[2];
    lr_feed_slot *coming;
    pthread_t reader;
    bool reading;
} lr_feed;

/* What a row of one batch takes, in all the feed's buffers. */
size_t lr_feed_row_bytes(const lr_source *traces, const lr_source *texts, size_t samples);

/* Close it even if this fails. */
lr_status lr_feed_open(lr_feed *feed, lr_error *error);

/* The batch stays valid until the next call. It is NULL after the last. */
lr_status lr_feed_next(lr_feed *feed, const lr_feed_slot **batch, lr_error *error);

void lr_feed_close(lr_feed *feed);

#endif
