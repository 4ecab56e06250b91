#include "password/grams.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { START = LR_GRAM_CONTEXTS - 1, PAIRS = LR_SOUNDS * LR_SOUNDS, RANK_STEPS = 256 };

/* The ranks' error falls with the root of this; the blend takes only a fifth of it. */
enum { SAMPLES = 20000 };

static size_t next_context(size_t context, unsigned sound)
{
    return context % PAIRS * LR_SOUNDS + sound;
}

static unsigned sound_at(const lr_phrase *phrase, size_t index)
{
    return index < phrase->length ? lr_sound_of(phrase->characters[index]) : LR_EDGE;
}

float lr_grams_rank(const lr_grams *grams, const lr_phrase *phrase)
{
    size_t cost = 0;
    for (size_t i = 0, context = START; i <= phrase->length; i++) {
        cost += grams->costs[context][sound_at(phrase, i)];
        context = next_context(context, sound_at(phrase, i));
    }
    size_t tabled = lr_min(cost, LR_COSTLIEST_GRAMS);
    return (float)grams->ranks[tabled] / RANK_STEPS + (float)(cost - tabled) / LR_EIGHTHS;
}

void lr_grams_count(lr_gram_counts *counts, const lr_phrase *phrase, double people)
{
    counts->scale = fmax(fmax(counts->scale, 1), 1 / people);
    for (size_t i = 0, context = START; i <= phrase->length; i++) {
        counts->seen[context][sound_at(phrase, i)] += (float)people;
        context = next_context(context, sound_at(phrase, i));
    }
}

typedef struct {
    lr_spelling_counts counts;
    lr_spelling_chances chances;
} shorter_chain;

/* False if the context was never seen, and so has the shorter chain's probabilities. */
static bool find_probabilities(const lr_gram_counts *counts, const shorter_chain *shorter,
                               size_t context, double *probabilities)
{
    double seen[LR_SOUNDS], total = 0;
    for (size_t sound = 0; sound < LR_SOUNDS; sound++) {
        total += seen[sound] = counts->scale * counts->seen[context][sound];
    }
    lr_smooth(seen, shorter->chances.after[context / LR_SOUNDS % LR_SOUNDS][context % LR_SOUNDS],
              probabilities);
    return total > 0;
}

static void learn_costs(const lr_gram_counts *counts, const shorter_chain *shorter, lr_grams *grams)
{
    for (size_t pair = 0; pair < PAIRS; pair++) {
        const uint8_t *unseen = NULL;
        for (size_t context = pair; context < LR_GRAM_CONTEXTS; context += PAIRS) {
            double probabilities[LR_SOUNDS];
            bool seen = find_probabilities(counts, shorter, context, probabilities);
            if (unseen && !seen) {
                memcpy(grams->costs[context], unseen, LR_SOUNDS);
                continue;
            }
            lr_sound_costs(probabilities, grams->costs[context]);
            unseen = seen ? unseen : grams->costs[context];
        }
    }
}

/* Dell'Amico and Filippone, "Monte Carlo Strength Evaluation": a string that is drawn with
 * probability p stands for 1 / (p SAMPLES) strings of its cost. */
static void learn_ranks(const lr_gram_counts *counts, const shorter_chain *shorter, lr_grams *grams)
{
    double strings[LR_COSTLIEST_GRAMS + 1] = {0};
    lr_random random = {1};
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        double probability = 1;
        size_t cost = 0, context = START;
        for (unsigned sound = 0; sound != LR_EDGE && cost <= LR_COSTLIEST_GRAMS;) {
            double probabilities[LR_SOUNDS], left = lr_random_uniform(&random);
            find_probabilities(counts, shorter, context, probabilities);
            for (sound = 0; sound < LR_EDGE && left >= probabilities[sound]; sound++) {
                left -= probabilities[sound];
            }
            probability *= probabilities[sound] / lr_characters_of(sound);
            cost += grams->costs[context][sound];
            context = next_context(context, sound);
        }
        if (cost <= LR_COSTLIEST_GRAMS) {
            strings[cost] += 1 / (probability * SAMPLES);
        }
    }
    double rank = 1;
    for (size_t cost = 0; cost <= LR_COSTLIEST_GRAMS; cost++) {
        grams->ranks[cost] = (uint16_t)(log2(rank) * RANK_STEPS);
        rank += strings[cost];
    }
}

lr_status lr_grams_learn(const lr_gram_counts *counts, lr_grams *grams, lr_error *error)
{
    shorter_chain *shorter = calloc(1, sizeof *shorter);
    if (!shorter) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t context = 0; context < LR_GRAM_CONTEXTS; context++) {
        double *seen = shorter->counts.seen[context / LR_SOUNDS % LR_SOUNDS][context % LR_SOUNDS];
        for (size_t sound = 0; sound < LR_SOUNDS; sound++) {
            seen[sound] += counts->scale * counts->seen[context][sound];
        }
    }
    lr_spelling_smooth(&shorter->counts, &shorter->chances);
    learn_costs(counts, shorter, grams);
    learn_ranks(counts, shorter, grams);
    free(shorter);
    return LR_OK;
}
