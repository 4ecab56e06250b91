#include "jobs/attack/rounds.h"

#include <leakrank/verdict.h>

#include "attacks/distinguishers.h"
#include "base/error.h"
#include "base/rows.h"
#include "base/sizes.h"
#include "jobs/attack/chain.h"
#include "jobs/attack/judge.h"
#include "targets/master_key.h"

#include <string.h>

_Static_assert(LR_MOST_ROUNDS == LR_MAX_LATER_ROUNDS + 1, "the result has room for each round");

typedef struct {
    lr_source source;
    lr_source *texts;
    const lr_cipher_end *end;
    const lr_known_rounds *known;
} peeled_texts;

static lr_status peel_rows(const lr_source *source, lr_range rows, const uint8_t *in, uint8_t *out,
                           lr_error *error)
{
    (void)error;
    const peeled_texts *self = (const peeled_texts *)source;
    memcpy(out, in, lr_range_length(rows) * source->columns);
    self->end->peel(self->end, self->known, out, lr_range_length(rows));
    return LR_OK;
}

static lr_status read_peeled(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    return lr_read_mapped(source, ((peeled_texts *)source)->texts, peel_rows, rows, columns, out,
                          error);
}

typedef struct {
    const lr_view *view;
    lr_setup setup;
    lr_target target; /* the set-up's; it borrows its tables */
    lr_attack_options options;
    const lr_resources *resources;
    lr_known_rounds known;
} following;

/* With a key: whether the subkeys are recovered. Without: whether, by their margins, they are more
 * likely all right than not. */
static lr_status is_found(const following *self, const lr_attack_result *attack, bool *found,
                          lr_error *error)
{
    const lr_distinguisher_result *best = &attack->results[attack->verdict];
    double chance = best->scores.complement_ties ? 0 : 1;
    for (size_t i = 0; i < best->scores.subkeys; i++) {
        chance /= 1 + exp2(-best->subkeys[i].margin);
    }
    *found = attack->ranked ? lr_attack_recovered(attack, best) : chance > 0.5;
    return lr_team_broadcast(self->resources, found, sizeof *found, error);
}

static void take_guesses(const lr_distinguisher_result *result, uint8_t *subkeys)
{
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        subkeys[i] = (uint8_t)result->subkeys[i].best;
    }
}

/* Moves each echo's score halfway down to the second best of the others. It then loses to another
 * true peak, but wins where it is the true subkey too. */
static lr_status damp_echo(const following *self, const lr_view *view,
                           lr_distinguisher_result *result, lr_error *error)
{
    const lr_cipher_end *end = self->target.intermediate->end;
    uint8_t echo[LR_ROUND_SUBKEYS];
    if (!end->find_echo || !end->find_echo(end, &self->known, echo)) {
        return LR_OK;
    }
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        double *row = result->scores.log_likelihood + i * result->scores.guesses;
        double best = -INFINITY, second = -INFINITY;
        for (size_t guess = 0; guess < result->scores.guesses; guess++) {
            if (guess != echo[i]) {
                second = fmax(second, fmin(row[guess], best));
                best = fmax(best, row[guess]);
            }
        }
        row[echo[i]] = fmin(row[echo[i]], (row[echo[i]] + second) / 2);
    }
    lr_true_key key;
    LR_TRY(lr_select_key(&view->set, &self->target, view->traces, &self->options.key, &key, error));
    LR_TRY(lr_judge(&self->target, &key, self->options.bits, self->resources, result, error));
    return lr_team_broadcast(self->resources, &result->rank, sizeof result->rank, error);
}

static lr_status attack_round(following *self, const lr_view *view, const char *distinguishers,
                              lr_later_round *round, lr_error *error)
{
    self->options.distinguishers = distinguishers;
    lr_attack_result attack = {0};
    lr_status status =
        lr_follow_chain(view, &self->setup, &self->options, self->resources, &attack, error);
    if (status == LR_OK) {
        status = damp_echo(self, view, &attack.results[attack.verdict], error);
    }
    if (status == LR_OK) {
        const lr_distinguisher_result *best = &attack.results[attack.verdict];
        *round = (lr_later_round){.rank = best->rank, .decisive = true};
        take_guesses(best, round->subkeys);
        size_t right = 0;
        for (size_t i = 0; i < best->scores.subkeys; i++) {
            round->decisive &= best->subkeys[i].decisive;
            right += best->subkeys[i].rank == 1;
        }
        /* Where this round does not leak, the one before may favour wrong guesses. */
        round->contradicted = 2 * right > best->scores.subkeys && right < best->scores.subkeys &&
                              lr_attack_contradicted(&attack).count;
        status = is_found(self, &attack, &round->found, error);
    }
    lr_attack_result_free(&attack);
    return status;
}

/* By the distinguisher that found the first round, and then by the others if it comes close. */
static lr_status attack_next_round(following *self, const lr_attack_result *first,
                                   lr_later_round *round, lr_error *error)
{
    lr_view view = *self->view;
    lr_source **texts =
        self->target.info.uses_ciphertexts ? &view.set.ciphertexts : &view.set.plaintexts;
    peeled_texts peeled = {
        {(*texts)->name, LR_U8, (*texts)->rows, (*texts)->columns, .read = read_peeled},
        *texts,
        self->target.intermediate->end,
        &self->known};
    *texts = &peeled.source;
    self->target.depth = self->known.count;
    const lr_distinguisher *used =
        lr_distinguisher_named(first->results[first->verdict].distinguisher);
    used = used->needs & LR_NEEDS_PROFILE ? lr_distinguisher_at(0) : used;
    LR_TRY(attack_round(self, &view, used->name, round, error));
    bool is_close = first->ranked && first->key_bits - round->rank.log2_upper >= LR_FOUND_BITS;
    return is_close && !round->found && !self->setup.distinguishers
               ? attack_round(self, &view, NULL, round, error)
               : LR_OK;
}

