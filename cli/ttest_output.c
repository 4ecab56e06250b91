#include "ttest_output.h"

#include "json.h"
#include "output.h"
#include "preprocessing.h"

#include <stdio.h>

static size_t trace_count(const lr_ttest_result *result)
{
    return result->group_sizes[0] + result->group_sizes[1];
}

lr_sentence ttest_threshold_reason(const ttest_outcome *outcome)
{
    const lr_ttest_result *result = &outcome->result;
    size_t tests = result->signal.samples * result->order;
    bool raised = false;
    for (unsigned i = 0; i < result->order; i++) {
        raised |= result->orders[i].threshold > LR_USUAL_THRESHOLD;
    }
    lr_sentence reason = {""};
    if (outcome->threshold_given) {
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

void ttest_print_summary(const ttest_outcome *outcome)
{
    const lr_ttest_result *result = &outcome->result;
    lr_verdict verdict = lr_ttest_verdict(result);
    verdict_print(&verdict);
    printf("\n%zu traces of %zu sample%s\n", trace_count(result), result->signal.samples,
           lr_plural(result->signal.samples));
    for (size_t group = 0; group < 2; group++) {
        printf("Group %zu: %zu traces, %s %s\n", group, result->group_sizes[group],
               outcome->labels ? "labelled in" : "from",
               outcome->labels ? outcome->labels : outcome->sets[group]);
    }
    signal_print(&result->signal);
    puts("\norder    max |t|   sample  threshold  samples above");
    for (unsigned i = 0; i < result->order; i++) {
        const lr_ttest_order *found = &result->orders[i];
        printf("%5u %10.2f %8zu %10.2f %14zu\n", i + 1, found->max_abs_t, found->sample,
               found->threshold, found->leaking_samples);
    }
    printf("Note: %s.\n", ttest_threshold_reason(outcome).text);
}

static json_t *order_json(const lr_ttest_result *result, unsigned order)
{
    const lr_ttest_order *found = &result->orders[order - 1];
    json_t *object = json_object();
    json_put(&object, "order", json_of_count(order));
    json_put(&object, "max_abs_t", json_of_number(found->max_abs_t));
    json_put(&object, "sample", json_of_count(found->sample));
    json_put(&object, "threshold", json_of_number(found->threshold));
    json_put(&object, "leaks", json_boolean(found->leaking_samples));
    json_put(&object, "leaking_samples", json_of_count(found->leaking_samples));
    return object;
}

json_t *ttest_json(const ttest_outcome *outcome)
{
    const lr_ttest_result *result = &outcome->result;
    json_t *orders = json_array();
    for (unsigned order = 1; order <= result->order; order++) {
        json_push(&orders, order_json(result, order));
    }
    json_t *object = order_json(result, result->order);
    json_put(&object, "leaks_at_any_order", json_boolean(lr_ttest_leaking_order(result)));
    json_put(&object, "orders", orders);
    json_put(&object, "traces", json_of_count(trace_count(result)));
    json_put(&object, "samples", json_of_count(result->signal.samples));
    json_put(&object, "group_sizes",
             json_pack("[oo]", json_of_count(result->group_sizes[0]),
                       json_of_count(result->group_sizes[1])));
    signal_put_json(&object, &result->signal);
    return object;
}
