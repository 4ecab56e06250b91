/* The tree of an attack. */
#include "attacks/distinguishers.h"
#include "base/sizes.h"
#include "output/html/page.h"
#include "output/members.h"
#include "output/summary.h"

static json_t *subkey_node(const lr_attack_result *attack, const lr_distinguisher_result *result,
                           size_t row)
{
    const lr_subkey_result *subkey = &result->subkeys[row];
    const lr_scores *scores = &result->scores;
    json_t *node = json_object();
    LR_PUT(&node, "index", subkey->index);
    LR_PUT(&node, "best", subkey->best);
    LR_PUT(&node, "score", subkey->score);
    LR_PUT(&node, "sample", subkey->sample);
    LR_PUT(&node, "margin", subkey->margin);
    LR_PUT(&node, "tied", subkey->tied);
    if (attack->ranked) {
        LR_PUT(&node, "truth", subkey->truth);
        LR_PUT(&node, "rank", subkey->rank);
        LR_PUT(&node, "best_case_rank", subkey->best_case_rank);
        LR_PUT(&node, "found", lr_subkey_is_found(attack, result, row));
    }
    if (attack->ranked && scores->predictions.classes) {
        LR_PUT(&node, "perceived_information",
               scores->statistic[row * scores->guesses + subkey->truth]);
    }
    if (attack->signal.pairs) {
        LR_PUT(&node, "second_sample", subkey->second_sample);
    }
    if (scores->weight_count) {
        size_t first = (row * scores->guesses + subkey->best) * scores->weight_count;
        json_t *weights = json_array();
        for (size_t bit = 0; bit < scores->weight_count; bit++) {
            LR_PUSH(&weights, scores->weights[first + bit]);
        }
        LR_PUT(&node, "weights", weights);
    }
    return node;
}

static json_t *waveform_node(const lr_waveform_finding *waveform)
{
    json_t *node = json_object();
    LR_PUT(&node, "found", waveform->found);
    LR_PUT(&node, "evidence", waveform->evidence);
    LR_PUT(&node, "needed", waveform->needed);
    if (waveform->found) {
        const size_t ends[] = {waveform->samples.begin, waveform->samples.end};
        LR_PUT(&node, "samples", lr_counts_node(ends, 2));
    }
    return node;
}

static json_t *profile_node(const lr_profile_finding *profile)
{
    json_t *node = json_object();
    LR_PUT(&node, "traces", profile->traces);
    LR_PUT(&node, "points", profile->points);
    LR_PUT(&node, "silent_subkeys", profile->silent_subkeys);
    LR_PUT(&node, "masked_subkeys", profile->masked_subkeys);
    LR_PUT(&node, "silent_masks", profile->silent_masks);
    LR_PUT(&node, "pair_width", profile->pair_width);
    LR_PUT(&node, "singular", profile->singular);
    LR_PUT(&node, "far", profile->mismatched);
    return node;
}

static json_t *curve_node(const lr_curve_point *curve, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *point = lr_bounds_node(&curve[i].rank);
        LR_PUT(&point, "traces", curve[i].traces);
        LR_PUSH(&list, point);
    }
    return list;
}

/* `depth` is the length of a third dimension, or 0. */
static json_t *guess_table(const lr_scores *scores, const void *data, lr_type type, size_t depth)
{
    return lr_array_node(
        (lr_array_view){data, type, {scores->subkeys, scores->guesses, depth}, depth ? 3 : 2});
}

static json_t *result_node(const lr_attack_result *attack, const lr_distinguisher_result *result)
{
    _Static_assert(sizeof(size_t) == sizeof(int64_t), "the samples are given as int64");
    const lr_scores *scores = &result->scores;
    const lr_index_list tied = lr_tied_subkeys(result);
    json_t *node = json_object(), *subkeys = json_array();
    for (size_t row = 0; row < scores->subkeys; row++) {
        LR_PUSH(&subkeys, subkey_node(attack, result, row));
    }
    LR_PUT(&node, "distinguisher", result->distinguisher);
    LR_PUT(&node, "statistic", result->statistic);
    LR_PUT(&node, "best_key", lr_key_node(result->best_key, result->best_key_size));
    LR_PUT(&node, "best_key_is_master", result->best_key_is_master);
    LR_PUT(&node, "tied_subkeys", lr_counts_node(tied.indices, tied.count));
    LR_PUT(&node, "complement_ties", scores->complement_ties);
    if (attack->ranked) {
        LR_PUT(&node, "recovered", lr_attack_recovered(attack, result));
        LR_PUT(&node, "rank", lr_bounds_node(&result->rank));
    }
    if (attack->curve_count) {
        LR_PUT(&node, "curve", curve_node(result->curve, attack->curve_count));
        LR_PUT(&node, "traces_to_disclosure",
               result->disclosure ? lr_count_node(result->disclosure) : json_null());
    }
    if (scores->waveform.sought) {
        LR_PUT(&node, "waveform", waveform_node(&scores->waveform));
    }
    if (scores->profile.traces) {
        LR_PUT(&node, "profile", profile_node(&scores->profile));
    }
    LR_PUT(&node, "subkeys", subkeys);
    LR_PUT(&node, "_scores", guess_table(scores, scores->log_likelihood, LR_F64, 0));
    LR_PUT(&node, "_statistics", guess_table(scores, scores->statistic, LR_F64, 0));
    LR_PUT(&node, "_samples", guess_table(scores, scores->sample, LR_I64, 0));
    LR_PUT(&node, "_weights", guess_table(scores, scores->weights, LR_F64, scores->weight_count));
    return node;
}

