/* Where a subkey meets a text's byte by XOR, the trace of text t under key k is also that of text
 * t ^ k ^ k0 under the key k0. So a set whose key varies can be ranked as one with a fixed key. */
#ifndef LR_JOBS_ATTACK_FOLD_H
#define LR_JOBS_ATTACK_FOLD_H

#include <leakrank/attack.h>

#include "targets/cipher.h"

typedef struct {
    lr_source source;
    lr_source *texts, *keys;
    const lr_cipher_end *end;        /* NULL for a table */
    uint8_t first[LR_MAX_KEY_BYTES]; /* the subkeys of k0 */
} lr_folded_texts;

/* It points into itself, and needs no closing. */
typedef struct {
    lr_set set;
    lr_key key; /* k0, that of the first trace in use; its size is 0 if nothing was folded */
    lr_folded_texts texts[2];
    lr_source keys;
    bool has_output; /* one of the texts is the device's */
    /* For a gate, the set's only text was also folded as the cipher's other text. */
    bool has_both_ways;
} lr_folded_set;

/* `folded->set` is `set` itself, unless no key is given, the set's varies and the target allows it.
 */
void lr_fold_keys(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                  lr_folded_set *folded);

/* The set, with the second folding of its only text in the place of the missing one. */
lr_set lr_fold_searched(lr_folded_set *folded);

/* Adds a note, if anything was folded. */
void lr_fold_note(const lr_folded_set *folded, lr_notes *notes);

/* Says in the result what was folded, and what could not be. */
void lr_fold_report(const lr_folded_set *folded, lr_attack_result *result);

#endif
