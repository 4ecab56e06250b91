/* The estimate is the quickest of several routes, as an attacker would take that one: the list
 * of whole passwords, the five dimensions (parts.h), the cheapest cut into pieces (pieces.h),
 * and brute force. The pieces are also tried without separators, with interleaved characters
 * taken apart, and with stretched letters cut to one. */
#include "password/meter.h"

#include "base/error.h"
#include "base/sizes.h"
#include "password/parts.h"
#include "password/pieces.h"

#include <math.h>

#define SEPARATOR_BITS 4.0F /* which one, and that there is one */
#define SPACE_BITS 1.0F     /* a sentence is tried with its spaces, and without */
#define STRETCH_BITS 3.0F
#define ACCENT_BITS 1.0F
#define UNZIP_BITS 3.0F

/* Longer passwords are not unzipped, gathered, or also read with their punctuation. That keeps
 * those searches out of the slowest checks. */
enum { SHORTEST_ZIP = 6, LONGEST_UNZIPPED = 24, LONGEST_GATHERED = 40, LONGEST_PUNCTUATED = 40 };

/* The search stops at 10^30 guesses. That can only understate, and it bounds the time. */
#define MOST_BITS 99.66F

/* log10 of the guesses at which each score above 0 starts. They are zxcvbn's. */
static const float steps[] = {3, 6, 8, 10};

static lr_route by_brute_force(const lr_phrase *phrase)
{
    bool digits = false, symbols = false, foreign = false;
    for (size_t i = 0; i < phrase->length; i++) {
        digits |= lr_is_digit(phrase->characters[i]);
        foreign |= phrase->characters[i] >= 128;
        symbols |= !lr_is_digit(phrase->characters[i]) && !lr_is_letter_at(phrase, i);
    }
    unsigned alphabet = 26 * (phrase->capitals != 0) + 26 * (phrase->capitals != phrase->letters) +
                        10 * digits + 33 * symbols + 256 * foreign;
    /* On average, half of them. */
    return (lr_route){phrase->length ? (float)phrase->length * log2f((float)alphabet) - 1 : 0, 0};
}

/* An apostrophe inside a word, or a mark between a word and a space. */
static bool is_punctuation(const lr_phrase *phrase, size_t index)
{
    if (index == 0 || index + 1 == phrase->length || !lr_is_letter_at(phrase, index - 1)) {
        return false;
    }
    switch (phrase->characters[index]) {
    case '\'':
    case 0x2019: return lr_is_letter_at(phrase, index + 1);
    case ',':
    case '.': return phrase->characters[index + 1] == ' ';
    default: return false;
    }
}

static uint64_t find_punctuation(const lr_phrase *phrase)
{
    uint64_t marks = 0;
    for (size_t i = 0; i < phrase->length; i++) {
        marks |= (uint64_t)is_punctuation(phrase, i) << i;
    }
    return marks;
}

/* Without the characters in `marks`, and the most frequent of its other symbols. Returns what that
 * costs; 0 if it has neither. */
static float strip_separator(const lr_phrase *phrase, uint64_t marks, lr_phrase *stripped)
{
    *stripped = (lr_phrase){0};
    uint8_t counts[128] = {0};
    uint32_t separator = 'a'; /* none */
    for (size_t i = 0; i < phrase->length; i++) {
        uint32_t character = phrase->characters[i];
        if (character < 128 && !lr_is_digit(character) && !lr_is_letter_at(phrase, i) &&
            !(marks >> i & 1) && ++counts[character] > counts[separator]) {
            separator = character;
        }
    }
    if (separator == 'a' && !marks) {
        return 0;
    }
    for (size_t i = 0; i < phrase->length; i++) {
        if (lr_is_letter_at(phrase, i) ||
            (phrase->characters[i] != separator && !(marks >> i & 1))) {
            lr_phrase_append(stripped, phrase, i);
        }
    }
    return stripped->length == 0                  ? 0
           : separator == ' ' || separator == 'a' ? SPACE_BITS
                                                  : SEPARATOR_BITS;
}

static size_t run_length(const lr_phrase *phrase, size_t begin)
{
    size_t end = begin;
    while (end < phrase->length && phrase->characters[end] == phrase->characters[begin]) {
        end++;
    }
    return end - begin;
}

/* With each stretched character once: runs of three or more, or pairs if it starts with two.
 * Returns how many lengths of runs an attacker has to choose; 0 if there is no such run. */
static unsigned squeeze(const lr_phrase *phrase, lr_phrase *squeezed)
{
    size_t shortest = run_length(phrase, 0) == 2 && run_length(phrase, 2) == 2 ? 2 : 3, last = 0;
    unsigned choices = 0;
    *squeezed = (lr_phrase){0};
    for (size_t i = 0; i < phrase->length;) {
        size_t length = run_length(phrase, i);
        length = length >= shortest ? length : 1;
        choices += length > 1 && length != last;
        last = length;
        lr_phrase_append(squeezed, phrase, i);
        i += length;
    }
    return choices;
}

