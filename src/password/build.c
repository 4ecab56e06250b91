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

static void insert(const builder *self, uint64_t hash, unsigned cost, unsigned flags)
{
    size_t at = lr_first_slot(hash, self->slot_count);
    while (self->slots[at].fingerprint) {
        at = at + 1 < self->slot_count ? at + 1 : 0;
    }
    self->slots[at] = (lr_slot){lr_fingerprint(hash), (uint16_t)cost, {(uint16_t)flags}};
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
        if (entry->kind == LR_SPOKEN || entry->kind == LR_PAIR) {
            continue;
        }
        if (entry->kind == LR_WORD) {
            double guesses = fmin(entry->is_password ? ++rank : INFINITY, 1 / zipf_weight(entry));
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

static lr_status prepare(lr_password_trainer *trainer, lr_model_head *head, lr_prepared **prepared,
                         lr_error *error)
{
    for (size_t kind = 0; kind < LR_SPELLED; kind++) {
        head->escapes[kind] = escapes[kind];
        lr_spelling_learn(&trainer->spellings[kind], &head->spellings[kind]);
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

static lr_status assemble(lr_password_trainer *trainer, lr_model_head *head,
                          const lr_prepared *prepared, lr_trained_model *trained, lr_error *error)
{
    const lr_tally *tally = &trainer->tally;
    head->blocks = lr_divide_up(tally->used * 5 / 2,
                                LR_BLOCK_SLOTS); /* most look-ups miss, so keep it sparse */
    head->prepared_size = lr_prepared_size(prepared);
    head->slots_offset =
        lr_divide_up(lr_prepared_offset(head->blocks) + head->prepared_size, 64) * 64;
    size_t size = head->slots_offset + head->blocks * LR_BLOCK_SLOTS * sizeof(lr_slot);
    char *bytes = lr_allocate_zeroed(size, 1);
    if (!bytes) {
        return LR_OUT_OF_MEMORY(error);
    }
    builder self = {(lr_slot *)(bytes + head->slots_offset), head->blocks * LR_BLOCK_SLOTS};
    for (const lr_tallied *entry = tally->slots; entry < tally->slots + tally->used; entry++) {
        insert(&self, entry->hash, entry->word_cost, entry->is_password | entry->languages);
    }
    for (size_t block = 0; block < head->blocks; block++) {
        ((uint32_t *)(bytes + sizeof *head))[block] = lr_model_block_checksum(self.slots, block);
    }
    memcpy(bytes + lr_prepared_offset(head->blocks), prepared, head->prepared_size);
    head = memcpy(bytes, head, sizeof *head);
    head->checksum = lr_model_head_checksum(head);
    *trained = (lr_trained_model){bytes, size, tally->used, tally->forgotten};
    return LR_OK;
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
    lr_model_head *head = calloc(1, sizeof *head);
    if (!head) {
        return LR_OUT_OF_MEMORY(error);
    }
    memcpy(head->magic, LR_MODEL_MAGIC, sizeof head->magic);
    head->version = LR_MODEL_VERSION;
    lr_tally_sort(&trainer->tally);
    lr_parts_tally_patterns(trainer->by_cost[LR_CAPITALS], trainer->by_cost[LR_LEET]);
    set_costs(trainer);
    lr_prepared *prepared = NULL;
    lr_status status = prepare(trainer, head, &prepared, error);
    if (status == LR_OK) {
        status = assemble(trainer, head, prepared, trained, error);
    }
    lr_prepared_free(prepared);
    free(head);
    return status;
}
