/* Checks, on a few traces, that alignment can succeed with its greatest shift and its window. Where
 * most traces are misaligned, none stands out, so they would all be kept. */
#ifndef LR_STAGES_REACH_H
#define LR_STAGES_REACH_H

#include "stages/align.h"

/* Reads the reference's trace around its window, which shows where a match belongs. The values are
 * NULL if those samples cannot be used. */
lr_status lr_reach_read_context(const lr_alignment_reference *reference,
                                lr_alignment_reference *context, lr_error *error);

/* Where traces match far better beyond `*max_shift`, doubles it until they do not. If it was
 * `chosen` by the user, refuses it instead, unless those traces would be dropped. Also refuses a
 * window that follows noise or matches at the wrong places; where the context mends that, it may
 * instead become the job's reference. */
lr_status lr_reach_settle(lr_alignment *job, const lr_alignment_reference *context, bool chosen,
                          size_t *max_shift, lr_error *error);

#endif
