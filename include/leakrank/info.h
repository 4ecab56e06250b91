/* The job `info`: a set's inspection, and the attack that fits it. */
#ifndef LEAKRANK_INFO_H
#define LEAKRANK_INFO_H

#include <leakrank/inspect.h>
#include <leakrank/overlay.h>

LR_BEGIN_API

typedef struct {
    lr_range traces, samples; /* may end with LR_TO_END */
    /* The command's words that name the set and these ranges, up to a NULL. The suggested command
     * repeats them. */
    const char *const *words;
    bool keep_plots; /* the overlay and the spectrum, for a report */
} lr_info_options;

#define LR_SPECTRUM_POINTS 1024

/* Welch's estimate, from pieces of some of the traces. Each piece loses its mean and takes a Hann
 * window. White noise has its variance as its power at every frequency. */
typedef struct {
    size_t pieces, length;
    size_t points;                    /* 0 if no piece is finite, or the traces are too short */
    double power[LR_SPECTRUM_POINTS]; /* at (i + 1) / (2 * points) cycles a sample */
} lr_spectrum;

typedef struct {
    lr_inspection found;
    lr_type type;
    lr_notes notes;      /* as in lr_attack_result */
    const char *target;  /* static, like the next; NULL if a built-in one fits */
    const char *remark;  /* why that target; NULL without one */
    char *command;       /* `leakrank attack ...`, quoted for a shell */
    lr_overlay *overlay; /* NULL without keep_plots, like the next */
    lr_spectrum *spectrum;
} lr_set_info;

lr_status lr_info(const lr_set *set, const lr_info_options *options, const lr_resources *resources,
                  lr_set_info *result, lr_error *error);

void lr_set_info_free(lr_set_info *result);

LR_END_API
#endif
