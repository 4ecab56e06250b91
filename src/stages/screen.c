#include "stages/screen.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/findings.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/samples.h"
#include "base/sizes.h"
#include "base/team.h"
#include "io/mapping.h"
#include "stages/limits.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_COLUMNS = 32, /* fewer do not tell a wild trace from a burst */
    WILD_SHARE = 8,      /* one sample in so many of a wild trace is an outlier */
    FEWEST_WILD = FEWEST_COLUMNS / 2,
    /* A weight of 1 is 9.4^2 = 89 variances, so one for so many traces triples the variance. */
    ROWS_FOR_A_WEIGHT = 44,
    LEAST_BURST_WEIGHT = 8, /* 28 deviations, which the long tails of sound products do not reach */
    COMMON = 32, /* an outlier in one trace of so many, twice in a pilot, is no rare event */
    LEAST_CHUNK_ROWS = 32, /* so that adding a chunk's sums to the totals costs little */
};

typedef struct {
    lr_screen *screen;
    lr_limits limits;
    bool with_variances;
    double *origins; /* for each column; zeros for 8 and 16 bits, whose sums need none */
    /* For each column: the sums of x - origin, then of its square, then the outliers' weights in
     * the traces that are not wild, and then their number. */
    double *totals;
    pthread_mutex_t reading, adding;
    lr_range own; /* this member's rows */
    size_t chunk_rows, worker_bytes;
    char *buffers;
    lr_mapping *mapping; /* may be NULL */
    uint16_t in_order[LR_TILE_ROWS];
} screening;

static size_t width_of(const screening *self)
{
    return lr_range_length(self->screen->columns);
}

static double *weight_at(const screening *self, size_t column)
{
    return self->totals + 2 * width_of(self) + (column - self->screen->columns.begin);
}

static bool is_constant(lr_matrix trace)
{
    const char *values = trace.data;
    size_t size = lr_type_size(trace.type);
    if (memcmp(values, values + size, (trace.columns - 1) * size) == 0) {
        return true;
    }
    double value = 0; /* zeros of both signs differ in their bytes */
    for (size_t i = 0; i < trace.columns && value == 0 && !lr_type_is_integer(trace.type); i++) {
        lr_to_doubles(values + i * size, trace.type, 1, &value);
    }
    return value == 0 && !lr_type_is_integer(trace.type);
}

typedef struct {
    const screening *screening;
    size_t outliers;
    double weight;
    bool in_burst;
} row_tally;

static void count_outlier(void *user, size_t column, double weight)
{
    (void)column;
    ((row_tally *)user)->outliers++;
    ((row_tally *)user)->weight += weight;
}

/* Whole numbers, so that their order does not matter. Each is lowered by 1, as sound samples with
 * long tails are often just beyond their limits. */
static void add_weight(void *user, size_t column, double weight)
{
    *weight_at(user, column) += floor(weight) - 1;
    weight_at(user, column)[width_of(user)]++;
}

static bool has_bursts(const screening *self, size_t column)
{
    size_t rows = lr_range_length(self->screen->rows);
    return *weight_at(self, column) >= (double)lr_max(LEAST_BURST_WEIGHT, rows / ROWS_FOR_A_WEIGHT);
}

static void look_for_burst(void *user, size_t column, double weight)
{
    (void)weight;
    row_tally *tally = user;
    tally->in_burst |= has_bursts(tally->screening, column);
}

/* LR_ROW_BURST is only a suspicion here, as the columns' weights are not yet known. */
static lr_row_state judge_outliers(screening *self, lr_matrix trace)
{
    row_tally tally = {0};
    lr_limits_visit_outliers(&self->limits, trace, count_outlier, &tally);
    if (tally.outliers >= lr_max(FEWEST_WILD, trace.columns / WILD_SHARE) &&
        tally.weight >= (double)trace.columns) {
        return LR_ROW_WILD;
    }
    if (tally.outliers) {
        pthread_mutex_lock(&self->adding);
        lr_limits_visit_outliers(&self->limits, trace, add_weight, self);
        pthread_mutex_unlock(&self->adding);
    }
    return tally.outliers ? LR_ROW_BURST : LR_ROW_SOUND;
}

