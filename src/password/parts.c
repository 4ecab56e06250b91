#include "password/parts.h"

#include "base/sizes.h"

#include <limits.h>

/* How many substitutions a base word may have before its first letter, and after its last. */
enum { OVERHANG = 2 };

/* The back-off for patterns. Published lists are often in lower case, so these cannot be learnt. */
enum {
    FIRST_CAPITAL = 4 * LR_EIGHTHS,
    ALL_CAPITALS = 5 * LR_EIGHTHS,
    SOME_CAPITALS = 7 * LR_EIGHTHS, /* and for each place up to the last capital: */
    CAPITAL_PLACE = LR_EIGHTHS + 2,
    ANY_SUBSTITUTION = 3 * LR_EIGHTHS, /* and for each: */
    ONE_SUBSTITUTION = 4 * LR_EIGHTHS,
};

static unsigned capitals_cost(uint64_t capitals)
{
    return capitals == 0            ? 0
           : capitals == 1          ? FIRST_CAPITAL
           : capitals == UINT64_MAX ? ALL_CAPITALS
                                    : SOME_CAPITALS + CAPITAL_PLACE * lr_bit_length(capitals);
}

static unsigned substitutions_cost(unsigned count)
{
    return count ? ANY_SUBSTITUTION + ONE_SUBSTITUTION * count : 0;
}

unsigned lr_parts_pattern_cost(const lr_parts *parts, lr_entry_kind kind)
{
    return kind == LR_CAPITALS
               ? capitals_cost(parts->capitals)
               : substitutions_cost((unsigned)__builtin_popcount(parts->substitutions));
}

void lr_parts_tally_patterns(uint64_t *capitals_by_cost, uint64_t *substitutions_by_cost)
{
    capitals_by_cost[0]++;
    capitals_by_cost[FIRST_CAPITAL]++;
    capitals_by_cost[ALL_CAPITALS]++;
    for (uint64_t patterns = 2; capitals_cost(patterns) <= LR_COSTLIEST_PART; patterns *= 2) {
        capitals_by_cost[capitals_cost(patterns)] += patterns;
    }
    uint64_t choices = 1;
    for (unsigned count = 0; substitutions_cost(count) <= LR_COSTLIEST_PART; count++) {
        substitutions_by_cost[substitutions_cost(count)] += choices;
        choices = choices * (LR_SUBSTITUTIONS - count) / (count + 1);
    }
}

/* A reading of LR_READINGS substitutes nothing. */
static void split(const lr_phrase *phrase, lr_range span, unsigned reading, lr_parts *parts)
{
    size_t length = lr_range_length(span);
    parts->span = span;
    parts->substitutions = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = phrase->characters[span.begin + i];
        lr_substitution read = reading < LR_READINGS ? lr_substitute(character, reading)
                                                     : (lr_substitution){character, 0};
        parts->base[i] = read.letter;
        parts->substitutions |= read.pattern;
    }
    bool all = phrase->capitals == phrase->letters && __builtin_popcountll(phrase->letters) > 1;
    parts->capitals = all ? UINT64_MAX : length ? phrase->capitals >> span.begin : 0;
    parts->hashes[LR_PREFIX] = lr_hash_of(LR_PREFIX, phrase->characters, span.begin);
    parts->hashes[LR_BASE] = lr_hash_of(LR_BASE, parts->base, length);
    parts->hashes[LR_SUFFIX] =
        lr_hash_of(LR_SUFFIX, phrase->characters + span.end, phrase->length - span.end);
    parts->hashes[LR_CAPITALS] = lr_hash_next(lr_hash_start(LR_CAPITALS), parts->capitals);
    parts->hashes[LR_LEET] = lr_hash_next(lr_hash_start(LR_LEET), parts->substitutions);
}

/* From the first letter to the last. A password without letters is all base. */
static lr_range lettered_span(const lr_phrase *phrase)
{
    return phrase->letters ? (lr_range){(size_t)__builtin_ctzll(phrase->letters),
                                        lr_bit_length(phrase->letters)}
                           : (lr_range){0, phrase->length};
}

