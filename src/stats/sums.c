/* Each sample has an origin: the type's least value for 8- and 16-bit integers, else its first
 * value, so that a large offset costs no precision. Sums of (x - origin) are stored as doubles. For
 * integers they are exact while traces * range < 2^53, which 2^32 traces of 21 bits meet; the
 * squares of integers are summed in 128 bits, and are always exact (2^32 * (2^47)^2 < 2^127). */
#include "stats/sums.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/sums_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t lr_sums_bytes_per_sample(const lr_target *target, unsigned lra_degree)
{
    lr_grouping grouping = lr_grouping_for_sums(target, lra_degree);
    return (grouping.partitions * grouping.classes + 1) * sizeof(double) + sizeof(lr_wide_sum);
}

static size_t pairs_of_a_subkey(const lr_target *target)
{
    return lr_target_is_distance(target) ? target->inputs << target->info.value_bits : 0;
}

static size_t pair_count(const sums_state *self)
{
    return self->base.target->info.subkeys * pairs_of_a_subkey(self->base.target);
}

const uint32_t *lr_sums_pairs(const lr_accumulator *sums, size_t subkey)
{
    return ((const sums_state *)sums)->pairs + subkey * pairs_of_a_subkey(sums->target);
}

static void count_pairs(sums_state *self, const lr_batch *batch)
{
    const lr_target *target = self->base.target;
    for (size_t subkey = 0; lr_target_is_distance(target) && subkey < target->info.subkeys;
         subkey++) {
        uint32_t *pairs = self->pairs + subkey * pairs_of_a_subkey(target);
        const lr_label *labels = lr_batch_labels(batch, subkey);
        for (size_t row = 0; row < batch->texts.rows; row++) {
            lr_label_parts parts = lr_label_split(LR_XOR_DISTANCE, labels[row]);
            pairs[parts.input << target->info.value_bits | parts.previous]++;
        }
    }
}

/* Leaves the sums uninitialised, for the worker that first touches each strip. */
static lr_status allocate(sums_state *self, lr_error *error)
{
    size_t samples = self->strips * self->lanes;
    LR_TRY(lr_accumulator_allocate(
        &self->base, samples * lr_class_count(&self->base) * sizeof(double), &self->sums, error));
    self->origins = lr_allocate_zeroed(samples, sizeof *self->origins);
    self->squares = lr_allocate_zeroed(samples, sizeof *self->squares);
    self->pairs = lr_allocate_zeroed(pair_count(self), sizeof *self->pairs);
    return self->origins && self->squares && self->pairs ? LR_OK : LR_OUT_OF_MEMORY(error);
}

static void choose_origins(sums_state *self, const void *first_trace)
{
    lr_type type = self->base.type;
    lr_to_doubles(first_trace, type, self->base.samples, self->origins);
    for (size_t i = 0; type <= LR_U16 && i < self->base.samples; i++) {
        self->origins[i] = lr_coding_of_type(type).low;
    }
}

/* A sample lies fewer than 2^16 units from its origin, or 2^8 if it is a byte. */
static bool fits_32_bits(const lr_accumulator *base)
{
    size_t largest = 0;
    for (size_t c = 0; c < lr_class_count(base); c++) {
        largest = lr_max(largest, base->class_sizes[c]);
    }
    return largest <= (size_t)1 << (lr_type_size(base->type) == 1 ? 23 : 15);
}

/* Of one strip and class, which `index` counts together. */
static void load_sums(const sums_state *self, size_t index, double *sums)
{
    for (size_t i = 0; i < self->lanes; i++) {
        sums[i] = self->unit * lr_sum_at(self->sums, self->sum_type, index * self->lanes + i);
    }
}

/* In place and from the end, so that each class is read before its memory is needed. */
void lr_sums_widen(sums_state *self)
{
    size_t left = self->strips * lr_class_count(&self->base);
    while (self->sum_type == LR_I32 && left-- > 0) {
        double wide[LR_LINE];
        load_sums(self, left, wide);
        memcpy((double *)self->sums + left * self->lanes, wide, self->lanes * sizeof *wide);
    }
    self->sum_type = LR_F64;
    self->unit = 1;
}

