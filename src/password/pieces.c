#include "password/pieces.h"

#include "base/sizes.h"
#include "password/context.h"
#include "password/dates.h"
#include "password/patterns.h"
#include "password/sentences.h"
#include "password/series.h"

#include <math.h>
#include <string.h>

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

/* Where a part of the context ends. Where it starts is paid for apart. */
#define PART_BITS 2.0F

typedef struct {
    lr_lookup *lookup;
    const lr_password_context *context;
    const lr_phrase *phrase;
    size_t begin;
    uint64_t common_ends;           /* bit i: one of the commonest words ends with character i */
    lr_route totals[LR_PHRASE + 1]; /* the quickest way to each prefix */
    lr_route by_end[LR_PHRASE + 1]; /* the quickest single piece from `begin` to each end */
    lr_route cased[LR_PHRASE + 1];  /* likewise, of those that pay for their own capitals */
    uint64_t context_runs[LR_READINGS + 1];
    lr_sentences *sentences; /* those that reach each prefix */
} search;

/* How a piece is turned before it is looked up. */
typedef struct {
    uint32_t substitutions;
    bool reversed;
} disguise;

/* One bit for the first letter, each word's first, the last or all; else the choice of the rarer
 * case's places. */
static lr_route with_capitals(const lr_phrase *phrase, size_t begin, size_t end, lr_route piece)
{
    uint64_t letters = phrase->letters & lr_span_mask(begin, end),
             capitals = phrase->capitals & letters;
    if (!capitals) {
        return piece;
    }
    bool usual = capitals == letters || capitals == (letters & -letters) ||
                 capitals == (letters & ~(letters << 1)) ||
                 capitals == (uint64_t)1 << (lr_bit_length(letters) - 1);
    size_t count = (size_t)__builtin_popcountll(letters),
           upper = (size_t)__builtin_popcountll(capitals);
    float bits = usual
                     ? 1
                     : fminf((float)count,
                             1 + (float)(lr_min(upper, count - upper) * lr_bit_length(count - 1)));
    return (lr_route){piece.bits + bits, piece.found | (piece.found ? LR_FOUND_CAPITALS : 0)};
}

static void offer_common_word(search *self, size_t end, const lr_slot *slot, unsigned found)
{
    size_t begin = self->begin;
    float bits = lr_bits_of(slot);
    if (bits > COMMON_WORD_BITS || lr_span_mask(begin, end) & ~self->phrase->letters) {
        return;
    }
    self->common_ends |= lr_span_mask(end - 1, end);
    if (begin > 0 && self->common_ends >> (begin - 1) & 1) {
        bits = slot->flags & LR_IS_PASSWORD ? bits : log2f(fmaxf(exp2f(bits) - LR_ZIPF_OFFSET, 1));
        lr_route before = self->totals[begin];
        lr_route run = {before.bits + fmaxf(bits, LEAST_BITS), before.found | found};
        lr_keep_quicker(&self->totals[end], with_capitals(self->phrase, begin, end, run));
    }
}

/* The word goes on with a sentence that ends before it, or starts one. */
static void offer_spoken_word(search *self, size_t end, uint64_t hash, const lr_slot *slot,
                              unsigned found)
{
    size_t begin = self->begin;
    lr_route own = with_capitals(self->phrase, begin, end, (lr_route){0, found});
    lr_route start = self->totals[begin];
    start.bits += (begin ? JOINT_BITS : 0) + fmaxf(lr_bits_of(slot), LEAST_PIECE_BITS);
    lr_listed_word word = {hash, slot, (unsigned)(end - begin), own};
    lr_keep_quicker(&self->totals[end], lr_extend_sentences(self->lookup, &self->sentences[begin],
                                                            &word, start, &self->sentences[end]));
}

/* Many words are common passwords too. That is worth saying only of two thirds or more. */
static unsigned kind_of(const search *self, size_t end, const lr_slot *slot, bool disguised)
{
    size_t length = end - self->begin, whole = self->phrase->length;
    return !(slot->flags & LR_IS_PASSWORD) || 3 * length < 2 * whole ? LR_FOUND_WORD
           : length < whole || disguised                             ? LR_FOUND_NEAR_PASSWORD
                                                                     : LR_FOUND_PASSWORD;
}

