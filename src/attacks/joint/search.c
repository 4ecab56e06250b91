#include "attacks/joint/search.h"

#include "attacks/gather.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_WINDOW = 128,
    NARROWEST_PART = 32,
    WINDOW_ROUNDS = 8,
    PART_ROUNDS = 30,
    CORRELATED_TRACES = 16384, /* with 16 a sample, whitening loses under 7% */
};

static const double window_ridges[] = {0.1, 10};
static const double part_ridges[] = {0.01, 0.1, 1, 10};

size_t lr_joint_search_bytes(size_t subkeys, size_t guesses, size_t widest)
{
    /* The scores: as they are, in the best part and in the one being tried. Then the correlations,
     * two transforms and LAPACK's workspace. */
    return sizeof(float) * widest * (3 * subkeys * guesses + 5 * widest);
}

/* `width` samples around `centre`, moved to lie within `bounds`. */
static lr_range around(size_t centre, size_t width, lr_range bounds)
{
    width = lr_min(width, lr_range_length(bounds));
    size_t begin = lr_min(lr_max(centre, bounds.begin + width / 2) - width / 2, bounds.end - width);
    return (lr_range){begin, begin + width};
}

/* A window is whitened by the covariance of all guesses' scores, in place of the traces'. That
 * needs 16 guesses for each sample. */
static size_t window_width(const lr_joint_search *search)
{
    size_t width = lr_max(search->region.subkeys * search->region.guesses / 16, 8);
    return lr_min(lr_min(width, WIDEST_WINDOW), search->widest / 2);
}

static void keep_better(lr_fit *best, const lr_fit *other)
{
    if (other->evidence > best->evidence) {
        *best = *other;
    }
}

typedef struct {
    lr_joint_search *search;
    lr_fit *fits; /* one a task */
    const lr_whitened *whitened;
} trials;

static lr_range window_at(const lr_joint_search *search, size_t index)
{
    size_t width = window_width(search);
    return around((index + 1) * (width / 2), width,
                  (lr_range){0, lr_range_length(search->region.samples)});
}

/* A region's rows are often a page apart, and a window's would then share a few sets of the cache.
 */
static lr_status copy_part(const lr_region *whole, lr_range part, lr_region *copy, lr_error *error)
{
    size_t width = lr_range_length(part), rows = whole->subkeys * whole->guesses;
    *copy = *whole;
    copy->samples = (lr_range){whole->samples.begin + part.begin, whole->samples.begin + part.end};
    copy->scales += part.begin;
    copy->scores = lr_allocate(rows * width, sizeof *copy->scores);
    for (size_t row = 0; copy->scores && row < rows; row++) {
        memcpy(copy->scores + row * width,
               whole->scores + row * lr_range_length(whole->samples) + part.begin,
               width * sizeof *copy->scores);
    }
    return copy->scores ? LR_OK : LR_OUT_OF_MEMORY(error);
}

static lr_status try_window(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker;
    const trials *job = shared;
    lr_region region;
    LR_TRY(copy_part(&job->search->region, window_at(job->search, index), &region, error));
    lr_whitened whitened;
    lr_status status = lr_whiten(&region, (lr_range){0, lr_range_length(region.samples)}, NULL,
                                 false, &whitened, error);
    job->fits[index].evidence = -INFINITY;
    for (int sign = -1; sign <= 1 && status == LR_OK; sign += 2) {
        lr_fit start, fit;
        lr_fit_start(&region, whitened.part, (float)sign, &start);
        for (size_t i = 0; i < LR_COUNT_OF(window_ridges); i++) {
            fit = start;
            fit.ridge = window_ridges[i];
            lr_fit_iterate(&whitened, WINDOW_ROUNDS, &fit);
            keep_better(&job->fits[index], &fit);
        }
    }
    lr_whitened_free(&whitened);
    free(region.scores);
    return status;
}

