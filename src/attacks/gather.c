#include "attacks/gather.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double measure, statistic;
    size_t sample;
    double weights[LR_MAX_WIDE_BITS];
} peak;

/* As lr_peaks_offer() chooses. */
static void keep_higher_peaks(void *into, const void *from, size_t count)
{
    peak *ours = into;
    const peak *theirs = from;
    for (size_t i = 0; i < count; i++) {
        if (theirs[i].measure > ours[i].measure ||
            (theirs[i].measure == ours[i].measure && theirs[i].sample < ours[i].sample)) {
            ours[i] = theirs[i];
        }
    }
}

static void keep_higher_floats(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((float *)into)[i] = fmaxf(((float *)into)[i], ((const float *)from)[i]);
    }
}

/* A process that has scored no sample has not allocated LRA's weights yet. */
static lr_status agree_on_weights(lr_scores *peaks, const lr_resources *resources, lr_error *error)
{
    LR_TRY(lr_team_unite(resources, &peaks->weight_count, sizeof peaks->weight_count, error));
    if (peaks->weight_count && !peaks->weights) {
        peaks->weights = lr_allocate_zeroed(peaks->subkeys * peaks->guesses * peaks->weight_count,
                                            sizeof(double));
        return peaks->weights ? LR_OK : LR_OUT_OF_MEMORY(error);
    }
    return LR_OK;
}

static lr_status combine_peaks(lr_scores *peaks, peak *all, const lr_resources *resources,
                               lr_error *error)
{
    size_t count = peaks->subkeys * peaks->guesses, weights = peaks->weight_count;
    for (size_t i = 0; i < count; i++) {
        all[i] = (peak){peaks->log_likelihood[i], peaks->statistic[i], peaks->sample[i], {0}};
        for (size_t bit = 0; bit < weights; bit++) {
            all[i].weights[bit] = peaks->weights[i * weights + bit];
        }
    }
    LR_TRY(lr_team_combine(resources, all, count, sizeof *all, keep_higher_peaks, error));
    for (size_t i = 0; i < count; i++) {
        peaks->log_likelihood[i] = all[i].measure;
        peaks->statistic[i] = all[i].statistic;
        peaks->sample[i] = all[i].sample;
        for (size_t bit = 0; bit < weights; bit++) {
            peaks->weights[i * weights + bit] = all[i].weights[bit];
        }
    }
    return LR_OK;
}

lr_status lr_gather_peaks(lr_scores *peaks, const lr_resources *resources, lr_error *error)
{
    if (lr_team_size(resources) == 1) {
        return LR_OK;
    }
    LR_TRY(agree_on_weights(peaks, resources, error));
    peak *all = lr_allocate(peaks->subkeys * peaks->guesses, sizeof *all);
    lr_status status = all ? combine_peaks(peaks, all, resources, error) : LR_OUT_OF_MEMORY(error);
    free(all);
    LR_TRY(status);
    /* The marked guess's line and the others' are one allocation. */
    size_t points = 2 * peaks->subkeys * lr_range_length(peaks->timeline.samples);
    return lr_team_combine(resources, peaks->timeline.marked, points, sizeof(float),
                           keep_higher_floats, error);
}

lr_status lr_score_on_team(const lr_distinguisher *distinguisher, lr_scoring_job job,
                           lr_scores *scores, lr_error *error)
{
    lr_resources alone = lr_team_apart(job.resources);
    bool takes_part = distinguisher->shares_work || lr_team_leads(job.resources);
    job.resources = distinguisher->shares_work ? job.resources : &alone;
    return takes_part ? distinguisher->score(&job, scores, error) : LR_OK;
}

lr_status lr_broadcast_scores(lr_scores *scores, const lr_resources *resources, lr_error *error)
{
    size_t count = scores->subkeys * scores->guesses;
    LR_TRY(lr_team_broadcast(resources, scores->log_likelihood, count * sizeof(double), error));
    LR_TRY(lr_team_broadcast(resources, scores->statistic, count * sizeof(double), error));
    LR_TRY(lr_team_broadcast(resources, scores->sample, count * sizeof(size_t), error));
    LR_TRY(lr_team_broadcast(resources, &scores->waveform, sizeof scores->waveform, error));
    return lr_team_broadcast(resources, &scores->profile, sizeof scores->profile, error);
}
