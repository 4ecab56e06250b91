/* AES as FIPS 197 defines it. */
#ifndef LR_TARGETS_AES_H
#define LR_TARGETS_AES_H

#include <stdint.h>

extern const uint8_t lr_aes_sbox[256];

#endif