static lr_status try_windows(lr_joint_search *search, lr_error *error)
{
    size_t count =
        lr_max(lr_divide_up(lr_range_length(search->region.samples), window_width(search) / 2), 2) -
        1;
    trials job = {.search = search, .fits = lr_allocate(count, sizeof(lr_fit))};
    lr_status status =
        job.fits ? lr_parallel(search->region.job->resources, count, try_window, &job, error)
                 : LR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        if (job.fits[i].evidence > search->fit.evidence) {
            lr_range window = window_at(search, i);
            search->fit = job.fits[i];
            search->window = (lr_range){search->region.samples.begin + window.begin,
                                        search->region.samples.begin + window.end};
        }
    }
    search->windows += count;
    free(job.fits);
    return status;
}

typedef struct {
    lr_fit fit;
    lr_range window;
    size_t windows;
} best_window;

/* A tie goes to the earlier window, as it does in a single process. */
static void keep_best_window(void *into, const void *from, size_t count)
{
    (void)count;
    best_window *ours = into;
    const best_window *theirs = from;
    size_t windows = ours->windows + theirs->windows;
    if (theirs->fit.evidence > ours->fit.evidence ||
        (theirs->fit.evidence == ours->fit.evidence && theirs->window.begin < ours->window.begin)) {
        *ours = *theirs;
    }
    ours->windows = windows;
}

static lr_status agree_on_window(lr_joint_search *search, lr_error *error)
{
    best_window best = {search->fit, search->window, search->windows};
    LR_TRY(lr_team_combine(search->region.job->resources, &best, 1, sizeof best, keep_best_window,
                           error));
    search->fit = best.fit;
    search->window = best.window;
    search->windows = best.windows;
    return LR_OK;
}

/* Under MPI the regions are dealt out to the processes. If there are too few to keep all evenly
 * busy, the processes scan each region together, and only the fits are dealt out. */
static lr_status try_regions(lr_joint_search *search, size_t width, lr_scores *cpa_peaks,
                             lr_error *error)
{
    lr_region *region = &search->region;
    const lr_resources *resources = region->job->resources;
    lr_resources apart = lr_team_apart(resources);
    lr_range all = region->job->selection.samples;
    size_t members = lr_team_size(resources), stride = width - window_width(search) / 2;
    size_t count =
        lr_range_length(all) > width ? 1 + lr_divide_up(lr_range_length(all) - width, stride) : 1;
    bool together = members == 1 || count < 2 * members;
    for (size_t i = 0; i < count; i++) {
        lr_range samples = {all.begin + i * stride,
                            lr_min(all.begin + i * stride + width, all.end)};
        bool own = i % members == lr_team_member(resources);
        if (own || together) {
            LR_TRY(
                lr_region_load(region, samples, cpa_peaks, together ? resources : &apart, error));
        }
        LR_TRY(own ? try_windows(search, error) : LR_OK);
        lr_report_progress(search->progress,
                           (double)(samples.end - all.begin) / (double)lr_range_length(all));
    }
    if (!together) {
        region->samples = (lr_range){0}; /* so that all will load the best one */
    }
    return LR_OK;
}

lr_status lr_joint_search_windows(lr_joint_search *search, lr_scores *cpa_peaks, lr_error *error)
{
    lr_region *region = &search->region;
    size_t width = lr_min(search->widest, lr_range_length(region->job->selection.samples));
    search->fit.evidence = -INFINITY;
    region->scores = lr_allocate(region->subkeys * region->guesses * width, sizeof *region->scores);
    region->scales = lr_allocate(width, sizeof *region->scales);
    if (!region->scores || !region->scales) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(try_regions(search, width, cpa_peaks, error));
    LR_TRY(lr_gather_peaks(cpa_peaks, region->job->resources, error));
    return agree_on_window(search, error);
}

/* The sample at which the guesses' scores, weighted by their posteriors, add up to most. */
static size_t find_peak(const lr_joint_search *search, lr_range part)
{
    const lr_region *region = &search->region;
    const float *scores = region->scores;
    float total[LR_WIDEST_REGION] = {0};
    for (size_t subkey = 0; subkey < region->subkeys; subkey++) {
        for (size_t guess = 0; guess < region->guesses;
             guess++, scores += lr_range_length(region->samples)) {
            for (size_t i = part.begin; i < part.end; i++) {
                total[i] += search->fit.posteriors[subkey][guess] * scores[i];
            }
        }
    }
    size_t peak = part.begin;
    for (size_t i = part.begin; i < part.end; i++) {
        peak = fabsf(total[i]) > fabsf(total[peak]) ? i : peak;
    }
    return peak;
}

