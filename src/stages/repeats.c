#include "stages/repeats.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 3, RUN_ROWS = 256, PILOT_RUNS = 64, WIDEST = 4096 };

typedef struct {
    size_t count, widest;
    lr_source *arrays[ARRAYS];
    uint8_t *bytes;    /* for a run of rows */
    bool (*seen)[256]; /* if not NULL: for each byte of each array, the values that it took */
} texts;

static lr_status open_texts(const lr_set *set, texts *self, lr_error *error)
{
    lr_source *arrays[ARRAYS] = {set->plaintexts, set->ciphertexts, set->keys};
    *self = (texts){0};
    for (size_t i = 0; i < ARRAYS; i++) {
        uint8_t first[WIDEST];
        lr_error unusable;
        /* A key alone is no text. */
        if (arrays[i] && arrays[i]->rows == set->traces->rows && arrays[i]->columns <= WIDEST &&
            (self->count || i + 1 < ARRAYS) &&
            lr_source_read_bytes(arrays[i], (lr_range){0, 1}, first, &unusable) == LR_OK) {
            self->arrays[self->count++] = arrays[i];
            self->widest = lr_max(self->widest, arrays[i]->columns);
        }
    }
    self->bytes = lr_allocate(RUN_ROWS, self->widest);
    return self->bytes ? LR_OK : LR_OUT_OF_MEMORY(error);
}

static uint64_t extend_hash(uint64_t hash, const uint8_t *bytes, size_t count)
{
    for (size_t first = 0; first < count; first += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + first, lr_min(sizeof word, count - first));
        hash = lr_random_next(&(lr_random){hash ^ word});
    }
    return hash;
}

static lr_status hash_run(const texts *self, lr_range rows, uint64_t *hashes, lr_error *error)
{
    memset(hashes, 0, lr_range_length(rows) * sizeof *hashes);
    for (size_t array = 0; array < self->count; array++) {
        size_t width = self->arrays[array]->columns;
        LR_TRY(lr_source_read_bytes(self->arrays[array], rows, self->bytes, error));
        for (size_t row = 0; row < lr_range_length(rows); row++) {
            const uint8_t *text = self->bytes + row * width;
            hashes[row] = extend_hash(hashes[row], text, width);
            for (size_t i = 0; self->seen && i < width; i++) {
                self->seen[array * self->widest + i][text[i]] = true;
            }
        }
    }
    return LR_OK;
}

/* How many texts the bytes' values could make. One array may follow from another, as ciphertexts
 * do, so it is the least of those that vary. */
static double possible_texts(const texts *self)
{
    double least = 1;
    for (size_t array = 0; array < self->count; array++) {
        double product = 1;
        for (size_t i = 0; i < self->arrays[array]->columns; i++) {
            size_t values = 0;
            for (size_t value = 0; value < 256; value++) {
                values += self->seen[array * self->widest + i][value];
            }
            product *= (double)values;
        }
        least = least == 1 || (product > 1 && product < least) ? product : least;
    }
    return least;
}

static int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Goes by the pairs of traces that share a text. Chance gives a Poisson count, which passes four
 * times its mean and 16 more in under one set in 10^12. And p pairs among n traces add at most
 * 2p / n to the variance of a wrong guess's score, which matters from an eighth. */
static lr_repeats judge(uint64_t *hashes, size_t count, size_t rows, double possible)
{
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    lr_repeats repeats = {0};
    double pairs = 0, all_pairs = (double)count * (double)(count - 1) / 2;
    for (size_t i = 0, first = 0; i < count; i++) {
        first = hashes[i] == hashes[first] ? first : i;
        repeats.distinct += first == i;
        pairs += (double)(i - first);
    }
    repeats.multiplicity = 1 + (pairs ? pairs / all_pairs * (double)(rows - 1) : 0);
    repeats.beyond_chance =
        pairs > 4 * all_pairs / possible + 16 && 8 * pairs * (double)rows > all_pairs;
    return repeats;
}

