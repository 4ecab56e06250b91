/* A few traces, spread over the set and reduced to the points of a plot. No result rests on them.
 */
#ifndef LEAKRANK_OVERLAY_H
#define LEAKRANK_OVERLAY_H

#include <leakrank/base.h>

LR_BEGIN_API

#define LR_OVERLAID_TRACES 4
#define LR_SKETCH_POINTS 256

/* Each point stands for `width` samples in a row. It is NaN if none of them
 * is finite. */
typedef struct {
    size_t points, width;
    double sample[LR_SKETCH_POINTS]; /* the middle one, counted in the recorded trace */
    double mean[LR_OVERLAID_TRACES][LR_SKETCH_POINTS];
} lr_sketch;

typedef struct {
    size_t count, traces[LR_OVERLAID_TRACES]; /* numbered as in the recorded set */
    /* As recorded, and after the stages. The close-ups have no points if the traces are short. */
    lr_sketch whole[2], close_up[2];
    bool changed; /* by the stages */
} lr_overlay;

LR_END_API
#endif
