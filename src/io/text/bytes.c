#include "io/text/bytes.h"

#include "io/hex.h"
#include "io/roles.h"

#include <ctype.h>
#include <math.h>

enum { LONG_RUN_DIGITS = 14, MAX_SLIPS = 2, BLOCK_BYTES = 16 };

static const char brackets[] = "[]{}();";

bool lr_name_means_bytes(const char *name)
{
    return lr_name_is_usual(name, LR_PLAINTEXTS) || lr_name_is_usual(name, LR_CIPHERTEXTS) ||
           lr_name_is_usual(name, LR_KEYS) || lr_name_is_usual(name, LR_GROUPS);
}

/* The number of bytes; 0 if it is not hex. A minus is a sign here, and one digit a byte. */
static size_t read_hex(const char *text, size_t length, uint8_t out[LR_MAX_ROW_BYTES])
{
    char pair[] = {'0', *text};
    size_t count = 0;
    return *text != '-' && lr_hex_parse(length == 1 ? pair : text, length == 1 ? 2 : length, out,
                                        LR_MAX_ROW_BYTES, &count, NULL) == LR_OK
               ? count
               : 0;
}

bool lr_looks_like_bytes(const char *cell)
{
    size_t digits = 0, slips = 0;
    for (const char *at = cell; *at; at++) {
        digits += isxdigit((unsigned char)*at) != 0;
        slips += (*at | 0x20) > 'f' && (*at | 0x20) <= 'z';
    }
    uint8_t bytes[LR_MAX_ROW_BYTES];
    return (digits >= LONG_RUN_DIGITS && slips <= MAX_SLIPS) || read_hex(cell, strlen(cell), bytes);
}

/* As 43, 043 or 4.3e+01. */
static bool read_decimal(const char *text, size_t length, uint8_t *out)
{
    char bare[64];
    if (length >= sizeof bare) {
        return false;
    }
    *(char *)mempcpy(bare, text, length) = '\0';
    lr_number number = lr_number_parse(bare);
    bool valid =
        (number.whole ? length <= 3 : (number.mark || strchr(bare, '+')) && !number.may_group) &&
        number.value >= 0 && number.value <= UINT8_MAX && number.value == floor(number.value);
    *out = valid ? (uint8_t)number.value : 0;
    return valid;
}

static lr_status refuse_cell(const lr_byte_style *style, const char *cell, size_t line,
                             const bool valid[LR_BASES], lr_error *error)
{
    lr_quoted_cell quoted = {0};
    lr_quote_first(&quoted, cell, line);
    if (!valid[LR_HEX] && !valid[LR_DECIMAL]) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: '%s' is neither pairs of hex digits nor a number from 0 to 255",
                       line, quoted.text);
    }
    const lr_quoted_cell *hex = &style->against[LR_DECIMAL], *decimal = &style->against[LR_HEX];
    return LR_FAIL(error, LR_BAD_INPUT,
                   "line %zu has '%s' in hex, but line %zu has '%s' in decimal; use one of them",
                   hex->line, hex->text, decimal->line, decimal->text);
}

static lr_status check_cell_size(const lr_byte_row *row, size_t size, size_t line, lr_error *error)
{
    if (size > LR_MAX_ROW_BYTES - row->count) {
        return LR_FAIL(error, LR_BAD_INPUT, "line %zu has more than %d bytes", line,
                       LR_MAX_ROW_BYTES);
    }
    /* Joined, a row's number or a second text would shift or replace the bytes that are meant. */
    if (row->count > 0 && (size != row->cell_bytes || size >= BLOCK_BYTES)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu has cells of %zu and %zu bytes; join them if they belong "
                       "together, or else name the columns, as in id,plaintext,ciphertext",
                       line, row->cell_bytes, size);
    }
    return LR_OK;
}

lr_status lr_bytes_add(lr_byte_row *row, lr_byte_style *style, const char *cell, size_t line,
                       lr_error *error)
{
    const char *text = cell + strspn(cell, brackets);
    size_t length = strlen(text);
    while (length > 0 && strchr(brackets, text[length - 1])) {
        length--;
    }
    if (length == 0 && *cell) {
        return LR_OK;
    }
    uint8_t hex[LR_MAX_ROW_BYTES], decimal;
    size_t size = read_hex(text, length, hex);
    bool valid[LR_BASES] = {size > 0, read_decimal(text, length, &decimal)};
    for (size_t base = 0; base < LR_BASES; base++) {
        if (!valid[base]) {
            lr_quote_first(&style->against[base], cell, line);
        }
    }
    if (style->against[LR_HEX].line && style->against[LR_DECIMAL].line) {
        return refuse_cell(style, cell, line, valid, error);
    }
    if (valid[LR_HEX] && valid[LR_DECIMAL] && *hex != decimal) {
        lr_quote_first(&style->differs, cell, line);
    }
    style->bare |= length == 1;
    style->padded |= length == 2 && *text == '0';
    LR_TRY(check_cell_size(row, size ? size : 1, line, error));
    memcpy(row->bytes[LR_HEX] + row->count, hex, size);
    row->bytes[LR_DECIMAL][row->count] = valid[LR_DECIMAL] ? decimal : 0;
    row->cell_bytes = size ? size : 1;
    row->count += row->cell_bytes;
    return LR_OK;
}

/* Nobody pads decimal bytes to two digits, and hex without padding soon shows a letter. */
lr_status lr_bytes_choose_base(const lr_byte_style *style, lr_base *base, lr_error *error)
{
    if (style->against[LR_HEX].line || style->against[LR_DECIMAL].line) {
        *base = style->against[LR_HEX].line ? LR_DECIMAL : LR_HEX;
        return LR_OK;
    }
    if (style->differs.line && style->padded == style->bare) {
        const char *cell = style->differs.text;
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: '%s' may be hex or decimal, and so may all the other bytes; "
                       "write it as 0x%s if they are hex, or else as %s.0",
                       style->differs.line, cell, cell, cell);
    }
    *base = style->padded ? LR_HEX : LR_DECIMAL;
    return LR_OK;
}
