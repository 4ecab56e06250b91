/* Writing and merging counts. A strip is stored as its planes and layers, each sample's numbered
 * values, and the counters. Two accumulators number the same values in different orders. */
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "stats/counts.h"

#include <stdlib.h>
#include <string.h>

void lr_counts_write(const lr_accumulator *base, lr_writer *state)
{
    const lr_counts *self = (const lr_counts *)base;
    for (const lr_count_strip *strip = self->strips; strip < self->strips + self->strip_count;
         strip++) {
        lr_write_number(state, strip->planes);
        lr_write_number(state, strip->layer_count);
        for (const lr_value_index *index = strip->values; index < strip->values + LR_WORDS;
             index++) {
            lr_write_number(state, index->overflowed ? LR_NO_NUMBER : index->count);
            lr_write(state, index->values, index->count * sizeof *index->values);
        }
        for (size_t layer = 0; layer < strip->layer_count; layer++) {
            lr_write(state, strip->layers[layer],
                     lr_class_count(&self->base) * strip->planes * sizeof(lr_words));
        }
    }
}

/* Our number for each of their bins. */
typedef struct {
    uint16_t of[LR_WORDS][LR_MAX_BINS];
    size_t count[LR_WORDS];
} renumbering;

static lr_status merge_values(const lr_counts *self, lr_count_strip *strip, lr_reader *state,
                              renumbering *numbers, lr_error *error)
{
    for (size_t lane = 0; lane < LR_WORDS; lane++) {
        size_t count = lr_read_number(state);
        if (count == LR_NO_NUMBER) {
            lr_value_index_overflow(&strip->values[lane]);
            count = 0;
        }
        if (count > self->most_values) {
            return LR_DAMAGED_STATE(error);
        }
        double values[LR_MAX_BINS];
        lr_read(state, values, count * sizeof *values);
        if (!lr_value_index_number(&strip->values[lane], self->most_values, values, count, 1,
                                   numbers->of[lane])) {
            return LR_OUT_OF_MEMORY(error);
        }
        numbers->count[lane] = strip->values[lane].overflowed ? 0 : count;
    }
    return LR_OK;
}

/* One class's 512 counters, added by a ripple-carry adder. */
static void add_sliced(lr_words *into, unsigned planes, const lr_words *added, size_t added_planes)
{
    lr_words carry = {0};
    for (unsigned plane = 0; plane < planes; plane++) {
        lr_words b = plane < added_planes ? added[plane] : (lr_words){0};
        for (size_t i = 0; i < LR_WORDS; i++) {
            uint16_t a = into[plane].lane[i];
            into[plane].lane[i] = a ^ b.lane[i] ^ carry.lane[i];
            carry.lane[i] = (a & b.lane[i]) | ((a ^ b.lane[i]) & carry.lane[i]);
        }
    }
}

/* Moves the bits of one of their lines to our bins; our layers lie `stride` apart. */
static void renumber(const lr_words *line, size_t first_bin, const renumbering *numbers,
                     lr_words *moved, size_t stride)
{
    for (size_t lane = 0; lane < LR_WORDS; lane++) {
        for (unsigned bits = line->lane[lane]; bits; bits &= bits - 1) {
            size_t theirs = first_bin + (size_t)__builtin_ctz(bits);
            if (theirs < numbers->count[lane]) {
                unsigned ours = numbers->of[lane][theirs];
                moved[ours / LR_LAYER_BINS * stride].lane[lane] |= 1U << ours % LR_LAYER_BINS;
            }
        }
    }
}

static void merge_class(const lr_counts *self, const lr_count_strip *strip, size_t c,
                        const char *counters, size_t layers, size_t planes,
                        const renumbering *numbers, lr_words *moved)
{
    memset(moved, 0, strip->layer_count * planes * sizeof *moved);
    for (size_t layer = 0; layer < layers; layer++) {
        for (size_t plane = 0; plane < planes; plane++) {
            lr_words line;
            memcpy(&line,
                   counters +
                       ((layer * lr_class_count(&self->base) + c) * planes + plane) * sizeof line,
                   sizeof line);
            if (layer < self->edge_layers) {
                moved[layer * planes + plane] = line;
            } else {
                renumber(&line, (layer - self->edge_layers) * LR_LAYER_BINS, numbers,
                         moved + self->edge_layers * planes + plane, planes);
            }
        }
    }
    for (size_t layer = 0; layer < strip->layer_count; layer++) {
        add_sliced(strip->layers[layer] + c * strip->planes, strip->planes, moved + layer * planes,
                   planes);
    }
}

static lr_status merge_strip(lr_counts *self, size_t index, lr_reader *state, renumbering *numbers,
                             lr_error *error)
{
    lr_count_strip *strip = &self->strips[index];
    size_t planes = lr_read_number(state);
    size_t layers = lr_read_number(state);
    LR_TRY(merge_values(self, strip, state, numbers, error));
    LR_TRY(lr_counts_make_room(self, index, error));
    const char *counters = lr_take(
        state, lr_size_multiply(layers, lr_class_count(&self->base) * planes * sizeof(lr_words)));
    if (!counters || planes == 0 || planes > strip->planes) {
        return LR_DAMAGED_STATE(error);
    }
    lr_words *moved = lr_allocate(strip->layer_count * planes, sizeof *moved);
    if (!moved) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t c = 0; c < lr_class_count(&self->base); c++) {
        merge_class(self, strip, c, counters, layers, planes, numbers, moved);
    }
    free(moved);
    return LR_OK;
}

lr_status lr_counts_merge(lr_accumulator *base, lr_reader *state, size_t traces,
                          const size_t *class_sizes, lr_error *error)
{
    (void)traces, (void)class_sizes;
    lr_counts *self = (lr_counts *)base;
    renumbering *numbers = malloc(sizeof *numbers);
    lr_status status = numbers ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t strip = 0; strip < self->strip_count && status == LR_OK; strip++) {
        status = merge_strip(self, strip, state, numbers, error);
    }
    free(numbers);
    return status;
}
