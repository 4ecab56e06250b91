#include "password/pieces.h"

#include "base/sizes.h"
#include "password/context.h"
#include "password/patterns.h"

#include <math.h>
#include <string.h>

/* Longer entries of the lists count only as the whole password, or as its start. */
enum { LONGEST_INNER_WORD = LR_STEM };

/* An inner word with more digits and symbols than this is looked up only as it is written. */
enum { MOST_DISGUISED = 8 };

/* Each further piece is a choice of its kind. Among several, none counts for less than a short
 * list, however high it ranks. */
#define JOINT_BITS 1.5F
#define LEAST_PIECE_BITS 5.0F

/* Attackers' lists are thousands of times longer than a model's, and what they add are strings that
 * look like words. So such a string counts for this share of its cost in the spelling chain: about
 * the lowest at which random strings of 12 letters still score 4. */
#define WORDLIKE_SHARE 0.7F

/* The chain knows only a to z. Any other letter counts for this share of a blind guess, which is
 * chosen in the same way, and the word's end for a little more. */
#define UNLEARNT_SHARE 0.575F
#define UNLEARNT_END_BITS 2.0F

/* Sentences are mostly made of the commonest words, each of which narrows the choice of the next.
 * So one that follows another costs only its rank, and no joint. */
#define COMMON_WORD_BITS 8.25F /* about the first 250 of a list */
#define LEAST_BITS 3.0F        /* of any piece among several */

/* Words of one language in a row take no joint either. Each costs its rank in the language or, for
 * a listed pair, among the followers of the word before. Random letters often spell words of one or
 * two letters, so two that are shorter than this together must be a listed pair. */
enum { SHORTEST_FREE_PAIR = 5 };
#define LEAST_FOLLOWER_BITS 1.0F

/* A way to a prefix whose last piece is a spoken word. */
typedef struct {
    lr_route route;
    uint64_t word; /* its hash */
    unsigned word_length;
    unsigned languages; /* that have every word of the run; 0 if there is no such way */
} sentence;

typedef struct {
    lr_lookup *lookup;
    const lr_password_context *context;
    const lr_phrase *phrase;
    size_t begin;
    uint64_t common_ends;              /* bit i: one of the commonest words ends with character i */
    lr_route totals[LR_PHRASE + 1];    /* the quickest way to each prefix */
    lr_route by_end[LR_PHRASE + 1];    /* the quickest single piece from `begin` to each end */
    sentence sentences[LR_PHRASE + 1]; /* the quickest to each prefix */
} search;

/* How a piece is turned before it is looked up. */
typedef struct {
    uint32_t substitutions;
    bool reversed;
} disguise;

/* One bit for the first letter, the last or all; else the choice of the rarer case's places. */
static lr_route with_capitals(const lr_phrase *phrase, size_t begin, size_t end, lr_route piece)
{
    uint64_t letters = phrase->letters & lr_span_mask(begin, end),
             capitals = phrase->capitals & letters;
    if (!capitals) {
        return piece;
    }
    bool usual = capitals == letters || capitals == (letters & -letters) ||
                 capitals == (uint64_t)1 << (lr_bit_length(letters) - 1);
    size_t count = (size_t)__builtin_popcountll(letters),
           upper = (size_t)__builtin_popcountll(capitals);
    float bits = usual
                     ? 1
                     : fminf((float)count,
                             1 + (float)(lr_min(upper, count - upper) * lr_bit_length(count - 1)));
    return (lr_route){piece.bits + bits, piece.found | (piece.found ? LR_FOUND_CAPITALS : 0)};
}

static float bits_of(const lr_slot *slot)
{
    return (float)slot->cost / LR_WORD_STEPS;
}

