/* The MPI ranks as a team. A rank that fails tells rank 0, which alone reports and ends the job. */
#ifndef CLI_MPI_RANKS_H
#define CLI_MPI_RANKS_H

#include <leakrank/team.h>

/* On rank 0: reports another rank's failure, and returns the exit status. */
typedef int failure_reporter(lr_status status, lr_error *error);

/* Starts MPI. The team lasts until ranks_leave(). */
const lr_team *ranks_join(failure_reporter *report);

/* Whether rank 0 has the same value. All ranks must ask. */
bool ranks_agree(uint64_t value);

/* Adds the team, this rank's share of its node's CPUs, and a watch for the others' failures. */
void ranks_equip(lr_resources *resources);

/* Rank 0 waits for the others, unless it has failed, and returns the job's status and error. The
 * others return only if the job has succeeded. */
lr_status ranks_finish(lr_status status, lr_error *error);

/* Ends MPI, and after a failure the whole job with it. */
void ranks_leave(bool failed, int exit_status);

#endif