static json_t *verdict_node(const lr_attack_result *attack)
{
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    const lr_index_list contradicted = lr_attack_contradicted(attack);
    json_t *node = lr_bounds_node(&strongest->rank);
    LR_PUT(&node, "distinguisher", strongest->distinguisher);
    LR_PUT(&node, "contradicted_subkeys", lr_counts_node(contradicted.indices, contradicted.count));
    LR_PUT(&node, "all_tie", strongest->all_tie);
    LR_PUT(&node, "found_nothing", lr_attack_found_nothing(attack));
    return node;
}

static json_t *later_rounds_node(const lr_attack_result *attack)
{
    json_t *list = json_array();
    for (size_t i = 0; i < attack->later_round_count; i++) {
        const lr_later_round *round = &attack->later_rounds[i];
        json_t *node = json_object();
        LR_PUT(&node, "subkeys", lr_key_node(round->subkeys, attack->target.all_subkeys));
        LR_PUT(&node, "found", round->found);
        if (attack->ranked) {
            LR_PUT(&node, "rank", lr_bounds_node(&round->rank));
        }
        LR_PUSH(&list, node);
    }
    return list;
}

static json_t *table_node(const lr_attack_result *attack)
{
    json_t *node = json_object();
    LR_PUT(&node, "guesses", attack->target.guesses);
    LR_PUT(&node, "texts", attack->target.texts);
    LR_PUT(&node, "uses", attack->target.uses_ciphertexts ? "ciphertexts" : "plaintexts");
    LR_PUT(&node, "doubt", *attack->table_warning.text ? attack->table_warning.text : NULL);
    return node;
}

static json_t *timeline_row(const lr_timeline *timeline, const float *rows, size_t row)
{
    const size_t samples = lr_range_length(timeline->samples);
    return lr_array_node((lr_array_view){rows + row * samples, LR_F32, {samples}, 1});
}

static json_t *timeline_table(const lr_attack_result *attack)
{
    json_t *table = json_array();
    lr_push_column(&table, lr_count_node(attack->first_sample), "%s",
                   attack->signal.pairs ? "pair" : "sample");
    lr_push_column(&table, lr_vector_node(attack->mean_trace, attack->mean_length), "mean");
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        const lr_timeline *timeline = &result->scores.timeline;
        for (size_t row = 0; timeline->others && row < result->scores.subkeys; row++) {
            const size_t index = result->subkeys[row].index;
            if (timeline->marked_guess[row] != SIZE_MAX) {
                lr_push_column(&table, timeline_row(timeline, timeline->marked, row), "%s%zu_true",
                               result->distinguisher, index);
            }
            lr_push_column(&table, timeline_row(timeline, timeline->others, row), "%s%zu_others",
                           result->distinguisher, index);
        }
    }
    return table;
}

static json_t *curve_table(const json_t *results)
{
    static const char *const measures[] = {"log2_best_case", "log2_lower", "log2_upper"};
    json_t *table = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const json_t *curve = json_object_get(result, "curve");
        if (i == 0) {
            lr_push_column(&table, lr_gather(curve, NULL, "traces"), "traces");
        }
        for (size_t m = 0; m < LR_COUNT_OF(measures); m++) {
            lr_push_column(&table, lr_gather(curve, NULL, measures[m]), "%s_%s",
                           lr_node_text(result, "distinguisher"), measures[m]);
        }
    }
    return table;
}

