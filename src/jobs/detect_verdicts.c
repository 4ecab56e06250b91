/* The verdicts of the t-test and of the signal-to-noise ratio. */
#include <leakrank/verdict.h>

lr_sentence lr_ttest_finding(const lr_ttest_result *result)
{
    lr_sentence verdict = {""};
    unsigned order = lr_ttest_leaking_order(result);
    if (order == 0) {
        lr_sentence_append(&verdict, "no leak found in %zu traces, %s order %u",
                           result->group_sizes[0] + result->group_sizes[1],
                           result->order > 1 ? "up to" : "at", result->order);
        return verdict;
    }
    const lr_ttest_order *found = &result->orders[order - 1];
    lr_sentence_append(
        &verdict, "leaks at order %u%s: |t| is %.2f at sample %zu, above the threshold of %.2f",
        order, result->signal.replaced.count ? ", but only without stray values" : "",
        found->max_abs_t, found->sample, found->threshold);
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
    if (result->outliers_uneven) {
        return (lr_sentence){"one group has more than its share of the outliers that were dropped, "
                             "so they may be the leak: find their cause"};
    }
    return hidden_leak_warning(&result->signal);
}

lr_verdict lr_ttest_verdict(const lr_ttest_result *result)
{
    lr_verdict verdict = {0};
    lr_sentence_append(&verdict.headline, "Verdict: %s.", lr_ttest_finding(result).text);
    if (!lr_ttest_leaking_order(result)) {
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

static lr_sentence snr_finding(const lr_snr_result *result)
{
    const lr_subkey_snr *strongest = result->subkeys;
    size_t count = count_leaking(result, &strongest);
    lr_sentence verdict = {""};
    if (count == 0) {
        lr_sentence_append(&verdict,
                           "no leak found in %zu traces, under this key, target and model",
                           result->traces);
    } else {
        lr_sentence_append(
            &verdict,
            "a leak in %zu of %zu subkey%s; the highest SNR is %.3g, for subkey %zu at sample %zu",
            count, result->subkey_count, lr_plural(result->subkey_count),
            lr_snr_at_peak(result, strongest, 0), strongest->index, strongest->peaks[0]);
    }
    return verdict;
}

/* The ratio cannot be tried with wild traces kept: one glitch in a small class passes for a leak.
 */
static lr_sentence snr_warning(const lr_snr_result *result)
{
    const lr_subkey_snr *strongest = result->subkeys;
    if (count_leaking(result, &strongest) > 0) {
        return result->signal.outlying.count || result->signal.replaced.count
                   ? (lr_sentence){"the noise is not normal, so an odd value in a small class can "
                                   "pass for a leak: check it with `attack`"}
                   : (lr_sentence){""};
    }
    return result->signal.wild.count
               ? (lr_sentence){"the wild traces that were dropped may be the leak: `attack` tries "
                               "with them too"}
               : hidden_leak_warning(&result->signal);
}

lr_verdict lr_snr_verdict(const lr_snr_result *result)
{
    lr_verdict verdict = {.warning = snr_warning(result)};
    lr_sentence_append(&verdict.headline, "Verdict: %s.", snr_finding(result).text);
    return verdict;
}