/* A strip of a wider type would not fill a line of LR_I32. */
static void choose_sum_type(sums_state *self)
{
    lr_type type = self->base.type;
    bool has_codes = type == LR_F32 && self->codings[0].type <= LR_TILE_U16;
    if ((type <= LR_U16 || has_codes) && fits_32_bits(&self->base)) {
        self->sum_type = LR_I32;
        self->unit = has_codes ? self->codings[0].unit : 1; /* all its codings have the same */
    }
}

static lr_status add(lr_accumulator *base, const lr_batch *batch, const lr_resources *resources,
                     lr_error *error)
{
    sums_state *self = (sums_state *)base;
    if (base->traces == 0) {
        LR_TRY(allocate(self, error));
        choose_origins(self, batch->traces.data);
        lr_codings_guess(batch->traces, self->codings);
        choose_sum_type(self);
    } else if (self->sum_type == LR_I32 && !fits_32_bits(base)) {
        lr_sums_widen(self);
    }
    count_pairs(self, batch);
    return lr_sums_add_tiles(self, batch, resources, error);
}

static void write_state(const lr_accumulator *base, lr_writer *state)
{
    const sums_state *self = (const sums_state *)base;
    lr_write(state, self->pairs, pair_count(self) * sizeof *self->pairs);
    for (size_t strip = 0; strip < self->strips; strip++) {
        size_t first = strip * self->lanes;
        lr_write(state, self->origins + first, self->lanes * sizeof *self->origins);
        lr_write(state, self->squares + first, self->lanes * sizeof *self->squares);
        for (size_t c = 0; c < lr_class_count(base); c++) {
            double sums[LR_LINE];
            load_sums(self, strip * lr_class_count(base) + c, sums);
            lr_write(state, sums, self->lanes * sizeof *sums);
        }
    }
}

/* With d = x - their origin: sum (d + shift)^2 = squares + shift * (2 * total + traces * shift). */
static void add_shifted_squares(lr_wide_sum *into, lr_wide_sum squares, double shift, double total,
                                size_t traces, bool exact)
{
    if (exact) {
        into->exact += squares.exact +
                       (__int128)shift * (2 * (__int128)total + (__int128)traces * (__int128)shift);
    } else {
        into->rounded += squares.rounded + shift * (2 * total + (double)traces * shift);
    }
}

static void merge_strip(sums_state *self, size_t first, lr_reader *state, size_t traces,
                        const size_t *sizes)
{
    double shifts[LR_LINE];
    lr_wide_sum squares[LR_LINE];
    double totals[LR_LINE] = {0};
    double *sums = sum_of(self, first, 0);
    lr_read(state, shifts, self->lanes * sizeof *shifts);
    lr_read(state, squares, self->lanes * sizeof *squares);
    if (self->base.traces == 0) {
        memcpy(self->origins + first, shifts, self->lanes * sizeof *shifts);
        memset(sums, 0, strip_length(self) * sizeof *sums);
    }
    for (size_t i = 0; i < self->lanes; i++) {
        shifts[i] -= self->origins[first + i];
    }
    for (size_t c = 0; c < lr_class_count(&self->base); c++, sums += self->lanes) {
        double added[LR_LINE];
        lr_read(state, added, self->lanes * sizeof *added);
        for (size_t i = 0; i < self->lanes; i++) {
            sums[i] += added[i] + (double)sizes[c] * shifts[i];
            totals[i] += c < self->base.grouping.classes ? added[i] : 0;
        }
    }
    for (size_t i = 0; i < self->lanes; i++) {
        add_shifted_squares(&self->squares[first + i], squares[i], shifts[i], totals[i], traces,
                            lr_type_is_integer(self->base.type));
    }
}

static lr_status merge(lr_accumulator *base, lr_reader *state, size_t traces, const size_t *sizes,
                       lr_error *error)
{
    sums_state *self = (sums_state *)base;
    if (base->traces == 0) {
        LR_TRY(allocate(self, error));
    }
    lr_sums_widen(self);
    if (!lr_type_is_integer(base->type)) { /* the other's samples may have had no codes */
        self->codings[self->coding] = lr_coding_of_type(base->type);
    }
    for (size_t i = 0; i < pair_count(self); i++) {
        uint32_t added;
        lr_read(state, &added, sizeof added);
        self->pairs[i] += added;
    }
    for (size_t strip = 0; strip < self->strips; strip++) {
        merge_strip(self, strip * self->lanes, state, traces, sizes);
    }
    return LR_OK;
}

