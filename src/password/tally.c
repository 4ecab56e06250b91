#include "password/tally.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "password/model.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 4096, SAMPLED = 1023 };

static lr_tallied *slot_for(const lr_tally *tally, uint64_t hash)
{
    size_t at = lr_first_slot(hash, tally->slot_count);
    while (tally->slots[at].hash && tally->slots[at].hash != hash) {
        at = at + 1 < tally->slot_count ? at + 1 : 0;
    }
    return &tally->slots[at];
}

static int likeliest_first(const void *a, const void *b)
{
    const lr_tallied *left = a, *right = b;
    if (left->count != right->count) {
        return left->count > right->count ? -1 : 1;
    }
    return (left->order > right->order) - (left->order < right->order);
}

/* The last step to `most_slots` is at least a doubling, so both tables fit one and a half of it. */
static lr_status grow(lr_tally *tally, lr_error *error)
{
    lr_tally grown = *tally;
    grown.slot_count = lr_max(2 * tally->slot_count, FIRST_SLOTS);
    grown.slot_count =
        2 * grown.slot_count > tally->most_slots ? tally->most_slots : grown.slot_count;
    grown.slots = lr_allocate_zeroed(grown.slot_count, sizeof *grown.slots);
    if (!grown.slots) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (const lr_tallied *entry = tally->slots; entry && entry < tally->slots + tally->slot_count;
         entry++) {
        if (entry->hash) {
            *slot_for(&grown, entry->hash) = *entry;
        }
    }
    lr_tallied *outgrown = tally->slots;
    *tally = grown;
    free(outgrown);
    return LR_OK;
}

/* Slots are in the order of their hashes, so the first entries are a fair sample. Going round from
 * a free slot, each survivor can be put back without breaking the search for another. */
static void forget_rarest_half(lr_tally *tally)
{
    lr_tallied sample[SAMPLED];
    size_t sampled = 0;
    for (const lr_tallied *entry = tally->slots; sampled < SAMPLED; entry++) {
        sample[sampled] = *entry;
        sampled += entry->hash != 0;
    }
    qsort(sample, SAMPLED, sizeof *sample, likeliest_first);
    size_t start = (size_t)(slot_for(tally, 0) - tally->slots);
    for (size_t i = 1; i < tally->slot_count; i++) {
        lr_tallied *slot = &tally->slots[(start + i) % tally->slot_count], entry = *slot;
        *slot = (lr_tallied){0};
        if (entry.hash && likeliest_first(&entry, &sample[SAMPLED / 2]) <= 0) {
            *slot_for(tally, entry.hash) = entry;
        } else if (entry.hash) {
            tally->used--;
            tally->forgotten++;
        }
    }
}

lr_status lr_tally_find(lr_tally *tally, lr_entry_kind kind, uint64_t hash, lr_tallied **entry,
                        bool *is_new, lr_error *error)
{
    if (4 * tally->used >= 3 * tally->slot_count) {
        if (tally->slot_count < tally->most_slots) {
            LR_TRY(grow(tally, error));
        } else {
            forget_rarest_half(tally);
        }
    }
    hash += hash == 0;
    *entry = slot_for(tally, hash);
    *is_new = (*entry)->hash == 0;
    if (*is_new) {
        tally->arrivals += tally->arrivals < UINT32_MAX;
        **entry = (lr_tallied){
            .hash = hash, .order = tally->arrivals, .word_cost = UINT16_MAX, .kind = (uint8_t)kind};
        tally->used++;
    }
    return LR_OK;
}

void lr_tally_sort(lr_tally *tally)
{
    for (size_t from = 0, to = 0; from < tally->slot_count; from++) {
        tally->slots[to] = tally->slots[from];
        to += tally->slots[from].hash != 0;
    }
    qsort(tally->slots, tally->used, sizeof *tally->slots, likeliest_first);
}