/* Each ridge from the best posteriors so far, and then from CPA of either sign. */
static lr_status try_start(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const trials *job = shared;
    size_t start = index / LR_COUNT_OF(part_ridges);
    lr_fit *fit = &job->fits[index];
    *fit = job->search->fit;
    if (start > 0) {
        lr_fit_start(&job->search->region, job->whitened->part, start == 1 ? 1 : -1, fit);
    }
    fit->ridge = part_ridges[index % LR_COUNT_OF(part_ridges)];
    lr_fit_iterate(job->whitened, PART_ROUNDS, fit);
    return LR_OK;
}

static lr_status try_part(lr_joint_search *search, lr_range part, const float *correlations,
                          bool afresh, lr_error *error)
{
    size_t count = LR_COUNT_OF(part_ridges) * (afresh ? 3 : 1);
    lr_whitened whitened;
    trials job = {search, lr_allocate(count, sizeof(lr_fit)), &whitened};
    lr_status status = lr_whiten(&search->region, part, correlations,
                                 search->region.traces <= CORRELATED_TRACES, &whitened, error);
    if (status == LR_OK) {
        status = job.fits
                     ? lr_parallel(search->region.job->resources, count, try_start, &job, error)
                     : LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 1; i < count && status == LR_OK; i++) {
        keep_better(&job.fits[0], &job.fits[i]);
    }
    /* A window was whitened differently, so its evidence is not comparable: the first part always
     * replaces it. */
    if (status == LR_OK && whitened.axes > 0 &&
        (search->whitened.axes == 0 || job.fits[0].evidence > search->fit.evidence)) {
        lr_whitened beaten = search->whitened;
        search->whitened = whitened;
        whitened = beaten;
        search->fit = job.fits[0];
    }
    lr_whitened_free(&whitened);
    free(job.fits);
    return status;
}

static lr_status try_parts(lr_joint_search *search, const float *correlations, lr_error *error)
{
    const lr_region *region = &search->region;
    lr_range all = {0, lr_range_length(region->samples)};
    lr_range window = {search->window.begin - region->samples.begin,
                       search->window.end - region->samples.begin};
    LR_TRY(try_part(search, window, correlations, true, error));
    size_t peak = find_peak(search, window);
    for (size_t width = NARROWEST_PART; width < all.end; width *= 2) {
        /* Wider parts cost the most, and can only add to a waveform that has begun to show. */
        if (width <= WIDEST_WINDOW || search->fit.evidence > 0) {
            LR_TRY(try_part(search, around(peak, width, all), correlations, false, error));
        }
    }
    if (lr_range_length(window) < all.end) {
        LR_TRY(try_part(search, all, correlations, search->fit.evidence <= 0, error));
    }
    search->peak = region->samples.begin + find_peak(search, search->whitened.part);
    return LR_OK;
}

lr_status lr_joint_search_widths(lr_joint_search *search, bool wanted, lr_error *error)
{
    lr_region *region = &search->region;
    /* BLAS may round differently on each node. If they disagreed, the scan below would deadlock. */
    LR_TRY(lr_team_broadcast(region->job->resources, &wanted, sizeof wanted, error));
    if (!wanted) {
        return LR_OK;
    }
    lr_range samples = around((search->window.begin + search->window.end) / 2, search->widest,
                              region->job->selection.samples);
    if (samples.begin != region->samples.begin || samples.end != region->samples.end) {
        LR_TRY(lr_region_load(region, samples, NULL, region->job->resources, error));
    }
    if (!lr_team_leads(region->job->resources)) {
        return LR_OK;
    }
    size_t width = lr_range_length(samples);
    float *correlations = lr_allocate(width * width, sizeof *correlations);
    lr_status status =
        correlations ? lr_region_correlations(region, lr_min(region->traces, CORRELATED_TRACES),
                                              correlations, error)
                     : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        status = try_parts(search, correlations, error);
    }
    free(correlations);
    return status;
}

void lr_joint_search_free(lr_joint_search *search)
{
    free(search->region.scores);
    free(search->region.scales);
    lr_whitened_free(&search->whitened);
}
