/* A view is a set as some stages leave it. Its sources compute the traces as they are read, so no
 * trace is kept in memory. Nothing in a view changes once it is open. */
#ifndef LR_STAGES_VIEW_H
#define LR_STAGES_VIEW_H

#include <leakrank/signal.h>

#include "stages/screen.h"

typedef struct {
    size_t first, second; /* counted in the whole trace; the same unless they are multiplied */
} lr_sample_pair;

/* Some of the rows of a view's inner one. */
typedef struct {
    size_t of_rows; /* how many that has */
    size_t first;   /* the row from which `kept` counts */
    size_t count;
    uint32_t *kept; /* rising */
} lr_kept_rows;

typedef struct lr_view lr_view;
struct lr_view {
    lr_set set; /* its sources are not to be closed */
    lr_range traces, samples;
    lr_signal_facts facts;
    size_t memory; /* that this view and those within it take */
    /* Of exactly these traces. NULL once a stage has changed them, or if they were not screened. */
    const lr_screen *screen;
    const double *fill; /* for each column, what stands for a missing sample; or NULL */

    /* The rest is of the last stage alone, and starts as zeros. */
    const lr_view *inner;     /* NULL for the traces as they were recorded */
    lr_stage_name name;       /* empty if the stage changes nothing */
    lr_stage_name option;     /* that pins it, such as "--smooth 4"; empty if there is none */
    const lr_kept_rows *rows; /* NULL if it keeps all */
    /* The inner columns behind one of its own; NULL if they are the same. Unless they are
     * multiplied, both are the one at its middle, and that rises with the column. */
    lr_sample_pair (*locate)(const void *state, size_t column);
    bool redundant;   /* the stage's first setting gives the same, so the view was not built */
    lr_error refusal; /* if it is not empty, why the view cannot be built */
    void *state;
    void (*close)(void *state);
    void *copy; /* see copy.h */

    /* If there are any, only these parts of `samples` are in use. Each view takes them from its
     * inner one, until the stage for windows has put them side by side. */
    lr_windows windows;
};

/* The traces as they were recorded. It checks the options, and makes their automatic choices. The
 * ranges may end with LR_TO_END. */
lr_status lr_view_open(const lr_set *set, lr_range traces, lr_range samples,
                       const lr_signal_options *options, lr_view **view, lr_error *error);

/* Gives a view from lr_view_open() its screen, which reads all the samples in use. */
lr_status lr_view_screen(lr_view *view, const lr_resources *resources, lr_error *error);

/* Leaves the inner view open. */
void lr_view_close(lr_view *view);

/* Adds to the view's memory. At least half of the limit is left for the job. */
lr_status lr_view_reserve(lr_view *view, size_t bytes, const lr_resources *resources,
                          lr_error *error);

/* For a view that is not aligned after all. Its facts still tell what alignment found. */
void lr_undo_alignment(const lr_signal_facts *aligned, lr_signal_facts *facts);

const lr_view *lr_view_recorded(const lr_view *view);

/* The view itself, or the one whose samples it multiplies. Their rows are the same. */
static inline const lr_view *lr_view_unmultiplied(const lr_view *view)
{
    return view->facts.pairs ? view->inner : view;
}

/* The columns in use: the view's windows, or else its samples as one. */
lr_windows lr_view_windows(const lr_view *view);

/* Where a row or a column comes from in the recorded set. */
size_t lr_view_recorded_row(const lr_view *view, size_t row);
lr_sample_pair lr_view_recorded_samples(const lr_view *view, size_t column);

/* Spreads a value for each of the view's samples over the recorded samples in use: each of those
 * takes the nearest, and those between windows take NaN. The values are floats or doubles, of
 * `size` bytes. The view must not have products. */
void lr_view_spread(const lr_view *view, const void *values, size_t size, void *spread);

#endif
