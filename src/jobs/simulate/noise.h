/* Gaussian noise that can be drawn in any order and is the same, bit for bit, on every machine. */
#ifndef LR_JOBS_SIMULATE_NOISE_H
#define LR_JOBS_SIMULATE_NOISE_H

#include <leakrank/base.h>

#include "base/random.h"

/* Writes the values `part` of the endless sequence of deviation * N(0, 1) that `stream` names.
 * The tails end at 6.5 deviations, beyond which the true law has a mass of 1e-10. */
void lr_gaussian_noise(lr_random stream, lr_range part, float deviation, float *out);

#endif
