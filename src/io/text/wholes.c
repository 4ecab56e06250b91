/* Numbers' lengths come at random, so eight bytes are taken at once, without a branch. The
 * separators are found first, so that no number waits for the length of the one before. */
#include "io/text/wholes.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE UINT64_C(0x0101010101010101)

enum { WINDOW = 64, MOST_DIGITS = 8 };

static inline uint64_t word_at(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return le64toh(word);
}

/* Bit i is set if the window's byte i is the separator. */
static inline uint64_t find_separators(const char *window, char separator)
{
    const uint64_t low_bits = 0x7f * EACH_BYTE;
    uint64_t found = 0;
    for (size_t first = 0; first < WINDOW; first += 8) {
        uint64_t differences = word_at(window + first) ^ (uint8_t)separator * EACH_BYTE;
        uint64_t equal = ~(((differences & low_bits) + low_bits) | differences | low_bits);
        found |= equal * 0x0002040810204081 >> 56 << first; /* gathers the bytes' top bits */
    }
    return found;
}

static inline bool read_whole(const char *text, const char *end, double *value)
{
    size_t negative = *text == '-', digits = (size_t)(end - text) - negative;
    uint64_t word = word_at(text + negative) ^ '0' * EACH_BYTE;
    bool padded = (digits > 1) & ((word & 0xff) == 0);
    word <<= -8 * digits & 63;
    bool has_others = (word | (word + (0x80 - 10) * EACH_BYTE)) & 0x80 * EACH_BYTE;
    if ((digits - 1 >= MOST_DIGITS) | padded | has_others) {
        return false;
    }
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    static const double signs[] = {1, -1};
    *value = (double)(uint32_t)(word * 10000 + (word >> 32)) * signs[negative];
    return true;
}

size_t lr_scan_wholes(const char **text, char separator, size_t most, double *out)
{
    const char *at = *text;
    size_t count = 0;
    /* A window starts within a number's length of `at`, which never passes the NUL. */
    for (const char *window = at; window - at <= 1 + MOST_DIGITS; window += WINDOW) {
        for (uint64_t ends = find_separators(window, separator); ends; ends &= ends - 1) {
            const char *end = window + __builtin_ctzll(ends);
            if (count == most || !read_whole(at, end, out + count)) {
                *text = at;
                return count;
            }
            at = end + 1;
            count++;
        }
    }
    *text = at;
    return count;
}