/* Adds up to LR_POWER_COLUMNS columns of a chunk to the totals. */
static void sum_strip(screening *self, lr_matrix strip, size_t first)
{
    lr_integer_sums integers = {0};
    double sums[2][LR_POWER_COLUMNS] = {0};
    lr_power_job job = {strip,   self->in_order,   strip.rows, self->origins + first,          2,
                        sums[0], LR_POWER_COLUMNS, &integers,  LR_SCREENED_ROWS * strip.stride};
    self->limits.kernels.sum_powers(&job);
    for (size_t i = 0; i < strip.columns && lr_sums_integers(&job); i++) {
        sums[0][i] = (int32_t)integers.samples[i];
        sums[1][i] = lr_integer_squares(&integers, i);
    }
    pthread_mutex_lock(&self->adding);
    for (size_t i = 0; i < strip.columns; i++) {
        self->totals[first + i] += sums[0][i];
        self->totals[width_of(self) + first + i] += sums[1][i];
    }
    pthread_mutex_unlock(&self->adding);
}

/* Gives the rows in a type that the kernels take. One worker reads while the others compute. */
static lr_status read_chunk(screening *self, lr_mapping *mapping, lr_range rows, unsigned worker,
                            lr_matrix *chunk, lr_error *error)
{
    lr_source *traces = mapping ? &mapping->source : self->screen->traces;
    double *doubles = (double *)(self->buffers + worker * self->worker_bytes);
    bool taken = lr_kernels_take(traces->type);
    pthread_mutex_lock(&self->reading);
    if (mapping) {
        lr_mapping_visit(mapping, rows);
    }
    lr_status status = lr_view_or_read(
        traces, rows, self->screen->columns,
        taken ? doubles : doubles + self->chunk_rows * width_of(self), chunk, error);
    pthread_mutex_unlock(&self->reading);
    LR_TRY(status);
    for (size_t row = 0; row < chunk->rows && !taken; row++) {
        lr_to_doubles(lr_matrix_row(*chunk, row), chunk->type, chunk->columns,
                      doubles + row * chunk->columns);
    }
    *chunk = taken ? *chunk : lr_matrix_dense(doubles, LR_F64, chunk->rows, chunk->columns);
    return LR_OK;
}

static void judge_group(screening *self, lr_matrix group, bool suspect, uint8_t *states)
{
    lr_matrix trace = group;
    trace.rows = 1;
    for (size_t row = 0; row < group.rows; row++) {
        trace.data = lr_matrix_row(group, row);
        /* Its first samples nearly always tell, and may be all that is read of it. */
        lr_prefetch(trace.data, 2 * LR_SCREENED_ROWS * trace.stride);
        lr_prefetch(trace.data, 2 * LR_SCREENED_ROWS * trace.stride + LR_LINE);
        if (is_constant(trace)) {
            states[row] = LR_ROW_CONSTANT;
        } else if (suspect) {
            states[row] = judge_outliers(self, trace);
        }
    }
}

static lr_status screen_chunk(void *shared, size_t index, unsigned worker, lr_error *error)
{
    screening *self = shared;
    size_t begin = self->own.begin + index * self->chunk_rows;
    lr_matrix chunk;
    LR_TRY(read_chunk(self, self->mapping,
                      (lr_range){begin, lr_min(begin + self->chunk_rows, self->own.end)}, worker,
                      &chunk, error));
    bool sums = self->totals && self->with_variances;
    for (size_t first = 0; sums && first < chunk.columns; first += LR_POWER_COLUMNS) {
        lr_range columns = {first, lr_min(first + LR_POWER_COLUMNS, chunk.columns)};
        sum_strip(self, lr_matrix_block(chunk, (lr_range){0, chunk.rows}, columns), first);
    }
    uint8_t *states = self->screen->states + (begin - self->screen->rows.begin);
    for (size_t first = 0; first < chunk.rows; first += LR_SCREENED_ROWS) {
        lr_matrix group = chunk;
        group.data = lr_matrix_row(chunk, first);
        group.rows = lr_min(LR_SCREENED_ROWS, chunk.rows - first);
        bool suspect = lr_limits_exceeded(&self->limits, group, 0);
        if (suspect && self->mapping &&
            lr_samples_check(group, 0, 0, &(lr_resources){.threads = 1}, error) != LR_OK) {
            lr_range rows = {begin + first, begin + first + group.rows};
            LR_TRY(read_chunk(self, NULL, rows, worker, &group, error)); /* clips infinities */
        }
        judge_group(self, group, suspect, states + first);
    }
    return LR_OK;
}

