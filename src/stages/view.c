#include "stages/view.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/range.h"
#include "base/sizes.h"
#include "stages/stage.h"
#include "stages/windows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

lr_signal_options lr_signal_defaults(void)
{
    return (lr_signal_options){
        .max_shift = LR_AUTOMATIC, .order = 1, .pair_distance = LR_AUTOMATIC};
}

size_t lr_signal_dropped(const lr_signal_facts *facts)
{
    return facts->dead.count + facts->wild.count + facts->repeated + facts->unmatched.count +
           facts->inliers;
}

void lr_undo_alignment(const lr_signal_facts *aligned, lr_signal_facts *facts)
{
    facts->options.max_shift = aligned->options.max_shift;
    facts->align_block = aligned->align_block;
    facts->reference = aligned->reference;
    facts->match = aligned->match;
    facts->least_shift = aligned->least_shift;
    facts->greatest_shift = aligned->greatest_shift;
    facts->alignment_undone = true;
}

lr_status lr_view_open(const lr_set *set, lr_range traces, lr_range samples,
                       const lr_signal_options *options, lr_view **view, lr_error *error)
{
    const lr_source *source = set->traces;
    *view = NULL;
    LR_TRY(lr_range_resolve(source->name, "traces", source->rows, &traces, error));
    LR_TRY(lr_range_resolve(source->name, "samples", source->columns, &samples, error));
    if (lr_range_length(traces) > LR_MAX_TRACES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has more than the limit of %u traces",
                       source->name, LR_MAX_TRACES);
    }
    lr_signal_facts facts = {.options = *options};
    lr_windows *windows = &facts.options.windows;
    LR_TRY(lr_windows_resolve(source, &samples, windows, error));
    facts.samples = windows->count ? lr_windows_length(windows) : lr_range_length(samples);
    for (size_t i = 0; lr_stage_at(i); i++) {
        LR_TRY(lr_stage_at(i)->check ? lr_stage_at(i)->check(source, &facts, error) : LR_OK);
    }
    *view = malloc(sizeof **view);
    if (!*view) {
        return LR_OUT_OF_MEMORY(error);
    }
    **view = (lr_view){*set, traces, samples, .facts = facts, .windows = *windows};
    return LR_OK;
}

typedef struct {
    lr_screen screen;
    lr_window_source reordered; /* so that the samples in use are one range of whole traces */
} screening;

static void close_screen(void *state)
{
    lr_screen_free(&((screening *)state)->screen);
}

lr_status lr_view_screen(lr_view *view, const lr_resources *resources, lr_error *error)
{
    bool in_windows = view->windows.count;
    lr_range samples = in_windows ? (lr_range){0, view->facts.samples} : view->samples;
    LR_TRY(lr_view_reserve(view, lr_screen_bytes(view->traces, samples), resources, error));
    screening *self = view->state = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    view->close = close_screen;
    view->screen = &self->screen;
    lr_source *traces = view->set.traces;
    if (in_windows) {
        self->reordered = lr_windows_first(traces, &view->windows);
        traces = &self->reordered.source;
    }
    LR_TRY(lr_screen_traces(traces, view->traces, samples, false, resources, &self->screen, error));
    lr_findings *saturated = &view->facts.saturated;
    *saturated = self->screen.saturated;
    for (size_t i = 0; in_windows && i < lr_min(saturated->count, LR_LISTED_FINDINGS); i++) {
        saturated->first[i] = lr_window_source_column(&self->reordered, saturated->first[i]);
    }
    return LR_OK;
}

void lr_view_close(lr_view *view)
{
    if (view) {
        if (view->close) {
            view->close(view->state);
        }
        free(view->state);
        free(view->copy);
        free(view);
    }
}

lr_status lr_view_reserve(lr_view *view, size_t bytes, const lr_resources *resources,
                          lr_error *error)
{
    view->memory = lr_size_add(view->memory, bytes);
    if (view->memory > lr_memory_limit(resources) / 2) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: the job needs more than %zu MiB",
                       view->set.traces->name, view->memory >> 19);
    }
    return LR_OK;
}

const lr_view *lr_view_recorded(const lr_view *view)
{
    while (view->inner) {
        view = view->inner;
    }
    return view;
}

lr_windows lr_view_windows(const lr_view *view)
{
    return view->windows.count ? view->windows : (lr_windows){1, {view->samples}};
}

size_t lr_view_recorded_row(const lr_view *view, size_t row)
{
    for (; view; view = view->inner) {
        row = view->rows ? view->rows->first + view->rows->kept[row] : row;
    }
    return row;
}

lr_sample_pair lr_view_recorded_samples(const lr_view *view, size_t column)
{
    const lr_windows *windows = &view->facts.options.windows;
    lr_sample_pair pair = {column, column};
    for (; view; view = view->inner) {
        if (view->locate) {
            pair = (lr_sample_pair){view->locate(view->state, pair.first).first,
                                    view->locate(view->state, pair.second).second};
        }
    }
    /* A recovered clock may have no point within a narrow window, which then takes the next. */
    return windows->count ? (lr_sample_pair){lr_windows_nearest(windows, pair.first),
                                             lr_windows_nearest(windows, pair.second)}
                          : pair;
}

void lr_view_spread(const lr_view *view, const void *values, size_t size, void *spread)
{
    lr_range own = view->samples, recorded = lr_view_recorded(view)->samples;
    size_t sample = recorded.begin;
    for (size_t column = own.begin; column < own.end; column++) {
        size_t end = recorded.end;
        if (column + 1 < own.end) {
            size_t here = lr_view_recorded_samples(view, column).first;
            end = lr_min(end, (here + lr_view_recorded_samples(view, column + 1).first) / 2 + 1);
        }
        for (; sample < end; sample++) {
            memcpy((char *)spread + (sample - recorded.begin) * size,
                   (const char *)values + (column - own.begin) * size, size);
        }
    }
    const lr_windows *windows = &view->facts.options.windows;
    const void *none = size == sizeof(float) ? (const void *)&(float){NAN} : &(double){NAN};
    for (size_t i = 1; i < windows->count; i++) {
        for (sample = windows->items[i - 1].end; sample < windows->items[i].begin; sample++) {
            memcpy((char *)spread + (sample - recorded.begin) * size, none, size);
        }
    }
}
