#include "jobs/snr/rivals.h"

#include "base/error.h"
#include "base/team.h"
#include "io/notes.h"
#include "jobs/attack/prospects.h"

#include <math.h>

lr_status lr_snr_setups(const lr_set *set, const lr_target *asked, const lr_snr_options *options,
                        lr_setups *setups, lr_error *error)
{
    if (!asked->intermediate || options->search == LR_SEARCH_OFF) {
        setups->items[setups->count++] =
            (lr_setup){.target = asked, .order = options->signal.order};
        return LR_OK;
    }
    const lr_attack_options search = lr_search_like_attack(
        options->traces, options->samples, &options->key, options->signal, options->search);
    LR_TRY(lr_setups_list(set, asked, &search, NULL, setups, error));
    size_t kept = 0;
    for (size_t i = 0; i < setups->count; i++) {
        const lr_setup own = setups->items[i];
        /* Under keys that vary there is no survey, so each rival runs, but on the first chain
         * alone. A bus needs one key. */
        if (i == 0 || (own.order == setups->items->order &&
                       (own.target->chain.given || !lr_target_is_chained(own.target)))) {
            setups->items[kept++] =
                (lr_setup){own.role, own.target, own.order, .unlikely = true, .remote = i > 0};
        }
    }
    setups->count = kept;
    return LR_OK;
}

/* The most promising rival that is not yet confirmed, or 0 if none beats the first target. */
static size_t next_rival(const lr_prospect *prospects, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        best = prospects[i].evidence > prospects[best].evidence ? i : best;
    }
    return lr_is_found(prospects[best].evidence, INFINITY) ? best : 0;
}

/* A text that leaks raises the ratio of every target that takes it, under any key and on a sound
 * device too. So a rival keeps only the promise that wrong keys do not share. */
lr_status lr_snr_survey(const lr_key *key, const lr_look *look, lr_prospect *prospects,
                        lr_error *error)
{
    LR_TRY(lr_find_prospects(key, look, prospects, error));
    LR_TRY(lr_team_broadcast(look->resources, prospects, look->count * sizeof *prospects, error));
    size_t taken = 0;
    for (size_t i; !taken && (i = next_rival(prospects, look->count));) {
        double *promise = &prospects[i].promise;
        LR_TRY(
            lr_confirm_prospect(key, look->setups[i], look->view, look->resources, promise, error));
        LR_TRY(lr_team_broadcast(look->resources, promise, sizeof *promise, error));
        prospects[i].evidence = 0;
        taken = *promise > LR_FOUND_BITS ? i : 0;
    }
    for (size_t i = 1; i < look->count; i++) {
        prospects[i].evidence = 0; /* only a ratio shows a leak */
        prospects[i].promise =
            i == taken ? prospects[i].promise : fmin(prospects[i].promise, LR_FOUND_BITS);
    }
    prospects[0] = (lr_prospect){0}; /* unsurveyed, it runs on every chain */
    return LR_OK;
}

void lr_snr_note_survey(lr_snr_result *result)
{
    const lr_search_log *log = &result->search;
    for (size_t i = 0; !log->found && i < log->tried_count; i++) {
        const lr_tried *one = &log->tried[i];
        if (lr_is_found(one->survey_bits - log2((double)log->tried_count), INFINITY)) {
            lr_notes_add(&result->notes, true,
                         "the subkeys together leak under --target %s%s, though none does enough "
                         "for its own ratio to show it; run attack",
                         one->target, one->decrypts ? " --decrypt" : "");
            return;
        }
    }
}
