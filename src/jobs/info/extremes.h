/* The one pass over all the samples: each sample's extremes, and what each trace is like. */
#ifndef LR_JOBS_INFO_EXTREMES_H
#define LR_JOBS_INFO_EXTREMES_H

#include <leakrank/base.h>

typedef struct {
    bool finite, constant; /* only a finite trace that varies is *sound*, and has the rest */
    uint64_t hash;         /* of the values; never 0 */
} lr_trace_facts;

typedef struct {
    lr_type type; /* in which they are kept */
    size_t samples, bytes_a_worker;
    unsigned workers;
    char *memory;
} lr_extremes;

enum { LR_EXTREMES_BYTES = 32 }; /* at most, for each sample and worker */

/* False if memory ran out. Release `memory` with free(). */
bool lr_extremes_create(lr_type type, size_t samples, unsigned workers, lr_extremes *extremes);

/* Fills in the facts of each trace, and takes the sound ones into the extremes. */
lr_status lr_extremes_add(lr_extremes *extremes, lr_matrix traces, lr_trace_facts *facts,
                          lr_error *error);

typedef struct {
    double value, traces; /* and how many have it */
} lr_extreme;

/* A sample's least value, or minus its greatest. There must have been a sound trace. */
lr_extreme lr_extreme_of(const lr_extremes *extremes, size_t sample, bool negated);

#endif
