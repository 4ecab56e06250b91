#ifndef LR_JOBS_CROSS_CHECK_H
#define LR_JOBS_CROSS_CHECK_H

#include "targets/target.h"

typedef struct {
    const lr_cipher *cipher; /* NULL unless the key maps one text to the other, in some row */
    bool swapped;            /* it is the "ciphertext" that it encrypts */
} lr_text_order;

/* `key` may be empty, for the set's own. */
lr_text_order lr_find_text_order(const lr_set *set, const lr_key *key, lr_range traces);

/* Adds the set's own notes and those of lr_set_cross_check(). Returns whether the key and the set
 * disagree. The texts of a user's table may be of any cipher, so they are not checked. */
bool lr_note_cross_check(const lr_set *set, const lr_target *target, const lr_key *key,
                         lr_range traces, lr_notes *notes);

#endif
