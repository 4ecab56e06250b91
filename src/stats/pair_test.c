/* If Z holds a group's centred traces and S their squares, then Z'Z has the sum of each pair's
 * products, and S'S the sum of their squares. A batch is multiplied in single precision, and the
 * batches are added up in double. That is enough to find the peak, which is then computed again in
 * double precision, so it does not depend on BLAS.
 *
 * The pairs are cut into blocks that fit the memory, and each block reads its samples of all
 * traces. A team shares out the blocks, and threads the tiles of a block. */
#include "stats/pair_test.h"

#include "base/blas.h"
#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GROUPS = 2,
    POWERS = 2, /* of the products */
    SUMS = GROUPS * POWERS,
    BATCH_ROWS = 512,
    TASK_ROWS = 32,
    TILE_SIDE = 256,
    TILE_PAIRS = TILE_SIDE * TILE_SIDE,
    MOST_TILES_ACROSS = 8, /* reading and centring then take a few percent of the time */
    ROW_PADDING = 16,      /* so that the rows of a batch fall in different sets of the cache */
};

/* The least variance of the products, as a part of their mean square: well above its rounding. */
static const double SINGLE_FLOOR = 1e-4, DOUBLE_FLOOR = 1e-12;

/* The pairs of one sample from each range. The two are the same, or else the first ends before the
 * second begins. */
typedef struct {
    lr_range first, second;
} rectangle;

static bool is_diagonal(rectangle pairs)
{
    return pairs.first.begin == pairs.second.begin;
}

/* The square of this side at a row and a column of `whole`, less the samples that have no partner
 * within the distance. Returns whether any pair is left. */
static bool cut_square(rectangle whole, size_t side, size_t row, size_t column, size_t distance,
                       rectangle *part)
{
    lr_range first = {whole.first.begin + row * side, 0};
    lr_range second = {whole.second.begin + column * side, 0};
    first.end = lr_min(first.begin + side, whole.first.end);
    second.end = lr_min(second.begin + side, whole.second.end);
    *part =
        (rectangle){{lr_max(first.begin, second.begin - lr_min(distance, second.begin)), first.end},
                    {second.begin, lr_min(second.end, first.end + distance)}};
    return first.begin <= second.begin && part->first.begin < part->first.end &&
           part->second.begin < part->second.end;
}

typedef struct {
    const lr_pair_test *test;
    const lr_resources *resources;
    lr_pair_peak *peak;

    rectangle block, tiles[MOST_TILES_ACROSS * MOST_TILES_ACROSS];
    size_t tile_count;
    double *sums; /* for each tile, group and power */

    /* A batch. Its rows are sorted by group, and hold the block's first range and then its second.
     */
    lr_matrix parts[2];
    uint8_t groups[BATCH_ROWS];
    size_t places[BATCH_ROWS];
    lr_range group_rows[GROUPS];
    size_t stride;
    float *powers[POWERS];
    char *stored;
    float *products; /* a tile for each worker */
} pairing;

static size_t block_width(rectangle block)
{
    return lr_range_length(block.first) + (is_diagonal(block) ? 0 : lr_range_length(block.second));
}

static size_t second_offset(rectangle block)
{
    return block_width(block) - lr_range_length(block.second);
}

static double centre(const lr_centring *centring, size_t group, double value)
{
    return ((value - centring->whole[group]) - centring->rest[group]) * centring->scale[group];
}

static void centre_row(const void *row, lr_type type, size_t count, const lr_centring *centrings,
                       size_t group, float *restrict centred, float *restrict squares)
{
    double values[MOST_TILES_ACROSS * TILE_SIDE];
    lr_to_doubles(row, type, count, values);
    for (size_t i = 0; i < count; i++) {
        centred[i] = (float)centre(&centrings[i], group, values[i]);
    }
    for (size_t i = 0; i < count; i++) {
        squares[i] = centred[i] * centred[i];
    }
}

static lr_status centre_rows(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const pairing *self = shared;
    size_t end = lr_min((index + 1) * TASK_ROWS, self->parts->rows);
    for (size_t side = 0; side < (is_diagonal(self->block) ? 1 : 2); side++) {
        lr_matrix part = self->parts[side];
        size_t sample = side ? self->block.second.begin : self->block.first.begin;
        for (size_t row = index * TASK_ROWS; row < end; row++) {
            size_t start = self->places[row] * self->stride + side * second_offset(self->block);
            centre_row(lr_matrix_row(part, row), part.type, part.columns,
                       self->test->centrings + sample, self->groups[row], self->powers[0] + start,
                       self->powers[1] + start);
        }
    }
    return LR_OK;
}

