/* The layout of the sums, for the two files that keep them. */
#ifndef LR_STATS_SUMS_STATE_H
#define LR_STATS_SUMS_STATE_H

#include "stats/accumulator.h"
#include "stats/coding.h"

/* A strip is the samples that share a tile of the type's own coding. */
typedef struct {
    lr_accumulator base;
    size_t lanes, strips;
    double *origins;
    lr_wide_sum *squares;
    /* Sums of 8 or 16 bits, and of float32's codes, are LR_I32 while they must fit, and leave the
     * second half of their memory untouched. All others are LR_F64. */
    lr_type sum_type;
    double unit; /* of the sums: 1, but for those of float32's codes */
    void *sums;  /* (strips, classes, lanes) */
    uint32_t *pairs;
    /* The codings to try, and the one in use. All but the last give exact sums, of volts as they
     * were before their rounding. */
    lr_coding codings[LR_MOST_CODINGS];
    atomic_size_t coding;
    /* The workers' tiles. They are kept between batches, as page faults make threads wait for each
     * other. */
    char *tiles;
    size_t tile_count;
} sums_state;

static inline size_t strip_length(const sums_state *self)
{
    return lr_class_count(&self->base) * self->lanes;
}

/* The sums of the following samples in its strip come next, and then those of the next class. */
static inline void *sum_of(const sums_state *self, size_t sample, size_t class)
{
    size_t index =
        sample / self->lanes * strip_length(self) + class * self->lanes + sample % self->lanes;
    return (char *)self->sums + index * lr_type_size(self->sum_type);
}

/* Makes the sums LR_F64. */
void lr_sums_widen(sums_state *self);

/* If the accumulator has no traces yet, the sums may be uninitialised. */
lr_status lr_sums_add_tiles(sums_state *self, const lr_batch *batch, const lr_resources *resources,
                            lr_error *error);

#endif
