#include "jobs/attack/setups.h"

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/sizes.h"
#include "jobs/attack/large.h"

#include <string.h>
#include <strings.h>

enum { MOST_FOR_A_TARGET = 4 }; /* a rival and a check, at two orders */

/* Whether the set has the texts and a key for the rival, and the distinguishers can attack it. */
static bool fits(const lr_set *set, const lr_attack_options *options, const lr_setup *rival)
{
    lr_scoring_job job = {.target = rival->target,
                          .bins = options->bins,
                          .scoring = {.lra_degree = options->lra_degree, .window = options->window},
                          .of_products = rival->order == 2};
    lr_true_key key;
    lr_choice choice;
    lr_error ignored;
    uint8_t text[2 * LR_MAX_SUBKEYS];
    if (lr_select(set, rival->target, options->traces, options->samples, &job.selection,
                  &ignored) ||
        lr_source_read_bytes(job.selection.texts, (lr_range){0, 1}, text, &ignored) ||
        lr_select_key(set, rival->target, job.selection.rows, &options->key, &key, &ignored)) {
        return false;
    }
    size_t traces = lr_range_length(job.selection.rows);
    job.points = &traces;
    job.point_count = 1;
    return rival->role == LR_CHECK
               ? key.known
               : options->profile ||
                     !lr_choose_distinguishers(rival->distinguishers, &job, &choice, &ignored);
}

static void add(const lr_set *set, const lr_attack_options *options, lr_setup setup,
                lr_setups *setups)
{
    if (fits(set, options, &setup)) {
        setups->items[setups->count++] = setup;
    }
}

static lr_status add_table_readings(const lr_set *set, const lr_target *target,
                                    const lr_attack_options *options, lr_setups *setups,
                                    lr_error *error)
{
    static const lr_table_reading readings[] = {{true, false}, {false, true}, {true, true}};
    for (size_t i = 0; i < LR_COUNT_OF(readings); i++) {
        lr_target *other;
        LR_TRY(lr_target_reread(target, readings[i], &other, error));
        if (other) {
            setups->targets[setups->target_count++] = other;
            setups->readings[setups->count] = readings[i];
            add(set, options,
                (lr_setup){LR_CHECK, other, setups->items->order, .distinguishers = "cpa"}, setups);
        }
    }
    return LR_OK;
}

static void add_rival(const lr_set *set, const lr_target *asked, const lr_target *rival,
                      const lr_attack_options *options, lr_setups *setups)
{
    const lr_setup *first = setups->items;
    bool same_model = strcmp(rival->model, asked->model) == 0;
    for (unsigned order = 1; order <= first->order && order <= 2; order++) {
        bool same_order = order == first->order;
        bool is_open = !asked->info.name_given && same_model && same_order;
        lr_setup setup = {LR_RIVAL, rival, order, .distinguishers = first->distinguishers};
        /* Without the default target's texts, the first target that fits is meant. Faulty
         * plaintexts stay an error, as to pass over them could hide a leak. */
        size_t width = set->plaintexts ? set->plaintexts->columns : rival->info.text_bytes;
        bool lacks_texts = !set->plaintexts || width != asked->info.text_bytes;
        if (is_open && first->target == asked && lacks_texts && width == rival->info.text_bytes &&
            fits(set, options, &setup)) {
            setups->items->target = rival;
        }
        if (rival->intermediate == first->target->intermediate && same_model && same_order) {
            continue;
        }
        is_open &= !options->profile;
        if (is_open) {
            add(set, options, setup, setups);
        }
        /* A gate must not pass because the options name a weak attack. */
        if (options->require_bits >= 0 && (!is_open || first->distinguishers)) {
            add(set, options, (lr_setup){LR_CHECK, rival, .order = order}, setups);
        }
    }
}

/* The same subkeys as were asked for. NULL if the intermediate has no such. */
static lr_status make_rival(const lr_target_info *own, const lr_intermediate *intermediate,
                            lr_target **rival, lr_error *error)
{
    bool all = own->subkeys == own->all_subkeys;
    lr_target_options options = {.name = intermediate->name,
                                 .subkeys = all ? NULL : own->indices,
                                 .subkey_count = all ? 0 : own->subkeys};
    *rival = NULL;
    return all || own->indices[own->subkeys - 1] < intermediate->subkeys
               ? lr_target_create(&options, rival, error)
               : LR_OK;
}

static bool has_texts(const lr_set *set, const lr_intermediate *intermediate)
{
    const lr_source *texts = intermediate->uses_ciphertexts ? set->ciphertexts : set->plaintexts;
    return texts && texts->columns == intermediate->cipher->block_bytes;
}

/* With a key, the second order scans for shares, unless the options say which pairs to take. Each
 * set-up of the first order then gets a twin, which only a gate tries against --order 1. */
