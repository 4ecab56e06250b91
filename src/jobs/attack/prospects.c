#include "jobs/attack/prospects.h"

#include "attacks/survey.h"
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "stats/selection.h"

#include <math.h>
#include <string.h>

enum {
    /* The greatest of their evidences is then about log2(32) = 5 bits, where nothing inflates it.
     */
    WRONG_KEYS = 31,
    /* A matrix product does about so many predictions in the time that CPA takes for a sample. */
    PREDICTIONS_IN_A_READING = 64,
};

/* `item->texts` stays NULL without a key. */
static lr_status describe(const lr_key *given, const lr_target *target, const lr_view *view,
                          lr_surveyed *item, lr_error *error)
{
    lr_selection selection;
    lr_true_key key;
    LR_TRY(lr_select(&view->set, target, view->traces, view->samples, &selection, error));
    LR_TRY(lr_select_key(&view->set, target, view->traces, given, &key, error));
    *item = (lr_surveyed){target, .texts = key.known ? selection.texts : NULL};
    memcpy(item->subkeys, key.subkeys, sizeof item->subkeys);
    return LR_OK;
}

lr_status lr_find_prospects(const lr_key *key, const lr_look *look, lr_prospect *prospects,
                            lr_error *error)
{
    lr_setup *const *setups = look->setups;
    const lr_view *view = look->view;
    if (setups[0]->target->info.is_large) {
        return LR_OK;
    }
    /* A rival and its check have one target, and share an item. */
    lr_surveyed items[LR_MOST_SETUPS] = {0};
    size_t item_of[LR_MOST_SETUPS], item_count = 0;
    for (size_t i = 0; i < look->count; i++) {
        if (i == 0 || setups[i]->target != setups[i - 1]->target) {
            lr_surveyed *item = &items[item_count++];
            LR_TRY(describe(key, setups[i]->target, view, item, error));
            if (!item->texts) {
                return LR_OK;
            }
            /* A key addition's bits are the text's under any key. */
            item->beyond_model = !lr_target_is_key_addition(item->target) && !setups[i]->unlikely;
        }
        item_of[i] = item_count - 1;
    }
    double values = (double)lr_range_length(view->traces) * (double)lr_range_length(view->samples);
    if (values * (double)lr_survey_width(items, item_count) >
        look->budget * PREDICTIONS_IN_A_READING) {
        for (size_t i = 0; i < item_count; i++) {
            items[i].beyond_model = false;
        }
    }
    LR_TRY(lr_survey(view->set.traces, view->traces, view->samples, items, item_count,
                     look->resources, error));
    for (size_t i = 0; i < look->count; i++) {
        const lr_surveyed *item = &items[item_of[i]];
        prospects[i] = (lr_prospect){true, item->promise, item->evidence,
                                     .sample = lr_view_recorded_samples(view, item->sample).first};
    }
    return LR_OK;
}

/* Texts that leak, repeat or are related raise the evidence of every key alike. Where that scales
 * it by any factor, the true key passes four times the best of 31 others once in 50,000 runs. */
lr_status lr_confirm_prospect(const lr_key *key, const lr_setup *setup, const lr_view *view,
                              const lr_resources *resources, double *evidence, lr_error *error)
{
    const lr_target *target = setup->target;
    lr_surveyed truth, wrong[WRONG_KEYS];
    LR_TRY(describe(key, target, view, &truth, error));
    lr_random random = {1};
    for (size_t i = 0; i < WRONG_KEYS; i++) {
        wrong[i] = truth;
        for (size_t subkey = 0; subkey < target->info.subkeys; subkey++) {
            size_t other =
                truth.subkeys[subkey] + 1 + lr_random_below(&random, target->info.guesses - 1);
            /* Under a key addition, the key 0 is the text's own leak. */
            wrong[i].subkeys[subkey] =
                i == 0 && lr_target_is_key_addition(target) ? 0 : other % target->info.guesses;
        }
    }
    LR_TRY(lr_survey(view->set.traces, view->traces, view->samples, wrong, WRONG_KEYS, resources,
                     error));
    double usual = log2(WRONG_KEYS + 1), greatest = usual;
    for (size_t i = 0; i < WRONG_KEYS; i++) {
        greatest = fmax(greatest, wrong[i].evidence);
    }
    *evidence *= usual / greatest;
    return LR_OK;
}
