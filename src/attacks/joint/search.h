/* Finds the samples on which the subkeys share a waveform. */
#ifndef LR_ATTACKS_JOINT_SEARCH_H
#define LR_ATTACKS_JOINT_SEARCH_H

#include "attacks/joint/waveform.h"

typedef struct {
    lr_region region; /* set its job, traces, subkeys and guesses first, and leave the rest zero */
    size_t widest;    /* region that is allowed; set this too */
    const lr_resources *progress; /* and this */
    size_t windows;               /* that were tried */
    lr_range window;              /* the best of them, in the whole trace */
    lr_fit fit;                   /* the best so far */
    lr_whitened whitened;
    size_t peak; /* the sample at which the waveform is strongest */
} lr_joint_search;

size_t lr_joint_search_bytes(size_t subkeys, size_t guesses, size_t widest);

/* Slides a window over the whole trace, and offers every sample to CPA's peaks on the way.
 * All members of a team end with the same window and peaks. */
lr_status lr_joint_search_windows(lr_joint_search *search, lr_scores *cpa_peaks, lr_error *error);

/* If that is `wanted`, tries ever wider parts around the best window, and leaves the best one
 * whitened. Under MPI rank 0 decides and fits; the other processes only help to read. */
lr_status lr_joint_search_widths(lr_joint_search *search, bool wanted, lr_error *error);

void lr_joint_search_free(lr_joint_search *search);

#endif
