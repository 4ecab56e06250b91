/* Brings together what the members of a team have found. */
#ifndef LR_ATTACKS_GATHER_H
#define LR_ATTACKS_GATHER_H

#include "stats/accumulator.h"

/* Merges all members' accumulators into the leader's, up the team's tree. A member that has
 * `*ran_out` of memory, before or here, still takes its turns, but the merged state is then of no
 * use. That is left to the flag, with its message in `error`; any other failure is returned. */
lr_status lr_gather_state(lr_accumulator *accumulator, const lr_resources *resources, bool *ran_out,
                          lr_error *error);

/* Gives all members the highest of their peaks and timelines, which must not be finished yet. */
lr_status lr_gather_peaks(lr_scores *peaks, const lr_resources *resources, lr_error *error);

/* Gives all members the leader's finished scores. */
lr_status lr_broadcast_scores(lr_scores *scores, const lr_resources *resources, lr_error *error);

#endif
