#include "io/hex.h"

#include "base/error.h"

#include <ctype.h>
#include <string.h>

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
}

static bool starts_with_prefix(const char *at, const char *end)
{
    return end - at >= 2 && (at[0] == '0' || at[0] == '\\') && (at[1] == 'x' || at[1] == 'X');
}

/* In bytes; 0 if there is none. Text copied from a document often has no-break spaces. */
static size_t separator_length(const char *at, const char *end)
{
    if (end - at >= 2 && memcmp(at, "\xc2\xa0", 2) == 0) {
        return 2;
    }
    return *at && strchr(" \t\r\n:,;-_[]{}()\"'", *at);
}

lr_status lr_hex_parse(const char *text, size_t length, uint8_t *out, size_t room, size_t *count,
                       lr_error *error)
{
    const char *end = text + length;
    for (const char *at = text; at < end;) {
        if (separator_length(at, end)) {
            at += separator_length(at, end);
            continue;
        }
        bool prefixed = starts_with_prefix(at, end);
        const char *first = at += prefixed ? 2 : 0;
        while (at < end && isxdigit((unsigned char)*at) && !starts_with_prefix(at, end)) {
            at++;
        }
        size_t digits = (size_t)(at - first);
        if (!digits || (at < end && !separator_length(at, end) && !starts_with_prefix(at, end))) {
            return LR_FAIL(error, LR_BAD_INPUT, "character %td is not a hex digit", at - text + 1);
        }
        /* This also refuses a list in decimal, where most bytes have one or three digits. */
        if (digits % 2 && !(prefixed && digits == 1)) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "an odd number of hex digits (%zu) starts at character %td", digits,
                           first - text + 1);
        }
        if ((digits + 1) / 2 > room - *count) {
            return LR_FAIL(error, LR_BAD_INPUT, "there are more than %zu bytes", room);
        }
        while (first < at) {
            unsigned high = digits == 1 ? 0 : digit_value(*first++);
            out[(*count)++] = (uint8_t)(high << 4 | digit_value(*first++));
        }
    }
    return LR_OK;
}

static bool is_printable(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if ((text[i] < ' ' || text[i] > '~') && (text[i] < '\t' || text[i] > '\r')) {
            return false;
        }
    }
    return length > 0;
}

lr_status lr_string_rows_add(lr_string_rows *rows, const char *text, size_t length, size_t size,
                             lr_error *error)
{
    while (length > 0 && text[length - 1] == '\0') {
        length--;
    }
    size_t width = 0;
    lr_error not_hex = {"it is empty"};
    bool is_hex =
        !rows->is_raw &&
        lr_hex_parse(text, length, rows->bytes, sizeof rows->bytes, &width, &not_hex) == LR_OK &&
        width;
    /* Mistyped hex is printable, and 16 random bytes are so once in four million times. */
    rows->is_raw |= rows->count == 0 && !is_hex && size && size <= sizeof rows->bytes &&
                    !is_printable(text, length);
    if (rows->is_raw) {
        width = size;
    } else if (!is_hex) {
        return LR_FAIL(error, LR_BAD_INPUT, "row %zu is text, but not hex: %.900s", rows->count,
                       not_hex.message);
    }
    if (rows->count > 0 && width != rows->width) {
        return LR_FAIL(error, LR_BAD_INPUT, "row %zu has %zu bytes%s, but row 0 has %zu",
                       rows->count, width, rows->is_raw ? "" : " in hex", rows->width);
    }
    if (rows->is_raw) {
        memcpy(rows->bytes, text, size);
    }
    rows->width = width;
    rows->count++;
    return LR_OK;
}
