/* The part of a set that a job works on, checked against the target. */
#ifndef LR_STATS_SELECTION_H
#define LR_STATS_SELECTION_H

#include <leakrank/accumulator.h>

typedef struct {
    lr_source *traces, *texts;
    lr_range rows, samples;
} lr_selection;

/* Without texts. */
lr_status lr_select_block(lr_source *traces, lr_range rows, lr_range samples,
                          lr_selection *selection, lr_error *error);

lr_status lr_select(const lr_set *set, const lr_target *target, lr_range rows, lr_range samples,
                    lr_selection *selection, lr_error *error);

typedef struct {
    lr_key_origin origin;
    bool known;
    size_t subkeys[LR_MAX_SUBKEYS];
    unsigned bits;                   /* of the cipher's key */
    uint8_t bytes[LR_MAX_KEY_BYTES]; /* of that key */
} lr_true_key;

/* lr_source_fixed_key(), also for a large table's pairs of bytes. `target` may be NULL. */
lr_status lr_select_fixed_key(lr_source *keys, const lr_target *target, lr_range rows, lr_key *key,
                              lr_error *error);

/* `given` if its size is not 0, else the set's. */
lr_status lr_select_key(const lr_set *set, const lr_target *target, lr_range rows,
                        const lr_key *given, lr_true_key *key, lr_error *error);

#endif
