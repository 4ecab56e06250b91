#include "jobs/attack/setups.h"

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/sizes.h"
#include "jobs/attack/large.h"
#include "jobs/fit_target.h"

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

typedef struct {
    const lr_set *set;
    const lr_target *asked;
    const lr_attack_options *options;
    lr_text_order order;
    bool may_swap; /* nothing shows which text is which */
    bool has_key;
} listing;

static lr_source *texts_of(const lr_set *set, bool ciphertexts)
{
    return ciphertexts ? set->ciphertexts : set->plaintexts;
}

static bool has_texts(const lr_set *set, const lr_intermediate *row, bool swapped)
{
    const lr_source *texts = texts_of(set, row->end->is_ciphertext != swapped);
    return texts && texts->columns == row->cipher->block_bytes;
}

/* Without the default target's texts, the first target that fits is meant. Faulty ones stay an
 * error, as to pass over them could hide a leak. */
static bool stands_in(const listing *self, const lr_target *rival)
{
    const lr_target_info *asked = &self->asked->info;
    const lr_source *texts = texts_of(self->set, asked->uses_ciphertexts);
    return (!self->order.cipher || self->order.cipher == rival->intermediate->cipher) &&
           (!texts || (texts->columns != asked->text_bytes &&
                       rival->info.uses_ciphertexts == asked->uses_ciphertexts));
}

/* An S-box's input or output is there in both directions, so it is the likeliest of the unlikely.
 * Nothing is too remote for a gate. */
static lr_setup rival_setup(const listing *self, const lr_target *rival)
{
    const lr_target *asked = self->asked;
    const lr_intermediate *row = rival->intermediate;
    bool unlikely = rival->info.decrypts != asked->info.decrypts ||
                    rival->swapped != asked->swapped || row->chain_step;
    return (lr_setup){LR_RIVAL, rival, .unlikely = unlikely,
                      .remote = unlikely && !(row->names[0] && row->names[1]) &&
                                !(self->options->require_bits >= 0)};
}

static void add_rival(const listing *self, const lr_target *rival, lr_setups *setups)
{
    const lr_target *asked = self->asked;
    const lr_attack_options *options = self->options;
    const lr_setup *first = setups->items;
    bool same_model = strcmp(rival->model, asked->model) == 0;
    bool allowed = !asked->info.name_given && (rival->info.decrypts || !asked->decrypts_given);
    lr_setup setup = rival_setup(self, rival);
    for (setup.order = 1; setup.order <= lr_min(first->order, setup.remote ? 1 : 2);
         setup.order++) {
        bool same_order = setup.order == first->order;
        bool is_open = allowed && same_model && same_order;
        setup.role = LR_RIVAL;
        setup.distinguishers = first->distinguishers;
        if (is_open && first->target == asked && !setup.unlikely && stands_in(self, rival) &&
            fits(self->set, options, &setup)) {
            setups->items->target = rival;
        }
        if (rival->intermediate == first->target->intermediate &&
            rival->swapped == first->target->swapped && same_model && same_order) {
            continue;
        }
        is_open &= !options->profile;
        if (is_open) {
            add(self->set, options, setup, setups);
        }
        /* A gate must not pass because the options name a weak attack. */
        if (options->require_bits >= 0 && (!is_open || first->distinguishers)) {
            setup.role = LR_CHECK;
            setup.distinguishers = NULL;
            add(self->set, options, setup, setups);
        }
    }
}

/* The set-ups keep the new target. */
static lr_status vary(const listing *self, const lr_target *target, const lr_intermediate *row,
                      lr_direction direction, lr_setups *setups, lr_target **varied,
                      lr_error *error)
{
    if (setups->count + MOST_FOR_A_TARGET > LR_MOST_SETUPS ||
        setups->target_count == LR_MOST_SETUPS) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "more targets fit the set than the search has room for");
    }
    lr_status status = lr_target_vary(target, row, direction, varied, error);
    setups->targets[setups->target_count++] = *varied;
    if (status == LR_OK) {
        (*varied)->decrypts_given = self->asked->decrypts_given;
        lr_chain_to_key(*varied, self->set, &self->options->key, self->options->traces);
    }
    return status;
}

