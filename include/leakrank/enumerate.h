/* Searches for an AES-128 key, the likeliest first, to confirm that a low rank is a break.
 * docs/commands/enumerate.md has the promise. Keys whose costs differ by less than 2^-52 of the
 * dearest entry of like size may come in either order, and those of probability 0 come last. */
#ifndef LEAKRANK_ENUMERATE_H
#define LEAKRANK_ENUMERATE_H

#include <leakrank/rank.h>

LR_BEGIN_API

#define LR_ENUMERATE_BYTES 16
#define LR_ENUMERATE_MAX_BITS 62

/* Start from lr_enumerate_defaults(). */
typedef struct {
    uint8_t plaintext[LR_ENUMERATE_BYTES], ciphertext[LR_ENUMERATE_BYTES]; /* one encryption */
    bool last_round;   /* the table scores the last round key, not the master key */
    double limit_bits; /* try at most 2^limit_bits keys; from 0 to LR_ENUMERATE_MAX_BITS */
} lr_enumerate_options;

typedef struct {
    bool found;
    uint8_t key[LR_ENUMERATE_BYTES]; /* always the master key; zeros unless found */
    uint64_t tried; /* by all threads, so it may vary; less than twice the rank of a key found */
} lr_enumeration;

lr_enumerate_options lr_enumerate_defaults(void);

/* The table has one row of 256 scores for each of the 16 key bytes. Reaching the limit is no
 * error. Progress is the share of the limit that has been tried. */
lr_status lr_enumerate(const lr_score_table *table, const lr_enumerate_options *options,
                       const lr_resources *resources, lr_enumeration *result, lr_error *error);

LR_END_API
#endif
