#include "password/patterns.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static float sequence_bits(uint32_t start, int step)
{
    bool obvious = start > 0 && start < 128 && strchr("az019", (int)start);
    return (obvious              ? 2
            : lr_is_digit(start) ? 3.3F
                                 : 4.7F) +
           (step < 0 ? 1.0F : 0) + (abs(step) > 1 ? 2.0F : 0);
}

static int step_between(uint32_t from, uint32_t to)
{
    return from == '9' && to == '0' ? 1 : (int)to - (int)from;
}

/* An attacker chooses a start, a direction and a length, and pays again for each irregular step. */
static void find_sequences(const uint32_t *characters, size_t length, lr_route *by_length)
{
    int first_step = (int)characters[1] - (int)characters[0];
    float bits = sequence_bits(characters[0], first_step);
    for (size_t i = 1; i < length && first_step != 0 && abs(first_step) <= 3; i++) {
        int step = step_between(characters[i - 1], characters[i]);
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

/* Several sequences in turn, as in a1b2c3. Some may stand still; if all do, it is a repeat. */
static void find_interleaved(const uint32_t *characters, size_t length, size_t strands,
                             lr_route *by_length)
{
    size_t end = strands;
    bool moves = false;
    for (; end < length; end++) {
        int step = step_between(characters[end - strands], characters[end]);
        if (end < 2 * strands
                ? abs(step) > 2
                : step != step_between(characters[end - 2 * strands], characters[end - strands])) {
            break;
        }
        moves |= step != 0;
        if (!moves && end + 1 == 2 * strands) {
            return;
        }
    }
    if (end < 3 * strands) {
        return;
    }
    float bits = (float)strands - 1;
    for (size_t i = 0; i < strands; i++) {
        bits += sequence_bits(characters[i], step_between(characters[i], characters[i + strands]));
    }
    for (size_t count = 3 * strands; count <= end; count++) {
        lr_keep_quicker(&by_length[count],
                        (lr_route){bits + log2f((float)count), LR_FOUND_SEQUENCE});
    }
}

static const char constants[][LR_PHRASE + 2] = {
    "31415926535897932384626433832795028841971693993751058209749445923", /* pi */
    "62831853071795864769252867665590057683943387987502116419498891846", /* 2 pi */
    "27182818284590452353602874713526624977572470936999595749669676277", /* e */
    "16180339887498948482045868343656381177203091798057628621354486227", /* the golden ratio */
    "14142135623730950488016887242096980785696718753769480731766797379", /* the root of 2 */
    "17320508075688772935274463415058723669428052538103806280558069794", /* the root of 3 */
};

/* Which constant, and how it is written: with a point or a comma, without, or only its decimals. */
#define CONSTANT_BITS 4.0F

static void find_constant(const uint32_t *characters, size_t length, const char *digit,
                          lr_route *by_length)
{
    for (size_t i = 0; i < length; i++) {
        if (i == 1 && (characters[i] == '.' || characters[i] == ',')) {
            continue;
        }
        if (characters[i] != (uint32_t)*digit++) {
            return;
        }
        if (i >= 4) {
            lr_keep_quicker(&by_length[i + 1],
                            (lr_route){CONSTANT_BITS + log2f((float)i + 1), LR_FOUND_SEQUENCE});
        }
    }
}

/* Each string is four rows of 13 keys, with spaces for none. In a staggered layout each row lies
 * half a key to the right of the one above. Letters are folded as a phrase's are, so one may be on
 * two keys. Layouts from ASCII_LAYOUTS on count only for walks with other characters. */
enum { ROW = 13, KEYS = 4 * ROW, ASCII_LAYOUTS = 7 };
static const struct {
    wchar_t plain[KEYS + 1], shifted[KEYS + 1];
    bool staggered;
} layouts[] = {
    /* QWERTY */
    {L"1234567890-= qwertyuiop[]\\asdfghjkl;'  zxcvbnm,./   ",
     L"!@#$%^&*()_+           {}|         :\"         <>?", true},
    /* AZERTY, with the levels of its top row swapped */
    {L"1234567890   azertyuiop^$ qsdfghjklmu* wxcvbn,;:!   ",
     L"&e\"'(-e_ca)=                        %        ?./§", true},
    /* QWERTZ */
    {L"1234567890   qwertzuiopu+ asdfghjkloa# yxcvbnm,.-   ",
     L"!\"§$%&/()=?             *            '        ;:_", true},
    /* Keypad */
    {L"789          456          123          0 .          ", L"", false},
    /* Dvorak */
    {L"             ',.pyfgcrl/= aoeuidhtns-  ;qjkxbmwvz   ", L"", true},
    /* Colemak */
    {L"             qwfpgjluy;[] arstdhneio'  zxcvbkm,./   ", L"", true},
    /* Shifted digits alone: Portuguese, Nordic, British and Italian; then Turkish and Spanish */
    {L"!\"#$%&/()=?               !'^+%&/()=?_", L"  £¤ ^&*()_+               \"·$", true},
    /* Belgium's and Apple's AZERTY */
    {L"&e\"'(§e!ca)- azertyuiop^$ qsdfghjklmu  wxcvbn,;:=   ", L"", true},
    /* Turkish Q */
    {L"1234567890   qwertyuıopgu asdfghjklsi  zxcvbnmoc.   ", L"", true},
    /* Russian, with the Ukrainian keys as its second level */
    {L"1234567890-= ицукенгшщзхъ фывапролджэ  ячсмитьбю.   ",
     L"                        і  і        є", true},
    /* Greek */
    {L"1234567890-= ;σερτυθιοπ   ασδφγηξκλ    ζχψωβνμ,./   ", L"", true},
    /* Hebrew */
    {L"1234567890-= /'קראטוןםפ   שדגכעיחלךף,  זסבהנמצתץ.   ", L"", true},
    /* Arabic */
    {L"1234567890-= ضصثقفغعهخحجد شسيبلاتنمكط  يءور ىةوزظ   ", L"", true},
    /* Korean */
    {L"1234567890-= ᄇᄌᄃᄀ쇼ᅧᅣᅢᅦ   ᄆᄂᄋᄅ호ᅥᅡᅵ    ᄏᄐᄎ퓨ᅮᅳ      ", L"", true},
};

/* The first key after `after` that has the character, or -1. */
static int key_of(const wchar_t *keys, int after, uint32_t character)
{
    const wchar_t *key = character > ' ' ? wcschr(keys + after + 1, (wchar_t)character) : NULL;
    return key ? (int)(key - keys) : -1;
}

static bool are_neighbours(int from, int to, bool staggered)
{
    int down = to / ROW - from / ROW, right = to % ROW - from % ROW;
    return from != to && abs(down) <= 1 && abs(right) <= 1 && !(staggered && down == right);
}

/* The few letters on a second level count only once a walk has been there. */
static bool may_be_shifted(size_t layout, uint32_t character)
{
    return character - 'a' >= 26 && !lr_is_digit(character) && layouts[layout].shifted[0];
}

static int neighbour_with(const wchar_t *keys, int from, uint32_t character, bool staggered)
{
    static const int steps[] = {1, -1, ROW, -ROW, ROW - 1, 1 - ROW, ROW + 1, -ROW - 1};
    for (size_t i = 0; i < LR_COUNT_OF(steps) && character > ' '; i++) {
        int key = from + steps[i];
        if (key >= 0 && key < KEYS && keys[key] == (wchar_t)character &&
            are_neighbours(from, key, staggered)) {
            return key;
        }
    }
    return -1;
}

/* Some ten turns. Past that, a walk that does not start the password counts as two. */
#define MOST_INNER_WALK_BITS 30.0F

static void follow_walk(const uint32_t *characters, size_t length, size_t layout, int last_key,
                        float most_bits, lr_route *by_length)
{
    bool staggered = layouts[layout].staggered,
         any_shifted = layouts[layout].plain[last_key] != (wchar_t)characters[0];
    float bits = staggered ? 5.5F + (layout ? 1.0F : 0) : 3.5F;
    for (int i = 1, last_step = 0; i < (int)length && bits < most_bits; i++) {
        int key = neighbour_with(layouts[layout].plain, last_key, characters[i], staggered);
        if (key < 0 && (any_shifted || may_be_shifted(layout, characters[i]))) {
            any_shifted = true;
            key = neighbour_with(layouts[layout].shifted, last_key, characters[i], staggered);
        }
        if (key < 0) {
            return;
        }
        bits += key - last_key == last_step ? 0 : 2.5F;
        last_step = key - last_key;
        last_key = key;
        if (i >= 2) {
            lr_keep_quicker(
                &by_length[i + 1],
                (lr_route){bits + log2f((float)i + 1) + (any_shifted ? 1.0F : 0), LR_FOUND_WALK});
        }
    }
}

static void find_walks(const uint32_t *characters, size_t length, size_t layout, float most_bits,
                       lr_route *by_length)
{
    const wchar_t *levels[] = {layouts[layout].plain, layouts[layout].shifted};
    for (size_t level = 0; level < (may_be_shifted(layout, characters[0]) ? 2U : 1U); level++) {
        for (int key = -1; (key = key_of(levels[level], key, characters[0])) >= 0;) {
            follow_walk(characters, length, layout, key, most_bits, by_length);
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
    find_interleaved(characters, length, 2, by_end + begin);
    find_interleaved(characters, length, 3, by_end + begin);
    for (size_t i = 0; i < LR_COUNT_OF(constants) && lr_is_digit(characters[0]); i++) {
        find_constant(characters, length, constants[i], by_end + begin);
        find_constant(characters, length, constants[i] + 1, by_end + begin);
    }
    if (characters[0] == characters[1] || characters[1] == characters[2]) {
        return; /* a walk has three keys, and never stays on one */
    }
    uint32_t all = 0;
    for (size_t i = 0; i < lr_min(length, ROW); i++) {
        all |= characters[i];
    }
    for (size_t layout = 0; layout < (all < 128 ? ASCII_LAYOUTS : LR_COUNT_OF(layouts)); layout++) {
        find_walks(characters, length, layout, begin ? MOST_INNER_WALK_BITS : INFINITY,
                   by_end + begin);
    }
}
