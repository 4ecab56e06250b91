/* Bytes in hex, as people type them. */
#ifndef LR_IO_HEX_H
#define LR_IO_HEX_H

#include <leakrank/base.h>

/* Appends to the `*count` bytes in `out`. Digits come in pairs, in either case, maybe after 0x or
 * \x and between blanks, punctuation, quotes and brackets; after 0x one digit is a byte too. */
lr_status lr_hex_parse(const char *text, size_t length, uint8_t *out, size_t room, size_t *count,
                       lr_error *error);

#endif
