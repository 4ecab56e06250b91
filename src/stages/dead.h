/* Finds the traces that have one value at every sample, mostly from what others read anyway. */
#ifndef LR_STAGES_DEAD_H
#define LR_STAGES_DEAD_H

#include "stages/watch.h"

/* Reads what it takes to leave no row unknown. `*dead` says whether there are constant rows that
 * the others show to be faults. A team pools what its members have seen, and shares the rest. */
lr_status lr_watch_settle(lr_watch *watch, const lr_resources *resources, bool *dead,
                          lr_error *error);

/* Whether the rows that vary do so as with noise, which makes an odd row a fault. */
lr_status lr_watch_finds_noise(const lr_watch *watch, const lr_resources *resources, bool *noisy,
                               lr_error *error);

#endif