static void offer_common_word(search *self, size_t end, const lr_slot *slot, unsigned found)
{
    size_t begin = self->begin;
    float bits = bits_of(slot);
    if (bits > COMMON_WORD_BITS || lr_span_mask(begin, end) & ~self->phrase->letters) {
        return;
    }
    self->common_ends |= lr_span_mask(end - 1, end);
    if (begin > 0 && self->common_ends >> (begin - 1) & 1) {
        bits = slot->is_password ? bits : log2f(fmaxf(exp2f(bits) - LR_ZIPF_OFFSET, 1));
        lr_route before = self->totals[begin];
        lr_route run = {before.bits + fmaxf(bits, LEAST_BITS), before.found | found};
        lr_keep_quicker(&self->totals[end], with_capitals(self->phrase, begin, end, run));
    }
}

/* The cost of the word that ends `next`, after `before`. Infinite if it cannot follow. */
static float bits_to_follow(search *self, const sentence *before, const sentence *next,
                            const lr_slot *spoken)
{
    if (!(before->languages & next->languages)) {
        return INFINITY;
    }
    const lr_slot *pair = lr_look_up(self->lookup, lr_hash_of_pair(before->word, next->word));
    float unpaired = before->word_length + next->word_length < SHORTEST_FREE_PAIR
                         ? INFINITY
                         : fmaxf(bits_of(spoken), LEAST_BITS);
    return pair ? fminf(unpaired, fmaxf(bits_of(pair), LEAST_FOLLOWER_BITS)) : unpaired;
}

/* The word goes on with the sentence that ends before it, or starts one. */
static void offer_spoken_word(search *self, size_t end, uint64_t hash, const lr_slot *slot,
                              unsigned found)
{
    const lr_slot *spoken = lr_look_up(self->lookup, lr_hash_of_spoken(hash));
    if (!spoken) {
        return;
    }
    size_t begin = self->begin;
    const sentence *before = &self->sentences[begin];
    sentence next = {self->totals[begin], hash, (unsigned)(end - begin), spoken->languages};
    next.route.bits += (begin ? JOINT_BITS : 0) + fmaxf(bits_of(slot), LEAST_PIECE_BITS);
    float going_on = before->route.bits + bits_to_follow(self, before, &next, spoken);
    bool goes_on = going_on < next.route.bits;
    if (goes_on) {
        next.route = (lr_route){going_on, before->route.found};
        next.languages &= before->languages;
    }
    next.route.found |= found;
    next.route = with_capitals(self->phrase, begin, end, next.route);
    if (goes_on) {
        lr_keep_quicker(&self->totals[end], next.route);
    }
    if (!self->sentences[end].languages || next.route.bits < self->sentences[end].route.bits) {
        self->sentences[end] = next;
    }
}

static void offer_word(search *self, size_t end, uint64_t hash, const lr_slot *slot,
                       bool in_context, disguise how)
{
    lr_route extra = {0}, *best = &self->by_end[end];
    if (how.reversed) {
        extra = (lr_route){3, LR_FOUND_REVERSAL};
    } else if (how.substitutions) {
        extra = (lr_route){1 + (float)__builtin_popcount(how.substitutions), LR_FOUND_SUBSTITUTION};
    }
    if (slot) {
        unsigned kind = slot->is_password ? LR_FOUND_PASSWORD : LR_FOUND_WORD;
        lr_keep_quicker(best, (lr_route){bits_of(slot) + extra.bits, kind | extra.found});
        if (!extra.found) {
            unsigned found = LR_FOUND_WORD | (in_context ? LR_FOUND_CONTEXT : 0);
            offer_common_word(self, end, slot, found);
            offer_spoken_word(self, end, hash, slot, found);
        }
    }
    if (in_context) {
        lr_keep_quicker(best,
                        (lr_route){log2f((float)self->context->count) + extra.bits, extra.found});
        best->found |= LR_FOUND_CONTEXT; /* worth saying even if a list has it sooner */
    }
}

