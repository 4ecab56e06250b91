#include "jobs/compare/locate.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

static lr_attack_options search_of(const lr_compare_options *options)
{
    return lr_search_like_attack(options->traces, options->samples, &options->key, options->signal,
                                 options->search);
}

lr_status lr_compare_setups(const lr_set *set, const lr_target *asked,
                            const lr_compare_options *options, lr_setups *setups, lr_error *error)
{
    if (!asked->intermediate || options->predictions || options->search == LR_SEARCH_OFF) {
        setups->items[setups->count++].target = asked;
        return LR_OK;
    }
    const lr_attack_options search = search_of(options);
    return lr_setups_list(set, asked, &search, NULL, setups, error);
}

static const lr_target *target_of(const lr_tried *leak, const lr_setups *setups)
{
    for (size_t i = 0; i < setups->count; i++) {
        const lr_target *own = setups->items[i].target;
        if (strcmp(leak->target, own->info.name) == 0 && leak->decrypts == own->info.decrypts) {
            return own;
        }
    }
    return setups->items->target;
}

lr_status lr_locate_leak(const lr_set *set, const lr_target *target, const lr_setups *setups,
                         lr_compare_options *options, const lr_resources *resources,
                         const lr_target **moved, bool *found, lr_error *error)
{
    const lr_attack_options search = search_of(options);
    lr_attack_result attack;
    LR_TRY(lr_attack(set, target, &search, resources, &attack, error));
    lr_tried leak = attack.search.tried[attack.search.chosen];
    *found = attack.search.found;
    lr_signal_options used = attack.signal.options, *asked = &options->signal;
    lr_attack_result_free(&attack);

    const lr_target *leaking = target_of(&leak, setups);
    bool same = leaking == setups->items->target && leak.order == lr_max(asked->order, 1) &&
                used.denoise == asked->denoise &&
                lr_max(used.smooth, 1) == lr_max(asked->smooth, 1);
    if (!*found || same) {
        return LR_OK;
    }
    *moved = leaking;
    asked->order = leak.order;
    asked->denoise = used.denoise;
    asked->smooth = used.smooth;
    return LR_OK;
}
