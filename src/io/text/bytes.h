/* Texts and keys in text. Rows are read both as hex and as decimal, until the whole file has shown
 * which it is. */
#ifndef LR_IO_TEXT_BYTES_H
#define LR_IO_TEXT_BYTES_H

#include "io/text/number.h"

enum { LR_MAX_ROW_BYTES = 256 };

typedef enum { LR_HEX, LR_DECIMAL, LR_BASES } lr_base;

typedef struct {
    uint8_t bytes[LR_BASES][LR_MAX_ROW_BYTES];
    size_t count;
    size_t cell_bytes; /* of the last cell */
} lr_byte_row;

/* What a file's cells have shown. Start from all zeros. */
typedef struct {
    lr_quoted_cell against[LR_BASES]; /* the first cell that cannot be read so */
    lr_quoted_cell differs;           /* the first that has two readings */
    bool padded, bare;                /* as 07, and as 7 */
} lr_byte_style;

/* The usual names of plaintexts, ciphertexts, keys and groups. */
bool lr_name_means_bytes(const char *name);

/* Hex, or a long run of it with a slip. */
bool lr_looks_like_bytes(const char *cell);

/* Messages name the line, but not the file. */
lr_status lr_bytes_add(lr_byte_row *row, lr_byte_style *style, const char *cell, size_t line,
                       lr_error *error);

lr_status lr_bytes_choose_base(const lr_byte_style *style, lr_base *base, lr_error *error);

#endif
