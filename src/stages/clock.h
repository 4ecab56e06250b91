/* The pilot of the stage for an unstable clock. */
#ifndef LR_STAGES_CLOCK_H
#define LR_STAGES_CLOCK_H

#include "stages/cycles.h"

/* Leaves `clock` as it is if there is none or, unless `pinned`, if its phase agrees between the
 * traces. lr_warp_check_memory() says whether there is room. */
lr_status lr_clock_find(const lr_view *view, bool pinned, lr_clock *clock, lr_error *error);

#endif
