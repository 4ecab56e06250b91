/* Finds the samples on which the subkeys share a waveform. The trace is loaded a *region* at a
 * time, and a short *window* slides over each. Around the best window, *parts* of several widths
 * are then fitted more carefully. */
#ifndef LR_ATTACKS_JOINT_SEARCH_H
#define LR_ATTACKS_JOINT_SEARCH_H

#include "attacks/joint/waveform.h"

typedef struct {
    /* The caller sets these three, and leaves the rest zero. */
    lr_region region; /* only its job, traces, subkeys and guesses */
    size_t widest;    /* the most samples in a region */
    const lr_resources *progress;

    size_t windows;  /* that were tried */
    lr_range window; /* the best of them, in the whole trace */
    lr_fit fit;      /* the best so far */
    lr_whitened whitened;
    size_t peak; /* the sample at which the waveform is strongest */
} lr_joint_search;

size_t lr_joint_search_bytes(size_t subkeys, size_t guesses, size_t widest);

/* Slides a window over the whole trace, and offers every sample to CPA's peaks on the way. Under
 * MPI all processes end with the same window and peaks. */
lr_status lr_joint_search_windows(lr_joint_search *search, lr_scores *cpa_peaks, lr_error *error);

/* If that is `wanted`, tries ever wider parts around the best window, and leaves the best one
 * whitened. Under MPI rank 0 decides and fits; the other processes only help to read. */
lr_status lr_joint_search_widths(lr_joint_search *search, bool wanted, lr_error *error);

void lr_joint_search_free(lr_joint_search *search);

#endif
