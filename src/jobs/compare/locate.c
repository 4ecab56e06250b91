#include "jobs/compare/locate.h"

#include <leakrank/attack.h>

#include "base/error.h"
#include "base/sizes.h"
#include "jobs/fit_target.h"

#include <string.h>

/* The attack's target, with the model and the subkeys of `asked`. */
static lr_status target_of(const lr_tried *leak, const lr_set *set, const lr_target *asked,
                           const lr_compare_options *options, lr_target **other, lr_error *error)
{
    const lr_intermediate *row;
    lr_target *named = NULL;
    LR_TRY(lr_intermediate_find(leak->target, leak->decrypts, &row, error));
    lr_status status =
        lr_target_vary(asked, row, (lr_direction){leak->decrypts, false}, &named, error);
    if (status == LR_OK) {
        lr_text_order order = lr_find_text_order(set, &options->key, options->traces);
        status = lr_orient_target(named, set, order, false, other, error);
    }
    if (status == LR_OK) {
        lr_chain_to_key(*other, set, &options->key, options->traces);
    }
    lr_target_free(named);
    return status;
}

lr_status lr_locate_leak(const lr_set *set, const lr_target *target, lr_compare_options *options,
                         const lr_resources *resources, bool *moved, lr_target **other,
                         lr_error *error)
{
    lr_attack_options search = lr_attack_defaults();
    search.traces = options->traces;
    search.samples = options->samples;
    search.key = options->key;
    search.signal = options->signal;
    search.search = options->search;
    search.distinguishers = "cpa";
    lr_attack_result attack;
    LR_TRY(lr_attack(set, target, &search, resources, &attack, error));
    lr_tried leak = attack.search.tried[attack.search.chosen];
    bool found = attack.search.found;
    lr_signal_options used = attack.signal.options, *asked = &options->signal;
    lr_attack_result_free(&attack);

    bool same = strcmp(leak.target, target->info.name) == 0 &&
                leak.decrypts == target->info.decrypts && leak.order == lr_max(asked->order, 1) &&
                used.denoise == asked->denoise &&
                lr_max(used.smooth, 1) == lr_max(asked->smooth, 1);
    *moved = found && !same;
    if (!*moved) {
        return LR_OK;
    }
    asked->order = leak.order;
    asked->denoise = used.denoise;
    asked->smooth = used.smooth;
    return target->intermediate ? target_of(&leak, set, target, options, other, error) : LR_OK;
}