static void add_second_order(const lr_set *set, const lr_attack_options *options, lr_setups *setups)
{
    if (options->signal.pair_distance != LR_AUTOMATIC ||
        !fits(set, options, &(lr_setup){LR_CHECK, setups->items->target, .order = 2})) {
        return;
    }
    for (size_t i = 0, count = setups->count; i < count; i++) {
        lr_setup *setup = &setups->items[i], twin = *setup;
        setup->by_shares = setup->order == 2;
        twin.role = options->signal.order || twin.role == LR_CHECK ? LR_CHECK : LR_RIVAL;
        twin.order = 2;
        twin.by_shares = true;
        if (setups->items->order == 1 && (twin.role == LR_RIVAL || options->require_bits >= 0) &&
            setups->count < LR_MOST_SETUPS) {
            twin.distinguishers = twin.role == LR_CHECK ? NULL : twin.distinguishers;
            setups->readings[setups->count] = setups->readings[i];
            add(set, options, twin, setups);
        }
    }
}

lr_status lr_setups_list(const lr_set *set, const lr_target *target,
                         const lr_attack_options *options, lr_setups *setups, lr_error *error)
{
    const char *named = options->distinguishers;
    *setups = (lr_setups){
        1, .items = {{LR_ASKED_FOR, target, options->signal.order ? options->signal.order : 1,
                      .distinguishers = named && strcasecmp(named, "all") != 0 ? named : NULL}}};
    if (!named && lr_large_is_over_budget(set, target, options)) {
        setups->items->distinguishers = options->profile ? "cpa,template" : "cpa";
    }
    if (options->search == LR_SEARCH_OFF) {
        return LR_OK;
    }
    if (!target->intermediate) {
        LR_TRY(add_table_readings(set, target, options, setups, error));
    }
    if (target->info.is_large) {
        return LR_OK;
    }
    setups->target_is_open = !target->info.name_given;
    bool wanted = options->require_bits >= 0 || !target->info.name_given;
    for (size_t i = 0; wanted && lr_intermediate_at(i); i++) {
        if (!has_texts(set, lr_intermediate_at(i))) {
            continue;
        }
        if (setups->count + MOST_FOR_A_TARGET > LR_MOST_SETUPS ||
            setups->target_count == LR_MOST_SETUPS) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "more targets fit the set than the search has room for");
        }
        lr_target *rival;
        LR_TRY(make_rival(&target->info, lr_intermediate_at(i), &rival, error));
        if (rival) {
            setups->targets[setups->target_count++] = rival;
            add_rival(set, target, rival, options, setups);
        }
    }
    add_second_order(set, options, setups);
    return LR_OK;
}

void lr_setups_free(lr_setups *setups)
{
    for (size_t i = 0; i < setups->target_count; i++) {
        lr_target_free(setups->targets[i]);
    }
}

void lr_setups_note_gaps(const lr_setups *setups, const lr_set *set, lr_search_log *log)
{
    const lr_target *first = setups->items->target;
    for (size_t i = 0; setups->target_is_open && lr_intermediate_at(i); i++) {
        const lr_intermediate *other = lr_intermediate_at(i);
        if (other->cipher == first->intermediate->cipher && !has_texts(set, other)) {
            lr_search_not_tried(log, other->uses_ciphertexts
                                         ? "the last round: it needs --ciphertexts"
                                         : "the first round: it needs --plaintexts");
        }
    }
    bool has_second_order = false;
    for (size_t i = 0; i < setups->count; i++) {
        has_second_order |= setups->items[i].order == 2;
    }
    if (!has_second_order && !first->info.is_large) {
        lr_search_not_tried(log,
                            "the second order, for a masked device: it needs a key, or --order 2");
    }
}

/* A check has a key, so its strength is minus the bits that it leaves. */
static size_t strongest_check(const lr_setups *setups, bool of_table)
{
    size_t best = 0;
    for (size_t i = 1; i < setups->count; i++) {
        const lr_setup *setup = &setups->items[i];
        if (setup->role == LR_CHECK && setup->found && !setup->target->intermediate == of_table &&
            (best == 0 || setup->strength > setups->items[best].strength)) {
            best = i;
        }
    }
    return best;
}

const lr_setup *lr_setups_strongest_check(const lr_setups *setups)
{
    size_t best = strongest_check(setups, false);
    return best ? &setups->items[best] : NULL;
}

lr_sentence lr_setups_table_warning(const lr_setups *setups, const lr_attack_result *attack)
{
    size_t best = strongest_check(setups, true);
    if (!best || !attack->ranked) {
        return (lr_sentence){""};
    }
    /* Two sound readings may both find the leak, so the gain itself must be beyond chance. But
     * replacing strays can make up for much of a wrong model, and leave little to gain. */
    double bits = -setups->items[best].strength;
    double gain = attack->results[attack->verdict].rank.log2_best_case - bits;
    if (!lr_is_found(gain, attack->key_bits) && !(attack->signal.replaced.count && gain > 0)) {
        return (lr_sentence){""};
    }
    lr_table_reading reading = setups->readings[best];
    lr_sentence warning = {
        "the target's table is probably misread, and the device weaker than this rank says: "};
    if (reading.transposed) {
        lr_sentence_append(&warning, "transposed, so that its columns are the guesses, %s",
                           reading.as_leakage ? "and " : "");
    }
    lr_sentence_append(&warning, "%sCPA leaves only %s bits",
                       reading.as_leakage ? "with --model value, " : "", lr_format_down(bits).text);
    return warning;
}