/* Nearly every try finds nothing, so that case takes no call. */
static inline __attribute__((always_inline)) void try_word(search *self, size_t end, uint64_t hash,
                                                           bool is_listed, disguise how)
{
    const lr_slot *slot = is_listed ? lr_look_up(self->lookup, hash) : NULL;
    bool in_context = self->context && self->context->hashes[lr_context_slot(self->context, hash)];
    if (slot || in_context) {
        offer_word(self, end, hash, slot, in_context, how);
    }
}

/* False if no piece of `least_bits` or more from `begin` could beat the ways already known. */
static bool is_open(const search *self, size_t end, float least_bits)
{
    float bits = self->begin ? self->totals[self->begin].bits + least_bits : 0;
    return bits < self->totals[end].bits && bits < self->totals[self->phrase->length].bits;
}

static void find_reversed_word(search *self, size_t end)
{
    uint64_t hash = lr_hash_start(LR_WORD);
    for (size_t i = end; i-- > self->begin;) {
        hash = lr_hash_next(hash, self->phrase->characters[i]);
    }
    try_word(self, end, hash, true, (disguise){.reversed = true});
}

static void find_words(search *self)
{
    const lr_phrase *phrase = self->phrase;
    size_t begin = self->begin, longest_listed = begin ? LONGEST_INNER_WORD : LR_PHRASE;
    size_t last = lr_min(phrase->length, begin + longest_listed);
    uint64_t plain = lr_hash_start(LR_WORD), read[LR_READINGS] = {plain, plain};
    uint32_t patterns[LR_READINGS] = {0};
    bool starts_word = begin == 0 || !lr_is_letter_at(phrase, begin - 1);
    size_t others = 0;
    float least_disguised = JOINT_BITS + (self->context ? LEAST_BITS : LEAST_PIECE_BITS);
    for (size_t end = begin + 1; end <= last; end++) {
        size_t length = end - begin;
        bool open = is_open(self, end, least_disguised), is_listed = length <= longest_listed;
        others += !lr_is_letter_at(phrase, end - 1);
        plain = lr_hash_next(plain, phrase->characters[end - 1]);
        if (length == LR_STEM && self->context && self->context->stems[lr_stem_slot(plain)]) {
            last = phrase->length;
        }
        if (is_open(self, end, LEAST_BITS)) {
            try_word(self, end, plain, is_listed, (disguise){0});
        }
        if (begin > 0 && (others > MOST_DISGUISED || !is_listed)) {
            continue;
        }
        for (unsigned reading = 0; reading < LR_READINGS; reading++) {
            lr_substitution substitution = lr_substitute(phrase->characters[end - 1], reading);
            read[reading] = lr_hash_next(read[reading], substitution.letter);
            patterns[reading] |= substitution.pattern;
            if (open && length >= 3 && patterns[reading] != (reading ? patterns[0] : 0)) {
                try_word(self, end, read[reading], is_listed,
                         (disguise){.substitutions = patterns[reading]});
            }
        }
        if (open && length >= 4 && length <= LONGEST_INNER_WORD &&
            (starts_word || end == phrase->length)) {
            find_reversed_word(self, end);
        }
    }
}

static void find_letters(search *self)
{
    const lr_spelling *spelling = &self->lookup->model->head->spellings[LR_BASE];
    unsigned cost = 0, first = LR_EDGE, second = LR_EDGE;
    float blind = 0, unlearnt = 0;
    for (size_t i = self->begin; i < self->phrase->length && lr_is_letter_at(self->phrase, i);
         i++) {
        uint32_t letter = self->phrase->characters[i];
        float bits =
            letter < 0x2e80 ? 4.7F : 8; /* from there on, scripts have thousands of signs */
        float ending = UNLEARNT_END_BITS;
        blind += bits;
        if (letter < 128) {
            unsigned sound = lr_sound_of(letter);
            cost += spelling->costs[first][second][sound];
            first = second;
            second = sound;
            ending = WORDLIKE_SHARE * (float)spelling->costs[first][second][LR_EDGE] / LR_EIGHTHS;
        } else {
            unlearnt += UNLEARNT_SHARE * bits;
        }
        float wordlike = WORDLIKE_SHARE * (float)cost / LR_EIGHTHS + unlearnt + ending;
        lr_keep_quicker(&self->by_end[i + 1], (lr_route){blind, 0});
        lr_keep_quicker(&self->by_end[i + 1],
                        (lr_route){wordlike, i >= self->begin + 3 ? LR_FOUND_SPELLING : 0});
    }
}

