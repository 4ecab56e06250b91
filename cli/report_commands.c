#include "report_commands.h"

#include "output.h"
#include "report.h"

#include <inttypes.h>
#include <string.h>

enum { IMPLIED_CURVE_POINTS = 10 };

static bool has_one_key(const set_subject *attacked, lr_range traces)
{
    const lr_set *set = &attacked->set;
    lr_key key = attacked->key;
    traces.end = traces.end < set->traces->rows ? traces.end : set->traces->rows;
    /* If these fail, the attack says why. */
    bool readable = !key.size && set->keys && traces.begin < traces.end &&
                    lr_set_check_rows(set, set->keys, NULL) == LR_OK;
    return (!readable || lr_source_fixed_key(set->keys, traces, &key, NULL) == LR_OK) && key.size;
}

void report_prepare_attack(const invocation *call, const attack_data_paths *data,
                           const set_subject *attacked, lr_attack_options *options)
{
    options->keep_timelines = call->report.path || data->timelines;
    if (!options->curve_points &&
        (data->curves || (call->report.path && has_one_key(attacked, options->traces)))) {
        options->curve_points = IMPLIED_CURVE_POINTS;
    }
}

static lr_status render_attack(const void *result, const lr_report_options *options, FILE *stream,
                               lr_error *error)
{
    return lr_attack_report(result, options, stream, error);
}

static void add_distinguishers(report_draft *draft, const lr_attack_options *options,
                               const lr_attack_result *result)
{
    lr_sentence names = {""};
    for (size_t i = 0; i < result->result_count; i++) {
        const char *name = result->results[i].distinguisher;
        const lr_profile_finding *profile = &result->results[i].scores.profile;
        lr_sentence_append(&names, "%s%s", i ? ", " : "", name);
        if (strcmp(name, "mia") == 0) {
            lr_sentence_append(&names, " (bins %s)", lr_format_bins(options->bins).text);
        } else if (strcmp(name, "lra") == 0) {
            lr_sentence_append(&names, " (degree %u)", options->lra_degree);
        } else if (strcmp(name, "window") == 0) {
            lr_sentence_append(&names, " (%u samples)", options->window);
        } else if (profile->traces) {
            const lr_signal_facts *signal = &result->profile_signal;
            lr_sentence_append(&names, " (%zu points; %zu profiling traces used and %zu dropped%s)",
                               profile->points, profile->traces, lr_signal_dropped(signal),
                               signal->swollen.count ? "; their stray values replaced" : "");
        }
    }
    report_setting(draft, "Attacks", "%s", names.text);
}

lr_status report_attack(const invocation *call, const set_settings *set,
                        const set_subject *attacked, const lr_attack_options *options,
                        const lr_attack_result *result, const lr_sentence *doubt, lr_error *error)
{
    static const char *const origins[] = {
        [LR_KEY_NONE] = "not known",
        [LR_KEY_GIVEN] = "given, and used only to rank",
        [LR_KEY_FROM_SET] = "from the set, and used only to rank",
        [LR_KEY_VARIES] = "varies between the traces",
    };
    if (!call->report.path) {
        return LR_OK;
    }
    report_draft draft = {render_attack, result, .doubt = *doubt};
    report_traces(&draft, result->traces, set, &result->signal);
    report_target(&draft, attacked);
    report_setting(&draft, "Key", "%s", origins[result->key_origin]);
    add_distinguishers(&draft, options, result);
    if (result->ranked) {
        report_setting(&draft, "Rank", "within %g bit%s, at %zu number%s of traces", options->bits,
                       options->bits == 1 ? "" : "s", result->curve_count,
                       lr_plural(result->curve_count));
    }
    return report_write(call, &draft, error);
}

static lr_status render_ttest(const void *result, const lr_report_options *options, FILE *stream,
                              lr_error *error)
{
    return lr_ttest_report(result, options, stream, error);
}

lr_status report_ttest(const invocation *call, const set_settings *set,
                       const ttest_outcome *outcome, lr_error *error)
{
    if (!call->report.path) {
        return LR_OK;
    }
    const lr_ttest_result *result = &outcome->result;
    report_draft draft = {render_ttest, .result = result};
    report_traces(&draft, result->group_sizes[0] + result->group_sizes[1], set, &result->signal);
    for (size_t i = 0; i < 2; i++) {
        report_setting(&draft, i ? "Group 1" : "Group 0", "%zu traces, %s %s",
                       result->group_sizes[i], outcome->labels ? "labelled in" : "from",
                       outcome->labels ? outcome->labels : outcome->sets[i]);
    }
    report_setting(&draft, "Highest order", "%u", result->order);
    report_setting(&draft, "Threshold", "%s", ttest_threshold_reason(outcome).text);
    return report_write(call, &draft, error);
}

static lr_status render_snr(const void *result, const lr_report_options *options, FILE *stream,
                            lr_error *error)
{
    return lr_snr_report(result, options, stream, error);
}

lr_status report_snr(const invocation *call, const set_settings *set, const set_subject *measured,
                     const lr_snr_result *result, lr_error *error)
{
    if (!call->report.path) {
        return LR_OK;
    }
    report_draft draft = {render_snr, .result = result};
    report_traces(&draft, result->traces, set, &result->signal);
    report_target(&draft, measured);
    report_setting(&draft, "Key", "%s", measured->key.size ? "given" : "from the set");
    return report_write(call, &draft, error);
}

static lr_status render_compare(const void *result, const lr_report_options *options, FILE *stream,
                                lr_error *error)
{
    return lr_compare_report(result, options, stream, error);
}

lr_status report_compare(const invocation *call, const set_settings *set,
                         const compare_subject *subject, uint64_t seed, const lr_comparison *result,
                         lr_error *error)
{
    static const char *const samplings[] = {
        [LR_SIMULATED] = "each with a key and simulated traces of its own",
        [LR_DISJOINT] = "on disjoint subsets",
        [LR_RESAMPLED] = "on subsets that overlap; the intervals are widened for that",
    };
    if (!call->report.path) {
        return LR_OK;
    }
    report_draft draft = {render_compare, .result = result};
    if (subject->scenario) {
        lr_sentence_append(&draft.subject, "The simulated scenario %s, with noise %g",
                           subject->scenario, subject->noise);
        report_setting(&draft, "Order", "%u", result->signal.options.order);
    } else {
        report_traces(&draft, result->traces, set, &result->signal);
    }
    lr_sentence_append(&draft.subject, ", target %s, model %s", subject->target, subject->model);
    report_setting(&draft, "Subkeys", "%zu, with %zu guesses each", result->subkeys,
                   result->guesses);
    report_setting(&draft, "Experiments", "%zu, %s", result->experiments,
                   samplings[result->sampling]);
    report_setting(&draft, "Seed", "%" PRIu64, seed);
    return report_write(call, &draft, error);
}
