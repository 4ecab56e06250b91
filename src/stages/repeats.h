/* Finds, for a few traces, the other places where a reference fits about as well as at its best. */
#ifndef LR_STAGES_REPEATS_H
#define LR_STAGES_REPEATS_H

#include "stages/align.h"

/* In deviations. The best of many equal peaks lies some 2.5 above their mean, so a repeat may lie
 * twice as far below it. */
#define LR_REPEATED 5.0

typedef struct {
    bool tied;      /* noise could have put another peak first */
    size_t nearest; /* the size of the least shift that has a peak near the best's height */
    size_t period;  /* from there to the next such peak; 0 if there is none, and then no tie */
} lr_repeat;

/* One for each of the job's `probes`, within their reach. */
lr_status lr_find_repeats(const lr_alignment *job, const lr_probes *probes,
                          lr_repeat repeats[LR_MOST_PROBES], lr_error *error);

#endif
