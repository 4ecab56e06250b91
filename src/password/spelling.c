#include "password/spelling.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>

unsigned lr_spelling_cost(const lr_spelling *spelling, const uint32_t *characters, size_t length)
{
    unsigned cost = 0, first = LR_EDGE, second = LR_EDGE;
    for (size_t i = 0; i < length; i++) {
        unsigned sound = lr_sound_of(characters[i]);
        cost += spelling->costs[first][second][sound];
        first = second;
        second = sound;
    }
    return cost + spelling->costs[first][second][LR_EDGE];
}

void lr_spelling_count(lr_spelling_counts *counts, const uint32_t *characters, size_t length)
{
    unsigned first = LR_EDGE, second = LR_EDGE;
    for (size_t i = 0; i <= length; i++) {
        unsigned sound = i < length ? lr_sound_of(characters[i]) : LR_EDGE;
        counts->seen[first][second][sound]++;
        first = second;
        second = sound;
    }
}

/* Witten and Bell's smoothing: the shorter context weighs as much as there are kinds of successor.
 */
void lr_smooth(const double *seen, const double *shorter, double *probabilities)
{
    double total = 0, kinds = 1;
    for (size_t sound = 0; sound < LR_SOUNDS; sound++) {
        total += seen[sound];
        kinds += seen[sound] > 0;
    }
    for (size_t sound = 0; sound < LR_SOUNDS; sound++) {
        probabilities[sound] =
            (seen[sound] + kinds * (shorter ? shorter[sound] : 1.0 / LR_SOUNDS)) / (total + kinds);
    }
}

void lr_spelling_smooth(const lr_spelling_counts *counts, lr_spelling_chances *chances)
{
    double pairs[LR_SOUNDS][LR_SOUNDS] = {0}, singles[LR_SOUNDS] = {0};
    for (size_t i = 0; i < (size_t)LR_SOUNDS * LR_SOUNDS * LR_SOUNDS; i++) {
        double seen = ((const double *)counts->seen)[i];
        pairs[i / LR_SOUNDS % LR_SOUNDS][i % LR_SOUNDS] += seen;
        singles[i % LR_SOUNDS] += seen;
    }
    double alone[LR_SOUNDS], after_one[LR_SOUNDS];
    lr_smooth(singles, NULL, alone);
    for (size_t second = 0; second < LR_SOUNDS; second++) {
        lr_smooth(pairs[second], alone, after_one);
        for (size_t first = 0; first < LR_SOUNDS; first++) {
            lr_smooth(counts->seen[first][second], after_one, chances->after[first][second]);
        }
    }
}

void lr_sound_costs(const double *probabilities, uint8_t *costs)
{
    for (unsigned sound = 0; sound < LR_SOUNDS; sound++) {
        /* Rounding up keeps the probabilities' sum within 1, so at most 2^c strings cost c. */
        double cost = ceil(-LR_EIGHTHS * log2(probabilities[sound] / lr_characters_of(sound)));
        costs[sound] = (uint8_t)fmin(fmax(cost, 1), UINT8_MAX);
    }
}

void lr_spelling_learn(const lr_spelling_chances *chances, lr_spelling *spelling)
{
    for (size_t first = 0; first < LR_SOUNDS; first++) {
        for (size_t second = 0; second < LR_SOUNDS; second++) {
            lr_sound_costs(chances->after[first][second], spelling->costs[first][second]);
        }
    }
}

lr_status lr_spelling_tally(const lr_spelling *spelling, unsigned escape, uint64_t *by_cost,
                            lr_error *error)
{
    /* The beginnings of strings, by their cost and their last two sounds. */
    uint64_t(*begun)[LR_SOUNDS][LR_SOUNDS] = calloc(LR_COSTLIEST_PART + 1, sizeof *begun);
    if (!begun) {
        return LR_OUT_OF_MEMORY(error);
    }
    begun[escape][LR_EDGE][LR_EDGE] = 1;
    for (size_t cost = escape; cost < LR_COSTLIEST_PART; cost++) {
        for (size_t state = 0; state < (size_t)LR_SOUNDS * LR_SOUNDS; state++) {
            size_t first = state / LR_SOUNDS, second = state % LR_SOUNDS;
            uint64_t count = begun[cost][first][second];
            for (unsigned sound = 0; count && sound < LR_SOUNDS; sound++) {
                size_t total = cost + spelling->costs[first][second][sound];
                if (total <= LR_COSTLIEST_PART) {
                    *(sound == LR_EDGE ? &by_cost[total] : &begun[total][second][sound]) +=
                        count * lr_characters_of(sound);
                }
            }
        }
    }
    free(begun);
    return LR_OK;
}
