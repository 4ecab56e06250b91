/* A source that passes its reads on, and notes what they show: which traces vary, and which samples
 * are far. A clean set then needs no reading of its own. */
#ifndef LR_STAGES_WATCH_H
#define LR_STAGES_WATCH_H

#include "stages/wild.h"

typedef struct {
    lr_source source;
    size_t first_sample; /* in use */
    uint8_t *states;     /* an lr_row_state for each of the screen's rows */
    lr_screen screen;    /* holds the inner source and the rows in use */
} lr_watch;

size_t lr_watch_bytes(const lr_source *inner, lr_range rows, lr_range samples);

/* Close it even if this fails. */
lr_status lr_watch_open(lr_watch *watch, lr_source *inner, lr_range rows, lr_range samples,
                        const lr_resources *resources, lr_error *error);
void lr_watch_close(lr_watch *watch);

/* Sets the states of those rows that the block decides. */
void lr_watch_note_rows(const lr_watch *watch, lr_matrix block, size_t first_row);

/* Jobs use resident traces without a read, so they show them to this instead. For any other source,
 * it has no function. */
lr_observer lr_watch_observer(lr_source *source, size_t first_row);

#endif
