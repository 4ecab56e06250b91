/* A source of some rows of another, each of which may be shifted. There is nothing to close. */
#ifndef LR_STAGES_PICK_H
#define LR_STAGES_PICK_H

#include <leakrank/source.h>

typedef struct {
    size_t of_rows; /* how many the set has */
    size_t first;   /* the row from which `kept` counts */
    size_t count;
    uint32_t *kept; /* rising */
} lr_kept_rows;

typedef struct {
    lr_source source;
    lr_source *inner;
    const lr_kept_rows *rows;
    const int32_t *shifts; /* indexed by the values in `kept`; NULL for none */
    const double *fill;    /* for each column, where a shifted trace has no sample; NULL for NaN */
} lr_pick;

/* Bad samples are refused under their numbers in `inner`. With shifts the type is a float that
 * holds the samples exactly, as the fill is no whole number. */
lr_pick lr_pick_traces(lr_source *inner, const lr_kept_rows *rows, const int32_t *shifts);

/* Of texts or keys, as uint8. */
lr_pick lr_pick_bytes(lr_source *inner, const lr_kept_rows *rows);

#endif
