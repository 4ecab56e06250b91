/* The part of the scan that sends accumulators between MPI processes. */
#ifndef LR_STATS_GATHER_H
#define LR_STATS_GATHER_H

#include "stats/accumulator.h"

/* Merges every process's accumulator into rank 0's, along a tree. A process that has run out of
 * memory, before the call or in it, still sends and receives, so that the others do not wait for
 * ever. That sets `*ran_out`, leaves its message in `error` and makes the merged state useless. Any
 * other failure is returned. */
lr_status lr_gather_state(lr_accumulator *accumulator, const lr_resources *resources, bool *ran_out,
                          lr_error *error);

#endif
