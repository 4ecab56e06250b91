#include "password/patterns.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An attacker chooses a start, a direction and a length, and pays again for each irregular step. */
static void find_sequences(const uint32_t *characters, size_t length, lr_route *by_length)
{
    int first_step = (int)characters[1] - (int)characters[0];
    bool obvious = characters[0] > 0 && characters[0] < 128 && strchr("az019", (int)characters[0]);
    float bits = (obvious                      ? 2
                  : lr_is_digit(characters[0]) ? 3.3F
                                               : 4.7F) +
                 (first_step < 0 ? 1.0F : 0) + (abs(first_step) > 1 ? 2.0F : 0);
    for (size_t i = 1; i < length && first_step != 0 && abs(first_step) <= 3; i++) {
        int step = (int)characters[i] - (int)characters[i - 1];
        step = characters[i - 1] == '9' && characters[i] == '0' ? 1 : step;
        if (step != first_step && !(abs(first_step) == 1 && step == 2 * first_step)) {
            return;
        }
        bits += step == first_step ? 0 : 3;
        if (i >= 2) {
            lr_keep_quicker(&by_length[i + 1],
                            (lr_route){bits + log2f((float)i + 1), LR_FOUND_SEQUENCE});
        }
    }
}

/* Each string is four rows of 13 keys, with spaces for none. In a staggered layout each row lies
 * half a key to the right of the one above. */
enum { ROW = 13 };
static const struct {
    const char *plain, *shifted;
    bool staggered;
} layouts[] = {
    {"1234567890-= qwertyuiop[]\\asdfghjkl;'  zxcvbnm,./   ",
     "!@#$%^&*()_+           {}|         :\"         <>?   ", true},
    {"1234567890   azertyuiop   qsdfghjklm   wxcvbn,;:!   ", "", true},
    {"1234567890   qwertzuiop   asdfghjkl    yxcvbnm,.-   ", "!\" $%&/()=", true},
    {"789          456          123          0 .          ", "", false},
};

static int key_of(const char *keys, uint32_t character)
{
    const char *key = character > ' ' && character < 128 ? strchr(keys, (int)character) : NULL;
    return key ? (int)(key - keys) : -1;
}

static bool are_neighbours(int from, int to, bool staggered)
{
    int down = to / ROW - from / ROW, right = to % ROW - from % ROW;
    return from != to && abs(down) <= 1 && abs(right) <= 1 && !(staggered && down == right);
}

/* Some ten turns. Past that, a walk that does not start the password counts as two. */
#define MOST_INNER_WALK_BITS 30.0F

static void find_walks(const uint32_t *characters, size_t length, size_t layout, float most_bits,
                       lr_route *by_length)
{
    float bits = layouts[layout].staggered ? 5.5F + (layout ? 1.0F : 0) : 3.5F;
    bool any_shifted = false;
    for (int i = 0, last_key = 0, last_step = 0; i < (int)length && bits < most_bits; i++) {
        int key = key_of(layouts[layout].plain, characters[i]);
        any_shifted |= key < 0;
        key = key < 0 ? key_of(layouts[layout].shifted, characters[i]) : key;
        if (key < 0 || (i > 0 && !are_neighbours(last_key, key, layouts[layout].staggered))) {
            return;
        }
        bits += i == 0 || key - last_key == last_step ? 0 : 2.5F;
        last_step = i == 0 ? 0 : key - last_key;
        last_key = key;
        if (i >= 2) {
            lr_keep_quicker(
                &by_length[i + 1],
                (lr_route){bits + log2f((float)i + 1) + (any_shifted ? 1.0F : 0), LR_FOUND_WALK});
        }
    }
}

static unsigned number_at(const uint32_t *digits, size_t count)
{
    unsigned number = 0;
    for (size_t i = 0; i < count; i++) {
        number = 10 * number + digits[i] - '0';
    }
    return number;
}

static bool is_year(const uint32_t *digits, size_t count)
{
    return count == 2 || (number_at(digits, count) >= 1900 && number_at(digits, count) < 2050);
}

/* In either order, each of one or two digits. */
static bool is_day_and_month(const uint32_t *digits, size_t count)
{
    for (size_t first = 1; first <= 2 && first < count; first++) {
        size_t a = number_at(digits, first), b = number_at(digits + first, count - first);
        if (count - first <= 2 && lr_min(a, b) >= 1 && lr_min(a, b) <= 12 && lr_max(a, b) <= 31) {
            return true;
        }
    }
    return false;
}

/* Some 60 years are likely, and 366 days. */
#define YEAR_BITS 6.0F
#define DAY_BITS 8.5F

static void find_dates(const uint32_t *digits, size_t length, lr_route *by_length)
{
    for (size_t count = 1; count <= lr_min(length, 8) && lr_is_digit(digits[count - 1]); count++) {
        if (count == 4 && (is_year(digits, 4) || is_day_and_month(digits, 4))) {
            lr_keep_quicker(&by_length[4], (lr_route){is_year(digits, 4) ? YEAR_BITS : DAY_BITS + 1,
                                                      LR_FOUND_DATE});
        }
        for (size_t year = 2; year <= 4 && count > 4 && count >= year + 2; year += 2) {
            size_t rest = count - year;
            if ((is_year(digits + rest, year) && is_day_and_month(digits, rest)) ||
                (is_year(digits, year) && is_day_and_month(digits + year, rest))) {
                lr_keep_quicker(
                    &by_length[count],
                    (lr_route){YEAR_BITS + DAY_BITS + (rest < 4 || year == 4 ? 2.0F : 1),
                               LR_FOUND_DATE});
            }
        }
    }
}

void lr_find_patterns(const lr_phrase *phrase, size_t begin, lr_route *by_end)
{
    const uint32_t *characters = phrase->characters + begin;
    size_t length = phrase->length - begin;
    if (length < 3) {
        return;
    }
    find_sequences(characters, length, by_end + begin);
    find_dates(characters, length, by_end + begin);
    for (size_t layout = 0; layout < LR_COUNT_OF(layouts); layout++) {
        find_walks(characters, length, layout, begin ? MOST_INNER_WALK_BITS : INFINITY,
                   by_end + begin);
    }
}
