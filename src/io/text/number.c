#include "io/text/number.h"

#include "base/error.h"
#include "base/sizes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* "%f" prints the largest double in 316 characters. */
enum { MAX_DIGITS = 1100, MAX_EXPONENT = 100000 };

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_letter(char letter)
{
    return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
}

/* Unlike strcasecmp(), the same in a Turkish locale. */
static bool spells(const char *text, const char *word)
{
    while (*word && (is_letter(*text) ? *text | 0x20 : *text) == *word) {
        text++;
        word++;
    }
    return !*word && !*text;
}

/* Advances past a sign, which may be Unicode's minus. */
static bool scan_minus(const char **text)
{
    size_t minus = **text == '-' ? 1 : strncmp(*text, "\xe2\x88\x92", 3) == 0 ? 3 : 0;
    *text += minus + (**text == '+');
    return minus > 0;
}

static bool scan_exponent(const char **text, int *exponent)
{
    if ((**text | 0x20) != 'e') {
        return true;
    }
    ++*text;
    bool negative = scan_minus(text);
    const char *first = *text;
    int size = 0;
    for (; is_digit(**text); ++*text) {
        size = size < MAX_EXPONENT ? 10 * size + (**text - '0') : size;
    }
    *exponent += negative ? -size : size;
    return *text > first;
}

typedef struct {
    char digits[MAX_DIGITS + 16];
    size_t count;
    uint64_t value; /* of the digits, modulo 2^64 */
} digit_string;

static size_t scan_digits(const char **text, digit_string *number)
{
    const char *at = *text;
    size_t count = number->count;
    uint64_t value = number->value;
    for (; is_digit(*at) && count < MAX_DIGITS; at++) {
        number->digits[count++] = *at;
        value = 10 * value + (uint64_t)(*at - '0');
    }
    size_t scanned = count - number->count;
    number->count = count;
    number->value = value;
    *text = at;
    return scanned;
}

static double to_double(digit_string *number, int exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    /* Both operands are exact, so the result is rounded once. */
    if (number->count <= 15 && abs(exponent) < (int)LR_COUNT_OF(powers)) {
        double digits = (double)number->value;
        return exponent < 0 ? digits / powers[-exponent] : digits * powers[exponent];
    }
    /* Without a decimal mark, strtod() has no use for the locale. */
    char *end = stpcpy(number->digits + number->count, exponent < 0 ? "e-0000000" : "e+0000000");
    for (int rest = abs(exponent); rest > 0; rest /= 10) { /* below 11 * MAX_EXPONENT */
        *--end = (char)('0' + rest % 10);
    }
    return strtod(number->digits, NULL);
}

static bool parse_decimal(const char *text, lr_number *number)
{
    digit_string digits;
    digits.count = digits.value = 0;
    const char *at = text;
    size_t before = scan_digits(&at, &digits);
    number->whole = !*at;
    number->mark = (char)(*at == '.' || *at == ',' ? *at++ : '\0');
    size_t after = scan_digits(&at, &digits);
    number->padded = before > 1 && *text == '0';
    number->may_group = before >= 1 && before <= 3 && *text != '0' && after == 3 && !*at;
    int exponent = -(int)after;
    if (digits.count == 0 || !scan_exponent(&at, &exponent) || *at) {
        return false;
    }
    number->value = to_double(&digits, exponent);
    if (isinf(number->value) || (number->value == 0 && strspn(text, "0.,") < strcspn(text, "eE"))) {
        *number = (lr_number){.kind = LR_CELL_OUT_OF_RANGE, .value = NAN};
    }
    return true;
}

static bool is_broken(const char *cell, const char *after_sign)
{
    if (!*cell || *cell == '#' || spells(cell, "na") || spells(cell, "n/a") ||
        spells(cell, "null") || spells(cell, "none")) {
        return true;
    }
    bool is_hex = (cell[0] == '0' && (cell[1] | 0x20) == 'x') ||
                  (strlen(cell) == 2 && strspn(cell, "0123456789abcdefABCDEF") == 2);
    bool has_word = false;
    for (const char *at = cell; *at; at++) {
        has_word |= is_letter(at[0]) && is_letter(at[1]);
    }
    after_sign += strspn(after_sign, "([-");
    return !is_hex && !has_word && (is_digit(*after_sign) || *after_sign == '.' || !*after_sign);
}

lr_number lr_number_parse(const char *cell)
{
    const char *text = cell;
    bool negative = scan_minus(&text);
    lr_number number = {0};
    if (!parse_decimal(text, &number)) {
        number = (lr_number){.value = NAN};
        if (spells(text, "inf") || spells(text, "infinity") || spells(text, "\xe2\x88\x9e")) {
            number.value = INFINITY;
        } else if (!spells(text, "nan")) {
            number.kind = is_broken(cell, text) ? LR_CELL_BROKEN : LR_CELL_WORD;
        }
    }
    number.value = negative ? -number.value : number.value;
    return number;
}

void lr_quote_first(lr_quoted_cell *quoted, const char *cell, size_t line)
{
    if (quoted->line == 0) {
        int shown = (int)sizeof quoted->text - 4;
        quoted->line = line;
        snprintf(quoted->text, sizeof quoted->text, "%.*s%s", shown, cell,
                 strlen(cell) > (size_t)shown ? "..." : "");
    }
}

void lr_style_note(lr_number_style *style, const lr_number *number, const char *cell, size_t line)
{
    if (number->mark) {
        lr_quote_first(number->mark == '.' ? &style->point : &style->comma, cell, line);
        style->mark_is_decimal |= !number->may_group;
    } else {
        style->has_unmarked |= isfinite(number->value) && number->value != 0;
    }
    if (number->padded) {
        lr_quote_first(&style->padded, cell, line);
    }
}

void lr_style_merge(lr_number_style *style, const lr_number_style *later)
{
    style->point = style->point.line ? style->point : later->point;
    style->comma = style->comma.line ? style->comma : later->comma;
    style->padded = style->padded.line ? style->padded : later->padded;
    style->mark_is_decimal |= later->mark_is_decimal;
    style->has_unmarked |= later->has_unmarked;
}

lr_status lr_style_check(const lr_number_style *style, char separator, lr_error *error)
{
    if (style->point.line && style->comma.line) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu has '%s', but line %zu has '%s'; use one decimal mark, and none "
                       "for thousands",
                       style->comma.line, style->comma.text, style->point.line, style->point.text);
    }
    /* Semicolons come from places where a point parts thousands. If every number has the mark, the
     * two readings differ only by a common factor. */
    const lr_quoted_cell *marked =
        style->comma.line || separator != ';' ? &style->comma : &style->point;
    if (marked->line && !style->mark_is_decimal && style->has_unmarked) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: the mark in '%s' may be decimal or part thousands; write '%s0' "
                       "if it is decimal, or else save the numbers without it",
                       marked->line, marked->text, marked->text);
    }
    if (separator == ',' && style->padded.line) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "line %zu: '%s' may be a number, or the end of one that a comma cut in two; "
                       "part the numbers by semicolons",
                       style->padded.line, style->padded.text);
    }
    return LR_OK;
}