static lr_status multiply_tile(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    const pairing *self = shared;
    rectangle tile = self->tiles[index / SUMS];
    lr_range rows = self->group_rows[index % SUMS / POWERS];
    if (rows.begin == rows.end) {
        return LR_OK;
    }
    const float *batch = self->powers[index % POWERS] + rows.begin * self->stride;
    const float *first = batch + (tile.first.begin - self->block.first.begin);
    const float *second =
        batch + second_offset(self->block) + (tile.second.begin - self->block.second.begin);
    size_t height = lr_range_length(tile.first), width = lr_range_length(tile.second);
    int traces = (int)lr_range_length(rows), stride = (int)self->stride;
    float *products = self->products + (size_t)worker * TILE_PAIRS;
    if (is_diagonal(tile)) {
        cblas_ssyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)width, traces, 1, first, stride, 0,
                    products, TILE_SIDE);
    } else {
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)height, (int)width, traces, 1,
                    first, stride, second, stride, 0, products, TILE_SIDE);
    }
    double *sums = self->sums + index * TILE_PAIRS;
    for (size_t i = 0; i < height; i++) {
        for (size_t j = is_diagonal(tile) ? i : 0; j < width; j++) {
            sums[i * TILE_SIDE + j] += products[i * TILE_SIDE + j];
        }
    }
    return LR_OK;
}

static lr_range in_source(const lr_pair_test *test, lr_range samples)
{
    size_t begin = test->selection.samples.begin;
    return (lr_range){begin + samples.begin, begin + samples.end};
}

static lr_status add_batch(pairing *self, lr_range rows, lr_error *error)
{
    const lr_pair_test *test = self->test;
    lr_source *traces = test->selection.traces;
    size_t count = lr_range_length(rows), zeros = 0;
    LR_TRY(lr_source_read_bytes(test->selection.texts, rows, self->groups, error));
    for (size_t row = 0; row < count; row++) {
        self->groups[row] = self->groups[row] != 0;
        zeros += !self->groups[row];
    }
    size_t next[GROUPS] = {0, zeros};
    for (size_t row = 0; row < count; row++) {
        self->places[row] = next[self->groups[row]]++;
    }
    self->group_rows[0] = (lr_range){0, zeros};
    self->group_rows[1] = (lr_range){zeros, count};

    LR_TRY(lr_view_or_read(traces, rows, in_source(test, self->block.first), self->stored,
                           &self->parts[0], error));
    if (!is_diagonal(self->block)) {
        size_t used = BATCH_ROWS * second_offset(self->block) * lr_type_size(traces->type);
        LR_TRY(lr_view_or_read(traces, rows, in_source(test, self->block.second),
                               self->stored + used, &self->parts[1], error));
    }
    LR_TRY(lr_parallel(self->resources, lr_divide_up(count, TASK_ROWS), centre_rows, self, error));
    lr_blas_enter();
    lr_status status =
        lr_parallel(self->resources, self->tile_count * SUMS, multiply_tile, self, error);
    lr_blas_leave();
    return status;
}

/* From a pair's sums, which lie `stride` apart. */
static void find_t(const lr_pair_test *test, const double *sums, size_t stride, double floor,
                   double *t, double *pooled)
{
    double means[GROUPS], variances[GROUPS], sizes[GROUPS];
    for (size_t group = 0; group < GROUPS; group++) {
        sizes[group] = (double)test->group_sizes[group];
        means[group] = sums[group * POWERS * stride] / sizes[group];
        double square = sums[(group * POWERS + 1) * stride] / sizes[group];
        double variance = square - means[group] * means[group];
        variances[group] = variance > floor * square ? variance : floor * square;
    }
    double a = sizes[0], b = sizes[1], difference = fabs(means[0] - means[1]);
    double spread = variances[0] / (a - 1) + variances[1] / (b - 1);
    *t = spread > 0 ? difference / sqrt(spread) : 0;
    if (pooled) {
        double squares = variances[0] * a + variances[1] * b;
        *pooled = spread > 0 ? difference / sqrt(squares * (a + b) / (a * b * (a + b - 2))) : 0;
    }
}

