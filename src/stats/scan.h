/* Runs accumulators over a set within the memory limit. The samples are taken a block at a time,
 * and each block's accumulators see all the traces, so every sample is read once, unless it
 * lies in an overlap.
 *
 * Under MPI the processes divide the samples between them, or else the traces, whose accumulators
 * rank 0 then merges. Either way only one process collects each block. A job that lists its
 * `results` gets them whole on every process, and need not know about MPI. */
#ifndef LR_STATS_SCAN_H
#define LR_STATS_SCAN_H

#include "stats/accumulator.h"
#include "stats/selection.h"

enum { LR_SCAN_ACCUMULATORS = 4, LR_SCAN_RESULTS = 4 };

typedef struct {
    void *bytes;
    size_t size;
} lr_scan_result;

typedef struct {
    lr_selection selection;
    const size_t *stops; /* rising trace counts at which to `collect`; the last is all */
    size_t stop_count;
    size_t state_bytes; /* expected for each sample; a block that needs more is cut in two */
    /* Each block repeats this many samples of the one before, so any overlap + 1 neighbours lie
     * together in exactly one block. It is less than the number of samples, and than
     * LR_MAX_WINDOW. */
    size_t overlap;
    /* Makes a block's accumulators, given its first LR_PILOT_TRACES traces. They start as NULL, and
     * any may stay so. */
    lr_status (*create)(void *job, lr_matrix pilot, lr_accumulator **accumulators, lr_error *error);
    /* Reads the accumulators at each stop. If a block outgrows the memory, it is run again in
     * halves, and a scan may start again, so the same samples may come twice. */
    lr_status (*collect)(void *job, size_t stop, lr_accumulator *const *accumulators,
                         const lr_resources *resources, lr_error *error);
    void *job;
    /* The memory that `collect` writes, followed by zeros. Its earlier content may be lost. If two
     * blocks write the same byte, they must give it the same value. */
    lr_scan_result results[LR_SCAN_RESULTS];
} lr_scan;

lr_status lr_scan_run(const lr_scan *scan, const lr_resources *resources, lr_error *error);

/* Allocates `series` rows of zeros, one for each sample, and leaves the rest of the memory. */
lr_status lr_scan_reserve(const lr_source *traces, size_t samples, size_t series,
                          const lr_resources *resources, double **values, lr_resources *rest,
                          lr_error *error);

#endif
