/* Learns how much each intermediate value leaks, from each trace filtered down to one number. It
 * then scores the guesses with the other subkeys' expected leakage subtracted.
 *
 * The leakage is the user's model times a factor, plus a correction for each bit and for each of
 * the model's levels. The corrections have a Gaussian prior around 0, so they stay small unless the
 * traces demand them. As with the waveform, a subkey's function is fitted to the other subkeys
 * only. */
#ifndef LR_ATTACKS_JOINT_LEAKAGE_H
#define LR_ATTACKS_JOINT_LEAKAGE_H

#include "attacks/joint/waveform.h"

typedef struct lr_leakage lr_leakage;

size_t lr_leakage_bytes(size_t subkeys, size_t traces);

/* Reads the texts. The target must have value bits. `amplitude` is the model's deviation in a
 * filtered trace of deviation 1. Free it even if this fails. */
lr_status lr_leakage_create(const lr_region *region, double amplitude, lr_leakage **leakage,
                            lr_error *error);
void lr_leakage_free(lr_leakage *leakage);

/* (subkeys, traces): each trace's expected leakage under the posteriors, centred, in units of the
 * leakage's own deviation. The caller may change it. */
float *lr_leakage_predict(lr_leakage *leakage, const lr_fit *fit);

/* One round. `filtered` is (subkeys, traces), each row with mean 0 and deviation 1. */
void lr_leakage_improve(lr_leakage *leakage, const float *filtered, lr_fit *fit);

#endif
