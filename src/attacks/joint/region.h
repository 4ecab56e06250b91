/* A stretch of samples, with every guess's correlation at each of them. */
#ifndef LR_ATTACKS_JOINT_REGION_H
#define LR_ATTACKS_JOINT_REGION_H

#include "attacks/distinguisher.h"

typedef struct {
    const lr_scoring_job *job;
    size_t traces;
    size_t subkeys, guesses;
    lr_range samples;
    float *scores; /* (subkeys, guesses, samples): rho * sqrt(traces), so about N(0, 1) by chance */
    double *scales; /* 1 / each sample's deviation; 0 if it is flat */
} lr_region;

/* Scans these samples and fills the arrays, which must have room. It also offers the samples to
 * CPA's peaks, unless those are NULL. Under MPI every process gets the whole region, but the peaks
 * still need lr_gather_peaks(). */
lr_status lr_region_load(lr_region *region, lr_range samples, lr_scores *cpa_peaks,
                         const lr_resources *resources, lr_error *error);

/* `block` is (rows, samples), starting at that trace of the job's. */
typedef void lr_region_visitor(void *context, const float *block, size_t first_trace, size_t rows);

/* Shows the first `traces` traces on a part of the region, scaled to a deviation of 1 and roughly
 * centred. The part counts from the region's start. */
lr_status lr_region_visit(const lr_region *region, lr_range part, size_t traces,
                          lr_region_visitor *visit, void *context, lr_error *error);

/* The upper triangle of the samples' correlation matrix, from the first `traces` traces. */
lr_status lr_region_correlations(const lr_region *region, size_t traces, float *matrix,
                                 lr_error *error);

#endif
