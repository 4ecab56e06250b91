/* The layout of the sums, for the two files that keep them. */
#ifndef LR_STATS_SUMS_STATE_H
#define LR_STATS_SUMS_STATE_H

#include "stats/accumulator.h"
#include "stats/coding.h"

typedef union {
    __int128 exact; /* of integers */
    double rounded; /* of floats */
} square_sum;

/* A strip is the samples that share a tile of the type's own coding. */
typedef struct {
    lr_accumulator base;
    size_t lanes, strips;
    double *origins;
    square_sum *squares;
    double *sums; /* (strips, classes, lanes) */
    uint32_t *pairs;
    /* Until the last of these, the sums are exact, so it changes no bit when a worker moves on. */
    lr_coding codings[LR_MOST_CODINGS];
    atomic_size_t coding;
} sums_state;

static inline size_t strip_length(const sums_state *self)
{
    return lr_class_count(&self->base) * self->lanes;
}

/* The sample's sum in class 0; those of the other classes follow `lanes` apart. */
static inline double *column_of(const sums_state *self, size_t sample)
{
    return self->sums + sample / self->lanes * strip_length(self) + sample % self->lanes;
}

/* If the accumulator has no traces yet, the sums may be uninitialised. */
lr_status lr_sums_add_tiles(sums_state *self, const lr_batch *batch, const lr_resources *resources,
                            lr_error *error);

#endif
