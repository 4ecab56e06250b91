#include "password/sentences.h"

#include "base/sizes.h"

#include <math.h>

#define LEAST_FOLLOWER_BITS 1.0F
#define LEAST_WORD_BITS 3.0F

/* Random letters often spell words of one or two letters. So two that are shorter than this
 * together must be a listed pair or, in a language that has none, pay for a joint. */
enum { SHORTEST_FREE_PAIR = 5 };
#define SHORT_PAIR_BITS 1.5F

/* In a language without pairs, a word's rank overstates how hard it is to foresee after the one
 * before, so it counts for a share of its bits. That is nearer 1 for the short words, which random
 * letters spell: with these shares, 3 in 10,000 strings of 12 such letters score below 4. */
static float unpaired_share(unsigned length)
{
    return length <= 2 ? 1 : length == 3 ? 0.8F : 0.7F;
}

typedef struct {
    float bits;
    unsigned languages; /* 0 if it is not one */
} spoken_word;

static spoken_word look_up_spoken(lr_lookup *lookup, uint64_t hash, const lr_slot *word)
{
    bool is_first_version = !lookup->model->supplement;
    const lr_slot *slot = is_first_version || word->flags & LR_IS_SPOKEN
                              ? lr_look_up(lookup, lr_hash_of_spoken(hash))
                              : NULL;
    return !slot ? (spoken_word){0}
           : is_first_version
               ? (spoken_word){lr_bits_of(slot), slot->flags}
               : (spoken_word){(float)(slot->spoken >> LR_LANGUAGES) / LR_SPOKEN_STEPS,
                               slot->spoken & ((1U << LR_LANGUAGES) - 1)};
}

/* Infinite if the word cannot follow. `spoken` has only the languages that both are in. */
static float bits_to_follow(lr_lookup *lookup, const lr_sentence_end *before,
                            const lr_listed_word *word, spoken_word spoken)
{
    const lr_model_supplement *supplement = lookup->model->supplement;
    unsigned paired = supplement ? supplement->paired_languages : ~0U;
    bool is_short = before->word_length + word->length < SHORTEST_FREE_PAIR;
    float bits = is_short ? INFINITY : fmaxf(spoken.bits, LEAST_WORD_BITS);
    if (!(spoken.languages & paired)) {
        bits = fmaxf(unpaired_share(word->length) * spoken.bits, LEAST_WORD_BITS) +
               (is_short ? SHORT_PAIR_BITS : 0);
    }
    const lr_slot *pair =
        spoken.languages & paired
            ? lr_look_up(lookup, lr_hash_of_two(LR_PAIR, before->word, word->hash))
            : NULL;
    return pair ? fminf(bits, fmaxf(lr_bits_of(pair), LEAST_FOLLOWER_BITS)) : bits;
}

static void keep(lr_sentences *kept, lr_sentence_end way)
{
    lr_sentence_end *slowest = kept->ways;
    for (lr_sentence_end *other = kept->ways; other < kept->ways + kept->count; other++) {
        if (other->word == way.word && !(way.languages & ~other->languages) &&
            other->route.bits <= way.route.bits) {
            return;
        }
        slowest = other->route.bits > slowest->route.bits ? other : slowest;
    }
    if (kept->count < LR_COUNT_OF(kept->ways)) {
        kept->ways[kept->count++] = way;
    } else if (way.route.bits < slowest->route.bits) {
        *slowest = way;
    }
}

lr_route lr_extend_sentences(lr_lookup *lookup, const lr_sentences *before,
                             const lr_listed_word *word, lr_route start, lr_sentences *after)
{
    lr_route quickest = {INFINITY, 0};
    spoken_word spoken = look_up_spoken(lookup, word->hash, word->slot);
    if (!spoken.languages) {
        return quickest;
    }
    start = (lr_route){start.bits + word->extra.bits, start.found | word->extra.found};
    keep(after, (lr_sentence_end){start, word->hash, word->length, spoken.languages});
    for (const lr_sentence_end *way = before->ways; way < before->ways + before->count; way++) {
        spoken_word shared = {spoken.bits, spoken.languages & way->languages};
        float bits = shared.languages ? bits_to_follow(lookup, way, word, shared) : INFINITY;
        lr_route route = {way->route.bits + bits + word->extra.bits,
                          way->route.found | word->extra.found};
        if (route.bits < start.bits) {
            keep(after, (lr_sentence_end){route, word->hash, word->length, shared.languages});
            lr_keep_quicker(&quickest, route);
        }
    }
    return quickest;
}
