/* The joint attack: all subkeys leak through one waveform.
 *
 * 1. search.h finds the samples with the most evidence for one, and waveform.h learns it there.
 * 2. That evidence must exceed what chance gives in so many windows, and half the evidence that
 *    each subkey leaks at a sample of its own. Otherwise the scores are CPA's.
 * 3. refine.h goes back to the traces, if the memory allows, and learns how each value leaks.
 * 4. Each subkey's scores are mixed with CPA's, in case it does not share the waveform. */
#include "attacks/covariance.h"
#include "attacks/joint/refine.h"
#include "attacks/peaks.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>

/* The prior chance that a subkey does not share the waveform, and is better scored by CPA. */
#define PRIOR_UNSHARED 0.05

/* In nats. Noise does not give CPA this much evidence. */
#define DECISIVE 30.0

enum { FEWEST_SUBKEYS = 4, NARROWEST_REGION = 64, MOST_REFINED_TRACES = 1 << 24 };

static bool has_enough_subkeys(const lr_scoring_job *job)
{
    return job->target->info.subkeys >= FEWEST_SUBKEYS;
}

/* The log of the number of hypotheses that CPA's peak was the best of: the samples, and a few
 * values of the correlation. It is subtracted to make the peak comparable with a Bayes factor. */
static double cpa_penalty(const lr_scoring_job *job)
{
    return log(4 * (double)lr_range_length(job->selection.samples));
}

/* The evidence that each subkey leaks at a sample of its own. */
static double cpa_evidence(const lr_scoring_job *job, const lr_scores *cpa)
{
    double evidence = 0;
    for (size_t subkey = 0; subkey < cpa->subkeys; subkey++) {
        float ratios[LR_MAX_GUESSES], posteriors[LR_MAX_GUESSES];
        for (size_t guess = 0; guess < cpa->guesses; guess++) {
            /* As rho^2 q / 2, which is how the waveform's evidence counts it too. */
            double rho = cpa->statistic[subkey * cpa->guesses + guess];
            ratios[guess] = (float)(rho * rho * (double)job->points[0] / 2);
        }
        evidence += lr_softmax(ratios, cpa->guesses, posteriors) - cpa_penalty(job);
    }
    return evidence;
}

static void replace_scores(const lr_joint_search *search, lr_scores *scores)
{
    double penalty = cpa_penalty(search->region.job), traces = (double)search->region.traces;
    for (size_t subkey = 0; subkey < scores->subkeys; subkey++) {
        for (size_t guess = 0; guess < scores->guesses; guess++) {
            size_t at = subkey * scores->guesses + guess;
            double shared = search->fit.ratios[subkey][guess] + log1p(-PRIOR_UNSHARED);
            double alone = scores->log_likelihood[at] - penalty + log(PRIOR_UNSHARED);
            scores->log_likelihood[at] = lr_log_sum_exp(shared, alone);
            if (shared >= alone) {
                scores->statistic[at] =
                    fmax(fmin(search->fit.matches[subkey][guess] / sqrt(traces), 1), -1);
                scores->sample[at] = search->peak;
            }
        }
    }
    lr_peaks_restore_ties(scores, 1e-4); /* single precision */
}

static lr_status run(lr_joint_search *search, size_t memory, lr_scores *scores, lr_error *error)
{
    const lr_region *region = &search->region;
    const lr_scoring_job *job = region->job;
    LR_TRY(lr_joint_search_windows(search, scores, error));
    lr_cpa.finish(job->target, &job->scoring, region->traces, scores);

    /* If d subkeys leak at different times, as in software, their mean still looks like a waveform,
     * with 1/d of CPA's evidence. A waveform that is really shared has at least as much as CPA. */
    double separate = cpa_evidence(job, scores);
    double needed = fmax(separate / 2, log((double)search->windows) + 2);
    bool leak_apart = separate > DECISIVE && search->fit.evidence < separate / 4;
    bool promising = has_enough_subkeys(job) && isfinite(search->fit.evidence) && !leak_apart;
    LR_TRY(lr_joint_search_widths(search, promising, error));
    bool fitted = search->whitened.axes > 0;
    if (fitted && search->fit.evidence > needed && job->target->info.value_bits &&
        region->traces <= MOST_REFINED_TRACES &&
        lr_refine_bytes(region->subkeys, region->traces) <= memory) {
        LR_TRY(lr_refine(search, needed, error));
    }
    scores->waveform = (lr_waveform_finding){.sought = true,
                                             .found = fitted && search->fit.evidence > needed,
                                             .evidence = search->fit.evidence,
                                             .needed = needed};
    if (scores->waveform.found) {
        lr_range part = search->whitened.part;
        scores->waveform.samples =
            (lr_range){region->samples.begin + part.begin, region->samples.begin + part.end};
        replace_scores(search, scores);
    }
    return LR_OK;
}

static lr_status score(const lr_scoring_job *job, lr_scores *scores, lr_error *error)
{
    size_t subkeys = job->target->info.subkeys, guesses = job->target->info.guesses;
    size_t memory = lr_memory_limit(job->resources), widest = LR_WIDEST_REGION;
    while (widest > NARROWEST_REGION &&
           lr_joint_search_bytes(subkeys, guesses, widest) > memory / 3) {
        widest /= 2;
    }
    lr_resources resources = lr_copy_resources(job->resources);
    resources.memory =
        memory - lr_min(lr_joint_search_bytes(subkeys, guesses, widest) / 3, memory / 3);
    resources.progress = NULL; /* each region's scan would report from 0 to 1 */
    LR_TRY(lr_blas_reserve(&resources, error));
    lr_scoring_job own = *job;
    own.resources = &resources;

    lr_joint_search *search = calloc(1, sizeof *search);
    if (!search) {
        return LR_OUT_OF_MEMORY(error);
    }
    search->region =
        (lr_region){.job = &own, .traces = job->points[0], .subkeys = subkeys, .guesses = guesses};
    search->widest = widest;
    search->progress = job->resources;
    lr_blas_enter();
    lr_status status = run(search, memory / 2, scores, error);
    lr_blas_leave();
    lr_joint_search_free(search);
    free(search);
    return status;
}

/* Neighbouring columns of products make no waveform, so it does not suit them. */
const lr_distinguisher lr_joint = {
    .name = "joint",
    .statistic = "rho",
    .applies = has_enough_subkeys,
    .score = score,
    .shares_work = true,
};
