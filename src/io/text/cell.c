#include "io/text/cell.h"

#include "base/sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The exact expansion of the smallest double has 1,075 digits. */
enum { MAX_DIGITS = 1100, MAX_EXPONENT = 100000 };

static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10^exponent, with so many digits before and after the mark. */
typedef struct {
    uint64_t digits; /* modulo 2^64 */
    size_t before, after;
    int exponent;
} decimal;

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
static inline bool scan_minus(const char **text)
{
    size_t minus = **text == '-'                                            ? 1
                   : **text == '\xe2' && !strncmp(*text, "\xe2\x88\x92", 3) ? 3
                                                                            : 0;
    *text += minus + (**text == '+');
    return minus > 0;
}

/* Appends digits to `value`, modulo 2^64, and returns their number. */
static inline size_t scan_digits(const char **text, uint64_t *value)
{
    const char *first = *text;
    for (unsigned digit; (digit = (unsigned char)**text - (unsigned)'0') <= 9; ++*text) {
        *value = 10 * *value + digit;
    }
    return (size_t)(*text - first);
}

static inline bool scan_exponent(const char **text, int *exponent)
{
    if ((**text | 0x20) != 'e') {
        return true;
    }
    ++*text;
    bool negative = scan_minus(text);
    const char *first = *text;
    int size = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) {
        size = size < MAX_EXPONENT ? 10 * size + (**text - '0') : size;
    }
    *exponent += negative ? -size : size;
    return *text > first;
}

/* strtod() gets the digits without their decimal mark, so that the locale plays no part. */
static double long_to_double(const char *text, size_t before, size_t after, int exponent)
{
    char bare[MAX_DIGITS + 16];
    char *end = mempcpy(mempcpy(bare, text, before), text + before + 1, after);
    end = stpcpy(end, exponent < 0 ? "e-0000000" : "e+0000000");
    for (int rest = abs(exponent); rest > 0; rest /= 10) { /* below 11 * MAX_EXPONENT */
        *--end = (char)('0' + rest % 10);
    }
    return strtod(bare, NULL);
}

/* digits / 10^places, for 1 to 27 places, so that 5^places fits in 64 bits. The quotient has 63 or
 * 64 bits, and its last says whether anything remained. So converting it rounds once, and rightly.
 */
static double divide_exactly(uint64_t digits, int places)
{
    uint64_t divisor = (uint64_t)powers[places / 2] >> places / 2;
    divisor *= divisor * (places % 2 ? 5 : 1);
    int up = __builtin_clzll(digits), down = __builtin_clzll(divisor);
    unsigned __int128 dividend = (unsigned __int128)(digits << up) << 63;
    uint64_t quotient = (uint64_t)(dividend / (divisor << down));
    quotient |= (unsigned __int128)quotient * (divisor << down) != dividend;
    return ldexp((double)quotient, down - up - 63 - places);
}

/* For numbers with too many digits, or too large an exponent, for a double's own arithmetic. */
__attribute__((noinline)) static void convert_long(const char *text, decimal number, lr_cell *cell)
{
    enum { MAX_PLACES = 27, DIGITS_IN_64_BITS = 19 };
    size_t count = number.before + number.after;
    size_t zeros = count > DIGITS_IN_64_BITS ? strspn(text, "0") : 0;
    zeros += zeros == number.before && cell->mark ? strspn(text + zeros + 1, "0") : 0;
    if (count - zeros <= DIGITS_IN_64_BITS && number.digits == 0) {
        cell->value = 0;
    } else if (count - zeros <= DIGITS_IN_64_BITS && number.exponent < 0 &&
               number.exponent >= -MAX_PLACES) {
        cell->value = divide_exactly(number.digits, -number.exponent);
    } else {
        cell->value = long_to_double(text, number.before, number.after, number.exponent);
        if (isinf(cell->value) || cell->value == 0) {
            *cell = (lr_cell){NAN, .kind = LR_CELL_OUT_OF_RANGE};
        }
    }
}