/* Lists have the best-known walks, sooner than a search of the keyboard. They are walks still.
 * Words that chance to be walks turn more, and so cost over 2 bits a key. */
static unsigned walk_in(const search *self, size_t end)
{
    lr_route walk = self->cased[end];
    return walk.bits <= 2 * (float)(end - self->begin) ? walk.found & LR_FOUND_WALK : 0;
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
        unsigned kind = kind_of(self, end, slot, extra.found) | walk_in(self, end);
        lr_keep_quicker(best, (lr_route){lr_bits_of(slot) + extra.bits, kind | extra.found});
        if (!extra.found) {
            unsigned found =
                LR_FOUND_WORD | (in_context ? LR_FOUND_CONTEXT : 0) | walk_in(self, end);
            offer_common_word(self, end, slot, found);
            offer_spoken_word(self, end, hash, slot, found);
            lr_range word = {self->begin, end};
            if (slot->flags & (LR_IS_MONTH | LR_IN_SERIES)) {
                lr_find_named_dates(self->lookup, self->phrase, word, slot->flags, self->by_end);
            }
            if (slot->flags & LR_IN_SERIES) {
                lr_find_series(self->lookup, self->phrase, word, hash, self->by_end, self->cased);
            }
        }
    }
    if (in_context) {
        lr_keep_quicker(best,
                        (lr_route){log2f((float)self->context->words) + extra.bits, extra.found});
        best->found |= LR_FOUND_CONTEXT; /* worth saying even if a list has it sooner */
    }
}

/* Nearly every try finds nothing, so that case takes no call. */
static inline __attribute__((always_inline)) void try_word(search *self, size_t end, uint64_t hash,
                                                           disguise how)
{
    const lr_slot *slot = lr_look_up(self->lookup, hash);
    bool in_context = self->context && lr_context_has(self->context, hash);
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
    try_word(self, end, hash, (disguise){.reversed = true});
}

static void find_words(search *self)
{
    const lr_phrase *phrase = self->phrase;
    size_t begin = self->begin;
    size_t last = lr_min(phrase->length, begin ? begin + LR_LONGEST_WORD : LR_PHRASE);
    uint64_t plain = lr_hash_start(LR_WORD), read[LR_READINGS] = {plain, plain};
    uint32_t patterns[LR_READINGS] = {0};
    bool starts_word = begin == 0 || !lr_is_letter_at(phrase, begin - 1);
    size_t others = 0;
    float least_disguised = JOINT_BITS + (self->context ? LEAST_BITS : LEAST_PIECE_BITS);
    for (size_t end = begin + 1; end <= last; end++) {
        size_t length = end - begin;
        bool open = is_open(self, end, least_disguised);
        others += !lr_is_letter_at(phrase, end - 1);
        plain = lr_hash_next(plain, phrase->characters[end - 1]);
        if (is_open(self, end, LEAST_BITS)) {
            try_word(self, end, plain, (disguise){0});
        }
        if (begin > 0 && others > MOST_DISGUISED) {
            continue;
        }
        for (unsigned reading = 0; reading < LR_READINGS; reading++) {
            lr_substitution substitution = lr_substitute(phrase->characters[end - 1], reading);
            read[reading] = lr_hash_next(read[reading], substitution.letter);
            patterns[reading] |= substitution.pattern;
            if (open && length >= 3 && patterns[reading] != (reading ? patterns[0] : 0)) {
                try_word(self, end, read[reading], (disguise){.substitutions = patterns[reading]});
            }
        }
        if (open && length >= 4 && length <= LR_LONGEST_WORD &&
            (starts_word || end == phrase->length)) {
            find_reversed_word(self, end);
        }
    }
}

static void find_context_parts(search *self)
{
    for (unsigned reading = 0; reading <= LR_READINGS; reading++) {
        size_t runs = (size_t)__builtin_ctzll(~(self->context_runs[reading] >> self->begin));
        for (size_t i = 0; i < runs; i++) {
            lr_route part = {log2f((float)self->context->runs) + PART_BITS, LR_FOUND_CONTEXT};
            if (reading < LR_READINGS) {
                part = (lr_route){part.bits + 2, part.found | LR_FOUND_SUBSTITUTION};
            }
            lr_keep_quicker(&self->by_end[self->begin + LR_SHORTEST_PART + i], part);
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
                bool is_chance = !whole && period == 2 && length == 2; /* as in "this is" */
                before.found |= is_chance ? 0 : LR_FOUND_REPEAT;
                lr_keep_quicker(&totals[end], (lr_route){before.bits + bits, before.found});
            }
        }
    }
}

