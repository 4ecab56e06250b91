#include "jobs/attack/chain.h"

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "jobs/attack/scoring.h"
#include "jobs/fit_target.h"

/* A pass over the traces for each link. A remote set-up gets no more once the first two show
 * nothing, and the rest are then given as 0. */
static lr_status guess_chain(const lr_view *view, bool remote, lr_attack_options options,
                             const lr_resources *resources, lr_target *target, lr_error *error)
{
    target->chain.given = true;
    lr_target link = *target;
    link.info.subkeys = 1;
    link.info.indices = link.indices;
    options.distinguishers =
        options.distinguishers ? options.distinguishers : lr_distinguisher_at(0)->name;
    options.keep_timelines = false;
    double margins = 0;
    size_t step = target->intermediate->chain_step, count = target->info.all_subkeys, links = 0;
    for (size_t place = 0; place < count; place++) {
        for (size_t i = 0; i < target->info.subkeys; i++) {
            links = target->indices[i] == place * step % count ? place : links;
        }
    }
    for (size_t place = 0; place < links && !(remote && place == 2 && margins < LR_FOUND_BITS);
         place++) {
        size_t index = place * step % count;
        link.indices[0] = index;
        lr_attack_result result = {0};
        lr_status status = lr_reach_verdict(view, &link, &options, resources, &result, error);
        lr_subkey_result surest = {.margin = -1};
        for (size_t i = 0; status == LR_OK && i < result.result_count; i++) {
            const lr_subkey_result *own = result.results[i].subkeys;
            surest = own->margin > surest.margin ? *own : surest;
        }
        lr_attack_result_free(&result);
        LR_TRY(status);
        link.chain.subkeys[index] = (uint8_t)surest.best;
        margins += surest.margin;
    }
    target->chain = link.chain;
    return LR_OK;
}

static const lr_rank_bounds *rank_of(const lr_attack_result *result)
{
    return &result->results[result->verdict].rank;
}

/* The first value may follow something unknown, but the second's distance shows the first subkey
 * too. That counts one distance twice, so it waits until the leak is beyond doubt without it. */
static lr_status rescore_first(const lr_view *view, lr_target *target,
                               const lr_attack_options *options, const lr_resources *resources,
                               lr_attack_result *result, lr_error *error)
{
    const lr_subkey_result *first = result->results[result->verdict].subkeys;
    if (first->index > 0 || first->rank == 1 ||
        result->key_bits - rank_of(result)->log2_upper < 2 * LR_FOUND_BITS) {
        return LR_OK;
    }
    target->chain.first_by_second = true;
    lr_attack_result other = {0};
    lr_status status = lr_reach_verdict(view, target, options, resources, &other, error);
    if (status == LR_OK && rank_of(&other)->log2_best_case < rank_of(result)->log2_best_case) {
        lr_attack_result weaker = *result;
        *result = other;
        other = weaker;
    }
    lr_attack_result_free(&other);
    return status;
}

lr_status lr_follow_chain(const lr_view *view, const lr_setup *setup,
                          const lr_attack_options *options, const lr_resources *resources,
                          lr_attack_result *result, lr_error *error)
{
    if (!lr_target_is_chained(setup->target) || options->predictions) {
        return lr_reach_verdict(view, setup->target, options, resources, result, error);
    }
    lr_target target = *setup->target;
    lr_chain_to_key(&target, &view->set, &options->key, view->traces);
    if (!target.chain.given) {
        LR_TRY(guess_chain(view, setup->remote, *options, resources, &target, error));
    }
    LR_TRY(lr_reach_verdict(view, &target, options, resources, result, error));
    return result->ranked ? rescore_first(view, &target, options, resources, result, error) : LR_OK;
}