/* `usual` is one of the cipher's targets, with the default model and the subkeys asked for. */
static lr_status add_rivals(const listing *self, const lr_target *usual, bool swapped,
                            lr_setups *setups, lr_error *error)
{
    const lr_cipher *cipher = usual->intermediate->cipher;
    for (size_t i = 0; i < cipher->intermediate_count; i++) {
        const lr_intermediate *row = &cipher->intermediates[i];
        bool decrypts = swapped || self->asked->info.decrypts;
        decrypts = row->names[decrypts] ? decrypts : !decrypts;
        /* An encrypting device's texts are swapped only by mistake, which a key must show. */
        bool is_mistake = swapped && !decrypts && !self->order.swapped;
        bool is_repeat =
            swapped != self->asked->swapped && !self->has_key && lr_intermediate_twin(row);
        if (has_texts(self->set, row, swapped) && !is_mistake && !is_repeat) {
            lr_target *rival;
            LR_TRY(
                vary(self, usual, row, (lr_direction){decrypts, swapped}, setups, &rival, error));
            add_rival(self, rival, setups);
        }
    }
    return LR_OK;
}

static lr_status add_cipher(const listing *self, const lr_cipher *cipher, lr_setups *setups,
                            lr_error *error)
{
    const lr_target_info *own = &self->asked->info;
    const lr_intermediate *row = cipher->intermediates;
    bool all = own->subkeys == own->all_subkeys, swapped = self->asked->swapped;
    if ((!all && own->indices[own->subkeys - 1] >= row->subkeys) ||
        (!has_texts(self->set, row, false) && !has_texts(self->set, row, true))) {
        return LR_OK;
    }
    lr_target *usual;
    LR_TRY(lr_target_create(&(lr_target_options){.name = row->names[0],
                                                 .subkeys = all ? NULL : own->indices,
                                                 .subkey_count = all ? 0 : own->subkeys},
                            &usual, error));
    lr_status status = add_rivals(self, usual, swapped, setups, error);
    if (status == LR_OK && self->may_swap) {
        status = add_rivals(self, usual, !swapped, setups, error);
    }
    lr_target_free(usual);
    return status;
}

/* Where the options pin the target or the model, a decryption still leaves one thing open. If only
 * the texts show it, they may be an encryption's. If they do not, either may be its input. */
static lr_status add_other_direction(const listing *self, lr_setups *setups, lr_error *error)
{
    const lr_target *asked = self->asked;
    lr_direction other = {asked->decrypts_given, asked->swapped != asked->decrypts_given};
    if (!asked->info.decrypts || self->options->profile ||
        (asked->decrypts_given && !self->may_swap)) {
        return LR_OK;
    }
    const lr_intermediate *row;
    lr_target *rival;
    LR_TRY(lr_intermediate_find(asked->info.name, other.decrypts, &row, error));
    LR_TRY(vary(self, asked, row, other, setups, &rival, error));
    lr_setup setup = setups->items[0];
    setup.role = LR_RIVAL;
    setup.target = rival;
    add(self->set, self->options, setup, setups);
    return LR_OK;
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
        if (setups->items->order == 1 && (!options->signal.order || options->require_bits >= 0) &&
            !twin.remote && setups->count < LR_MOST_SETUPS) {
            twin.distinguishers = twin.role == LR_CHECK ? NULL : twin.distinguishers;
            setups->readings[setups->count] = setups->readings[i];
            add(set, options, twin, setups);
        }
    }
}

static lr_status list(const lr_set *set, lr_text_order order, bool may_swap,
                      const lr_target *target, const lr_attack_options *options, lr_setups *setups,
                      lr_error *error)
{
    const char *named = options->distinguishers;
    *setups = (lr_setups){
        1,
        .items = {{LR_ASKED_FOR, target, options->signal.order ? options->signal.order : 1,
                   .distinguishers = named && strcasecmp(named, "all") != 0 ? named : NULL}},
        .fitted = setups->fitted};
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
    const listing self = {set,   target,   options,
                          order, may_swap, .has_key = options->key.size || set->keys};
    bool wanted = options->require_bits >= 0 || !target->info.name_given;
    for (size_t i = 0; wanted && lr_cipher_at(i); i++) {
        LR_TRY(add_cipher(&self, lr_cipher_at(i), setups, error));
    }
    if (target->info.name_given || strcmp(target->model, "hw") != 0) {
        LR_TRY(add_other_direction(&self, setups, error));
    }
    add_second_order(set, options, setups);
    return LR_OK;
}

