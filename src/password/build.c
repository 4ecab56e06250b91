/* From the trainer's counts to the bytes of a model. */
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "password/parts.h"
#include "password/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The chance that a part is in no list, as a cost. */
static const unsigned escapes[LR_SPELLED] = {5 * LR_EIGHTHS, 2 * LR_EIGHTHS, 3 * LR_EIGHTHS};

/* Lists of words have ranks, not counts. Zipf's law stands in for those, flattened at the head: the
 * commonest word is not the commonest password. */
#define WORDS_SHARE 0.25

static double zipf_weight(const lr_tallied *entry)
{
    return entry->word_cost == UINT16_MAX
               ? 0
               : 1 / (exp2((double)entry->word_cost / LR_WORD_STEPS) + LR_ZIPF_OFFSET);
}

typedef struct {
    lr_slot *slots;
    size_t slot_count;
} builder;

static void insert(const builder *self, const lr_tallied *entry)
{
    size_t at = lr_first_slot(entry->hash, self->slot_count);
    while (self->slots[at].fingerprint) {
        at = at + 1 < self->slot_count ? at + 1 : 0;
    }
    lr_slot *slot = &self->slots[at];
    *slot = (lr_slot){lr_fingerprint(entry->hash), {{entry->word_cost, entry->flags}}};
    if (entry->kind == LR_SPOKEN) {
        size_t cost = entry->word_cost / (LR_WORD_STEPS / LR_SPOKEN_STEPS);
        slot->spoken =
            (uint32_t)lr_min(cost, LR_COSTLIEST_SPOKEN) << LR_LANGUAGES | entry->languages;
    }
}

/* Replaces each entry's `word_cost` by its cost in the model, and tallies the parts' costs. */
static void set_costs(lr_password_trainer *trainer)
{
    lr_tallied *entries = trainer->tally.slots, *end = entries + trainer->tally.used;
    double all_weights = 0, rank = 0;
    for (const lr_tallied *entry = entries; entry < end; entry++) {
        all_weights += entry->kind == LR_BASE ? zipf_weight(entry) : 0;
    }
    for (lr_tallied *entry = entries; entry < end; entry++) {
        if (entry->kind > LR_WORD) {
            continue;
        }
        if (entry->kind == LR_WORD) {
            double guesses =
                fmin(entry->flags & LR_IS_PASSWORD ? ++rank : INFINITY, 1 / zipf_weight(entry));
            entry->word_cost = (uint16_t)(log2(guesses) * LR_WORD_STEPS);
            continue;
        }
        double probability = entry->count / trainer->people;
        if (entry->kind == LR_BASE && all_weights > 0) {
            probability += WORDS_SHARE * (zipf_weight(entry) / all_weights - probability);
        }
        double cost = fmin(fmax(round(-log2(probability) * LR_EIGHTHS), 0), LR_COSTLIEST_PART);
        if (entry->kind >= LR_CAPITALS && entry->word_cost <= LR_COSTLIEST_PART) {
            /* The back-off has this pattern too. Counting both would inflate every rank. */
            trainer->by_cost[entry->kind][entry->word_cost]--;
            cost = fmin(cost, entry->word_cost);
        }
        entry->word_cost = (uint16_t)cost;
        trainer->by_cost[entry->kind][entry->word_cost]++;
    }
}

/* What is learnt before the model's size is known. */
typedef struct {
    lr_model_head head;
    bool has_grams;
    lr_grams grams;
    lr_spelling_chances chances;
} draft;

static lr_status prepare(lr_password_trainer *trainer, draft *learnt, lr_prepared **prepared,
                         lr_error *error)
{
    lr_model_head *head = &learnt->head;
    for (size_t kind = 0; kind < LR_SPELLED; kind++) {
        head->escapes[kind] = escapes[kind];
        lr_spelling_smooth(&trainer->spellings[kind], &learnt->chances);
        lr_spelling_learn(&learnt->chances, &head->spellings[kind]);
        LR_TRY(lr_spelling_tally(&head->spellings[kind], escapes[kind], trainer->by_cost[kind],
                                 error));
    }
    double costs[LR_COSTLIEST_PART + 1];
    for (size_t cost = 0; cost <= LR_COSTLIEST_PART; cost++) {
        costs[cost] = (double)cost;
    }
    lr_sorted_row rows[LR_DIMENSIONS];
    for (size_t kind = 0; kind < LR_DIMENSIONS; kind++) {
        rows[kind] = (lr_sorted_row){costs, trainer->by_cost[kind], LR_COSTLIEST_PART + 1};
    }
    lr_prepare_options options = lr_prepare_defaults();
    options.bits = 0.25;
    return lr_prepare(&(lr_sorted_table){LR_COSTS, rows, LR_DIMENSIONS}, &options,
                      &trainer->resources, prepared, error);
}

