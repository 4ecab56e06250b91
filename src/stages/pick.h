/* Narrows a view to some of its rows, each of which may be shifted. A trace takes its texts, key
 * and group with it. Bad samples in use are refused under their numbers in the inner view. */
#ifndef LR_STAGES_PICK_H
#define LR_STAGES_PICK_H

#include "stages/view.h"

typedef struct {
    lr_source source;
    lr_source *inner;
    const lr_kept_rows *rows;
    const int32_t *shifts; /* indexed by the values in `kept`; NULL for none */
    const double *fill;    /* for each column, where a shifted trace has no sample; NULL for NaN */
    lr_windows checked;    /* the inner columns in which bad samples are refused */
} lr_pick;

typedef struct {
    lr_kept_rows rows;
    lr_pick traces, beside[5];
} lr_picked;

/* Makes room for all the view's rows. The caller then lists those to keep. */
lr_status lr_pick_begin(lr_view *view, const lr_resources *resources, lr_picked *picked,
                        lr_error *error);

/* With shifts the type becomes a float that holds the samples exactly, as the fill is no whole
 * number. */
void lr_pick_apply(lr_picked *picked, const int32_t *shifts, lr_view *view);

void lr_pick_free(lr_picked *picked);

#endif
