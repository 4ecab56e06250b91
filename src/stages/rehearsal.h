/* Tells shifts that undo jitter from shifts that follow noise. The height of the match cannot, as
 * low-pass noise fits any window well somewhere. So the probes are rebuilt without jitter, each as
 * their aligned mean plus its own noise from beside the window, and are aligned again. */
#ifndef LR_STAGES_REHEARSAL_H
#define LR_STAGES_REHEARSAL_H

#include "stages/align.h"

/* Sets `*by_noise` if noise alone moves the job's `probes` a good part as far as they moved.
 * `unique` says that the window fits nowhere else as well, and so is more than noise. */
lr_status lr_rehearse(const lr_alignment *job, const lr_probes *probes, bool unique, bool *by_noise,
                      lr_error *error);

#endif