lr_status lr_repeats_estimate(const lr_set *set, lr_range rows, lr_repeats *repeats,
                              lr_error *error)
{
    *repeats = (lr_repeats){.multiplicity = 1};
    texts self;
    LR_TRY(open_texts(set, &self, error));
    uint64_t *hashes = lr_allocate(PILOT_RUNS, RUN_ROWS * sizeof *hashes);
    self.seen = lr_allocate_zeroed(self.count * self.widest, sizeof *self.seen);
    lr_status status = hashes && self.seen ? LR_OK : LR_OUT_OF_MEMORY(error);
    size_t count = 0, runs = lr_min(PILOT_RUNS, lr_divide_up(lr_range_length(rows), RUN_ROWS));
    for (size_t run = 0; run < runs && self.count && status == LR_OK; run++) {
        lr_range part = lr_even_part(lr_range_length(rows), runs, run);
        size_t first = rows.begin + part.begin, length = lr_min(RUN_ROWS, lr_range_length(part));
        status = hash_run(&self, (lr_range){first, first + length}, hashes + count, error);
        count += length;
    }
    if (count && status == LR_OK) {
        *repeats = judge(hashes, count, lr_range_length(rows), possible_texts(&self));
    }
    free(self.bytes);
    free(self.seen);
    free(hashes);
    return status;
}

/* An open hash table, for the share of the hashes that one pass deals with. 0 is a free slot. */
typedef struct {
    uint64_t *slots;
    size_t size, used;
} table;

static bool was_seen(table *self, uint64_t hash)
{
    size_t slot = hash % self->size;
    hash += !hash;
    while (self->slots[slot] && self->slots[slot] != hash) {
        slot = slot + 1 < self->size ? slot + 1 : 0;
    }
    bool seen = self->slots[slot];
    if (!seen && self->used + 1 < self->size) { /* only texts made to fill it could */
        self->slots[slot] = hash;
        self->used++;
    }
    return seen;
}

static lr_status mark(const texts *self, lr_range rows, table *known, size_t passes,
                      const lr_resources *resources, uint8_t *marks, lr_error *error)
{
    for (size_t pass = 0; pass < passes; pass++) {
        memset(known->slots, 0, known->size * sizeof *known->slots);
        known->used = 0;
        for (size_t first = rows.begin; first < rows.end; first += RUN_ROWS) {
            uint64_t hashes[RUN_ROWS];
            lr_range run = {first, lr_min(first + RUN_ROWS, rows.end)};
            LR_TRY(lr_poll(resources, error));
            LR_TRY(hash_run(self, run, hashes, error));
            for (size_t i = 0, at = first - rows.begin; i < lr_range_length(run); i++, at++) {
                if ((hashes[i] >> 32) * passes >> 32 == pass && was_seen(known, hashes[i])) {
                    marks[at / 8] |= (uint8_t)(1U << at % 8);
                }
            }
        }
    }
    return LR_OK;
}

lr_status lr_repeats_mark(const lr_set *set, lr_range rows, const lr_resources *resources,
                          uint8_t **marks, lr_error *error)
{
    enum { FEWEST_SLOTS = 4096 };
    *marks = NULL;
    texts self;
    LR_TRY(open_texts(set, &self, error));
    size_t count = lr_range_length(rows), slots = count + count / 2 + 1; /* two thirds full */
    size_t room = lr_max(FEWEST_SLOTS, lr_memory_limit(resources) / 4 / sizeof(uint64_t));
    table known = {.size = lr_min(slots, room)};
    known.slots = lr_allocate(known.size, sizeof *known.slots);
    *marks = calloc(lr_divide_up(count, 8), 1);
    lr_status status = known.slots && *marks ? mark(&self, rows, &known, lr_divide_up(slots, room),
                                                    resources, *marks, error)
                                             : LR_OUT_OF_MEMORY(error);
    free(self.bytes);
    free(known.slots);
    return status;
}
