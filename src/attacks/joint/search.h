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
} lr_search;

size_t lr_search_bytes(size_t subkeys, size_t guesses, size_t widest);

/* Slides a window over the whole trace, and offers every sample to CPA's peaks on the way.
 * All members of a team end with the same window and peaks. */
lr_status lr_search_windows(lr_search *search, lr_scores *cpa_peaks, lr_error *error);

/* Tries ever wider parts around the best window, and leaves the best one whitened. In a team
 * only the leader does; the others help to read. */
lr_status lr_search_widths(lr_search *search, lr_error *error);

void lr_search_free(lr_search *search);

#endif