static void find_other_characters(search *self)
{
    float bits = 0;
    for (size_t i = self->begin; i < self->phrase->length && !lr_is_letter_at(self->phrase, i);
         i++) {
        bool digit = lr_is_digit(self->phrase->characters[i]);
        bits += digit ? 3.32F : 4.5F;
        lr_keep_quicker(&self->by_end[i + 1], (lr_route){bits, 0});
    }
}

/* The piece from `begin` repeats what went before it, once or more, and perhaps in part. */
static void find_repeats(search *self)
{
    lr_route *totals = self->totals;
    const uint32_t *characters = self->phrase->characters;
    size_t longest = lr_min(self->begin, self->phrase->length - self->begin);
    for (size_t period = 1; period <= longest; period++) {
        if (characters[self->begin] != characters[self->begin - period]) {
            continue;
        }
        bool whole = period == self->begin; /* then there is no choice of what to repeat */
        if (!whole && self->begin > period &&
            characters[self->begin - 1] == characters[self->begin - 1 - period] &&
            self->begin >= 2 * period) {
            continue; /* it could have started earlier */
        }
        for (size_t end = self->begin + 1;
             end <= self->phrase->length && characters[end - 1] == characters[end - 1 - period];
             end++) {
            size_t length = end - self->begin;
            if (length >= period && length >= 2 && is_open(self, end, whole ? 2 : 3)) {
                float bits = log2f(1 + (float)length / (float)period) + (whole ? 1.0F : 2) +
                             (length % period ? 2.0F : 0);
                lr_route before = totals[self->begin];
                lr_keep_quicker(&totals[end],
                                (lr_route){before.bits + bits, before.found | LR_FOUND_REPEAT});
            }
        }
    }
}

lr_route lr_guess_in_pieces(lr_lookup *lookup, const lr_password_context *context,
                            const lr_phrase *phrase, float most_bits)
{
    size_t length = phrase->length;
    search self = {.lookup = lookup, .context = context, .phrase = phrase};
    lr_route *totals = self.totals;
    for (size_t end = 1; end <= length; end++) {
        totals[end].bits = most_bits;
    }
    for (; self.begin < length; self.begin++) {
        if (totals[self.begin].bits >= totals[length].bits) {
            continue;
        }
        for (size_t end = self.begin + 1; end <= length; end++) {
            self.by_end[end] = (lr_route){INFINITY, 0};
        }
        find_repeats(&self); /* first, as a long repeat spares the look-ups within it */
        find_letters(&self);
        find_other_characters(&self);
        lr_find_patterns(phrase, self.begin, self.by_end);
        find_words(&self);
        lr_route before = totals[self.begin];
        for (size_t end = self.begin + 1; end <= length; end++) {
            lr_route piece = self.by_end[end];
            if (before.bits + piece.bits + (self.begin ? JOINT_BITS : 0) >= totals[end].bits) {
                continue;
            }
            if (end - self.begin < length) {
                piece.bits =
                    fmaxf(piece.bits, piece.found & LR_FOUND_CONTEXT || end - self.begin == 1
                                          ? LEAST_BITS
                                          : LEAST_PIECE_BITS);
                piece.found &=
                    end - self.begin < 3 ? LR_FOUND_CONTEXT : ~0U; /* too short to mean much */
            }
            piece = with_capitals(phrase, self.begin, end, piece);
            lr_keep_quicker(&totals[end],
                            (lr_route){before.bits + piece.bits + (self.begin ? JOINT_BITS : 0),
                                       before.found | piece.found});
        }
    }
    return totals[length];
}
