/* Bytes in hex, as people type them. */
#ifndef LR_IO_HEX_H
#define LR_IO_HEX_H

#include <leakrank/base.h>

/* Appends to the `*count` bytes in `out`. Digits come in pairs, in either case, maybe after 0x or
 * \x and between blanks, punctuation, quotes and brackets; after 0x one digit is a byte too. */
lr_status lr_hex_parse(const char *text, size_t length, uint8_t *out, size_t room, size_t *count,
                       lr_error *error);

enum { LR_MAX_STRING_BYTES = 1024, LR_MAX_STRING_CHARACTERS = 8 * LR_MAX_STRING_BYTES };

/* An array of strings, read as rows of bytes. Start from zeros. */
typedef struct {
    size_t count, width;
    bool is_raw; /* the characters are the bytes, since the first string is no text */
    uint8_t bytes[LR_MAX_STRING_BYTES]; /* of the latest row */
} lr_string_rows;

/* As text, the string has `length` characters, maybe padded with NULs. As raw bytes it has `size`,
 * which is 0 for a kind of string that cannot hold them. */
lr_status lr_string_rows_add(lr_string_rows *rows, const char *text, size_t length, size_t size,
                             lr_error *error);

#endif