/* With the first stretch in which letters and other characters alternate taken apart: p1a2s3s4
 * becomes pass1234. False if it has none. */
static bool unzip(const lr_phrase *phrase, lr_phrase *unzipped)
{
    uint64_t changes = phrase->letters ^ phrase->letters >> 1;
    for (size_t begin = 0; begin + SHORTEST_ZIP <= phrase->length; begin++) {
        size_t end =
            lr_min(phrase->length, begin + 1 + (size_t)__builtin_ctzll(~(changes >> begin)));
        if (end - begin < SHORTEST_ZIP) {
            continue;
        }
        *unzipped = (lr_phrase){0};
        size_t half = (end - begin + 1) / 2;
        for (size_t i = 0; i < phrase->length; i++) {
            size_t at = i - begin;
            lr_phrase_append(
                unzipped, phrase,
                i < begin || i >= end ? i : begin + (at < half ? 2 * at : 2 * (at - half) + 1));
        }
        return true;
    }
    return false;
}

/* With the runs of letters and of digits that it starts with gathered: abc12def34 becomes
 * abcdef1234. Returns what that costs; 0 unless there are two of each. A run that is not as long as
 * the last of its kind costs more, and where both kinds vary there is no pattern. */
static float gather(const lr_phrase *phrase, lr_phrase *gathered)
{
    uint64_t kinds[2] = {0};
    size_t end = 0, runs = 0, lengths[2] = {0}, changes[2] = {0};
    for (;; runs++) {
        size_t begin = end, kind = runs % 2;
        bool of_letters = lr_is_letter_at(phrase, 0) != kind;
        while (end < phrase->length &&
               (of_letters ? lr_is_letter_at(phrase, end) : lr_is_digit(phrase->characters[end]))) {
            end++;
        }
        if (end == begin) {
            break;
        }
        kinds[kind] |= lr_span_mask(begin, end);
        changes[kind] += runs >= 2 && end - begin != lengths[kind];
        lengths[kind] = end - begin;
    }
    if (runs < 4 || (changes[0] && changes[1])) {
        return 0;
    }
    *gathered = (lr_phrase){0};
    const uint64_t order[] = {kinds[0], kinds[1], lr_span_mask(end, phrase->length)};
    for (size_t i = 0; i < LR_COUNT_OF(order); i++) {
        for (uint64_t left = order[i]; left; left &= left - 1) {
            lr_phrase_append(gathered, phrase, (size_t)__builtin_ctzll(left));
        }
    }
    return UNZIP_BITS + (float)(changes[0] + changes[1]);
}

static lr_route add_to(lr_route route, float bits, unsigned found)
{
    return (lr_route){route.bits + bits, route.found | found};
}

/* Tries a rewritten phrase, for `extra` more. */
static void try_rewritten(lr_lookup *lookup, const lr_password_context *context,
                          const lr_phrase *phrase, lr_route extra, lr_route *best)
{
    float most_bits = best->bits - extra.bits;
    lr_route route = lr_guess_in_pieces(lookup, context, phrase, most_bits);
    if (route.bits < most_bits) {
        route.found ^=
            route.found & LR_FOUND_PASSWORD ? LR_FOUND_PASSWORD | LR_FOUND_NEAR_PASSWORD : 0;
        *best = add_to(route, extra.bits, extra.found);
    }
}

static lr_route by_pieces(lr_lookup *lookup, const lr_password_context *context,
                          const lr_phrase *phrase)
{
    lr_route best = lr_guess_in_pieces(lookup, context, phrase, MOST_BITS);
    lr_phrase unzipped, stripped, squeezed;
    lr_route extra = {0};
    if (phrase->length <= LONGEST_UNZIPPED && unzip(phrase, &unzipped)) {
        try_rewritten(lookup, context, &unzipped, (lr_route){UNZIP_BITS, LR_FOUND_SEQUENCE}, &best);
    }
    float gather_bits = phrase->length <= LONGEST_GATHERED ? gather(phrase, &unzipped) : 0;
    if (gather_bits > 0) {
        try_rewritten(lookup, context, &unzipped, (lr_route){gather_bits, 0}, &best);
    }
    uint64_t marks = find_punctuation(phrase);
    if (marks && phrase->length <= LONGEST_PUNCTUATED) { /* lists may spell don't either way */
        float bits = strip_separator(phrase, 0, &stripped);
        if (bits > 0) {
            try_rewritten(lookup, context, &stripped, (lr_route){bits, LR_FOUND_SEPARATOR}, &best);
        }
    }
    float separator_bits = strip_separator(phrase, marks, &stripped);
    if (separator_bits > 0) {
        phrase = &stripped;
        extra = (lr_route){separator_bits, LR_FOUND_SEPARATOR};
        try_rewritten(lookup, context, phrase, extra, &best);
    }
    unsigned choices = squeeze(phrase, &squeezed);
    if (choices) {
        extra = add_to(extra, STRETCH_BITS * (float)choices, LR_FOUND_REPEAT);
        try_rewritten(lookup, context, &squeezed, extra, &best);
    }
    return best;
}