/* The twin reads the same array, as the cipher's other text. */
static void take_row(following *self, const lr_intermediate *row, lr_target_facts *facts)
{
    lr_target *target = &self->target;
    if (row != target->intermediate) {
        target->intermediate = row;
        target->swapped = !target->swapped;
        bool decrypts = target->swapped || target->decrypts_given;
        facts->decrypts = row->names[decrypts] ? decrypts : !decrypts;
        facts->name = row->names[facts->decrypts];
        facts->round_key = lr_round_key_name(row->end);
    }
}

/* For every result with those subkeys. No trace shows parity bits, so a known key lends its own. */
static lr_status give_key(const following *self, lr_master_key *master, lr_attack_result *attack,
                          lr_error *error)
{
    const lr_cipher *cipher = master->row->cipher;
    lr_key *key = &master->key;
    lr_true_key truth;
    LR_TRY(lr_select_key(&self->view->set, &self->target, self->view->traces, &self->options.key,
                         &truth, error));
    for (size_t i = 0; truth.known && i < key->size; i++) {
        key->bytes[i] ^= (key->bytes[i] ^ truth.bytes[i]) & cipher->parity_bits;
    }
    for (size_t i = 0; i < attack->result_count; i++) {
        lr_distinguisher_result *result = &attack->results[i];
        uint8_t subkeys[LR_ROUND_SUBKEYS];
        take_guesses(result, subkeys);
        if (memcmp(subkeys, self->known.subkeys[0], result->scores.subkeys) == 0) {
            memcpy(result->best_key, key->bytes, key->size);
            result->best_key_size = key->size;
            result->best_key_is_master = true;
        }
    }
    attack->all_key_bits = lr_cipher_key_bits(cipher, key->size);
    attack->best_key_verified = !attack->ranked && master->verified;
    attack->completed_by_texts = master->searched;
    if (key->size > cipher->key_sizes[0].bytes) {
        attack->target.assumed_cipher = NULL;
    }
    return LR_OK;
}

static lr_status follow_rounds(following *self, lr_attack_result *attack, lr_error *error)
{
    const lr_view *view = self->view;
    lr_known_rounds *known = &self->known;
    unsigned bits = attack->ranked ? attack->all_key_bits : 0;
    lr_text_pair pair = lr_read_text_pair(&view->set, &self->target, view->traces.begin);
    lr_master_key master = lr_find_master_key(&self->target, known, bits, &pair);
    /* Shares and predictions are of one round. Without a search, only a known need counts. */
    bool goes_on = !view->facts.shares && !self->options.predictions &&
                   (bits || pair.present || self->options.search != LR_SEARCH_OFF);
    size_t most = goes_on ? lr_rounds_of_key(master.row->cipher, bits) : 1;
    while (!master.verified && known->count < most) {
        lr_later_round *round = &attack->later_rounds[attack->later_round_count++];
        LR_TRY(attack_next_round(self, attack, round, error));
        if (!round->found) {
            break;
        }
        memcpy(known->subkeys[known->count++], round->subkeys, sizeof round->subkeys);
        /* Any two rounds make an AES-256 key, so one wrong guess would pass unseen. Rounds with
         * more bits than their key check each other. */
        lr_master_key longer = lr_find_master_key(&self->target, known, bits, &pair);
        bool overlap =
            longer.key.size && known->count * attack->key_bits >
                                   lr_cipher_key_bits(longer.row->cipher, longer.key.size);
        master = attack->ranked || longer.verified || round->decisive || overlap ? longer : master;
        take_row(self, master.row, &attack->target);
    }
    take_row(self, master.row, &attack->target);
    /* A key that fails the pair may be the start of a longer one. */
    bool is_refuted = !bits && pair.present && !master.verified && known->count < most;
    return master.key.size && !is_refuted ? give_key(self, &master, attack, error) : LR_OK;
}

lr_status lr_complete_key(const lr_view *view, const lr_setup *setup, lr_attack_options options,
                          const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    const lr_target *target = setup->target;
    const lr_distinguisher_result *best = &result->results[result->verdict];
    if (!target->intermediate || target->info.subkeys < target->info.all_subkeys ||
        setup->role == LR_CHECK || setup->folded || result->key_origin == LR_KEY_VARIES ||
        result->best_key_verified || (result->ranked && best->best_key_is_master)) {
        return LR_OK;
    }
    options.profile = NULL;
    options.poi = options.curve_points = 0;
    options.keep_timelines = false;
    following self = {view, *setup, *target, options, resources, .known.count = 1};
    self.setup.target = &self.target;
    take_guesses(best, self.known.subkeys[0]);
    bool found;
    LR_TRY(is_found(&self, result, &found, error));
    return found ? follow_rounds(&self, result, error) : LR_OK;
}