/* The piece from `begin` copies an earlier one, with something else between. It pays as a repeat
 * does, and for where the copy is from unless that is the start. */
static void find_copies(search *self)
{
    enum { SHORTEST = 4 };
    const uint32_t *characters = self->phrase->characters;
    size_t begin = self->begin;
    for (size_t from = 0; from + SHORTEST < begin; from++) {
        if (characters[from] != characters[begin] ||
            (from > 0 && characters[from - 1] == characters[begin - 1])) {
            continue; /* no copy, or one that could have started earlier */
        }
        size_t most = lr_min(begin - from - 1, self->phrase->length - begin);
        for (size_t i = 0; i < most && characters[from + i] == characters[begin + i]; i++) {
            if (i + 1 >= SHORTEST && is_open(self, begin + i + 1, LEAST_BITS)) {
                lr_route before = self->totals[begin];
                float bits = LEAST_BITS + (from ? (float)lr_bit_length(begin) : 0);
                lr_keep_quicker(&self->totals[begin + i + 1],
                                (lr_route){before.bits + bits, before.found | LR_FOUND_REPEAT});
            }
        }
    }
}

/* Extends the way to `begin` by a piece. */
static void join(search *self, size_t end, lr_route piece, bool is_cased)
{
    size_t length = end - self->begin;
    lr_route before = self->totals[self->begin];
    before.bits += self->begin ? JOINT_BITS : 0;
    if (before.bits + piece.bits >= self->totals[end].bits) {
        return;
    }
    if (length < self->phrase->length) {
        bool is_small = piece.found & LR_FOUND_CONTEXT || length == 1;
        piece.bits = fmaxf(piece.bits, is_small ? LEAST_BITS : LEAST_PIECE_BITS);
        piece.found &= length < 3 ? LR_FOUND_CONTEXT : ~0U; /* too short to mean much */
    }
    piece = is_cased ? piece : with_capitals(self->phrase, self->begin, end, piece);
    lr_keep_quicker(&self->totals[end],
                    (lr_route){before.bits + piece.bits, before.found | piece.found});
}

lr_route lr_guess_in_pieces(lr_lookup *lookup, const lr_password_context *context,
                            const lr_phrase *phrase, float most_bits)
{
    size_t length = phrase->length;
    lr_sentences sentences[LR_PHRASE + 1];
    search self = {.lookup = lookup, .context = context, .phrase = phrase, .sentences = sentences};
    lr_route *totals = self.totals;
    for (size_t end = 1; end <= length; end++) {
        totals[end].bits = most_bits;
        sentences[end].count = 0;
    }
    sentences[0].count = 0;
    for (unsigned reading = 0; context && reading <= LR_READINGS; reading++) {
        self.context_runs[reading] = lr_context_runs(context, phrase, reading);
    }
    for (; self.begin < length; self.begin++) {
        if (totals[self.begin].bits >= totals[length].bits) {
            continue;
        }
        for (size_t end = self.begin + 1; end <= length; end++) {
            self.by_end[end] = (lr_route){INFINITY, 0};
            self.cased[end] = (lr_route){INFINITY, 0};
        }
        find_repeats(&self); /* first, as a long repeat spares the look-ups within it */
        find_copies(&self);
        find_letters(&self);
        find_other_characters(&self);
        lr_find_patterns(phrase, self.begin, self.by_end);
        lr_find_walks(&lookup->model->keyboards, phrase, self.begin, self.cased);
        if (lr_is_digit(phrase->characters[self.begin])) {
            lr_find_dates(lookup, phrase, self.begin, self.by_end);
        }
        if (context) {
            find_context_parts(&self);
        }
        find_words(&self);
        for (size_t end = self.begin + 1; end <= length; end++) {
            join(&self, end, self.by_end[end], false);
            join(&self, end, self.cased[end], true);
        }
    }
    return totals[length];
}
