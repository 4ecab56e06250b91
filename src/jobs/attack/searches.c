#include "jobs/attack/searches.h"

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "jobs/attack/candidate.h"
#include "jobs/attack/combine.h"
#include "jobs/attack/find_shares.h"
#include "jobs/attack/large.h"
#include "jobs/attack/prospects.h"
#include "jobs/search_log.h"

#include <stdlib.h>

typedef struct {
    const lr_attack_options *options;
    lr_combination *combinations; /* one for each round key, with room for each set-up; or NULL */
} attacking;

static lr_combination *combination_for(lr_combination *all, const lr_target *target)
{
    while (all->target && !lr_same_round_key(all->target, target)) {
        all++;
    }
    return all;
}

static lr_status run_with(const attacking *job, const char *distinguishers, const lr_setup *setup,
                          lr_views views, const lr_resources *resources, lr_attack_result *result,
                          lr_outcome *outcome, lr_error *error)
{
    lr_attack_options options = *job->options;
    options.distinguishers = distinguishers;
    LR_TRY(lr_attack_candidate(options, setup, views, resources, result, outcome, error));
    return job->combinations && setup->role != LR_CHECK
               ? lr_combination_offer(combination_for(job->combinations, setup->target),
                                      setup->target, result, error)
               : LR_OK;
}

static lr_status run(const void *job, const lr_setup *setup, lr_views views,
                     const lr_resources *resources, void *result, lr_outcome *outcome,
                     lr_error *error)
{
    return run_with(job, setup->distinguishers, setup, views, resources, result, outcome, error);
}

/* The table's first distinguisher is the cheapest. */
static lr_status glance(const void *job, const lr_setup *setup, lr_views views,
                        const lr_resources *resources, void *result, lr_outcome *outcome,
                        lr_error *error)
{
    return run_with(job, lr_distinguisher_at(0)->name, setup, views, resources, result, outcome,
                    error);
}

static lr_status survey(const void *job, const lr_look *look, lr_prospect *prospects,
                        lr_error *error)
{
    const lr_key *key = &((const attacking *)job)->options->key;
    return (look->setups[0]->by_shares ? lr_find_shares : lr_find_prospects)(key, look, prospects,
                                                                             error);
}

static lr_status confirm(const void *job, const lr_setup *setup, const lr_view *view,
                         const lr_resources *resources, double *evidence, lr_error *error)
{
    return lr_confirm_prospect(&((const attacking *)job)->options->key, setup, view, resources,
                               evidence, error);
}

static void free_result(void *result)
{
    lr_attack_result_free(result);
}

/* Whether the options ask for more than the verdict, which the cheapest attack may settle. */
static bool wants_every_result(const lr_attack_options *options)
{
    lr_attack_options usual = lr_attack_defaults();
    return options->search == LR_SEARCH_OFF || options->distinguishers ||
           (options->curve_points && !options->curve_is_implied) || options->profile ||
           options->bins.rule != usual.bins.rule || options->lra_degree != usual.lra_degree ||
           options->window != usual.window;
}

static void note_left_out(const lr_setup *setup, lr_search_log *log)
{
    lr_sentence line = {""};
    for (size_t i = 1; lr_distinguisher_at(i); i++) {
        const lr_distinguisher *row = lr_distinguisher_at(i);
        if (!(row->needs & (LR_NEEDS_PROFILE | LR_NEEDS_PREDICTIONS)) &&
            (setup->order == 1 || row->suits_products) &&
            lr_suit_target(&row, setup->target, NULL) == LR_OK) {
            lr_sentence_append(&line, "%s%s", *line.text ? ", " : "", row->name);
        }
    }
    if (*line.text) {
        lr_sentence_append(&line, ": not needed after cpa. --with all runs them");
        lr_search_not_tried(log, line.text);
    }
}

static lr_status search(const lr_set *set, const attacking *job, lr_setup *setups,
                        size_t setup_count, const lr_resources *resources, lr_attack_result *result,
                        const lr_setup **chosen, lr_error *error)
{
    const lr_attack_options *options = job->options;
    lr_search whole = {.set = set,
                       .profile = options->profile,
                       .traces = options->traces,
                       .profile_traces = options->profile_traces,
                       .samples = options->samples,
                       .signal = options->signal,
                       .effort = options->search,
                       .gated = options->require_bits >= 0,
                       .keep_overlay = options->keep_timelines && !options->predictions,
                       .only_repairs = lr_large_is_over_budget(set, setups->target, options),
                       .key_bits = setups->target->info.key_bits,
                       .setups = setups,
                       .setup_count = setup_count,
                       .result_bytes = sizeof *result,
                       .run = run,
                       .glance = wants_every_result(options) ? NULL : glance,
                       .survey = survey,
                       .confirm = confirm,
                       .free = free_result,
                       .job = job};
    return lr_search_run(&whole, resources, result, &result->search, chosen, error);
}

lr_status lr_search_setup(const lr_set *set, const lr_attack_options *options, lr_setup *setup,
                          const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    return search(set, &(attacking){options, NULL}, setup, 1, resources, result, NULL, error);
}

lr_status lr_search_setups(const lr_set *set, const lr_attack_options *options, lr_setups *setups,
                           const lr_resources *resources, lr_attack_result *result,
                           const lr_setup **chosen, lr_error *error)
{
    /* A list of distinguishers pins the results. */
    bool combines = options->search != LR_SEARCH_OFF && !setups->items->distinguishers;
    lr_combination *combinations = calloc(setups->count, sizeof *combinations);
    if (!combinations) {
        return LR_OUT_OF_MEMORY(error);
    }
    attacking job = {options, combines ? combinations : NULL};
    lr_status status =
        search(set, &job, setups->items, setups->count, resources, result, chosen, error);
    if (status == LR_OK && combines && !wants_every_result(options) && result->result_count == 1 &&
        result->search.found) {
        note_left_out(*chosen, &result->search);
    }
    if (status == LR_OK && combines && result->search.found) {
        status = lr_combination_add(combination_for(combinations, (*chosen)->target), options->bits,
                                    resources, result, error);
    }
    for (size_t i = 0; i < setups->count; i++) {
        lr_scores_free(&combinations[i].scores);
    }
    free(combinations);
    return status;
}

lr_status lr_search_supersede(lr_attack_result *result, lr_attack_result *later, lr_error *error)
{
    lr_attack_result earlier = *result;
    *result = *later;
    *later = earlier;
    return lr_log_prepend(&result->search, &earlier.search, error);
}
