/* A software AES: the Hamming weight of each first-round S-box output, at a sample of its own. */
#include "simulate/scenario.h"

void lr_leak_hamming_weights(const lr_encryption *encryption, lr_range part, float *out)
{
    size_t samples = encryption->samples;
    size_t spacing = samples < LR_AES_BLOCK ? 1 : samples / LR_AES_BLOCK;
    for (size_t byte = 0; byte < LR_AES_BLOCK; byte++) {
        size_t sample = byte * spacing + spacing / 2;
        if (sample >= part.begin && sample < part.end) {
            uint8_t input = encryption->plaintext[byte] ^ encryption->schedule->round_keys[byte];
            out[sample - part.begin] += (float)__builtin_popcount(lr_aes_sbox[input]);
        }
    }
}
