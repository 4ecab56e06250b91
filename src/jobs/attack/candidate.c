#include "jobs/attack/candidate.h"

#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "jobs/attack/chain.h"
#include "jobs/attack/rounds.h"
#include "stats/chance.h"
#include "targets/master_key.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From columns of the products to samples of the trace. */
static void locate_peaks(const lr_view *view, lr_distinguisher_result *result)
{
    lr_scores *scores = &result->scores;
    if (lr_distinguisher_named(result->distinguisher)->takes_samples) {
        view = lr_view_unmultiplied(view);
    }
    for (size_t i = 0; i < scores->subkeys; i++) {
        lr_sample_pair pair = lr_view_recorded_samples(view, result->subkeys[i].sample);
        result->subkeys[i].sample = pair.first;
        result->subkeys[i].second_sample = pair.second;
    }
    for (size_t i = 0; i < scores->subkeys * scores->guesses; i++) {
        scores->sample[i] = lr_view_recorded_samples(view, scores->sample[i]).first;
    }
    if (scores->waveform.found) {
        lr_range *samples = &scores->waveform.samples;
        *samples = (lr_range){lr_view_recorded_samples(view, samples->begin).first,
                              lr_view_recorded_samples(view, samples->end - 1).second + 1};
    }
}

/* A text that leaks spreads all guesses' scores, and their margin with them. So one that is not
 * decisive counts as if they had the spread that noise gives to peaks, which is Gumbel's. */
static double credible_margin(const lr_subkey_result *subkey)
{
    static const double NOISE_SPREAD = 1.85; /* pi / sqrt(6), in bits */
    return subkey->decisive ? subkey->margin : fmin(subkey->margin, subkey->lead * NOISE_SPREAD);
}

/* Where nothing leaks, a lead of m bits has a chance of about 2^-m, in each subkey anew. */
static double margin_evidence(const lr_distinguisher_result *result, bool first, bool *decisive)
{
    const lr_distinguisher *row = lr_distinguisher_named(result->distinguisher);
    if (result->all_tie || !lr_margins_count(row, &result->scores, first)) {
        return 0;
    }
    double sum = 0;
    bool all = true;
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        sum += credible_margin(&result->subkeys[i]);
        all &= result->subkeys[i].decisive;
    }
    *decisive |= all;
    return lr_combined_evidence(sum, result->scores.subkeys);
}

/* Where nothing leaks, the rank is uniform, since no score depends on the key. Margins count only
 * where the rank can say no more: without a key, or once that comes first. */
static lr_outcome outcome_of(const lr_attack_result *attack)
{
    lr_outcome outcome = {0};
    bool decisive = false;
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        double evidence = attack->ranked ? attack->key_bits - result->rank.log2_upper : 0;
        if (!attack->ranked || lr_attack_recovered(attack, result)) {
            evidence += margin_evidence(result, i == 0, &decisive);
        }
        outcome.evidence = fmax(outcome.evidence, evidence);
    }
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    if (attack->ranked) {
        /* Of equal best cases, that with fewer ties is stronger. */
        double bits = strongest->rank.log2_best_case + 0x1p-40 * strongest->rank.log2_upper;
        outcome.strength = strongest->all_tie ? -INFINITY : -bits;
        outcome.conclusive = outcome.strength >= 0;
    } else { /* below any rank, as dropping a few traces may leave one key */
        bool verified = attack->best_key_verified;
        outcome.evidence += verified ? attack->key_bits : 0;
        outcome.strength =
            -LR_MAX_SUBKEYS * LR_MAX_WIDE_BITS - (verified ? 0 : 1 / (1 + outcome.evidence));
        outcome.conclusive = decisive || verified;
    }
    outcome.evidence -= log2((double)attack->result_count);
    return outcome;
}

