#include "attacks/parts.h"

#include "attacks/peaks.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/counts.h"
#include "stats/sums.h"

#include <string.h>

/* The pairs of bytes that belong to one part's subkeys. */
typedef struct {
    lr_source source;
    lr_source *whole;
    const size_t *indices;
} part_source;

static lr_status read_part(lr_source *source, lr_range rows, lr_range columns, void *out,
                           lr_error *error)
{
    const part_source *self = (const part_source *)source;
    uint8_t block[32 * LR_MAX_SUBKEYS], *next = out;
    size_t width = self->whole->columns, step = sizeof block / width;
    for (size_t row = rows.begin; row < rows.end; row += step) {
        size_t count = lr_min(step, rows.end - row);
        LR_TRY(lr_source_read_bytes(self->whole, (lr_range){row, row + count}, block, error));
        for (const uint8_t *text = block; text < block + count * width; text += width) {
            for (size_t column = columns.begin; column < columns.end; column++) {
                *next++ = text[2 * self->indices[column / 2] + column % 2];
            }
        }
    }
    return LR_OK;
}

static lr_source *part_of(lr_source *whole, const lr_target *target, lr_range subkeys,
                          part_source *self)
{
    if (!whole) {
        return NULL;
    }
    *self = (part_source){
        {whole->name, LR_U8, whole->rows, 2 * lr_range_length(subkeys), .read = read_part},
        whole,
        target->indices + subkeys.begin};
    return &self->source;
}

static lr_status score_part(lr_scoring_job job, const lr_choice *choice, lr_range subkeys,
                            const lr_scores *whole, lr_scores *own, lr_error *error)
{
    lr_target part;
    lr_target_part(job.target, subkeys, &part);
    for (size_t i = 0; i < choice->count; i++) {
        const lr_timeline *timeline = &whole[i].timeline;
        LR_TRY(lr_peaks_create(part.info.subkeys, part.info.guesses, &own[i], error));
        LR_TRY(timeline->marked
                   ? lr_peaks_add_timeline(&own[i], timeline->samples,
                                           timeline->marked_guess + subkeys.begin, error)
                   : LR_OK);
    }
    part_source sources[4];
    lr_set profile;
    if (job.profile) {
        profile = *job.profile;
        profile.plaintexts = part_of(profile.plaintexts, job.target, subkeys, &sources[0]);
        profile.ciphertexts = part_of(profile.ciphertexts, job.target, subkeys, &sources[1]);
        profile.keys = part_of(profile.keys, job.target, subkeys, &sources[2]);
        job.profile = &profile;
    }
    job.selection.texts = part_of(job.selection.texts, job.target, subkeys, &sources[3]);
    job.target = &part;
    return lr_score_choice(&job, choice, own, error);
}

static lr_status take_part(const lr_scores *part, size_t subkey, bool keeps_weights,
                           lr_scores *whole, lr_error *error)
{
    size_t first = subkey * part->guesses, count = part->subkeys * part->guesses;
    memcpy(whole->log_likelihood + first, part->log_likelihood, count * sizeof(double));
    memcpy(whole->statistic + first, part->statistic, count * sizeof(double));
    memcpy(whole->sample + first, part->sample, count * sizeof(size_t));
    if (whole->timeline.marked) {
        size_t samples = lr_range_length(whole->timeline.samples),
               bytes = part->subkeys * samples * sizeof(float);
        memcpy(whole->timeline.marked + subkey * samples, part->timeline.marked, bytes);
        memcpy(whole->timeline.others + subkey * samples, part->timeline.others, bytes);
    }
    whole->profile.traces = part->profile.traces;
    whole->profile.points = part->profile.points;
    whole->profile.silent_subkeys += part->profile.silent_subkeys;
    whole->profile.singular |= part->profile.singular;
    whole->profile.mismatched |= part->profile.mismatched;
    size_t bytes = part->weight_count * sizeof(double);
    if (!keeps_weights || !bytes) {
        return LR_OK;
    }
    if (!whole->weights &&
        !(whole->weights = lr_allocate(whole->subkeys * whole->guesses, bytes))) {
        return LR_OUT_OF_MEMORY(error);
    }
    whole->weight_count = part->weight_count;
    memcpy(whole->weights + first * part->weight_count, part->weights, count * bytes);
    return LR_OK;
}

/* So many that a line of their samples takes a quarter of the memory. */
static size_t subkeys_in_a_part(const lr_scoring_job *job, const lr_choice *choice)
{
    lr_target one;
    lr_target_part(job->target, (lr_range){0, 1}, &one);
    size_t bytes = lr_sums_bytes_per_sample(&one, 0);
    if (lr_choice_needs(choice) & LR_NEEDS_COUNTS) {
        bytes += lr_counts_bytes_per_sample(&one, job->bins, job->points[0]);
    }
    return lr_max(lr_min(lr_memory_limit(job->resources) / 4 / LR_LINE / bytes, LR_PART_SUBKEYS),
                  1);
}

lr_status lr_score_in_parts(const lr_scoring_job *job, const lr_choice *choice, lr_scores *scores,
                            lr_error *error)
{
    const lr_target_info *info = &job->target->info;
    for (size_t i = 0; i < choice->count; i++) {
        LR_TRY(scores[i].log_likelihood
                   ? LR_OK
                   : lr_peaks_create(info->subkeys, info->guesses, &scores[i], error));
    }
    lr_resources resources = lr_copy_resources(job->resources);
    resources.progress = NULL;
    resources.memory = lr_memory_limit(job->resources);
    /* LRA's weights are only shown, and the search may hold two lots of them. */
    size_t weights =
        info->subkeys * info->guesses * lr_target_value_bits(job->target) * sizeof(double);
    bool keeps_weights =
        lr_choice_needs(choice) & LR_NEEDS_DEGREE && weights <= resources.memory / 6;
    resources.memory -= keeps_weights ? 2 * weights : 0;
    lr_scoring_job each = *job;
    each.resources = &resources;
    size_t step = subkeys_in_a_part(&each, choice);
    LR_TRY(lr_team_least(&resources, &step, error));
    lr_status status = LR_OK;
    for (size_t first = 0; first < info->subkeys && status == LR_OK; first += step) {
        lr_range subkeys = {first, lr_min(first + step, info->subkeys)};
        lr_scores own[LR_MOST_DISTINGUISHERS] = {0};
        status = score_part(each, choice, subkeys, scores, own, error);
        for (size_t i = 0; i < choice->count; i++) {
            status = status == LR_OK ? take_part(&own[i], first, keeps_weights, &scores[i], error)
                                     : status;
            lr_scores_free(&own[i]);
        }
        lr_report_progress(job->resources, (double)subkeys.end / (double)info->subkeys);
    }
    return status;
}
