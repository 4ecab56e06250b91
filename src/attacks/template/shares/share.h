/* The template of one Boolean share, and a pass over the samples that such templates use. */
#ifndef LR_ATTACKS_TEMPLATE_SHARES_SHARE_H
#define LR_ATTACKS_TEMPLATE_SHARES_SHARE_H

#include "attacks/template/profile.h"

enum { LR_SHARES = 2, LR_SHARE_POINTS = 128, LR_SHARE_ROWS = 64 };

/* A point of interest is a box: the sum of neighbouring samples, less its mean in the profile. */
typedef struct {
    size_t begin, width;
    double mean;
} lr_box;

/* Each filter turns the points into an output of variance 1. The log-likelihood of the share's
 * value v is biases[v] plus the sum of output[i] * slopes[i][v]. */
typedef struct {
    size_t point_count, filter_count;
    lr_box points[LR_SHARE_POINTS]; /* the leakiest first */
    double filters[LR_MOST_FUNCTIONS][LR_SHARE_POINTS], offsets[LR_MOST_FUNCTIONS];
    double slopes[LR_MOST_FUNCTIONS][LR_CLASSES], biases[LR_CLASSES];
} lr_share;

/* Some traces, as one subkey sees them. */
typedef struct {
    size_t rows;
    lr_matrix texts;
    double points[LR_SHARES][LR_SHARE_ROWS][LR_SHARE_POINTS];
    double outputs[LR_SHARES][LR_SHARE_ROWS][LR_MOST_FUNCTIONS];
    const double *block; /* the pass's block, less the first trace's; rows are `stride` apart */
    size_t stride;
} lr_share_batch;

typedef struct {
    bool in_use;
    lr_share shares[LR_SHARES]; /* the mask and the masked value */
    /* For each label of the profile, the model's leakage, with mean 0 and variance 1. */
    double prediction[LR_CLASSES];
    lr_design designs[LR_SHARES]; /* only where the masks are known */
    lr_share_batch batch;
} lr_masked_subkey;

typedef struct {
    lr_profile *profile;
    lr_source *masks; /* or NULL */
    const lr_resources *resources;
    size_t subkeys;
    lr_masked_subkey of[];
} lr_masking;

typedef struct {
    const lr_selection *attacked; /* NULL for the profile, whose texts are then its labels */
    /* Called for each subkey in use. Different subkeys run at once. */
    void (*visit)(void *shared, const lr_share_batch *batch, size_t subkey);
    void *shared;
    /* Optional: more samples to read, a task that gets them alone, and room for the first trace's.
     */
    lr_range block;
    void (*visit_block)(void *shared, const double *block, size_t rows, size_t stride);
    double *block_origin;
} lr_share_pass;

/* Reads nothing if no subkey is in use. */
lr_status lr_share_pass_run(lr_masking *masking, lr_share_pass pass, lr_error *error);

/* Takes its mean in these traces off each filter's output, as far as that mean's square exceeds
 * `chance` times its variance. */
lr_status lr_shares_centre(lr_masking *masking, const lr_selection *attacked, double chance,
                           lr_error *error);

/* Adds what a filter tells, if its output has these means and the rest of its variance is noise. */
void lr_share_set_means(lr_share *share, size_t filter, const double *means, double explained);

/* For the profile: what a trace's prediction is looked up by. */
static inline size_t lr_share_label(const lr_share_batch *batch, size_t row, size_t subkey)
{
    return ((const uint8_t *)batch->texts.data)[row * batch->texts.stride + subkey];
}

/* The masks follow the labels. */
static inline size_t lr_share_mask(const lr_masking *masking, const lr_share_batch *batch,
                                   size_t row, size_t subkey)
{
    return lr_share_label(batch, row, masking->subkeys + subkey % masking->masks->columns);
}

static inline double lr_profile_traces(const lr_masking *masking)
{
    return masking->profile->of->design.traces;
}

#endif
