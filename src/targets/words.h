/* The standards of DES and PRESENT write a block as one number, its first byte highest. */
#ifndef LR_TARGETS_WORDS_H
#define LR_TARGETS_WORDS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t lr_load_word(const uint8_t bytes[8])
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return be64toh(word);
}

static inline void lr_store_word(uint64_t word, uint8_t bytes[8])
{
    word = htobe64(word);
    memcpy(bytes, &word, sizeof word);
}

#endif
