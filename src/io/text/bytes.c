#include "io/text/bytes.h"

#include "base/sizes.h"
#include "io/hex.h"
#include "io/roles.h"

#include <ctype.h>
#include <math.h>

enum { LONG_RUN_DIGITS = 14, MAX_TYPOS = 2, BLOCK_BYTES = 16 };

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

bool lr_looks_like_bytes(const char *text)
{
    size_t digits = 0, typos = 0;
    for (const char *at = text; *at; at++) {
        digits += isxdigit((unsigned char)*at) != 0;
        typos += (*at | 0x20) > 'f' && (*at | 0x20) <= 'z';
    }
    uint8_t bytes[LR_MAX_ROW_BYTES];
    return (digits >= LONG_RUN_DIGITS && typos <= MAX_TYPOS) || read_hex(text, strlen(text), bytes);
}

/* As 43, 043 or 4.3e+01. */
static bool read_decimal(const char *text, size_t length, uint8_t *out)
{
    char bare[64] = "";
    memcpy(bare, text, length < sizeof bare ? length : 0);
    lr_cell cell;
    lr_cell_parse(bare, &cell);
    bool valid = cell.kind == LR_CELL_NUMBER && cell.value >= 0 && cell.value <= UINT8_MAX &&
                 cell.value == floor(cell.value) &&
                 (cell.whole ? length <= 3 : (cell.mark || strchr(text, '+')) && !cell.may_group);
    *out = valid ? (uint8_t)cell.value : 0;
    return valid;
}

/* A bracket that stands alone has no bytes. */
static lr_status read_cell(const char *cell, size_t line, lr_byte_style *style, lr_byte_row *bytes,
                           lr_error *error)
{
    const char *text = cell + strspn(cell, brackets);
    size_t length = strlen(text);
    while (length > 0 && strchr(brackets, text[length - 1])) {
        length--;
    }
    if (length == 0 && *cell) {
        bytes->count = 0;
        return LR_OK;
    }
    size_t size = read_hex(text, length, bytes->in[LR_HEX]);
    bool valid[LR_BASES] = {size > 0, read_decimal(text, length, bytes->in[LR_DECIMAL])};
    if (!valid[LR_HEX] && !valid[LR_DECIMAL]) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "line %zu: '%.40s' is neither pairs of hex digits nor a number from 0 to 255", line,
            cell);
    }
    if (!valid[LR_HEX] || !valid[LR_DECIMAL]) {
        lr_quote_first(&style->against[valid[LR_HEX] ? LR_DECIMAL : LR_HEX], cell, line);
    } else if (*bytes->in[LR_HEX] != *bytes->in[LR_DECIMAL]) {
        lr_quote_first(&style->differs, cell, line);
    }
    style->bare |= length == 1;
    style->padded |= length == 2 && *text == '0';
    bytes->count = lr_max(size, 1);
    return LR_OK;
}

lr_status lr_bytes_read(const lr_row *row, lr_range columns, lr_byte_style *style,
                        lr_byte_row *bytes, lr_error *error)
{
    const lr_quote *hex = &style->against[LR_DECIMAL], *decimal = &style->against[LR_HEX];
    size_t line = row->line.number, end = lr_min(columns.end, row->indent + row->count), size = 0;
    lr_byte_row cell = {0};
    bytes->count = 0;
    for (size_t column = columns.begin; column < end; column++) {
        LR_TRY(read_cell(lr_row_text(row, column), line, style, &cell, error));
        if (hex->line && decimal->line) {
            return LR_FAIL(
                error, LR_BAD_INPUT,
                "line %zu has '%s' in hex, but line %zu has '%s' in decimal; use one of them",
                hex->line, hex->text, decimal->line, decimal->text);
        }
        if (cell.count > LR_MAX_ROW_BYTES - bytes->count) {
            return LR_FAIL(error, LR_BAD_INPUT, "line %zu has more than %d bytes", line,
                           LR_MAX_ROW_BYTES);
        }
        /* If joined, a row's number or a second text would shift or replace the true bytes. */
        if (size && cell.count && (cell.count != size || size >= BLOCK_BYTES)) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "line %zu has cells of %zu and %zu bytes; join them if they belong "
                           "together, or else name the columns, as in id,plaintext,ciphertext",
                           line, size, cell.count);
        }
        for (size_t base = 0; base < LR_BASES; base++) {
            memcpy(bytes->in[base] + bytes->count, cell.in[base], cell.count);
        }
        bytes->count += cell.count;
        size = cell.count ? cell.count : size;
    }
    return bytes->count ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "line %zu has no bytes", line);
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