/* Ties go to the earlier pair, so the order of the blocks does not matter. */
static void keep_higher(void *into, const void *from, size_t count)
{
    (void)count;
    lr_pair_peak *best = into;
    const lr_pair_peak *other = from;
    if (other->leaks != best->leaks   ? other->leaks
        : other->t != best->t         ? other->t > best->t
        : other->first != best->first ? other->first < best->first
                                      : other->second < best->second) {
        *best = *other;
    }
}

static void keep_greater(void *into, const void *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((double *)into)[i] = fmax(((double *)into)[i], ((const double *)from)[i]);
    }
}

static size_t map_side(const lr_pair_test *test)
{
    return lr_divide_up(lr_range_length(test->selection.samples), test->cell_width);
}

static lr_pair_peak judge_pair(const lr_pair_test *test, size_t first, size_t second,
                               const double *sums, size_t stride, double floor)
{
    lr_pair_peak pair = {first, second, .leaks = false};
    find_t(test, sums, stride, floor, &pair.t, &pair.pooled);
    pair.leaks = pair.t > test->threshold && pair.pooled > test->pooled_threshold;
    return pair;
}

static void judge_tile(const pairing *self, rectangle tile, const double *sums)
{
    const lr_pair_test *test = self->test;
    for (size_t i = tile.first.begin; i < tile.first.end; i++, sums += TILE_SIDE) {
        size_t j = lr_max(tile.second.begin, i + 1);
        size_t end = lr_min(tile.second.end, i + test->distance + 1);
        double *cell = test->map + i / test->cell_width * map_side(test) + j / test->cell_width;
        for (size_t within = j % test->cell_width; j < end; j++) {
            const double *own = sums + (j - tile.second.begin);
            double t;
            find_t(test, own, TILE_PAIRS, SINGLE_FLOOR, &t, NULL);
            *cell = t > *cell ? t : *cell;
            if (t >= self->peak->t || (t > test->threshold && !self->peak->leaks)) {
                lr_pair_peak pair = judge_pair(test, i, j, own, TILE_PAIRS, SINGLE_FLOOR);
                keep_higher(self->peak, &pair, 1);
            }
            if (++within == test->cell_width) {
                within = 0;
                cell++;
            }
        }
    }
}

static lr_status test_block(pairing *self, lr_error *error)
{
    const lr_pair_test *test = self->test;
    self->tile_count = 0;
    for (size_t row = 0; row < MOST_TILES_ACROSS; row++) {
        for (size_t column = 0; column < MOST_TILES_ACROSS; column++) {
            self->tile_count += cut_square(self->block, TILE_SIDE, row, column, test->distance,
                                           &self->tiles[self->tile_count]);
        }
    }
    for (size_t i = 0; i < self->tile_count * SUMS; i++) {
        memset(self->sums + i * TILE_PAIRS, 0,
               lr_range_length(self->tiles[i / SUMS].first) * TILE_SIDE * sizeof(double));
    }
    self->stride = block_width(self->block) + ROW_PADDING;
    lr_range rows = test->selection.rows;
    for (size_t row = rows.begin; row < rows.end; row += BATCH_ROWS) {
        LR_TRY(add_batch(self, (lr_range){row, lr_min(row + BATCH_ROWS, rows.end)}, error));
    }
    for (size_t tile = 0; tile < self->tile_count; tile++) {
        judge_tile(self, self->tiles[tile], self->sums + tile * SUMS * TILE_PAIRS);
    }
    return LR_OK;
}

/* For a block with so many tiles each way, and a worker for each of their sums. */
static size_t block_bytes(size_t across, lr_type type)
{
    return across * across * SUMS * TILE_PAIRS * (sizeof(double) + sizeof(float)) +
           2 * (across * TILE_SIDE + ROW_PADDING) * BATCH_ROWS *
               (lr_type_size(type) + POWERS * sizeof(float));
}

