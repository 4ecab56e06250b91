#include "password/series.h"

#include "base/sizes.h"

#include <math.h>

/* Which series, and where it starts: some hundreds are likely. */
#define START_BITS 9.0F

/* Each further word pays a little for the series' length and direction. */
#define STEP_BITS 0.5F

/* Random letters often spell two short words. */
enum { SHORTEST_SERIES = 6 };

/* One bit if each word starts with a capital, perhaps but for the first. A bit a word if some are
 * all capitals and the rest have none. Else infinite. */
static float capitals_bits(uint64_t capitals, uint64_t starts, uint64_t span)
{
    if (capitals == starts || capitals == (starts & (starts - 1))) {
        return 1;
    }
    bool changes_inside = (capitals ^ capitals << 1) & span & ~starts;
    return changes_inside ? INFINITY : (float)__builtin_popcountll(starts);
}

void lr_find_series(lr_lookup *lookup, const lr_phrase *phrase, lr_range first, uint64_t hash,
                    lr_route *by_end, lr_route *cased)
{
    /* For each end that the series reaches: its last word, and a bit where each word starts. */
    struct {
        uint64_t word, starts;
    } reached[LR_PHRASE + 1] = {0};
    reached[first.end].word = hash;
    reached[first.end].starts = (uint64_t)1 << first.begin;
    for (size_t begin = first.end; begin < phrase->length; begin++) {
        uint64_t next = lr_hash_start(LR_WORD),
                 starts = reached[begin].starts | (uint64_t)1 << begin;
        size_t last = reached[begin].starts ? lr_min(phrase->length, begin + LR_LONGEST_WORD) : 0;
        for (size_t end = begin + 1; end <= last && lr_is_letter_at(phrase, end - 1); end++) {
            next = lr_hash_next(next, phrase->characters[end - 1]);
            if (!lr_look_up(lookup, lr_hash_of_two(LR_STEP, reached[begin].word, next))) {
                continue;
            }
            reached[end].word = next;
            reached[end].starts = starts;
            lr_route route = {START_BITS + STEP_BITS * (float)(__builtin_popcountll(starts) - 1),
                              LR_FOUND_SERIES};
            if (end - first.begin < SHORTEST_SERIES) {
                continue;
            }
            lr_keep_quicker(&by_end[end], route);
            uint64_t span = lr_span_mask(first.begin, end);
            route.bits += capitals_bits(phrase->capitals & span, starts, span);
            lr_keep_quicker(&cased[end], (lr_route){route.bits, route.found | LR_FOUND_CAPITALS});
        }
    }
}