/* A mapping shows infinities as they are. The limits catch those, but the sums would take them. */
static bool may_map(const screening *self)
{
    lr_type type = self->screen->traces->type;
    return type <= LR_U16 ||
           (lr_kernels_take(type) && self->limits.bounds.lows && !self->with_variances);
}

static bool is_known_sound(const screening *self, lr_matrix envelope)
{
    return envelope.data && !self->with_variances &&
           !lr_limits_exceeded(&self->limits,
                               lr_matrix_block(envelope, (lr_range){0, 2}, self->screen->columns),
                               0);
}

static lr_status screen_chunks(screening *self, const lr_resources *resources, lr_error *error)
{
    lr_source *traces = self->screen->traces;
    size_t sample_bytes = (traces->resident ? 0 : lr_type_size(traces->type)) +
                          (lr_kernels_take(traces->type) ? 0 : sizeof(double));
    size_t row_bytes = width_of(self) * sample_bytes, room = lr_memory_limit(resources) / 4;
    size_t wanted = lr_max(LEAST_CHUNK_ROWS, lr_chunk_rows(traces, width_of(self)));
    self->chunk_rows = lr_min(lr_min(wanted, LR_TILE_ROWS), lr_range_length(self->screen->rows));
    self->chunk_rows = lr_max(1, lr_min(self->chunk_rows, room / lr_max(row_bytes, 1)));
    self->worker_bytes = lr_divide_up(self->chunk_rows * row_bytes, LR_LINE) * LR_LINE;
    size_t chunks = lr_divide_up(lr_range_length(self->own), self->chunk_rows);
    lr_resources limited = lr_copy_resources(resources);
    limited.threads = lr_worker_count(resources, lr_min(chunks, room / (self->worker_bytes + 1)));
    self->buffers = lr_allocate(limited.threads, self->worker_bytes);
    for (size_t row = 0; row < self->chunk_rows; row++) {
        self->in_order[row] = lr_list_entry(row);
    }
    if (!self->buffers) {
        return LR_OUT_OF_MEMORY(error);
    }
    /* Where most of a row is not in use, reading spares the disk. A team mostly shares a network's
     * file system, which serves large reads better than page faults. */
    lr_mapping mapping;
    if (lr_team_size(resources) > 1 || chunks == 0 || !may_map(self) ||
        2 * width_of(self) < traces->columns ||
        !lr_mapping_open(traces, self->own, self->chunk_rows, room, &mapping)) {
        return lr_parallel(&limited, chunks, screen_chunk, self, error);
    }
    self->mapping = &mapping;
    lr_status status = is_known_sound(self, mapping.envelope)
                           ? LR_OK
                           : lr_parallel(&limited, chunks, screen_chunk, self, error);
    self->mapping = NULL;
    return lr_mapping_close(&mapping, status, error);
}

/* The same trace in a type that the limits take. */
static lr_matrix for_limits(const screening *self, lr_matrix trace)
{
    if (lr_kernels_take(trace.type)) {
        return trace;
    }
    lr_to_doubles(trace.data, trace.type, trace.columns, (double *)self->buffers);
    return lr_matrix_dense(self->buffers, LR_F64, 1, trace.columns);
}

