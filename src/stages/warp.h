/* What the stages share that give each trace a time axis of its own. A trace's *path* is a fixed
 * number of words that say where its columns come from. Paths are stored while they fit in memory,
 * and the others are found again at each reading, so the limit never changes a result. */
#ifndef LR_STAGES_WARP_H
#define LR_STAGES_WARP_H

#include "stages/stage.h"

/* A path can count the samples of a trace this long in 32nds. */
enum { LR_LONGEST_WARPED = 1 << 25 };

typedef struct {
    int32_t least, greatest; /* in samples; positive is late */
} lr_shift_range;

typedef struct {
    const void *plan;
    size_t columns; /* of the result */
    size_t path_words, scratch_bytes;
    /* `trace` is standardised, and `scratch` is aligned to a cache line. */
    lr_shift_range (*find)(const void *plan, const float *trace, void *scratch, int32_t *path);
    /* The samples that apply() needs for these columns. There may be none. */
    lr_range (*span)(const void *plan, const int32_t *path, lr_range columns);
    /* `trace` holds the span, in its place. A column that lies outside the trace becomes NaN. */
    void (*apply)(const void *plan, const int32_t *path, const double *trace, lr_range columns,
                  double *out);
} lr_warp_method;

typedef struct {
    lr_source source;
    lr_source *inner;
    lr_warp_method method;
    lr_range stored; /* the rows that have a path in `paths` */
    int32_t *paths;
    double *fill;
    char *rooms; /* one for each worker; the first also serves read() */
    lr_shift_range shifts;
} lr_warp;

/* Finds the paths, and gives the view its traces and `fill`. Free it even if this fails. */
lr_status lr_warp_open(lr_warp *self, lr_warp_method method, lr_view *view,
                       const lr_resources *resources, lr_error *error);

void lr_warp_free(lr_warp *self);

/* A few whole traces, spread over the view. Each has mean 0 and variance 1, or is all zeros. */
typedef struct {
    size_t count, length;
    float *traces; /* free() it */
} lr_warp_pilot;

enum { LR_WARP_PILOT = 32 };

lr_status lr_warp_pilot_read(const lr_view *view, lr_warp_pilot *pilot, lr_error *error);

size_t lr_warp_pilot_row(const lr_view *view, const lr_warp_pilot *pilot, size_t index);

static inline float *lr_warp_pilot_trace(const lr_warp_pilot *pilot, size_t index)
{
    return pilot->traces + index * pilot->length;
}

/* LR_NO_MEMORY, in the whole team, unless there is room for a pilot and one worker. */
lr_status lr_warp_check_memory(const lr_view *view, const lr_resources *resources, lr_error *error);

#endif
