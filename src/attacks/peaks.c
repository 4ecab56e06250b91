#include "attacks/peaks.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "targets/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

lr_status lr_peaks_create(size_t subkeys, size_t guesses, lr_scores *peaks, lr_error *error)
{
    size_t count = subkeys * guesses;
    *peaks = (lr_scores){.subkeys = subkeys,
                         .guesses = guesses,
                         .log_likelihood = lr_allocate(count, sizeof(double)),
                         .statistic = lr_allocate_zeroed(count, sizeof(double)),
                         .sample = lr_allocate_zeroed(count, sizeof(size_t))};
    if (!peaks->log_likelihood || !peaks->statistic || !peaks->sample) {
        lr_scores_free(peaks);
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        peaks->log_likelihood[i] = -INFINITY;
    }
    return LR_OK;
}

lr_status lr_peaks_add_timeline(lr_scores *peaks, lr_range samples, const size_t *truth,
                                lr_error *error)
{
    lr_timeline *timeline = &peaks->timeline;
    size_t count = peaks->subkeys * (samples.end - samples.begin);
    timeline->samples = samples;
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        timeline->marked_guess[subkey] = truth ? truth[subkey] : SIZE_MAX;
    }
    timeline->marked = lr_allocate_zeroed(2 * count, sizeof(float));
    timeline->others = timeline->marked ? timeline->marked + count : NULL;
    return timeline->marked ? LR_OK : LR_OUT_OF_MEMORY(error);
}

void lr_scores_free(lr_scores *scores)
{
    if (scores) {
        free(scores->log_likelihood);
        free(scores->statistic);
        free(scores->sample);
        free(scores->weights);
        free(scores->timeline.marked);
        *scores = (lr_scores){0};
    }
}

typedef struct {
    lr_peak_task *task;
    void *shared;
    const lr_scores *so_far;
    lr_scores *own;
} collection;

static lr_status run_task(void *shared, size_t index, unsigned worker, lr_error *error)
{
    collection *job = shared;
    lr_scores *own = &job->own[worker];
    if (!own->log_likelihood) {
        /* Starting from the peaks so far spares most offers. */
        const lr_scores *so_far = job->so_far;
        size_t count = so_far->subkeys * so_far->guesses;
        LR_TRY(lr_peaks_create(so_far->subkeys, so_far->guesses, own, error));
        own->timeline = so_far->timeline; /* shared */
        memcpy(own->log_likelihood, so_far->log_likelihood, count * sizeof(double));
        memcpy(own->statistic, so_far->statistic, count * sizeof(double));
        memcpy(own->sample, so_far->sample, count * sizeof(size_t));
    }
    return job->task(job->shared, index, worker, own, error);
}

lr_status lr_peaks_collect(const lr_resources *resources, size_t count, lr_peak_task *task,
                           void *shared, lr_scores *peaks, lr_error *error)
{
    unsigned workers = lr_worker_count(resources, count);
    collection job = {task, shared, peaks, calloc(workers, sizeof(lr_scores))};
    if (!job.own) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = lr_parallel(resources, count, run_task, &job, error);
    for (lr_scores *own = job.own; own < job.own + workers; own++) {
        for (size_t i = 0; i < own->subkeys * own->guesses; i++) {
            lr_peaks_offer(peaks, i, own->log_likelihood[i], own->statistic[i], own->sample[i]);
        }
        own->timeline.marked = NULL;
        lr_scores_free(own);
    }
    free(job.own);
    return status;
}

static int highest_first(const void *a, const void *b)
{
    double left = **(double *const *)a;
    double right = **(double *const *)b;
    return (left < right) - (left > right);
}

void lr_peaks_restore_ties(lr_scores *peaks, double resolution)
{
    for (size_t subkey = 0; subkey < peaks->subkeys; subkey++) {
        double *order[LR_MAX_TABLE_SIDE];
        for (size_t guess = 0; guess < peaks->guesses; guess++) {
            order[guess] = &peaks->log_likelihood[subkey * peaks->guesses + guess];
        }
        qsort(order, peaks->guesses, sizeof *order, highest_first);
        for (size_t i = 1; i < peaks->guesses; i++) {
            double above = *order[i - 1];
            if (above - *order[i] <= resolution + 1e-10 * fabs(above)) {
                *order[i] = above;
            }
        }
    }
}
