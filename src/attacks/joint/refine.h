/* Reads the traces again, and alternately improves the waveform and the leakage function. */
#ifndef LR_ATTACKS_JOINT_REFINE_H
#define LR_ATTACKS_JOINT_REFINE_H

#include "attacks/joint/search.h"

size_t lr_refine_bytes(size_t subkeys, size_t traces);

/* Checks the fit's evidence against the texts, and improves the fit if that stays above `needed`.
 * The target must have value bits. */
lr_status lr_refine(lr_joint_search *search, double needed, lr_error *error);

#endif
