/* Scores a choice of distinguishers together, from one scan of the traces. */
#include "attacks/distinguishers.h"
#include "attacks/gather.h"
#include "attacks/parts.h"
#include "attacks/peaks.h"
#include "attacks/predictions/predictions.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/bins.h"
#include "stats/counts.h"
#include "stats/products.h"
#include "stats/scan.h"
#include "stats/sums.h"

#include <stdlib.h>

enum { SUMS, COUNTS, SLOTS };
enum { PRODUCTS = SLOTS }; /* these serve the same points as the sums */

/* What the scan keeps beside the peaks, for one point and distinguisher. */
typedef struct {
    void *state;
    size_t offered; /* the end of the samples so far */
} tally;

/* One scan, in which each accumulator serves a range of the job's points. */
typedef struct {
    const lr_scoring_job *job;
    const lr_choice *choice;
    lr_scores *scores;
    tally *tallies; /* as many */
    lr_range points[SLOTS];
    size_t first_point; /* of the scan */
} pass;

/* Which of the scan's accumulators it scores; SLOTS if it reads the traces itself. */
static size_t slot_of(const lr_distinguisher *distinguisher)
{
    return distinguisher->needs & LR_NEEDS_SUMS     ? SUMS
           : distinguisher->needs & LR_NEEDS_COUNTS ? COUNTS
                                                    : SLOTS;
}

static unsigned degree_of_sums(const lr_scoring_job *job, const lr_choice *choice)
{
    return lr_choice_needs(choice) & LR_NEEDS_DEGREE ? job->scoring.lra_degree : 0;
}

static bool needs_products(const pass *self)
{
    return lr_range_length(self->points[SUMS]) &&
           lr_choice_needs(self->choice) & LR_NEEDS_NEIGHBOURS;
}

static lr_scoring settings_of(const lr_scoring_job *job, const lr_accumulator *products)
{
    lr_scoring settings = job->scoring;
    settings.window = lr_job_window(job);
    settings.products = products;
    settings.samples = lr_range_length(job->selection.samples);
    return settings;
}

static size_t overlap_of(const pass *self)
{
    return needs_products(self) ? lr_job_window(self->job) - 1 : 0;
}

/* A process's blocks come in rising order. An overlap is the later block's, which may be another
 * process's. */
static lr_range take_fresh_samples(const pass *self, const lr_accumulator *block, tally *so_far)
{
    lr_range fresh = lr_block_samples(block);
    fresh.end -= fresh.end < self->job->selection.samples.end ? overlap_of(self) : 0;
    fresh.begin = lr_min(lr_max(fresh.begin, so_far->offered), fresh.end);
    so_far->offered = lr_max(so_far->offered, fresh.end);
    return fresh;
}

static lr_status create_counts(const lr_scoring_job *job, lr_matrix pilot, lr_accumulator **counts,
                               lr_error *error)
{
    lr_spread *spreads = lr_allocate(pilot.columns, sizeof *spreads);
    lr_status status = spreads ? lr_spreads_measure_with(pilot, job->resources, spreads, error)
                               : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        status = lr_counts_create(job->target, pilot.type, pilot.columns, job->bins, spreads,
                                  counts, error);
    }
    free(spreads);
    return status;
}

static lr_status create(void *shared, lr_matrix pilot, lr_accumulator **accumulators,
                        lr_error *error)
{
    const pass *self = shared;
    if (lr_range_length(self->points[SUMS])) {
        LR_TRY(lr_sums_create(self->job->target, pilot.type, pilot.columns,
                              degree_of_sums(self->job, self->choice), &accumulators[SUMS], error));
    }
    if (needs_products(self)) {
        LR_TRY(lr_products_create(self->job->target, pilot.type, pilot.columns,
                                  self->job->scoring.window, &accumulators[PRODUCTS], error));
    }
    return lr_range_length(self->points[COUNTS])
               ? create_counts(self->job, pilot, &accumulators[COUNTS], error)
               : LR_OK;
}

static lr_status collect(void *shared, size_t stop, lr_accumulator *const *accumulators,
                         const lr_resources *resources, lr_error *error)
{
    const pass *self = shared;
    size_t point = self->first_point + stop;
    lr_scoring settings = settings_of(self->job, accumulators[PRODUCTS]);
    for (size_t i = 0; i < self->choice->count; i++) {
        const lr_distinguisher *chosen = self->choice->items[i];
        size_t slot = slot_of(chosen);
        if (slot < SLOTS && point >= self->points[slot].begin && point < self->points[slot].end) {
            size_t at = point * self->choice->count + i;
            settings.state = self->tallies[at].state;
            settings.fresh = take_fresh_samples(self, accumulators[slot], &self->tallies[at]);
            LR_TRY(
                chosen->offer(accumulators[slot], &settings, resources, &self->scores[at], error));
        }
    }
    return LR_OK;
}

static lr_status run_pass(pass *self, lr_range points, lr_error *error)
{
    const lr_scoring_job *job = self->job;
    size_t traces = job->points[points.end - 1];
    lr_scan scan = {
        .selection = job->selection,
        .stops = job->points + points.begin,
        .stop_count = lr_range_length(points),
        .overlap = overlap_of(self),
        .create = create,
        .collect = collect,
        .job = self,
    };
    scan.selection.rows.end = scan.selection.rows.begin + traces;
    self->first_point = points.begin;
    if (lr_range_length(self->points[SUMS])) {
        scan.state_bytes +=
            lr_sums_bytes_per_sample(job->target, degree_of_sums(self->job, self->choice));
    }
    if (lr_range_length(self->points[COUNTS])) {
        scan.state_bytes += lr_counts_bytes_per_sample(job->target, job->bins, traces);
    }
    if (needs_products(self)) {
        scan.state_bytes += lr_products_bytes_per_sample(job->scoring.window);
    }
    return lr_scan_run(&scan, job->resources, error);
}

