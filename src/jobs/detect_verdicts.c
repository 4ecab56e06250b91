/* The verdicts of the t-test and of the signal-to-noise ratio. */
#include <leakrank/verdict.h>

#include <stdio.h>
#include <string.h>

/* As ", after denoise, smooth 4"; empty for the traces as they were recorded. */
static lr_sentence after_stages(const lr_search_log *search)
{
    const lr_tried *chosen = search->tried_count ? &search->tried[search->chosen] : &(lr_tried){0};
    lr_sentence words = {""};
    for (size_t i = 0; i < chosen->stage_count; i++) {
        lr_sentence_append(&words, "%s%s", i ? ", " : ", after ", chosen->stages[i].text);
    }
    return words;
}

lr_sentence lr_ttest_finding(const lr_ttest_result *result)
{
    lr_sentence verdict = {""};
    unsigned order = lr_ttest_leaking_order(result);
    if (order == 0) {
        lr_sentence_append(&verdict, "no leak found in %zu traces, %s order %u",
                           result->group_sizes[0] + result->group_sizes[1],
                           result->order > 1 ? "up to" : "at", result->order);
        if (*result->pairs_left_out.text) {
            lr_sentence_append(&verdict, ", but not all pairs of samples were tested");
        }
        return verdict;
    }
    const lr_ttest_order *found = &result->orders[order - 1];
    const lr_ttest_pairs *pairs = &result->pairs;
    lr_sentence_append(&verdict, "leaks at order %u%s: |t| is ", order,
                       result->signal.replaced.count ? ", but only without stray values" : "");
    if (found->leaking_samples) {
        lr_sentence_append(&verdict, "%.2f at sample %zu", found->max_abs_t, found->sample);
    } else {
        lr_sentence_append(&verdict, "%.2f for the pair of samples %zu and %zu", pairs->max_abs_t,
                           pairs->sample, pairs->second_sample);
    }
    lr_sentence_append(&verdict, ", above the threshold of %.2f%s",
                       found->leaking_samples ? found->threshold : pairs->threshold,
                       after_stages(&result->search).text);
    return verdict;
}

/* For a job that found no leak. */
static lr_sentence hidden_leak_warning(const lr_signal_facts *facts)
{
    if (facts->outlying.count) {
        return (lr_sentence){"the outliers among the traces inflate the variance, and can "
                             "hide a leak: find their cause, and measure again or leave them out"};
    }
    if (facts->saturated.count) {
        return (lr_sentence){"the saturated samples can show no leak: lower the gain and measure "
                             "again, or leave them out"};
    }
    return facts->alignment_unconfirmed ? (lr_sentence){LR_UNCONFIRMED_ALIGNMENT}
                                        : (lr_sentence){""};
}

static lr_sentence ttest_warning(const lr_ttest_result *result)
{
    if (result->orders[0].max_abs_t == 0) {
        return (lr_sentence){
            "t is exactly 0 at every sample, which noise does not give: the samples "
            "may be constant, or the groups the same traces"};
    }
    for (unsigned i = 0; i < result->order; i++) {
        if (result->orders[i].unconfirmed_samples || result->pairs.unconfirmed) {
            return (lr_sentence){
                "|t| passes the threshold only because the smaller group varies "
                "less, which coarse or skewed noise can cause: test large groups of "
                "equal size"};
        }
    }
    if (result->outliers_uneven) {
        return (lr_sentence){"one group has more than its share of the outliers that were dropped, "
                             "so they may be the leak: find their cause"};
    }
    return hidden_leak_warning(&result->signal);
}

static bool was_tried_before(const lr_search_log *search, size_t candidate, const char *stage)
{
    for (const lr_tried *tried = search->tried; tried < search->tried + candidate; tried++) {
        for (size_t i = 0; i < tried->stage_count; i++) {
            if (strcmp(tried->stages[i].text, stage) == 0) {
                return true;
            }
        }
    }
    return false;
}