static lr_row_state confirm_constant(screening *self, lr_matrix whole)
{
    if (is_constant(whole)) {
        return LR_ROW_CONSTANT;
    }
    lr_matrix part = lr_matrix_block(whole, (lr_range){0, 1}, self->screen->columns);
    return judge_outliers(self, for_limits(self, part));
}

static lr_row_state confirm_burst(screening *self, lr_matrix trace)
{
    row_tally tally = {.screening = self};
    lr_limits_visit_outliers(&self->limits, for_limits(self, trace), look_for_burst, &tally);
    return tally.in_burst ? LR_ROW_BURST : LR_ROW_SOUND;
}

/* A second look at the rows in one state. */
typedef struct {
    screening *screening;
    lr_row_state state;
    lr_range columns;
    lr_row_state (*confirm)(screening *self, lr_matrix trace);
} review;

static lr_status review_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    const review *self = user;
    const lr_screen *screen = self->screening->screen;
    uint8_t *states = screen->states + (first_row - screen->rows.begin);
    for (size_t row = 0; row < chunk.rows; row++) {
        if (states[row] == self->state) {
            states[row] =
                self->confirm(self->screening, lr_matrix_rows(chunk, (lr_range){row, row + 1}));
        }
    }
    return LR_OK;
}

/* Rows between them are read too, as a compressed file would pay for each separate run. */
static lr_status review_rows(review self, const lr_resources *resources, lr_error *error)
{
    const lr_screen *screen = self.screening->screen;
    lr_range own = self.screening->own;
    size_t at_once = lr_chunk_rows(screen->traces, lr_range_length(self.columns));
    for (size_t row = own.begin; row < own.end; row += at_once) {
        const uint8_t *states = screen->states + (row - screen->rows.begin);
        size_t count = lr_min(at_once, own.end - row);
        const uint8_t *first = memchr(states, (int)self.state, count);
        const uint8_t *last = memrchr(states, (int)self.state, count);
        if (first) {
            lr_range rows = {row + (size_t)(first - states), row + (size_t)(last - states) + 1};
            LR_TRY(lr_read_chunks(screen->traces, rows, self.columns, at_once, resources,
                                  review_chunk, &self, error));
        }
    }
    return LR_OK;
}

static lr_status measure_pilot(screening *self, const lr_resources *resources, lr_error *error)
{
    lr_screen *screen = self->screen;
    size_t width = width_of(self);
    lr_quartiles quartiles;
    lr_status status = lr_quartiles_measure(screen->traces, screen->rows, screen->columns,
                                            resources, &quartiles, error);
    screen->saturated = quartiles.saturated;
    screen->widths = quartiles.widths;
    self->limits.bounds = quartiles.bounds;
    LR_TRY(status);
    self->origins = lr_allocate_zeroed(width, sizeof(double));
    self->totals = lr_allocate_zeroed(width, 4 * sizeof(double));
    if (!self->origins || !self->totals) {
        return LR_OUT_OF_MEMORY(error);
    }
    if (quartiles.bounds.type > LR_U16) {
        lr_to_doubles(quartiles.bounds.lows, quartiles.bounds.type, width, self->origins);
    }
    self->limits = lr_limits_from(&quartiles);
    return LR_OK;
}

/* If most traces have a burst, those are the typical ones. A sample at which outliers are common
 * then just has two kinds of values, such as a byte that is mostly 0, and is left to the stage for
 * strays. Spikes that fall anywhere still count. */
static lr_status review_bursts(screening *self, const lr_resources *resources, lr_error *error)
{
    lr_screen *screen = self->screen;
    const review bursts = {self, LR_ROW_BURST, screen->columns, confirm_burst};
    LR_TRY(review_rows(bursts, resources, error));
    double count = 0, rows = (double)lr_range_length(screen->rows);
    for (size_t row = self->own.begin; row < self->own.end; row++) {
        count += screen->states[row - screen->rows.begin] == LR_ROW_BURST;
    }
    LR_TRY(lr_team_add(resources, &count, 1, error));
    bool any_common = false;
    for (size_t i = screen->columns.begin; i < screen->columns.end && 2 * count > rows; i++) {
        if (has_bursts(self, i)) {
            lr_findings_add(&screen->spiky, i);
            if (weight_at(self, i)[width_of(self)] * COMMON >= rows) {
                *weight_at(self, i) = 0;
                any_common = true;
            }
        }
    }
    return any_common ? review_rows(bursts, resources, error) : LR_OK;
}

