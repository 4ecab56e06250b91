#include "preprocessing.h"

#include "json.h"
#include "output.h"

#include <stdio.h>

const cli_option alignment_options[] = {
    {"align", "A:B", "Align every trace on these samples of the first", parse_range,
     .offset = offsetof(lr_signal_options, align)},
    {"max-shift", "N", "The greatest shift, either way (default: as the traces need)", parse_count,
     .offset = offsetof(lr_signal_options, max_shift)},
    {0},
};

const cli_option product_options[] = {
    {"order", "N", "1 (default), or 2 for centred products of pairs of samples", parse_small_count,
     .offset = offsetof(lr_signal_options, order)},
    {"pair-distance", "N", "Pair samples at most N apart (default: by trace length)",
     parse_distance, .offset = offsetof(lr_signal_options, pair_distance)},
    {0},
};

void signal_print(const lr_signal_facts *facts)
{
    fputs(lr_signal_account(facts).text, stdout);
}

static json_t *alignment_json(const lr_signal_facts *facts)
{
    json_t *object = json_object();
    json_put(&object, "max_shift", json_of_count(facts->options.max_shift));
    json_put(&object, "least_shift", json_integer(facts->least_shift));
    json_put(&object, "greatest_shift", json_integer(facts->greatest_shift));
    json_put(&object, "median_match", json_of_number(facts->match));
    json_put(&object, "unmatched_traces", json_of_findings(&facts->unmatched));
    json_put(&object, "undone", json_boolean(facts->alignment_undone));
    return object;
}

void signal_put_json(json_t **object, const lr_signal_facts *facts)
{
    json_put(object, "dropped", json_of_count(lr_signal_dropped(facts)));
    json_put(object, "dead_traces", json_of_findings(&facts->dead));
    json_put(object, "wild_traces", json_of_findings(&facts->wild));
    json_put(object, "outlying_traces", json_of_findings(&facts->outlying));
    json_put(object, "constant_traces", json_of_findings(&facts->constant));
    json_put(object, "saturated_samples", json_of_findings(&facts->saturated));
    json_put(object, "swollen_samples", json_of_findings(&facts->swollen));
    if (facts->options.align.end) {
        json_put(object, "alignment", alignment_json(facts));
    }
    if (facts->pairs) {
        json_put(object, "pairs", json_of_count(facts->pairs));
        json_put(object, "pair_distance", json_of_count(facts->options.pair_distance));
    }
}