static bool stands_for_a_letter(const lr_phrase *phrase, size_t index)
{
    return phrase->letters && index < phrase->length &&
           lr_substitute(phrase->characters[index], 0).pattern;
}

void lr_parts_plain(const lr_phrase *phrase, lr_parts *parts)
{
    lr_range span = lettered_span(phrase);
    uint64_t others = lr_span_mask(span.begin, span.end) & ~phrase->letters;
    bool substituted = !(others & others >> 1 & others >> 2); /* three in a row are a number */
    for (; others; others &= others - 1) {
        substituted &= stands_for_a_letter(phrase, (size_t)__builtin_ctzll(others));
    }
    split(phrase, span, substituted ? 0 : LR_READINGS, parts);
}

static unsigned cost_of(lr_lookup *lookup, const lr_phrase *phrase, const lr_parts *parts,
                        bool *base_is_listed)
{
    const lr_model_head *head = lookup->model->head;
    lr_range span = parts->span;
    const unsigned unlisted[LR_DIMENSIONS] = {
        head->escapes[LR_PREFIX] +
            lr_spelling_cost(&head->spellings[LR_PREFIX], phrase->characters, span.begin),
        head->escapes[LR_BASE] +
            lr_spelling_cost(&head->spellings[LR_BASE], parts->base, lr_range_length(span)),
        head->escapes[LR_SUFFIX] + lr_spelling_cost(&head->spellings[LR_SUFFIX],
                                                    phrase->characters + span.end,
                                                    phrase->length - span.end),
        lr_parts_pattern_cost(parts, LR_CAPITALS),
        lr_parts_pattern_cost(parts, LR_LEET),
    };
    unsigned cost = 0;
    for (size_t dimension = 0; dimension < LR_DIMENSIONS; dimension++) {
        const lr_slot *listed = lr_look_up(lookup, parts->hashes[dimension]);
        cost += listed && listed->cost < unlisted[dimension] ? listed->cost : unlisted[dimension];
        *base_is_listed = dimension == LR_BASE ? listed != NULL : *base_is_listed;
    }
    return cost;
}

typedef struct {
    lr_lookup *lookup;
    const lr_phrase *phrase;
    unsigned cost;
    lr_parts *parts;
    bool base_is_listed;
} best_parse;

static void try_span(best_parse *best, lr_range span, bool as_written)
{
    uint32_t last_substitutions = 0;
    for (unsigned reading = as_written ? LR_READINGS + 1 : LR_READINGS; reading-- > 0;) {
        lr_parts parts;
        bool listed = false;
        split(best->phrase, span, reading, &parts);
        if (reading < LR_READINGS &&
            (!best->phrase->letters || parts.substitutions == last_substitutions)) {
            return;
        }
        last_substitutions = parts.substitutions;
        unsigned cost = cost_of(best->lookup, best->phrase, &parts, &listed);
        if (cost < best->cost) {
            *best->parts = parts;
            best->cost = cost;
            best->base_is_listed = listed;
        }
    }
}

unsigned lr_parts_likeliest(lr_lookup *lookup, const lr_phrase *phrase, lr_parts *parts,
                            bool *base_is_listed)
{
    best_parse best = {lookup, phrase, UINT_MAX, parts, false};
    lr_range plain = lettered_span(phrase);
    for (size_t before = 0;
         before == 0 || (before <= OVERHANG && stands_for_a_letter(phrase, plain.begin - before));
         before++) {
        for (size_t after = 0; after == 0 || (after <= OVERHANG &&
                                              stands_for_a_letter(phrase, plain.end + after - 1));
             after++) {
            try_span(&best, (lr_range){plain.begin - before, plain.end + after},
                     before + after == 0);
        }
    }
    *base_is_listed = best.base_is_listed;
    return best.cost;
}
