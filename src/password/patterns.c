#include "password/patterns.h"

#include "base/sizes.h"
#include "password/addresses.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* Where `number` ends if it stands at `at`, with zeros before it up to `width`; else 0. */
static inline size_t match_number(const uint32_t *digits, size_t length, size_t at, int64_t number,
                                  size_t width)
{
    size_t end = at + 1;
    for (int64_t power = 10; power <= number; power *= 10) {
        end++;
    }
    end = lr_max(end, at + width);
    if (number < 0 || end > length) {
        return 0;
    }
    for (size_t i = end; i-- > at; number /= 10) {
        if (digits[i] != '0' + number % 10) {
            return 0;
        }
    }
    return end;
}

static int64_t number_of(const uint32_t *digits, size_t length)
{
    int64_t number = 0;
    for (size_t i = 0; i < length; i++) {
        number = 10 * number + (digits[i] - '0');
    }
    return number;
}

/* Numbers that go on from the first two: by their step, by doubling, or as Fibonacci's do. An
 * attacker chooses the rule and the widths (3 bits), the start, the step and the length. The
 * digits run out long before a number could overflow. */
static void follow_numbers(const uint32_t *digits, size_t length, size_t first_end,
                           size_t second_end, lr_route *by_length)
{
    static const int rules[][2] = {{-1, 2}, {0, 2}, {1, 1}}; /* the weights of the last two */
    int64_t first = number_of(digits, first_end),
            second = number_of(digits + first_end, second_end - first_end);
    size_t width = digits[0] == '0' ? first_end : 1;
    for (size_t rule = 0; rule < LR_COUNT_OF(rules) && second != first; rule++) {
        int64_t before = first, last = second;
        for (size_t end = second_end, count = 3;; count++) {
            int64_t next = rules[rule][0] * before + rules[rule][1] * last;
            end = match_number(digits, length, end, next, width);
            if (!end || next == last) {
                break;
            }
            before = last;
            last = next;
            if (count > 3 || first_end > 1) { /* three short numbers are often chance */
                float choices = (float)((first + 2) * 2 * llabs(second - first)) * (float)count;
                lr_keep_quicker(&by_length[end], (lr_route){3 + log2f(choices), LR_FOUND_SEQUENCE});
            }
        }
    }
}

static void find_counting(const uint32_t *characters, size_t length, lr_route *by_length)
{
    enum { WIDEST = 4, SHORTEST = 6 }; /* the first number may be a year */
    size_t digits = 0;
    while (digits < length && lr_is_digit(characters[digits])) {
        digits++;
    }
    for (size_t first = 1; digits >= SHORTEST && first <= WIDEST; first++) {
        /* Counting down loses a digit only from a number that starts with 1. */
        for (size_t second = first - (first > 1 && characters[0] == '1');
             second <= first + 1 && first + 2 * second <= digits + 1; second++) {
            follow_numbers(characters, digits, first, first + second, by_length);
        }
    }
}

/* One of the few dozen parts that addresses share. */
#define ADDRESS_BITS 5.0F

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

void lr_find_patterns(const lr_phrase *phrase, size_t begin, lr_route *by_end)
{
    const uint32_t *characters = phrase->characters + begin;
    size_t length = phrase->length - begin;
    if (length < 3) {
        return;
    }
    find_sequences(characters, length, by_end + begin);
    size_t shared = lr_address_part(phrase, begin);
    if (shared) {
        lr_keep_quicker(&by_end[begin + shared], (lr_route){ADDRESS_BITS, LR_FOUND_WORD});
    }
    find_counting(characters, length, by_end + begin);
    find_interleaved(characters, length, 2, by_end + begin);
    find_interleaved(characters, length, 3, by_end + begin);
    for (size_t i = 0; i < LR_COUNT_OF(constants) && lr_is_digit(characters[0]); i++) {
        find_constant(characters, length, constants[i], by_end + begin);
        find_constant(characters, length, constants[i] + 1, by_end + begin);
    }
}
