/* From the subkeys of one or more rounds to the cipher's master key. */
#ifndef LR_TARGETS_MASTER_KEY_H
#define LR_TARGETS_MASTER_KEY_H

#include "targets/target.h"

typedef struct {
    bool present;
    uint8_t texts[2][LR_MAX_BLOCK]; /* from the set's plaintexts, and from its ciphertexts */
} lr_text_pair;

/* It is not present unless the target is built in, and the set has both texts of its cipher. */
lr_text_pair lr_read_text_pair(const lr_set *set, const lr_target *target, size_t row);

typedef struct {
    lr_key key;    /* its size is 0 if the rounds give none */
    bool verified; /* it turns the pair's plaintext into its ciphertext */
    bool searched; /* and the pair gave some of its bits */
    /* The target's own, or its twin if the key fits only that. The twin reads swapped texts. */
    const lr_intermediate *row;
} lr_master_key;

/* Finds a key of so many bits, or of any size if that is 0, that has all the known subkeys. The
 * pair settles up to 16 open bits. Unless it verifies a key, the shortest without any is taken. */
lr_master_key lr_find_master_key(const lr_target *target, const lr_known_rounds *known,
                                 unsigned bits, const lr_text_pair *pair);

/* The rounds that leave none of such a key's bits open; of the longest key if `bits` is 0. */
size_t lr_rounds_of_key(const lr_cipher *cipher, unsigned bits);

#endif
