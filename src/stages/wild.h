/* Finds the traces that lie far from the others, throughout or in a burst. Every sample is screened
 * as others read it. Reading one twice can only raise a suspicion, and suspects are judged afresh,
 * so the outcome does not depend on who reads what. */
#ifndef LR_STAGES_WILD_H
#define LR_STAGES_WILD_H

#include "stages/limits.h"
#include "stages/row_states.h"
#include "stats/accumulator.h"

#include <stdatomic.h>

enum { LR_FEWEST_SCREENED = 32 }; /* traces */

typedef struct {
    lr_source *traces;
    lr_range rows;
    lr_limits limits; /* without them, nothing is screened */
    lr_findings saturated;
    float *widths; /* the quartiles', for the limits' columns; NULL if there are too few rows */
    /* These stop at their type's greatest value. */
    _Atomic uint8_t *counts;   /* of each row's far samples */
    _Atomic uint32_t *weights; /* of each column's */
    atomic_size_t seen;        /* samples, with repeats */
} lr_screen;

size_t lr_screen_bytes(const lr_source *traces, lr_range rows, lr_range samples);

/* Close it even if this fails. */
lr_status lr_screen_open(lr_screen *screen, lr_source *traces, lr_range rows, lr_range samples,
                         const lr_resources *resources, lr_error *error);
void lr_screen_close(lr_screen *screen);

/* Takes any block of the traces. Threads may call this at the same time. */
void lr_screen_note(lr_screen *screen, lr_shown shown);

/* Screens all the samples if fewer have been noted, and judges the suspects. Of the settled
 * `states`, some turn from LR_ROW_VARIES to LR_ROW_BURST or LR_ROW_WILD. A team shares the work. */
lr_status lr_screen_settle(lr_screen *screen, uint8_t *states, const lr_resources *resources,
                           lr_error *error);

#endif