/* Replaces `rows` series over the view's samples by those over the recorded ones. */
static lr_status spread_series(const lr_view *view, size_t rows, size_t size, void **series,
                               lr_error *error)
{
    size_t own = lr_range_length(view->samples) * size;
    size_t recorded = lr_range_length(lr_view_recorded(view)->samples) * size;
    char *spread = lr_allocate(rows, recorded);
    if (!spread) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < rows; row++) {
        lr_view_spread(view, (const char *)*series + row * own, size, spread + row * recorded);
    }
    free(*series);
    *series = spread;
    return LR_OK;
}

static lr_status spread_timelines(const lr_view *view, lr_attack_result *result, lr_error *error)
{
    lr_range recorded = lr_view_recorded(view)->samples;
    LR_TRY(spread_series(view, 1, sizeof(double), (void **)&result->mean_trace, error));
    result->first_sample = recorded.begin;
    result->mean_length = lr_range_length(recorded);
    for (size_t i = 0; i < result->result_count; i++) {
        lr_scores *scores = &result->results[i].scores;
        lr_timeline *timeline = &scores->timeline;
        if (timeline->marked) { /* the others' lines follow in the same allocation */
            LR_TRY(spread_series(view, 2 * scores->subkeys, sizeof(float),
                                 (void **)&timeline->marked, error));
            timeline->others = timeline->marked + scores->subkeys * result->mean_length;
            timeline->samples = recorded;
        }
    }
    return LR_OK;
}

/* Whether a best key turns the first plaintext into its ciphertext, which no wrong key does. */
static bool best_key_encrypts(const lr_view *view, const lr_target *target,
                              const lr_distinguisher_result *result)
{
    lr_text_pair pair = lr_read_text_pair(&view->set, target, view->traces.begin);
    if (!result->best_key_is_master || !pair.present) {
        return false;
    }
    lr_key key = {.size = result->best_key_size};
    memcpy(key.bytes, result->best_key, key.size);
    return lr_cipher_encrypts(target->intermediate->cipher, &key, pair.texts[target->swapped],
                              pair.texts[!target->swapped]);
}

/* Without a rank, the texts or else the margins say which result to trust. */
static void choose_best_key(const lr_view *view, const lr_target *target, lr_attack_result *attack)
{
    double most = 0;
    for (size_t i = 0; i < attack->result_count && !attack->best_key_verified; i++) {
        bool decisive = false;
        double evidence = margin_evidence(&attack->results[i], i == 0, &decisive);
        attack->best_key_verified = best_key_encrypts(view, target, &attack->results[i]);
        if (attack->best_key_verified || evidence > most) {
            most = evidence;
            attack->verdict = i;
        }
    }
}

lr_status lr_attack_candidate(lr_attack_options options, const lr_setup *setup, lr_views views,
                              const lr_resources *resources, lr_attack_result *result,
                              lr_outcome *outcome, lr_error *error)
{
    const lr_view *view = views.attacked;
    options.traces = view->traces;
    options.samples = view->samples;
    options.signal = view->facts.options;
    options.profile = views.profile ? &lr_view_unmultiplied(views.profile)->set : NULL;
    options.profile_traces = views.profile ? views.profile->traces : (lr_range){0};
    if (setup->role == LR_CHECK) {
        options.poi = options.curve_points = 0;
        options.lra_degree = 1;
        options.keep_timelines = false;
    }
    LR_TRY(lr_follow_chain(view, setup, &options, resources, result, error));
    result->target = lr_target_facts_of(setup->target);
    result->samples = view->facts.samples;
    result->signal = view->facts;
    result->recorded_samples = lr_view_recorded(view)->samples;
    if (views.profile) {
        result->profile_signal = views.profile->facts;
    }
    for (size_t i = 0; i < result->result_count; i++) {
        locate_peaks(view, &result->results[i]);
    }
    if (!result->ranked) {
        choose_best_key(view, setup->target, result);
    }
    LR_TRY(lr_complete_key(view, setup, options, resources, result, error));
    *outcome = outcome_of(result);
    return result->mean_trace && !view->facts.pairs ? spread_timelines(view, result, error) : LR_OK;
}
