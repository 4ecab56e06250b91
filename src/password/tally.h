/* Training's table of entries, in bounded memory. When it is full, the rarest half is forgotten. */
#ifndef LR_PASSWORD_TALLY_H
#define LR_PASSWORD_TALLY_H

#include "password/phrase.h"

typedef struct {
    uint64_t hash;      /* 0 in a free slot */
    double count;       /* of people */
    uint32_t order;     /* of arrival */
    uint16_t word_cost; /* from a list's ranks, or a pattern's back-off; else UINT16_MAX */
    uint8_t kind, flags;
    uint32_t languages;
} lr_tallied;

/* Set `most_slots`, and leave the rest zero. */
typedef struct {
    lr_tallied *slots;
    size_t slot_count, most_slots, used, forgotten;
    uint32_t arrivals;
} lr_tally;

/* Finds the entry, or makes it with a count of 0. It stays in place until the next call. */
lr_status lr_tally_find(lr_tally *tally, lr_entry_kind kind, uint64_t hash, lr_tallied **entry,
                        bool *is_new, lr_error *error);

/* Leaves the `used` entries at the front: the most frequent first, then by arrival. */
void lr_tally_sort(lr_tally *tally);

#endif