static lr_status by_dimensions(lr_lookup *lookup, const lr_phrase *phrase, lr_rank_bounds *rank,
                               lr_route *route, lr_error *error)
{
    lr_parts parts;
    bool listed;
    unsigned cost = lr_parts_likeliest(lookup, phrase, &parts, &listed);
    if (lr_prepared_rank(lookup->model->prepared, cost, rank, NULL) != LR_OK) {
        return lr_model_refuse(lookup->model, error);
    }
    *route = (lr_route){(float)rank->log2_best_case, listed            ? LR_FOUND_WORD
                                                     : phrase->letters ? LR_FOUND_SPELLING
                                                                       : 0};
    route->found |= lr_range_length(parts.span) < phrase->length ? LR_FOUND_AFFIX : 0;
    route->found |= (parts.capitals ? LR_FOUND_CAPITALS : 0) |
                    (parts.substitutions ? LR_FOUND_SUBSTITUTION : 0);
    return LR_OK;
}

static unsigned score_of(float bits)
{
    unsigned score = 0;
    while (score < LR_COUNT_OF(steps) && bits * log10(2) >= steps[score]) {
        score++;
    }
    return score;
}

static float clip(float value, float least, float most)
{
    return fminf(fmaxf(value, least), most);
}

/* A route's count is a rough guide to popularity, and the 4-gram's rank errs in other ways. So the
 * estimate moves a fifth of the way to that rank, less the lead that the rank usually has: by -1
 * to +1 powers of ten. It never rises into a higher score, or past `most_bits`. */
static float blend(const lr_grams *grams, const lr_phrase *phrase, lr_route route, float most_bits)
{
    const float digit = log2f(10);
    lr_phrase stripped;
    if (route.found & LR_FOUND_SEPARATOR &&
        strip_separator(phrase, find_punctuation(phrase), &stripped) > 0) {
        phrase = &stripped;
    }
    float lead = clip(lr_grams_rank(grams, phrase) - route.bits, -2 * digit, 5 * digit);
    float usual_lead = 0.6F * clip(route.bits - 2 * digit, 0, 5 * digit);
    unsigned score = score_of(route.bits);
    float next_step = score < LR_COUNT_OF(steps) ? steps[score] * digit - 0.01F : MOST_BITS;
    return route.bits >= MOST_BITS
               ? route.bits
               : clip(route.bits + 0.2F * (lead - usual_lead), 0, fminf(next_step, most_bits));
}

/* Keeps the findings that matter at this score, and adds those about the whole. */
static unsigned explain(const lr_phrase *phrase, unsigned score, unsigned found)
{
    if (score == 4) {
        found = found & LR_FOUND_CONTEXT ? LR_FOUND_CONTEXT : LR_FOUND_NOTHING;
    } else if (phrase->length == 0) {
        found = LR_FOUND_EMPTY;
    } else if (phrase->length < 8 || !found) {
        found |= LR_FOUND_SHORT;
    }
    return found | (phrase->cut ? LR_FOUND_CUT : 0);
}

lr_status lr_estimate(const lr_password_model *model, const lr_password_context *context,
                      const lr_phrase *phrase, lr_password_strength *strength, unsigned *found,
                      lr_error *error)
{
    lr_lookup lookup = {model, false};
    lr_route in_model = {0};
    LR_TRY(by_dimensions(&lookup, phrase, &strength->rank, &in_model, error));
    lr_route in_pieces = by_pieces(&lookup, context, phrase), best = in_pieces;
    if (lookup.damaged) {
        return lr_model_refuse(model, error);
    }
    lr_keep_quicker(&best, in_model);
    lr_route blind = by_brute_force(phrase);
    lr_keep_quicker(&best, blind);
    /* The pieces name their patterns best, unless they are far off. */
    best.found = in_pieces.bits <= best.bits + 3
                     ? in_pieces.found
                     : best.found | (in_pieces.found & LR_FOUND_CONTEXT);
    best = phrase->accented && best.bits < MOST_BITS - ACCENT_BITS
               ? add_to(best, ACCENT_BITS, LR_FOUND_ACCENTS)
               : best;
    if (model->supplement && model->supplement->has_grams) {
        best.bits = blend(&model->supplement->grams, phrase, best,
                          blind.bits + (phrase->accented ? ACCENT_BITS : 0));
    }

    strength->log10_guesses = best.bits * log10(2);
    strength->score = score_of(best.bits);
    *found = explain(phrase, strength->score, best.found);
    return LR_OK;
}