static bool is_finite(const lr_accumulator *base)
{
    double total = 0;
    for (size_t i = 0; i < base->samples; i++) {
        total += ((const sums_state *)base)->squares[i].rounded;
    }
    return isfinite(total);
}

static void release(lr_accumulator *base)
{
    sums_state *self = (sums_state *)base;
    free(self->origins);
    free(self->squares);
    free(self->sums);
    free(self->pairs);
    free(self->tiles);
}

const lr_accumulator_kind lr_sums_kind = {"sums", add, merge, write_state, release, is_finite};

lr_status lr_sums_create(const lr_target *target, lr_type type, size_t samples, unsigned lra_degree,
                         lr_accumulator **sums, lr_error *error)
{
    lr_grouping grouping = lr_grouping_for_sums(target, lra_degree);
    LR_TRY(lr_accumulator_create(&lr_sums_kind, sizeof(sums_state), target, grouping, type, samples,
                                 sums, error));
    sums_state *self = (sums_state *)*sums;
    self->sum_type = LR_F64;
    self->unit = 1;
    self->codings[0] = lr_coding_of_type(type);
    self->lanes = lr_coding_lanes(self->codings[0]);
    self->strips = lr_divide_up(samples, self->lanes);
    return LR_OK;
}

size_t lr_sums_panel_count(const lr_accumulator *sums)
{
    return lr_divide_up(sums->samples, LR_PANEL);
}

/* Returns the sum of (x - mean)^2. */
static double split_mean(const sums_state *self, size_t sample, double total, double *whole,
                         double *rest)
{
    double traces = (double)self->base.traces;
    if (!lr_type_is_integer(self->base.type)) {
        *rest = total / traces;
        return self->squares[sample].rounded - total * *rest;
    }
    return lr_split_exact_mean(self->base.traces, (__int128)total, self->squares[sample].exact,
                               whole, rest);
}

/* Inlined for each type, so that the lanes are added side by side. */
static inline __attribute__((always_inline)) void
add_classes(const sums_state *self, const void *column, lr_type type, double *restrict totals)
{
    for (size_t c = 0; c < self->base.grouping.classes; c++) {
        for (size_t i = 0; i < LR_PANEL; i++) {
            totals[i] += lr_sum_at(column, type, c * self->lanes + i);
        }
    }
}

lr_sums_panel lr_sums_open_panel(const lr_accumulator *sums, size_t index)
{
    const sums_state *self = (const sums_state *)sums;
    lr_sums_panel panel = {.first = index * LR_PANEL};
    panel.width = lr_min(LR_PANEL, sums->samples - panel.first);
    const void *column = sum_of(self, panel.first, 0);
    double totals[LR_PANEL] = {0};
    self->sum_type == LR_I32 ? add_classes(self, column, LR_I32, totals)
                             : add_classes(self, column, LR_F64, totals);
    for (size_t i = 0; i < panel.width; i++) {
        double variation = split_mean(self, panel.first + i, self->unit * totals[i],
                                      &panel.whole.lane[i], &panel.rest.lane[i]);
        panel.inverse_variation.lane[i] = variation > 0 && isnormal(variation) ? 1 / variation : 0;
    }
    return panel;
}

void lr_sums_means(const lr_accumulator *sums, const lr_sums_panel *panel, double *means)
{
    const double *origins = ((const sums_state *)sums)->origins + panel->first;
    for (size_t i = 0; i < panel->width; i++) {
        means[i] = origins[i] + panel->whole.lane[i] + panel->rest.lane[i];
    }
}

void lr_sums_centre(const lr_accumulator *sums, const lr_kernels *kernels,
                    const lr_sums_panel *panel, size_t partition, lr_panel *out)
{
    const sums_state *self = (const sums_state *)sums;
    size_t classes = sums->grouping.classes;
    kernels->centre(sum_of(self, panel->first, partition * classes), self->sum_type, self->unit,
                    self->lanes, sums->class_sizes + partition * classes, classes, &panel->whole,
                    &panel->rest, out);
}