static lr_status list_folded(const lr_folded_set *folded, lr_text_order order,
                             const lr_target *target, const lr_attack_options *options,
                             lr_setups *setups, lr_error *error)
{
    bool may_swap = !order.cipher && (!folded->key.size || folded->has_both_ways);
    LR_TRY(list(&folded->set, order, may_swap, target, options, setups, error));
    for (size_t i = 0; i < setups->count; i++) {
        setups->items[i].folded = folded->key.size > 0;
    }
    for (size_t i = 0; folded->has_both_ways && i < setups->target_count; i++) {
        lr_target *own = setups->targets[i];
        own->info.uses_ciphertexts ^= own->swapped != target->swapped;
    }
    setups->swap_is_left_out = !order.cipher && !may_swap;
    return LR_OK;
}

lr_status lr_setups_list(const lr_set *set, const lr_target *asked,
                         const lr_attack_options *options, lr_folded_set *folded, lr_setups *setups,
                         lr_error *error)
{
    lr_text_order order = {0};
    if (asked->intermediate) {
        order = lr_find_text_order(set, &options->key, options->traces);
        if (!order.cipher && options->profile) {
            order = lr_find_text_order(options->profile, &options->profile_key,
                                       options->profile_traces);
        }
        LR_TRY(lr_orient_target(asked, set, order, options->search != LR_SEARCH_OFF,
                                &setups->fitted, error));
        asked = setups->fitted;
    }
    const lr_folded_set as_recorded = {.set = *set}, *used = folded ? folded : &as_recorded;
    if (folded) {
        lr_fold_keys(set, asked, options, folded);
    }
    if (setups->fitted) {
        lr_chain_to_key(setups->fitted, &used->set, &options->key, options->traces);
    }
    return list_folded(used, order, asked, options, setups, error);
}

lr_attack_options lr_search_like_attack(lr_range traces, lr_range samples, const lr_key *key,
                                        lr_signal_options signal, lr_search_effort effort)
{
    lr_attack_options options = lr_attack_defaults();
    options.traces = traces;
    options.samples = samples;
    options.key = *key;
    options.signal = signal;
    options.search = effort;
    options.distinguishers = "cpa";
    return options;
}

void lr_setups_free(lr_setups *setups)
{
    lr_target_free(setups->fitted);
    for (size_t i = 0; i < setups->target_count; i++) {
        lr_target_free(setups->targets[i]);
    }
}

void lr_setups_note_missing_texts(const lr_setups *setups, const lr_set *set, lr_search_log *log)
{
    const lr_target *first = setups->items->target;
    for (size_t i = 0; setups->target_is_open && lr_intermediate_at(i); i++) {
        const lr_intermediate *other = lr_intermediate_at(i);
        if (other->cipher == first->intermediate->cipher &&
            !has_texts(set, other, first->swapped)) {
            bool ciphertexts = other->end->is_ciphertext;
            lr_sentence line = {""};
            lr_sentence_append(&line, "the %s round: it needs --%s",
                               ciphertexts != first->info.decrypts ? "last" : "first",
                               ciphertexts != first->swapped ? "ciphertexts" : "plaintexts");
            lr_search_not_tried(log, line.text);
        }
    }
}

void lr_setups_note_gaps(const lr_setups *setups, const lr_set *set, lr_search_log *log)
{
    const lr_target *first = setups->items->target;
    lr_setups_note_missing_texts(setups, set, log);
    if (setups->target_is_open && setups->swap_is_left_out && !first->info.decrypts) {
        lr_search_not_tried(log, "a decryption whose input is named as plaintexts: under keys that "
                                 "vary, it needs --decrypt or a gate");
    }
    bool has_second_order = false, has_remote = false;
    for (size_t i = 0; i < setups->count; i++) {
        has_second_order |= setups->items[i].order == 2;
        has_remote |= setups->items[i].remote;
    }
    if (has_second_order && has_remote) {
        lr_search_not_tried(log, "the second order of a bus, and of the other direction's "
                                 "distances and key addition: it needs --target, or a gate");
    }
    if (!has_second_order && !first->info.is_large) {
        lr_search_not_tried(log, "the second order, for a masked device: it needs --order 2, or a "
                                 "key and no --order");
    }
}

const lr_setup *lr_setups_strongest_check(const lr_setups *setups)
{
    const lr_setup *best = NULL;
    for (const lr_setup *setup = setups->items; setup < setups->items + setups->count; setup++) {
        if (setup->role == LR_CHECK && setup->found &&
            (!best || setup->strength > best->strength)) {
            best = setup;
        }
    }
    return best;
}
