#include "jobs/attack/scoring.h"

#include "attacks/distinguishers.h"
#include "attacks/peaks.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/attack/curve.h"
#include "jobs/attack/judge.h"
#include "jobs/attack/mean.h"

#include <stdlib.h>

static bool is_stronger(const lr_distinguisher_result *one, const lr_distinguisher_result *other)
{
    if (one->all_tie != other->all_tie) {
        return other->all_tie;
    }
    lr_rank_bounds a = one->rank, b = other->rank;
    return a.log2_best_case < b.log2_best_case ||
           (a.log2_best_case == b.log2_best_case && a.log2_upper < b.log2_upper);
}

/* Returns through `memory` what is left for scoring. */
static lr_status add_timelines(const lr_scoring_job *job, const lr_choice *choice,
                               const lr_true_key *key, lr_scores *scores, size_t *memory,
                               lr_error *error)
{
    const lr_target_info *target = &job->target->info;
    size_t bytes = 2 * sizeof(float) * target->subkeys * lr_range_length(job->selection.samples),
           least = *memory / 2;
    for (size_t i = 0; i < choice->count && *memory - least >= bytes; i++) {
        if (choice->items[i]->has_timelines) {
            LR_TRY(lr_peaks_create(target->subkeys, target->guesses, &scores[i], error));
            LR_TRY(lr_peaks_add_timeline(&scores[i], job->selection.samples,
                                         key->known ? key->subkeys : NULL, error));
            *memory -= bytes;
        }
    }
    return LR_OK;
}

/* Moves the last point's scores into the results. */
static lr_status judge_all(const lr_set *set, const lr_scoring_job *job, const lr_choice *choice,
                           const lr_true_key *key, double bits, size_t first_point,
                           lr_scores *scores, lr_attack_result *result, lr_error *error)
{
    for (size_t at = 0; at < job->point_count * choice->count; at++) {
        size_t point = at / choice->count, i = at % choice->count;
        lr_distinguisher_result *one = &result->results[i];
        lr_scores_free(&one->scores);
        one->scores = scores[at];
        scores[at] = (lr_scores){0};
        one->distinguisher = choice->items[i]->name;
        one->statistic = choice->items[i]->statistic;
        if (key->known) {
            lr_take_sign_from_key(&one->scores, key);
        } else {
            lr_take_sign_from_texts(&one->scores, job->target, set, job->selection.rows.begin);
        }
        LR_TRY(lr_judge(job->target, key, bits, job->resources, one, error));
        LR_TRY(lr_team_broadcast(job->resources, &one->rank, sizeof one->rank, error));
        LR_TRY(lr_team_broadcast(job->resources, &one->all_tie, sizeof one->all_tie, error));
        if (one->curve) {
            one->curve[first_point + point] = (lr_curve_point){job->points[point], one->rank};
        }
    }
    for (size_t i = 0; i < choice->count; i++) {
        if (is_stronger(&result->results[i], &result->results[result->verdict])) {
            result->verdict = i;
        }
    }
    return LR_OK;
}

static lr_status score_and_judge(const lr_set *set, lr_scoring_job job, const lr_choice *choice,
                                 const lr_true_key *key, const lr_attack_options *options,
                                 size_t first_point, lr_attack_result *result, lr_error *error)
{
    size_t count = job.point_count * choice->count;
    lr_resources resources = *job.resources;
    job.resources = &resources;
    lr_scores *scores = calloc(count, sizeof *scores);
    lr_status status = scores ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && options->keep_timelines &&
        job.points[job.point_count - 1] == result->traces) {
        status = add_timelines(&job, choice, key, scores + count - choice->count, &resources.memory,
                               error);
    }
    if (status == LR_OK) {
        status = lr_score_choice(&job, choice, scores, error);
    }
    if (status == LR_OK) {
        status =
            judge_all(set, &job, choice, key, options->bits, first_point, scores, result, error);
    }
    for (size_t i = 0; scores && i < count; i++) {
        lr_scores_free(&scores[i]);
    }
    free(scores);
    return status;
}

lr_status lr_reach_verdict(const lr_view *view, const lr_target *target,
                           const lr_attack_options *options, const lr_resources *resources,
                           lr_attack_result *result, lr_error *error)
{
    const lr_set *set = &view->set;
    const lr_view *inner = lr_view_unmultiplied(view);
    lr_selection selection;
    lr_true_key key;
    lr_choice choice;
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    size_t traces = lr_range_length(selection.rows);
    size_t points[LR_MAX_CURVE_POINTS];
    size_t point_count = lr_curve_spread(options->curve_points, traces, points);
    lr_scoring scoring = {.lra_degree = options->lra_degree, .window = options->window};
    lr_scoring_job job = {selection,
                          target,
                          options->bins,
                          scoring,
                          points,
                          point_count,
                          resources,
                          options->profile,
                          options->profile_traces,
                          options->poi,
                          options->signal.order == 2,
                          {inner->set.traces, inner->samples},
                          options->predictions,
                          NULL};
    LR_TRY(lr_choose_distinguishers(options->distinguishers, &job, &choice, error));
    LR_TRY(lr_select_key(set, target, selection.rows, &options->key, &key, error));
    job.marked = key.known ? key.subkeys : NULL;
    if (options->curve_points && !key.known) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: a curve of ranks needs the true key, and the same one in all traces",
                       set->traces->name);
    }
    *result = (lr_attack_result){
        .traces = traces,
        .samples = lr_range_length(selection.samples),
        .key_bits = target->info.key_bits,
        .all_key_bits = key.bits,
        .key_origin = key.origin,
        .ranked = key.known,
        .results = calloc(LR_MOST_DISTINGUISHERS, sizeof *result->results),
    };
    if (!result->results) {
        return LR_OUT_OF_MEMORY(error);
    }
    result->result_count = choice.count;
    if (options->curve_points) {
        LR_TRY(lr_curve_allocate(point_count, result, error));
    }
    /* A large table's scores would not fit for all the points at once. */
    job.point_count = target->info.is_large ? 1 : point_count;
    for (size_t point = 0; point < point_count; point += job.point_count) {
        job.points = points + point;
        LR_TRY(score_and_judge(set, job, &choice, &key, options, point, result, error));
    }
    result->first_sample = selection.samples.begin;
    result->mean_length = options->keep_timelines ? lr_range_length(selection.samples) : 0;
    return options->keep_timelines
               ? lr_mean_trace(&selection, resources, &result->mean_trace, error)
               : LR_OK;
}