static lr_status test_blocks(const lr_pair_test *test, const lr_resources *resources,
                             lr_pair_peak *peak, lr_error *error)
{
    const lr_source *traces = test->selection.traces;
    size_t samples = lr_range_length(test->selection.samples), across = MOST_TILES_ACROSS;
    while (across && block_bytes(across, traces->type) > lr_memory_limit(resources)) {
        across--;
    }
    /* A team needs blocks for all its members. */
    across = lr_min(across, lr_divide_up(samples, (size_t)TILE_SIDE * lr_team_size(resources)));
    LR_TRY(lr_team_least(resources, &across, error));
    if (across == 0) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: the pairs of samples need %zu MiB more",
                       traces->name, lr_divide_up(block_bytes(1, traces->type), 1 << 20));
    }
    lr_resources own = lr_team_apart(resources);
    LR_TRY(lr_blas_reserve(&own, error));
    size_t side = across * TILE_SIDE, tasks = across * across * SUMS;
    size_t batch_values = (2 * side + ROW_PADDING) * BATCH_ROWS;
    pairing self = {test,
                    &own,
                    peak,
                    .sums = lr_allocate(tasks, TILE_PAIRS * sizeof(double)),
                    .powers = {lr_allocate(batch_values, sizeof(float)),
                               lr_allocate(batch_values, sizeof(float))},
                    .stored = lr_allocate(batch_values, lr_type_size(traces->type)),
                    .products =
                        lr_allocate(lr_worker_count(&own, tasks), TILE_PAIRS * sizeof(float))};
    lr_status status = self.sums && self.powers[0] && self.powers[1] && self.stored && self.products
                           ? LR_OK
                           : LR_OUT_OF_MEMORY(error);
    const rectangle all = {{0, samples}, {0, samples}};
    for (size_t row = 0, count = 0; row * side < samples; row++) {
        for (size_t column = row;
             status == LR_OK && cut_square(all, side, row, column, test->distance, &self.block);
             column++) {
            if (count++ % lr_team_size(resources) == lr_team_member(resources)) {
                status = test_block(&self, error);
            }
        }
    }
    free(self.sums);
    free(self.powers[0]);
    free(self.powers[1]);
    free(self.stored);
    free(self.products);
    return status;
}

typedef struct {
    const lr_pair_test *test;
    const lr_pair_peak *pair;
    double sums[SUMS];
} one_pair;

/* The chunk reaches from the pair's first sample to its second. */
static lr_status add_products(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    one_pair *self = user;
    const lr_centring *centrings = self->test->centrings;
    uint8_t groups[BATCH_ROWS];
    LR_TRY(lr_source_read_bytes(self->test->selection.texts,
                                (lr_range){first_row, first_row + chunk.rows}, groups, error));
    for (size_t row = 0; row < chunk.rows; row++) {
        const char *values = lr_matrix_row(chunk, row);
        size_t group = groups[row] != 0;
        double first, second;
        lr_to_doubles(values, chunk.type, 1, &first);
        lr_to_doubles(values + (chunk.columns - 1) * lr_type_size(chunk.type), chunk.type, 1,
                      &second);
        double product = centre(&centrings[self->pair->first], group, first) *
                         centre(&centrings[self->pair->second], group, second);
        self->sums[group * POWERS] += product;
        self->sums[group * POWERS + 1] += product * product;
    }
    return LR_OK;
}

lr_status lr_pair_test_run(const lr_pair_test *test, const lr_resources *resources,
                           lr_pair_peak *peak, lr_error *error)
{
    *peak = (lr_pair_peak){.first = 0, .second = 1};
    LR_TRY(test_blocks(test, resources, peak, error));
    LR_TRY(lr_team_combine(resources, peak, 1, sizeof *peak, keep_higher, error));
    LR_TRY(lr_team_combine(resources, test->map, map_side(test) * map_side(test), sizeof(double),
                           keep_greater, error));

    lr_source *traces = test->selection.traces;
    lr_range span = in_source(test, (lr_range){peak->first, peak->second + 1});
    one_pair exact = {test, peak, {0}};
    LR_TRY(lr_read_chunks(traces, test->selection.rows, span,
                          lr_min(BATCH_ROWS, lr_chunk_rows(traces, lr_range_length(span))),
                          resources, add_products, &exact, error));
    *peak = judge_pair(test, peak->first, peak->second, exact.sums, 1, DOUBLE_FLOOR);
    double *cell = test->map + peak->first / test->cell_width * map_side(test) +
                   peak->second / test->cell_width;
    *cell = fmax(*cell, peak->t);
    return LR_OK;
}
