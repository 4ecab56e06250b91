#include "jobs/snr/peaks.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/team.h"
#include "jobs/snr/pairs.h"
#include "stats/tails.h"

#include <math.h>
#include <stdlib.h>

/* The column with the highest ratio among those of one sample, which start at `*next`. Products
 * have several. All are counted from the view's first. */
static size_t best_of_next_sample(const lr_view *view, const double *snr, size_t *next)
{
    size_t best = *next,
           end = view->facts.pairs ? lr_pairs_of_one_sample(view, best).end : best + 1;
    for (; *next < end; ++*next) {
        best = snr[*next] > snr[best] ? *next : best;
    }
    return best;
}

void lr_snr_find_peaks(const lr_view *view, lr_subkey_snr *subkey)
{
    const double *snr = subkey->snr;
    lr_range samples = view->samples;
    size_t count = lr_range_length(samples), next = 0;
    for (size_t before = count, i = best_of_next_sample(view, snr, &next), after; i < count;
         before = i, i = after) {
        after = next < count ? best_of_next_sample(view, snr, &next) : count;
        if ((before < count && snr[i] <= snr[before]) || (after < count && snr[i] < snr[after])) {
            continue;
        }
        size_t place = subkey->peak_count;
        subkey->peak_count = lr_min(place + 1, LR_SNR_PEAKS);
        for (; place > 0 && snr[subkey->peaks[place - 1] - samples.begin] < snr[i]; place--) {
            if (place < LR_SNR_PEAKS) {
                subkey->peaks[place] = subkey->peaks[place - 1];
            }
        }
        if (place < LR_SNR_PEAKS) {
            subkey->peaks[place] = samples.begin + i;
        }
    }
}

/* Whether a ratio is above the ceiling, but not so high that it would be a leak in any noise. */
static bool is_suspect(const lr_measured_snr *job, size_t subkey, size_t sample)
{
    const lr_snr_result *result = job->result;
    double ceiling = result->subkeys[subkey].ceiling;
    double snr = result->subkeys[subkey].snr[sample - result->samples.begin];
    return snr > ceiling &&
           snr / (1 + snr) <= ceiling / (1 + ceiling) *
                                  lr_worst_inflation((double)job->smallest_classes[subkey] /
                                                     (double)result->traces);
}

static void put_first(lr_subkey_snr *subkey, size_t sample)
{
    size_t place = 0;
    while (place < subkey->peak_count && subkey->peaks[place] != sample) {
        place++;
    }
    subkey->peak_count = lr_min(lr_max(subkey->peak_count, place + 1), LR_SNR_PEAKS);
    for (place = lr_min(place, LR_SNR_PEAKS - 1); place > 0; place--) {
        subkey->peaks[place] = subkey->peaks[place - 1];
        subkey->unconfirmed[place] = subkey->unconfirmed[place - 1];
    }
    subkey->peaks[0] = sample;
    subkey->unconfirmed[0] = false;
}

/* Weighs the suspects, marks the peaks that fail, and puts each subkey's highest leak first. The
 * leader's list counts, as libm may differ between nodes. */
static lr_status confirm(const lr_measured_snr *job, const lr_view *view, lr_suspect *suspects,
                         size_t count, const lr_resources *resources, lr_error *error)
{
    lr_snr_result *result = job->result;
    LR_TRY(lr_team_broadcast(resources, &count, sizeof count, error));
    LR_TRY(lr_team_broadcast(resources, suspects, count * sizeof *suspects, error));
    lr_levels *levels = job->levels;
    LR_TRY(lr_weigh_suspects(
        (lr_selection){view->set.traces, &levels->source, view->traces, view->samples},
        levels->classes == &levels->labels ? levels->labels.inputs : LR_MAX_INPUTS, suspects, count,
        resources, error));
    double needed = LR_FOUND_BITS + log2((double)job->tests);
    for (const lr_suspect *each = suspects; each < suspects + count; each++) {
        lr_subkey_snr *subkey = &result->subkeys[each->partition];
        for (size_t peak = 0; peak < subkey->peak_count; peak++) {
            subkey->unconfirmed[peak] |=
                subkey->peaks[peak] == each->sample && each->evidence < needed;
        }
    }
    for (const lr_suspect *each = suspects; each < suspects + count; each++) {
        lr_subkey_snr *subkey = &result->subkeys[each->partition];
        if (each->evidence >= needed &&
            (subkey->unconfirmed[0] || subkey->snr[each->sample - result->samples.begin] >
                                           subkey->snr[subkey->peaks[0] - result->samples.begin])) {
            put_first(subkey, each->sample);
        }
    }
    return LR_OK;
}

static int compare_samples(const void *a, const void *b)
{
    size_t left = ((const lr_suspect *)a)->sample, right = ((const lr_suspect *)b)->sample;
    return (left > right) - (left < right);
}

static void add_if_suspect(const lr_measured_snr *job, size_t subkey, size_t sample,
                           lr_suspect *suspects, size_t *count)
{
    const lr_snr_result *result = job->result;
    size_t i = sample - result->samples.begin;
    if (is_suspect(job, subkey, sample)) {
        suspects[(*count)++] =
            (lr_suspect){sample, subkey, result->mean[i],
                         .deviation = lr_snr_row(result, 1 + result->subkey_count)[i]};
    }
}

/* First the peaks. Then all samples of each subkey whose highest peak failed, as noise at one
 * sample must not hide a leak at another. */
lr_status lr_snr_confirm_peaks(const lr_measured_snr *job, const lr_view *view,
                               const lr_resources *resources, lr_error *error)
{
    enum { SAMPLES_AT_ONCE = 2048 };
    lr_snr_result *result = job->result;
    lr_suspect peaks[LR_MAX_SUBKEYS * LR_SNR_PEAKS];
    size_t count = 0;
    for (size_t i = 0; i < result->subkey_count; i++) {
        for (size_t peak = 0; peak < result->subkeys[i].peak_count; peak++) {
            add_if_suspect(job, i, result->subkeys[i].peaks[peak], peaks, &count);
        }
    }
    qsort(peaks, count, sizeof *peaks, compare_samples);
    LR_TRY(confirm(job, view, peaks, count, resources, error));

    size_t failed[LR_MAX_SUBKEYS] = {0}, failures = 0;
    for (size_t i = 0; i < result->subkey_count; i++) {
        failed[failures] = i;
        failures += result->subkeys[i].unconfirmed[0];
    }
    LR_TRY(lr_team_broadcast(resources, &failures, sizeof failures, error));
    lr_suspect *others = lr_allocate(failures * SAMPLES_AT_ONCE, sizeof *others);
    lr_status status = others ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t sample = result->samples.begin;
         failures && sample < result->samples.end && status == LR_OK;) {
        count = 0;
        for (size_t end = lr_min(sample + SAMPLES_AT_ONCE, result->samples.end); sample < end;
             sample++) {
            for (size_t i = 0; i < failures; i++) {
                add_if_suspect(job, failed[i], sample, others, &count);
            }
        }
        status = confirm(job, view, others, count, resources, error);
    }
    free(others);
    return status;
}