static lr_sentence ttest_coverage(const lr_ttest_result *result)
{
    const lr_search_log *search = &result->search;
    lr_sentence stages = {""}, lines = {""};
    for (size_t candidate = 0; candidate < search->tried_count; candidate++) {
        for (size_t i = 0; i < search->tried[candidate].stage_count; i++) {
            const char *stage = search->tried[candidate].stages[i].text;
            if (!was_tried_before(search, candidate, stage)) {
                lr_sentence_append(&stages, "%s%s", *stages.text ? ", " : "", stage);
            }
        }
    }
    const lr_windows *windows = &result->signal.options.windows;
    lr_sentence_append(
        &lines,
        "Covered: groups of %zu and %zu traces, samples %s, order%s%u.\n"
        "Stages tried: %s.\n"
        "Smallest effect: %.3g standard deviations of the noise. Means that differ "
        "by that much at one sample are found in %.0f%% of runs.\n",
        result->group_sizes[0], result->group_sizes[1],
        lr_format_windows(windows->count ? windows : &(lr_windows){1, {result->samples}}).text,
        result->order > 1 ? "s 1 to " : " ", result->order, *stages.text ? stages.text : "none",
        result->smallest_effect, 100 * LR_TTEST_POWER);
    const lr_ttest_pairs *pairs = &result->pairs;
    if (result->order > 1) {
        lr_sentence_append(&lines, "Pairs of samples: %zu tested, up to %zu apart.\n",
                           pairs->tested, pairs->distance);
    }
    if (*result->pairs_left_out.text) {
        lr_sentence_append(&lines, "Left out: %s.\n", result->pairs_left_out.text);
    }
    return lines;
}

lr_verdict lr_ttest_verdict(const lr_ttest_result *result)
{
    lr_verdict verdict = {.grade = LR_LEAKS};
    lr_sentence_append(&verdict.headline, "Verdict: %s.", lr_ttest_finding(result).text);
    if (!lr_ttest_leaking_order(result)) {
        verdict.grade = LR_NOT_FOUND;
        verdict.detail = ttest_coverage(result);
        verdict.warning = ttest_warning(result);
        verdict.limits =
            (lr_sentence){"More traces, other inputs or a higher order may still show one.\n"};
    }
    return verdict;
}

static size_t count_leaking(const lr_snr_result *result, const lr_subkey_snr **strongest)
{
    size_t count = 0;
    for (size_t i = 0; i < result->subkey_count; i++) {
        const lr_subkey_snr *subkey = &result->subkeys[i];
        if (lr_snr_stands_out(result, subkey, 0) &&
            (count++ == 0 ||
             lr_snr_at_peak(result, subkey, 0) > lr_snr_at_peak(result, *strongest, 0))) {
            *strongest = subkey;
        }
    }
    return count;
}

const char *lr_snr_noun(const lr_snr_result *result)
{
    return *result->labels.text ? "variable" : "subkey";
}

lr_phrase lr_snr_place(const lr_snr_result *result, const lr_subkey_snr *subkey, size_t peak)
{
    lr_phrase place;
    if (result->signal.pairs) {
        snprintf(place.text, sizeof place.text, "%zu and %zu", subkey->peaks[peak],
                 subkey->second_samples[peak]);
    } else {
        snprintf(place.text, sizeof place.text, "%zu", subkey->peaks[peak]);
    }
    return place;
}

static lr_sentence snr_finding(const lr_snr_result *result)
{
    const lr_subkey_snr *strongest = result->subkeys;
    size_t count = count_leaking(result, &strongest);
    lr_sentence verdict = {""};
    if (count == 0) {
        lr_sentence_append(&verdict, "no leak found in %zu traces, under %s", result->traces,
                           *result->labels.text ? "these labels" : "this key, target and model");
    } else {
        lr_sentence_append(&verdict,
                           "a leak in %zu of %zu %s%s; the highest SNR is %.3g, for %s %zu "
                           "at sample%s %s%s",
                           count, result->subkey_count, lr_snr_noun(result),
                           lr_plural(result->subkey_count), lr_snr_at_peak(result, strongest, 0),
                           lr_snr_noun(result), strongest->index, result->signal.pairs ? "s" : "",
                           lr_snr_place(result, strongest, 0).text,
                           after_stages(&result->search).text);
        const lr_tried *first = result->search.tried, *chosen = first + result->search.chosen;
        if (first && (chosen->target != first->target || chosen->decrypts != first->decrypts)) {
            lr_sentence_append(&verdict, ", under --target %s%s", chosen->target,
                               chosen->decrypts ? " --decrypt" : "");
        }
    }
    return verdict;
}

lr_verdict lr_snr_verdict(const lr_snr_result *result)
{
    const lr_subkey_snr *strongest = result->subkeys;
    lr_verdict verdict = {.grade = LR_LEAKS};
    if (count_leaking(result, &strongest) == 0) {
        verdict.grade = LR_NOT_FOUND;
        verdict.warning = hidden_leak_warning(&result->signal);
    }
    lr_sentence_append(&verdict.headline, "Verdict: %s.", snr_finding(result).text);
    return verdict;
}