/* MIA's bin edges come from the first LR_PILOT_TRACES traces. A point with fewer traces has other
 * edges, so it needs a scan of its own to equal a separate run. */
static lr_status run_passes(const lr_scoring_job *job, const lr_choice *choice, lr_scores *scores,
                            tally *tallies, lr_error *error)
{
    pass all = {job, choice, scores, .tallies = tallies};
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->items[i]->offer) {
            all.points[slot_of(choice->items[i])].end = job->point_count;
        }
    }
    if (all.points[SUMS].end == 0 && all.points[COUNTS].end == 0) {
        return LR_OK;
    }
    lr_range *shared_bins = &all.points[COUNTS];
    while (lr_bins_with_edges(job->bins) && lr_range_length(*shared_bins) > 1 &&
           job->points[shared_bins->begin] < LR_PILOT_TRACES) {
        lr_range point = {shared_bins->begin, shared_bins->begin + 1};
        pass alone = {job, choice, scores, tallies, .points[COUNTS] = point};
        LR_TRY(run_pass(&alone, point, error));
        shared_bins->begin++;
    }
    return run_pass(&all, (lr_range){0, job->point_count}, error);
}

static lr_status score_alone(const lr_scoring_job *job, const lr_distinguisher *chosen,
                             size_t point, lr_scores *scores, lr_error *error)
{
    lr_scoring_job alone = *job;
    alone.points += point;
    alone.point_count = 1;
    alone.selection.rows.end = alone.selection.rows.begin + alone.points[0];
    return lr_score_on_team(chosen, alone, scores, error);
}

/* The shared scan is one phase, and so is each distinguisher that reads the traces itself. This
 * reports a phase's progress as its share of the whole. */
typedef struct {
    lr_resources caller;
    double done, share;
} phase;

static void report_phase(void *user, double done)
{
    const phase *self = user;
    lr_report_progress(&self->caller, self->done + done * self->share);
}

static bool phase_is_interrupted(void *user)
{
    return lr_poll(&((const phase *)user)->caller, NULL) != LR_OK;
}

static lr_status score_all(const lr_scoring_job *job, const lr_choice *choice, lr_scores *scores,
                           tally *tallies, lr_error *error)
{
    size_t count = job->point_count * choice->count, phases = 1;
    size_t entries = job->target->info.subkeys * job->target->info.guesses;
    LR_TRY(lr_bins_check(job->bins, error));
    LR_TRY(lr_lra_check_degree(job->scoring.lra_degree, error));
    LR_TRY(lr_window_check(job->scoring.window, error));
    for (size_t i = 0; i < count; i++) {
        if (!scores[i].log_likelihood) {
            LR_TRY(lr_peaks_create(job->target->info.subkeys, job->target->info.guesses, &scores[i],
                                   error));
        }
        const lr_distinguisher *chosen = choice->items[i % choice->count];
        if (chosen->state_bytes &&
            !(tallies[i].state = lr_allocate_zeroed(entries, chosen->state_bytes))) {
            return LR_OUT_OF_MEMORY(error);
        }
        phases += !chosen->offer;
    }
    phase now = {lr_copy_resources(job->resources), 0, 1 / (double)phases};
    lr_resources resources = now.caller;
    resources.interrupted = phase_is_interrupted;
    resources.progress = report_phase;
    resources.input = NULL; /* it would get the wrong `user` */
    resources.user = &now;
    lr_scoring_job phased = *job;
    phased.resources = &resources;
    LR_TRY(run_passes(&phased, choice, scores, tallies, error));
    lr_scoring settings = settings_of(job, NULL);
    for (size_t i = 0; i < count; i++) {
        const lr_distinguisher *chosen = choice->items[i % choice->count];
        if (chosen->offer) {
            LR_TRY(lr_gather_peaks(&scores[i], &resources, error));
            settings.state = tallies[i].state;
            if (settings.state) {
                LR_TRY(lr_team_combine(&resources, settings.state, entries, chosen->state_bytes,
                                       chosen->merge_states, error));
            }
            chosen->finish(job->target, &settings, job->points[i / choice->count], &scores[i]);
        } else {
            now.done += now.share;
            LR_TRY(score_alone(&phased, chosen, i / choice->count, &scores[i], error));
        }
        /* Logarithms may round differently on another node's CPU. */
        LR_TRY(lr_broadcast_scores(&scores[i], &resources, error));
    }
    return LR_OK;
}

lr_status lr_score_choice(const lr_scoring_job *job, const lr_choice *choice, lr_scores *scores,
                          lr_error *error)
{
    if (job->predictions) {
        return lr_predictions_score(job, choice, scores, error);
    }
    if (job->target->info.is_large && !job->target->is_part) {
        return lr_score_in_parts(job, choice, scores, error);
    }
    size_t count = job->point_count * choice->count;
    tally *tallies = lr_allocate_zeroed(count, sizeof *tallies);
    lr_status status =
        tallies ? score_all(job, choice, scores, tallies, error) : LR_OUT_OF_MEMORY(error);
    for (size_t i = 0; tallies && i < count; i++) {
        free(tallies[i].state);
    }
    free(tallies);
    return status;
}
