/* Aligns a trace with a pattern of the same length, block by block. Each block of the pattern costs
 * ln(1 - r) at a shift where its Pearson correlation with the trace is r, and each change of shift
 * costs a penalty. The Viterbi algorithm finds the shifts with the least total. */
#ifndef LR_STAGES_BLOCKS_H
#define LR_STAGES_BLOCKS_H

#include "stages/correlator.h"
#include "stages/warp.h"

typedef struct {
    size_t length, block;
    lr_shift_range allowed; /* includes 0, and goes at most the length either way */
    size_t most_runs;
    float outside_cost; /* the least that a block costs where the trace lacks it */
} lr_block_shape;

typedef struct {
    lr_block_shape shape;
    const float *pattern;
    size_t band;             /* how many shifts are tried for each block */
    lr_correlator transform; /* its size is 0 where plain sums are faster */
} lr_block_plan;

/* From `begin` to the next run's, column i is the trace's sample i + shift. */
typedef struct {
    int32_t begin, shift;
} lr_run;

typedef struct {
    int32_t count;
    lr_run runs[];
} lr_runs;

/* Free the plan even if this fails. */
lr_status lr_block_plan_create(lr_block_shape shape, const float *pattern, lr_block_plan *plan,
                               lr_error *error);

void lr_block_plan_free(lr_block_plan *plan);

/* Its paths are lr_runs. */
lr_warp_method lr_block_method(const lr_block_plan *plan);

/* How well a path fits, over the blocks that the trace has whole. */
typedef struct {
    double blocks;
    double cost, squares, match; /* sums of their costs, those squared, and their correlations */
    double penalties;
    int32_t last_shift;
} lr_block_fit;

lr_block_fit lr_block_fit_of(const lr_block_plan *plan, const float *trace, const lr_runs *path);

#endif
