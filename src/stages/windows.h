/* Several windows of samples, side by side. */
#ifndef LR_STAGES_WINDOWS_H
#define LR_STAGES_WINDOWS_H

#include <leakrank/signal.h>

/* Sorts and merges the windows, and cuts them down to `samples`, which becomes their hull. If one
 * is left, `samples` says it all and the list is emptied. `samples` is within the trace. */
lr_status lr_windows_resolve(const lr_source *traces, lr_range *samples, lr_windows *windows,
                             lr_error *error);

/* The samples in all of them. */
size_t lr_windows_length(const lr_windows *windows);

/* The nearest sample that lies in a window, of a list that is resolved. */
size_t lr_windows_nearest(const lr_windows *windows, size_t sample);

/* Its columns are these parts of the inner source's, one after another. */
typedef struct {
    lr_source source;
    lr_source *inner;
    bool checked; /* bad samples are refused, under their numbers in the inner source */
    size_t count;
    lr_range parts[2 * LR_MAX_WINDOWS + 1];
} lr_window_source;

/* Whole traces with the windows first, and the samples between them last. */
lr_window_source lr_windows_first(lr_source *traces, const lr_windows *windows);

size_t lr_window_source_column(const lr_window_source *self, size_t column);

#endif
