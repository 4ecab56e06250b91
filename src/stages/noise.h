/* Tells noisy traces from those of a noiseless or very coarse recording. In the second kind, a
 * constant trace or an outlier may well be sound. */
#ifndef LR_STAGES_NOISE_H
#define LR_STAGES_NOISE_H

#include "stages/screen.h"

/* Goes by the first rows that the screen found sound. */
lr_status lr_traces_are_noisy(const lr_screen *screen, const lr_resources *resources, bool *noisy,
                              lr_error *error);

#endif
