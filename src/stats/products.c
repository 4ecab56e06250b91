/* Each sample is measured from its first value, so that a large offset costs no precision. Sums of
 * integers are kept in 128 bits, and are always exact (2^32 * (2^47)^2 < 2^127). */
#include "stats/products.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LR_MAX_WINDOW <= LR_MOST_LAGS && LR_DEFAULT_WINDOW == LR_USUAL_LAGS,
               "the kernels take the widest window, and are fastest for the default");

typedef struct {
    lr_accumulator base;
    unsigned window;
    double *origins;
    lr_wide_sum *sums; /* for each sample its total, then a product for each lag */
} products_state;

lr_status lr_window_check(unsigned window, lr_error *error)
{
    if (window < 2 || window > LR_MAX_WINDOW) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the window is %u, but must be from 2 to %d samples",
                       window, LR_MAX_WINDOW);
    }
    return LR_OK;
}

size_t lr_products_bytes_per_sample(unsigned window)
{
    return sizeof(double) + (1 + window) * sizeof(lr_wide_sum);
}

unsigned lr_products_window(const lr_accumulator *products)
{
    return ((const products_state *)products)->window;
}

static lr_wide_sum *sums_of(const products_state *self, size_t sample)
{
    return self->sums + sample * (1 + self->window);
}

static size_t sums_bytes(const products_state *self)
{
    return self->base.samples * (1 + self->window) * sizeof(lr_wide_sum);
}

static size_t lags_of(const products_state *self, size_t sample)
{
    return lr_min(self->window, self->base.samples - sample);
}

static lr_status allocate(products_state *self, lr_error *error)
{
    LR_TRY(lr_accumulator_allocate(&self->base, self->base.samples * sizeof(double),
                                   (void **)&self->origins, error));
    LR_TRY(lr_accumulator_allocate(&self->base, sums_bytes(self), (void **)&self->sums, error));
    memset(self->sums, 0, sums_bytes(self));
    return LR_OK;
}

/* Doubles add up a chunk's products exactly if no integer exceeds 2^19: LR_TILE_ROWS < 2^15. */
static bool fits_doubles(lr_matrix block, const lr_run_row *run)
{
    if (block.type <= LR_U16 || !lr_type_is_integer(block.type)) {
        return true;
    }
    bool large = false;
    for (size_t row = 0; row < block.rows; row++) {
        for (size_t i = 0; i < block.columns; i++) {
            large |= fabs(run[row].lane[i]) > 0x1p19;
        }
    }
    return !large;
}

static void add_large(const products_state *self, lr_range strip, const lr_run_row *run,
                      size_t rows)
{
    for (size_t i = 0; i < lr_range_length(strip); i++) {
        lr_wide_sum *sums = sums_of(self, strip.begin + i);
        for (size_t row = 0; row < rows; row++) {
            const double *values = run[row].lane + i;
            sums[0].exact += (int64_t)values[0];
            for (size_t lag = 0; lag < self->window; lag++) {
                sums[1 + lag].exact += (__int128)(int64_t)values[0] * (int64_t)values[lag];
            }
        }
    }
}

static void add_partial_sums(const products_state *self, lr_range strip, const lr_run_row *partial)
{
    bool exact = lr_type_is_integer(self->base.type);
    for (size_t i = 0; i < lr_range_length(strip); i++) {
        lr_wide_sum *sums = sums_of(self, strip.begin + i);
        for (size_t term = 0; term <= self->window; term++) {
            if (exact) {
                sums[term].exact += (int64_t)partial[term].lane[i];
            } else {
                sums[term].rounded += partial[term].lane[i];
            }
        }
    }
}

typedef struct {
    const products_state *self;
    const lr_batch *batch;
    lr_kernels kernels;
} update;

static lr_status add_strip(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const update *job = shared;
    const products_state *self = job->self;
    lr_range strip = {index * LR_RUN_COLUMNS,
                      lr_min((index + 1) * LR_RUN_COLUMNS, self->base.samples)};
    lr_run_row run[LR_RUN_ROWS] = {0}; /* so it stays, past the end of the trace */
    for (size_t chunk = 0; chunk < job->batch->chunks; chunk++) {
        lr_matrix block =
            lr_batch_block(job->batch, chunk, strip.begin, LR_RUN_COLUMNS + self->window - 1);
        lr_run_row partial[1 + LR_MAX_WINDOW] = {0};
        for (size_t row = 0; row < block.rows; row += LR_RUN_ROWS) {
            lr_matrix part =
                lr_matrix_rows(block, (lr_range){row, lr_min(row + LR_RUN_ROWS, block.rows)});
            job->kernels.widen_rows(part, self->origins + strip.begin, run->lane,
                                    LR_COUNT_OF(run->lane));
            if (fits_doubles(part, run)) {
                job->kernels.sum_products(run, part.rows, lr_range_length(strip), self->window,
                                          partial, partial + 1);
            } else {
                add_large(self, strip, run, part.rows);
            }
        }
        add_partial_sums(self, strip, partial);
    }
    return LR_OK;
}

