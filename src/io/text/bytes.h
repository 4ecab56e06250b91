/* Texts and keys in a text table. Each row is read both as hex and as decimal, until the whole file
 * has shown which it is. */
#ifndef LR_IO_TEXT_BYTES_H
#define LR_IO_TEXT_BYTES_H

#include "io/text/rows.h"

enum { LR_MAX_ROW_BYTES = 256 };

typedef enum { LR_HEX, LR_DECIMAL, LR_BASES } lr_base;

typedef struct {
    uint8_t in[LR_BASES][LR_MAX_ROW_BYTES];
    size_t count;
} lr_byte_row;

/* What a file's cells have shown. Start from all zeros. */
typedef struct {
    lr_quote against[LR_BASES]; /* the first cell that cannot be read in that base */
    lr_quote differs;           /* the first that has two readings */
    bool padded, bare;          /* as 07, and as 7 */
} lr_byte_style;

/* The usual names of plaintexts, ciphertexts, keys and groups. */
bool lr_name_means_bytes(const char *name);

/* Hex, or a long run of it with a typing error. */
bool lr_looks_like_bytes(const char *text);

/* Messages name the line, but not the file. */
lr_status lr_bytes_read(const lr_row *row, lr_range columns, lr_byte_style *style,
                        lr_byte_row *bytes, lr_error *error);
lr_status lr_bytes_choose_base(const lr_byte_style *style, lr_base *base, lr_error *error);

#endif
