/* Texts and keys that were recorded only in part. */
#ifndef LR_JOBS_INPUTS_TEXTS_H
#define LR_JOBS_INPUTS_TEXTS_H

#include <leakrank/target.h>

/* Whether so many bytes are one for each attacked subkey of a cipher, and less than its block. */
bool lr_is_byte_for_each_subkey(const lr_target *target, size_t bytes);

/* Refuses texts that are either such bytes or the block of another cipher. */
lr_status lr_set_check_cipher_is_clear(const lr_set *set, const lr_target *target, lr_error *error);

/* If the target's texts have only those bytes, puts each at its place in a block of zeros, and does
 * the same with such a key. `made` receives the new sources, which the set must outlive. */
lr_status lr_set_widen_texts(lr_set *set, const lr_target *target, lr_key *key, lr_source *made[2],
                             lr_error *error);

/* Names the last rows if their key and texts are all zeros, unlike the one key of the others, and
 * takes them off `traces`, which may be NULL. */
void lr_set_skip_blank_end(lr_set *set, lr_range *traces);

#endif