static lr_status add(lr_accumulator *base, const lr_batch *batch, const lr_resources *resources,
                     lr_error *error)
{
    products_state *self = (products_state *)base;
    if (base->traces == 0) {
        LR_TRY(allocate(self, error));
        lr_to_doubles(batch->traces.data, base->type, base->samples, self->origins);
    }
    update job = {self, batch, lr_kernels_in_use()};
    return lr_parallel(resources, lr_divide_up(base->samples, LR_RUN_COLUMNS), add_strip, &job,
                       error);
}

static void write_state(const lr_accumulator *base, lr_writer *state)
{
    const products_state *self = (const products_state *)base;
    lr_write(state, self->origins, base->samples * sizeof *self->origins);
    lr_write(state, self->sums, sums_bytes(self));
}

/* With a and b measured from their origins, which lie s and t above ours:
 * sum (a + s)(b + t) = sum ab + s * sum b + t * sum (a + s). */
#define MERGE_AS(number, member)                                              \
    number shift = (number)shifts[sample];                                    \
    number total = added[0].member + (number)traces * shift;                  \
    into[0].member += total;                                                  \
    for (size_t lag = 0; lag < lags_of(self, sample); lag++) {                \
        into[1 + lag].member += added[1 + lag].member +                       \
                                shift * sums_of(from, sample + lag)->member + \
                                (number)shifts[sample + lag] * total;         \
    }

static void merge_sample(const products_state *self, const products_state *from,
                         const double *shifts, size_t traces, size_t sample)
{
    lr_wide_sum *into = sums_of(self, sample);
    const lr_wide_sum *added = sums_of(from, sample);
    if (lr_type_is_integer(self->base.type)) {
        MERGE_AS(__int128, exact)
    } else {
        MERGE_AS(double, rounded)
    }
}

static void merge_from(products_state *self, products_state *from, lr_reader *state, size_t traces)
{
    size_t samples = self->base.samples;
    double *shifts = from->origins;
    lr_read(state, shifts, samples * sizeof *shifts);
    lr_read(state, from->sums, sums_bytes(from));
    if (self->base.traces == 0) {
        memcpy(self->origins, shifts, samples * sizeof *shifts);
    }
    for (size_t sample = 0; sample < samples; sample++) {
        shifts[sample] -= self->origins[sample];
    }
    for (size_t sample = 0; sample < samples; sample++) {
        merge_sample(self, from, shifts, traces, sample);
    }
}

static void release(lr_accumulator *base)
{
    products_state *self = (products_state *)base;
    free(self->origins);
    free(self->sums);
}

static lr_status merge(lr_accumulator *base, lr_reader *state, size_t traces, const size_t *sizes,
                       lr_error *error)
{
    (void)sizes;
    products_state *self = (products_state *)base;
    if (base->traces == 0) {
        LR_TRY(allocate(self, error));
    }
    products_state from = {
        .base = {.kind = base->kind, .samples = base->samples, .memory_limit = base->memory_limit},
        .window = self->window};
    lr_status status = allocate(&from, error);
    if (status == LR_OK) {
        merge_from(self, &from, state, traces);
    }
    release(&from.base);
    return status;
}

const lr_accumulator_kind lr_products_kind = {"products", add, merge, write_state, release, NULL};

/* The products do not depend on the texts, so its grouping has no partitions. */
lr_status lr_products_create(const lr_target *target, lr_type type, size_t samples, unsigned window,
                             lr_accumulator **products, lr_error *error)
{
    LR_TRY(lr_window_check(window, error));
    LR_TRY(lr_accumulator_create(&lr_products_kind, sizeof(products_state), target,
                                 (lr_grouping){.target = target}, type, samples, products, error));
    products_state *self = (products_state *)*products;
    self->window = (unsigned)lr_min(window, samples);
    lr_write_number(&self->base.settings, self->window);
    return LR_OK;
}

static __int128 floor_remainder(__int128 total, size_t traces)
{
    __int128 remainder = total % (__int128)traces;
    return remainder < 0 ? remainder + (__int128)traces : remainder;
}

/* Integers are first moved, exactly, to the floor of their mean. That does not depend on the
 * origin, so neither does any rounding after it. */
static double centre_exactly(__int128 product, __int128 total, __int128 other_total, size_t traces)
{
    __int128 rest = floor_remainder(total, traces),
             other_rest = floor_remainder(other_total, traces);
    __int128 moved = product - (total - rest) / (__int128)traces * other_total -
                     (other_total - other_rest) / (__int128)traces * rest;
    return (double)moved - (double)(int64_t)rest * ((double)(int64_t)other_rest / (double)traces);
}

void lr_products_centre(const lr_accumulator *products, size_t sample, double *out)
{
    const products_state *self = (const products_state *)products;
    const lr_wide_sum *sums = sums_of(self, sample);
    size_t traces = products->traces;
    for (size_t lag = 0; lag < lags_of(self, sample); lag++) {
        const lr_wide_sum *other = sums_of(self, sample + lag);
        out[lag] = lr_type_is_integer(products->type)
                       ? centre_exactly(sums[1 + lag].exact, sums->exact, other->exact, traces)
                       : sums[1 + lag].rounded - sums->rounded * (other->rounded / (double)traces);
    }
}