static void put_settings(json_t **root, const lr_attack_result *attack,
                         const lr_attack_options *options)
{
    static const char *const origins[] = {
        [LR_KEY_NONE] = "not known",
        [LR_KEY_GIVEN] = "given; it ranks the scores, and so picks among the search's candidates",
        [LR_KEY_FROM_SET] =
            "from the set; it ranks the scores, and so picks among the search's candidates",
        [LR_KEY_VARIES] = "varies between the traces",
    };
    lr_put_setting(root, "Key", "%s", origins[attack->key_origin]);
    lr_sentence names = {""};
    for (size_t i = 0; i < attack->result_count; i++) {
        const char *name = attack->results[i].distinguisher;
        const lr_profile_finding *profile = &attack->results[i].scores.profile;
        lr_sentence_append(&names, "%s%s", i ? ", " : "", name);
        const lr_distinguisher *row = lr_distinguisher_named(name);
        unsigned needs = row ? row->needs : 0;
        if (needs & LR_NEEDS_COUNTS) {
            lr_sentence_append(&names, " (bins %s)", lr_format_bins(options->bins).text);
        } else if (needs & LR_NEEDS_DEGREE) {
            lr_sentence_append(&names, " (degree %u)", options->lra_degree);
        } else if (needs & LR_NEEDS_NEIGHBOURS) {
            lr_sentence_append(&names, " (%u samples)", options->window);
        } else if (profile->traces) {
            const lr_signal_facts *signal = &attack->profile_signal;
            lr_sentence_append(&names, " (%zu points; %zu profiling traces used and %zu dropped%s)",
                               profile->points, profile->traces, lr_signal_dropped(signal),
                               signal->replaced.count ? "; their stray values replaced" : "");
        }
    }
    lr_put_setting(root, "Attacks", "%s", names.text);
    if (attack->ranked) {
        lr_put_setting(root, "Rank",
                       attack->curve_count ? "within %g bit%s, at %zu number%s of traces"
                                           : "within %g bit%s",
                       options->bits, options->bits == 1 ? "" : "s", attack->curve_count,
                       lr_plural(attack->curve_count));
    }
}

static lr_sentence gate_rule(const lr_attack_result *attack, const lr_attack_options *options)
{
    lr_sentence rule = {""};
    lr_sentence_append(
        &rule, "Every attack must leave at least %g bits, with no doubt about the set-up.\n",
        options->require_bits);
    if (attack->gate.passed && !attack->search.found) {
        lr_sentence_append(&rule, "A wrong set-up finds no leak either, so this pass rests on the "
                                  "operator's word that the set-up is right.\n");
    }
    return rule;
}

static void fill(json_t **root, const void *result, const void *given)
{
    const lr_attack_result *attack = result;
    const lr_attack_options *options = given;
    json_t *results = json_array();
    for (size_t i = 0; i < attack->result_count; i++) {
        LR_PUSH(&results, result_node(attack, &attack->results[i]));
    }
    if (attack->ranked) {
        LR_PUT(root, "verdict", verdict_node(attack));
    } else {
        const lr_distinguisher_result *best = &attack->results[attack->verdict];
        LR_PUT(root, "best_key", lr_key_node(best->best_key, best->best_key_size));
        LR_PUT(root, "best_key_verified", attack->best_key_verified);
    }
    LR_PUT(root, "traces", attack->traces);
    LR_PUT(root, "samples", attack->samples);
    lr_put_signal(root, &attack->signal);
    if (attack->profile_signal.samples) {
        json_t *profile = json_object();
        lr_put_signal(&profile, &attack->profile_signal);
        LR_PUT(root, "profile_preprocessing", profile);
    }
    lr_put_trace_settings(root, attack->traces, options->traces, options->samples, &attack->signal);
    lr_put_predictions(root, &attack->results->scores.predictions);
    lr_put_target(root, &attack->target, attack->results->scores.subkeys);
    if (*attack->target.table_name) {
        LR_PUT(root, "table", table_node(attack));
    }
    LR_PUT(root, "key_bits", attack->key_bits);
    LR_PUT(root, "all_key_bits", attack->all_key_bits);
    if (attack->later_round_count) {
        LR_PUT(root, "later_rounds", later_rounds_node(attack));
    }
    LR_PUT(root, "assumed_cipher", attack->ranked ? NULL : attack->target.assumed_cipher);
    LR_PUT(root, "key_origin", lr_key_origin_name(attack->key_origin));
    LR_PUT(root, "_all_tie", attack->results[attack->verdict].all_tie);
    if (attack->mean_trace) {
        LR_PUT(root, "_data_table", timeline_table(attack));
    }
    if (attack->curve_count) {
        LR_PUT(root, "_curve_table", curve_table(results));
    }
    LR_PUT(root, "results", results);
    put_settings(root, attack, options);
    lr_put_search(root, &attack->search);
    lr_put_gate(root, &attack->gate, gate_rule(attack, options).text);
    lr_put_notes(root, &attack->notes);
    lr_put_verdict(root, lr_attack_verdict(attack));
}

lr_status lr_attack_tree(const lr_attack_result *result, const lr_attack_options *options,
                         lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"attack", fill, lr_attack_summary, &lr_attack_page};
    return lr_tree_create(&job, result, options, tree, error);
}
