#include "jobs/attack/large.h"

#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <strings.h>

/* In predictions for each subkey, guess, occurring text and sample. MIA takes a few nanoseconds for
 * each, so this is some seconds of it, as in the budget for other targets. */
static const double QUICK_PREDICTIONS = 0x1p31;

static double count_in(lr_range range, size_t whole)
{
    size_t end = lr_min(range.end, whole);
    return (double)(end - lr_min(range.begin, end));
}

bool lr_large_is_over_budget(const lr_set *set, const lr_target *target,
                             const lr_attack_options *options)
{
    bool is_full = options->search == LR_SEARCH_FULL ||
                   (options->search == LR_SEARCH_DEFAULT && options->require_bits >= 0);
    double texts = fmin(count_in(options->traces, set->traces->rows), (double)target->inputs);
    double samples = count_in(options->samples, set->traces->columns);
    return target->info.is_large && !is_full &&
           (double)(target->info.subkeys * target->info.guesses) * texts * samples >
               QUICK_PREDICTIONS;
}

static size_t count_results(const char *names, const lr_attack_options *options)
{
    size_t count = names ? 1 : 3 + (options->profile != NULL);
    for (; names && *names; names++) {
        count += *names == ',';
    }
    return count;
}

lr_status lr_large_reserve(const lr_setups *setups, const lr_attack_options *options,
                           const lr_resources *resources, lr_resources *rest, lr_error *error)
{
    const lr_target *target = setups->items->target;
    *rest = lr_copy_resources(resources);
    if (!target->info.is_large) {
        return LR_OK;
    }
    /* A search holds its best results, its latest and their combination. */
    size_t results = count_results(setups->items->distinguishers, options);
    size_t held =
        options->search == LR_SEARCH_OFF ? results : 2 * results + !setups->items->distinguishers;
    held += options->curve_points ? results : 0;
    size_t bytes =
        held * target->info.subkeys * target->info.guesses * (2 * sizeof(double) + sizeof(size_t)) +
        lr_target_bytes(target);
    for (size_t i = 0; i < setups->target_count; i++) {
        bytes += lr_target_bytes(setups->targets[i]);
    }
    if (bytes >= lr_memory_limit(resources)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: the table and its scores alone take %zu MiB. Raise "
                       "--memory, or give fewer --subkeys or distinguishers",
                       target->table_name, (bytes >> 20) + 1);
    }
    rest->memory = lr_memory_limit(resources) - bytes;
    return LR_OK;
}

static void note_distinguishers(const lr_target *target, bool over_budget, lr_search_log *log)
{
    lr_sentence line = {""};
    for (size_t i = 0; lr_distinguisher_at(i); i++) {
        const lr_distinguisher *row = lr_distinguisher_at(i);
        if (!row->takes_large_tables && !(row->needs & LR_NEEDS_PREDICTIONS)) {
            lr_sentence_append(&line, "%s%s", *line.text ? ", " : "", row->name);
        }
    }
    lr_sentence_append(&line, ": they take no table this large");
    lr_search_not_tried(log, line.text);
    if (over_budget) {
        lr_search_not_tried(log, "mia and lra: over the budget on a table this large; name them in "
                                 "--with, or give --search full");
    } else if (target->wide.shares_levels) {
        lr_search_not_tried(log, "mia: the table has over 256 distinct leakages");
    }
}

void lr_large_report(const lr_set *set, const lr_setups *setups, const lr_attack_options *options,
                     lr_attack_result *result)
{
    const lr_target *target = setups->items->target;
    if (!target->info.is_large || lr_attack_recovered(result, &result->results[result->verdict])) {
        return;
    }
    lr_search_log *log = &result->search;
    bool over_budget = lr_large_is_over_budget(set, target, options);
    if (!options->distinguishers || strcasecmp(options->distinguishers, "all") == 0) {
        note_distinguishers(target, over_budget && !options->distinguishers, log);
    }
    if (options->profile) {
        lr_search_not_tried(log, "templates for shares, and the removal of other subkeys' leakage: "
                                 "they take no table this large");
    }
    if (options->search != LR_SEARCH_OFF) {
        lr_search_not_tried(
            log, "the survey with the key, and the scan for shares: they take no table this "
                 "large. --order 2 pairs nearby samples");
    }
    if (options->search != LR_SEARCH_OFF && over_budget) {
        lr_search_not_tried(log,
                            "alignment and filters: over the budget on a table this large; pin "
                            "them, or give --search full");
    }
    /* A gate on a smaller table would have sought the shares. */
    if (result->gate.passed && options->search != LR_SEARCH_OFF && options->signal.order != 2 &&
        !log->found) {
        lr_gate_fail(&result->gate,
                     "no shares were sought on a table this large, so a masked device "
                     "would pass. Gate --order 2, and the first order under --search off");
    }
}