/* Returns the end of the number that `text` starts with, or NULL. */
__attribute__((always_inline)) static inline const char *
scan_decimal(const char *text, bool comma_is_mark, double sign, lr_cell *cell)
{
    const char *at = text;
    uint64_t digits = 0;
    size_t before = scan_digits(&at, &digits);
    char mark = (char)(*at == '.' || (*at == ',' && comma_is_mark) ? *at++ : '\0');
    size_t after = mark ? scan_digits(&at, &digits) : 0, count = before + after;
    int exponent = -(int)after;
    const char *digits_end = at;
    if (count == 0 || count > MAX_DIGITS || !scan_exponent(&at, &exponent)) {
        return NULL;
    }
    cell->kind = LR_CELL_NUMBER;
    cell->mark = mark;
    cell->whole = !mark && at == digits_end;
    cell->padded = (before > 1) & (*text == '0');
    cell->may_group = after == 3 && before >= 1 && before <= 3 && *text != '0' && at == digits_end;
    if (count > 15 || abs(exponent) >= (int)LR_COUNT_OF(powers)) {
        convert_long(text, (decimal){digits, before, after, exponent}, cell);
        cell->value *= sign;
    } else { /* Both operands are exact, so the result is rounded once. */
        double whole = sign * (double)(int64_t)digits;
        cell->value = exponent < 0 ? whole / powers[-exponent] : whole * powers[exponent];
    }
    return at;
}

/* Signs come at random, so no branch depends on them. */
size_t lr_cell_scan(const char *text, char separator, lr_cell *cell)
{
    static const double signs[] = {1, -1};
    bool negative = *text == '-';
    const char *end =
        scan_decimal(text + (negative | (*text == '+')), separator != ',', signs[negative], cell);
    return end ? (size_t)(end - text) : 0;
}

/* A missing value, or a cell that starts like a number and is neither hex nor a phrase. Such a
 * cell must not pass for a title, or the first value of a single column would be lost. */
static bool is_broken(const char *text, const char *after_sign)
{
    const char *fullwidth_number = "－．０１２３４５６７８９";
    if (!text[strspn(text, fullwidth_number)] || *text == '#' || spells(text, "na") ||
        spells(text, "n/a") || spells(text, "null") || spells(text, "none")) {
        return true;
    }
    for (const char *at = text; *at; at++) {
        if (is_letter(at[0]) && is_letter(at[1])) {
            return false;
        }
    }
    bool is_hex = (text[0] == '0' && (text[1] | 0x20) == 'x') ||
                  (strlen(text) == 2 && strspn(text, "0123456789abcdefABCDEF") == 2);
    return !is_hex && strchr("0123456789.", after_sign[strspn(after_sign, "([-")]);
}

void lr_cell_parse(const char *text, lr_cell *cell)
{
    const char *rest = text;
    bool negative = scan_minus(&rest);
    const char *end = scan_decimal(rest, true, 1, cell);
    if (!end || *end) {
        *cell = (lr_cell){.value = NAN};
        if (spells(rest, "inf") || spells(rest, "infinity") || spells(rest, "\xe2\x88\x9e")) {
            cell->value = INFINITY;
        } else if (!spells(rest, "nan")) {
            cell->kind = is_broken(text, rest) ? LR_CELL_BROKEN : LR_CELL_WORD;
        }
    }
    cell->value = negative ? -cell->value : cell->value;
}

void lr_quote_first(lr_quote *quote, const char *text, size_t line)
{
    if (quote->line == 0) {
        size_t shown = strnlen(text, sizeof quote->text - sizeof "...");
        stpcpy(mempcpy(quote->text, text, shown), text[shown] ? "..." : "");
        quote->line = line;
    }
}

lr_quote lr_name_stem(const char *name)
{
    lr_quote stem = {0};
    size_t length = lr_min(strcspn(name, "0123456789("), sizeof stem.text - 1);
    while (length > 0 && strchr(" _-.[#", name[length - 1])) {
        length--;
    }
    for (size_t i = 0; i < length; i++) {
        stem.text[i] = (char)(name[i] == ' ' ? '_' : name[i]);
    }
    return stem;
}

size_t lr_name_ordinal(const char *name)
{
    const char *end = name + strlen(name);
    end -= end > name && end[-1] == ']';
    const char *digits = end;
    while (digits > name && isdigit((unsigned char)digits[-1])) {
        digits--;
    }
    return digits < end ? strtoul(digits, NULL, 10) : LR_NO_ORDINAL;
}