static lr_status assemble(lr_password_trainer *trainer, draft *learnt, const lr_prepared *prepared,
                          lr_trained_model *trained, lr_error *error)
{
    const lr_tally *tally = &trainer->tally;
    const char *notice = trainer->notice ? trainer->notice : "";
    lr_model_head *head = &learnt->head;
    /* A miss that passes the filter reads on to a free slot: 2.5 slots when half are used. */
    head->blocks = lr_divide_up(2 * tally->used, LR_BLOCK_SLOTS);
    head->prepared_size = lr_prepared_size(prepared);
    size_t supplement_end =
        lr_supplement_offset(head) + sizeof(lr_model_supplement) + strlen(notice) + 1;
    head->slots_offset = lr_divide_up(supplement_end, 64) * 64;
    size_t size = head->slots_offset + head->blocks * LR_BLOCK_SLOTS * sizeof(lr_slot);
    char *bytes = lr_allocate_zeroed(size, 1);
    if (!bytes) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_model_supplement *supplement = (lr_model_supplement *)(bytes + lr_supplement_offset(head));
    builder self = {(lr_slot *)(bytes + head->slots_offset), head->blocks * LR_BLOCK_SLOTS};
    for (const lr_tallied *entry = tally->slots; entry < tally->slots + tally->used; entry++) {
        insert(&self, entry);
        supplement->filter[lr_filter_word(entry->hash)] |= lr_filter_bits(entry->hash);
    }
    for (size_t block = 0; block < head->blocks; block++) {
        ((uint32_t *)(bytes + sizeof *head))[block] = lr_model_block_checksum(self.slots, block);
    }
    memcpy(bytes + lr_prepared_offset(head->blocks), prepared, head->prepared_size);
    supplement->paired_languages = trainer->paired_languages;
    supplement->has_grams = learnt->has_grams;
    memcpy(&supplement->grams, &learnt->grams, sizeof learnt->grams);
    memcpy(supplement->notice, notice, strlen(notice) + 1);
    head = memcpy(bytes, head, sizeof *head);
    head->checksum = lr_model_head_checksum(head);
    *trained = (lr_trained_model){bytes, size, tally->used, tally->forgotten};
    return LR_OK;
}

static lr_status build(lr_password_trainer *trainer, draft *learnt, lr_trained_model *trained,
                       lr_error *error)
{
    memcpy(learnt->head.magic, LR_MODEL_MAGIC, sizeof learnt->head.magic);
    learnt->head.version = LR_MODEL_VERSION;
    learnt->has_grams = trainer->grams != NULL;
    if (learnt->has_grams) {
        LR_TRY(lr_grams_learn(trainer->grams, &learnt->grams, error));
    }
    free(trainer->grams); /* the next steps need its room */
    trainer->grams = NULL;
    lr_tally_sort(&trainer->tally);
    lr_parts_tally_patterns(trainer->by_cost[LR_CAPITALS], trainer->by_cost[LR_LEET]);
    set_costs(trainer);
    lr_prepared *prepared = NULL;
    LR_TRY(prepare(trainer, learnt, &prepared, error));
    lr_status status = assemble(trainer, learnt, prepared, trained, error);
    lr_prepared_free(prepared);
    return status;
}

lr_status lr_password_trainer_finish(lr_password_trainer *trainer, lr_trained_model *trained,
                                     lr_error *error)
{
    if (trainer->finished || trainer->people == 0) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       trainer->finished ? "the trainer has finished"
                                         : "there is no password to train on");
    }
    trainer->finished = true;
    draft *learnt = calloc(1, sizeof *learnt);
    lr_status status = learnt ? build(trainer, learnt, trained, error) : LR_OUT_OF_MEMORY(error);
    free(learnt);
    return status;
}