/* Once every row is in the totals. The variances take the place of the origins. */
static lr_status finish_columns(screening *self, const lr_resources *resources, lr_error *error)
{
    lr_screen *screen = self->screen;
    size_t width = width_of(self);
    double rows = (double)lr_range_length(screen->rows);
    LR_TRY(lr_team_add(resources, self->totals, 4 * width, error));
    bool any_bursts = false;
    for (size_t i = 0; i < width; i++) {
        double offset = self->totals[i] / rows;
        self->origins[i] = self->totals[width + i] / rows - offset * offset;
        any_bursts |= has_bursts(self, screen->columns.begin + i);
    }
    if (self->with_variances) {
        screen->variances = self->origins;
        self->origins = NULL;
    }
    if (any_bursts) {
        return review_bursts(self, resources, error);
    }
    for (size_t i = 0, count = lr_range_length(screen->rows); i < count; i++) {
        screen->states[i] = screen->states[i] == LR_ROW_BURST ? LR_ROW_SOUND : screen->states[i];
    }
    return LR_OK;
}

static lr_status run(screening *self, const lr_resources *resources, lr_error *error)
{
    lr_screen *screen = self->screen;
    size_t rows = lr_range_length(screen->rows);
    lr_range whole = {0, screen->traces->columns};
    LR_TRY(rows >= LR_FEWEST_SCREENED ? measure_pilot(self, resources, error) : LR_OK);
    LR_TRY(screen_chunks(self, resources, error));
    if (width_of(self) < whole.end) {
        LR_TRY(review_rows((review){self, LR_ROW_CONSTANT, whole, confirm_constant}, resources,
                           error));
    }
    LR_TRY(self->totals ? finish_columns(self, resources, error) : LR_OK);
    LR_TRY(lr_team_unite(resources, screen->states, rows, error));
    for (unsigned state = 0; state < LR_ROW_STATES; state++) {
        uint32_t count = 0; /* there are at most LR_MAX_TRACES, and this loop is vectorised */
        for (size_t i = 0; i < rows; i++) {
            count += screen->states[i] == (uint8_t)state;
        }
        screen->counts[state] = count;
    }
    return LR_OK;
}

size_t lr_screen_bytes(lr_range rows, lr_range samples)
{
    size_t columns = lr_max(lr_range_length(samples), FEWEST_COLUMNS);
    return lr_size_add(lr_range_length(rows), lr_size_multiply(columns, sizeof(float)));
}

lr_status lr_screen_traces(lr_source *traces, lr_range rows, lr_range samples, bool with_variances,
                           const lr_resources *resources, lr_screen *screen, lr_error *error)
{
    size_t end = lr_min(lr_max(samples.end, samples.begin + FEWEST_COLUMNS), traces->columns);
    lr_range columns = {lr_min(samples.begin, end - lr_min(end, FEWEST_COLUMNS)), end};
    *screen = (lr_screen){traces, rows, columns, .states = calloc(lr_range_length(rows), 1)};
    screening self = {screen, .with_variances = with_variances,
                      .reading = PTHREAD_MUTEX_INITIALIZER, .adding = PTHREAD_MUTEX_INITIALIZER,
                      .own = lr_team_share(resources, rows)};
    lr_status status = screen->states ? run(&self, resources, error) : LR_OUT_OF_MEMORY(error);
    lr_limits_free(&self.limits);
    free(self.origins);
    free(self.totals);
    free(self.buffers);
    return status;
}

void lr_screen_free(lr_screen *screen)
{
    free(screen->states);
    free(screen->widths);
    free(screen->variances);
}
