/* The tree and the summary of a t-test. */
#include "base/sizes.h"
#include "output/html/page.h"
#include "output/members.h"
#include "output/summary.h"

static lr_sentence threshold_reason(const lr_ttest_result *result)
{
    size_t tests = result->tests;
    bool raised = false;
    for (unsigned i = 0; i < result->order; i++) {
        raised |= result->orders[i].threshold > LR_USUAL_THRESHOLD;
    }
    lr_sentence reason = {""};
    if (result->search.chosen) {
        lr_sentence_append(&reason,
                           "the threshold allows for the candidates before this one too, so that "
                           "pure noise fails one or two whole searches in a thousand");
    } else if (result->threshold_given) {
        lr_sentence_append(&reason, "the threshold was given with --threshold");
    } else if (raised) {
        lr_sentence_append(
            &reason,
            "the threshold is raised from %g for %zu test%s on groups of these sizes, so "
            "that pure noise fails one run in a thousand",
            LR_USUAL_THRESHOLD, tests, lr_plural(tests));
    } else {
        lr_sentence_append(
            &reason,
            "the threshold is the usual %g: with %zu test%s, pure noise fails fewer than one run "
            "in a thousand",
            LR_USUAL_THRESHOLD, tests, lr_plural(tests));
    }
    return reason;
}

static lr_sentence describe_group(const lr_ttest_result *result, size_t group)
{
    bool two_sets = *result->group_names[1].text;
    lr_sentence words = {""};
    lr_sentence_append(&words, "%zu traces, %s %s", result->group_sizes[group],
                       two_sets ? "from" : "labelled in",
                       result->group_names[two_sets ? group : 0].text);
    return words;
}

static void put_order(json_t **node, const lr_ttest_result *result, unsigned order)
{
    const lr_ttest_order *found = &result->orders[order - 1];
    LR_PUT(node, "order", order);
    LR_PUT(node, "max_abs_t", found->max_abs_t);
    LR_PUT(node, "sample", found->sample);
    LR_PUT(node, "threshold", found->threshold);
    LR_PUT(node, "leaks", (bool)found->leaking_samples);
    LR_PUT(node, "leaking_samples", found->leaking_samples);
    LR_PUT(node, "unconfirmed_samples", found->unconfirmed_samples);
}

static json_t *pairs_node(const lr_ttest_pairs *pairs)
{
    json_t *node = json_object();
    LR_PUT(&node, "max_abs_t", pairs->max_abs_t);
    LR_PUT(&node, "sample", pairs->sample);
    LR_PUT(&node, "second_sample", pairs->second_sample);
    LR_PUT(&node, "threshold", pairs->threshold);
    LR_PUT(&node, "leaks", pairs->leaks);
    LR_PUT(&node, "unconfirmed", pairs->unconfirmed);
    LR_PUT(&node, "tested", pairs->tested);
    LR_PUT(&node, "distance", pairs->distance);
    const lr_array_view map = {pairs->map, LR_F64, {pairs->map_side, pairs->map_side}, 2};
    LR_PUT(&node, "_map", lr_array_node(map));
    LR_PUT(&node, "_map_samples", lr_counts_node(pairs->map_samples, pairs->map_side));
    return node;
}

static void fill(json_t **root, const void *tested, const void *given)
{
    const lr_ttest_result *result = tested;
    const lr_ttest_options *options = given;
    const size_t traces = result->group_sizes[0] + result->group_sizes[1];
    const size_t length = lr_range_length(result->samples);
    json_t *orders = json_array(), *table = json_array();
    lr_push_column(&table, lr_count_node(result->samples.begin), "sample");
    lr_push_column(&table, lr_vector_node(result->mean, length), "mean");
    for (unsigned order = 1; order <= result->order; order++) {
        const double *t = result->orders[order - 1].t;
        json_t *node = json_object();
        put_order(&node, result, order);
        LR_PUT(&node, "_t", lr_vector_node(t, length));
        LR_PUSH(&orders, node);
        lr_push_column(&table, lr_vector_node(t, length), "t%u", order);
    }
    put_order(root, result, result->order);
    LR_PUT(root, "leaks_at_any_order", (bool)lr_ttest_leaking_order(result));
    LR_PUT(root, "orders", orders);
    if (result->pairs.tested) {
        LR_PUT(root, "pairs", pairs_node(&result->pairs));
    }
    LR_PUT(root, "traces", traces);
    LR_PUT(root, "samples", result->signal.samples);
    LR_PUT(root, "smallest_effect", result->smallest_effect);
    LR_PUT(root, "power", LR_TTEST_POWER);
    LR_PUT(root, "group_sizes", lr_counts_node(result->group_sizes, 2));
    LR_PUT(root, "_first_sample", result->samples.begin);
    LR_PUT(root, "_mean", lr_vector_node(result->mean, length));
    LR_PUT(root, "_data_table", table);
    lr_put_signal(root, &result->signal);
    lr_put_trace_settings(root, traces, options->traces, options->samples, &result->signal);
    lr_put_setting(root, "Group 0", "%s", describe_group(result, 0).text);
    lr_put_setting(root, "Group 1", "%s", describe_group(result, 1).text);
    lr_put_setting(root, "Highest order", "%u", result->order);
    lr_put_setting(root, "Threshold", "%s", threshold_reason(result).text);
    lr_put_search(root, &result->search);
    lr_put_gate(root, &result->gate, "No tested order may leak.");
    lr_put_verdict(root, lr_ttest_verdict(result));
}

static void summarise(const lr_tree *tree, FILE *stream)
{
    const lr_ttest_result *result = tree->result;
    lr_summary_verdict(tree, stream);
    fprintf(stream, "\n%s\nGroup 0: %s\nGroup 1: %s\n", lr_node_text(tree->root, "_subject"),
            describe_group(result, 0).text, describe_group(result, 1).text);
    lr_summary_accounts(tree, stream);
    fputs("\norder    max |t|   sample  threshold  samples leaking\n", stream);
    for (unsigned i = 0; i < result->order; i++) {
        const lr_ttest_order *found = &result->orders[i];
        fprintf(stream, "%5u %10.2f %8zu %10.2f %16zu\n", i + 1, found->max_abs_t, found->sample,
                found->threshold, found->leaking_samples);
    }
    const lr_ttest_pairs *pairs = &result->pairs;
    if (pairs->tested) {
        fprintf(stream, "pairs %10.2f %8zu %10.2f   with sample %zu%s\n", pairs->max_abs_t,
                pairs->sample, pairs->threshold, pairs->second_sample,
                pairs->leaks ? ": a leak" : "");
    }
    fprintf(stream, "Note: %s.\n", threshold_reason(result).text);
}

lr_status lr_ttest_tree(const lr_ttest_result *result, const lr_ttest_options *options,
                        lr_tree **tree, lr_error *error)
{
    static const lr_job_output job = {"ttest", fill, summarise, &lr_ttest_page};
    return lr_tree_create(&job, result, options, tree, error);
}
