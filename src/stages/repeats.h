/* Finds the traces whose texts and key are those of an earlier one, by a 64-bit hash. Among 10^8
 * different texts, two share a hash in one set in 3,000. Arrays that cannot be read at all are
 * left out, as a job may not need them. */
#ifndef LR_STAGES_REPEATS_H
#define LR_STAGES_REPEATS_H

#include <leakrank/source.h>

/* What a pilot of the texts shows. */
typedef struct {
    size_t distinct;     /* 0 if the set has no texts */
    double multiplicity; /* how many traces have a trace's text, on average; at least 1 */
    bool beyond_chance;  /* and often enough to matter */
} lr_repeats;

lr_status lr_repeats_estimate(const lr_set *set, lr_range rows, lr_repeats *repeats,
                              lr_error *error);

/* A bit for each of the rows, from the lowest of byte 0 up, which the caller frees. It takes a
 * quarter of the memory limit, and reads the texts once more for each such amount that it lacks. */
lr_status lr_repeats_mark(const lr_set *set, lr_range rows, const lr_resources *resources,
                          uint8_t **marks, lr_error *error);

static inline bool lr_is_marked(const uint8_t *marks, size_t index)
{
    return marks[index / 8] >> index % 8 & 1;
}

#endif
