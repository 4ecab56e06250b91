#include "stages/wild.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SAMPLES = 32, /* a narrower choice is screened with its neighbours */
    /* Of a wild trace's samples, at least so many are far, and one in so many. */
    FEWEST_FAR = 16,
    FAR_SHARE = 8,
    /* A weight of 1 is 89 variances, so one for so many traces triples the variance. */
    ROWS_FOR_A_WEIGHT = 44,
    LEAST_SWELLING = 8,
};

static lr_range screened_columns(const lr_source *traces, lr_range samples)
{
    size_t end = lr_min(lr_max(samples.end, samples.begin + FEWEST_SAMPLES), traces->columns);
    return (lr_range){lr_min(samples.begin, end - lr_min(end, FEWEST_SAMPLES)), end};
}

size_t lr_screen_bytes(const lr_source *traces, lr_range rows, lr_range samples)
{
    size_t columns = lr_range_length(screened_columns(traces, samples));
    return lr_size_add(lr_bounds_bytes(traces->type, columns),
                       lr_size_add(lr_size_multiply(columns, sizeof(uint32_t) + sizeof(float)),
                                   lr_range_length(rows)));
}

lr_status lr_screen_open(lr_screen *screen, lr_source *traces, lr_range rows, lr_range samples,
                         const lr_resources *resources, lr_error *error)
{
    *screen = (lr_screen){.traces = traces, .rows = rows};
    if (lr_range_length(rows) < LR_FEWEST_SCREENED) {
        return LR_OK;
    }
    lr_range columns = screened_columns(traces, samples);
    screen->counts = calloc(lr_range_length(rows), sizeof *screen->counts);
    screen->weights = calloc(lr_range_length(columns), sizeof *screen->weights);
    if (!screen->counts || !screen->weights) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_quartiles quartiles;
    lr_status status = lr_quartiles_measure(traces, rows, columns, resources, &quartiles, error);
    if (status != LR_OK) {
        lr_quartiles_free(&quartiles);
        return status;
    }
    screen->limits = lr_limits_from(&quartiles);
    screen->saturated = quartiles.saturated;
    screen->widths = quartiles.widths;
    return LR_OK;
}

void lr_screen_close(lr_screen *screen)
{
    lr_limits_free(&screen->limits);
    free(screen->widths);
    free(screen->counts);
    free(screen->weights);
}

/* Whole numbers, whose sum does not depend on their order. Each is lowered by 1, as sound samples
 * with long tails, such as products, are often just beyond their limits. */
static void add_weight(void *user, size_t row, size_t column, double weight)
{
    (void)row;
    lr_screen *self = user;
    _Atomic uint32_t *sum = &self->weights[column - self->limits.bounds.columns.begin];
    uint32_t before = *sum;
    while (before < UINT32_MAX &&
           !atomic_compare_exchange_weak(sum, &before,
                                         (uint32_t)fmin(before + floor(weight) - 1, UINT32_MAX))) {
    }
}

static void note_far(void *user, size_t row, size_t column, double weight)
{
    lr_screen *self = user;
    _Atomic uint8_t *count = &self->counts[row - self->rows.begin];
    uint8_t before = *count;
    while (before < UINT8_MAX && !atomic_compare_exchange_weak(count, &before, before + 1)) {
    }
    add_weight(user, row, column, weight);
}

void lr_screen_note(lr_screen *screen, lr_shown shown)
{
    const lr_limits *limits = &screen->limits;
    lr_range rows = lr_range_within(screen->rows, shown.first_row, shown.block.rows);
    lr_range columns =
        lr_range_within(limits->bounds.columns, shown.first_column, shown.block.columns);
    size_t width = lr_range_length(columns), first = shown.first_column + columns.begin;
    if (!limits->bounds.lows || lr_range_length(rows) * width == 0) {
        return;
    }
    screen->seen += lr_range_length(rows) * width;
    if (!shown.least || !lr_limits_hold(limits, first, width, shown.least + columns.begin,
                                        shown.greatest + columns.begin)) {
        lr_limits_visit_far(limits, lr_matrix_block(shown.block, rows, columns),
                            shown.first_row + rows.begin, first, note_far, screen);
    }
}

#define DEFINE_ADDITION(name, type, greatest)                                     \
    static void name(void *into, const void *from, size_t count)                  \
    {                                                                             \
        for (size_t i = 0; i < count; i++) {                                      \
            size_t sum = lr_size_add(((type *)into)[i], ((const type *)from)[i]); \
            ((type *)into)[i] = (type)lr_min(sum, greatest);                      \
        }                                                                         \
    }

DEFINE_ADDITION(add_counts, uint8_t, UINT8_MAX)
DEFINE_ADDITION(add_weights, uint32_t, UINT32_MAX)
DEFINE_ADDITION(add_sizes, size_t, SIZE_MAX)

static lr_status pool_weights(lr_screen *self, const lr_resources *resources, lr_error *error)
{
    return lr_team_combine(resources, (void *)self->weights,
                           lr_range_length(self->limits.bounds.columns), sizeof(uint32_t),
                           add_weights, error);
}

static lr_status note_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    lr_screen *self = user;
    lr_screen_note(self,
                   (lr_shown){chunk, first_row, .first_column = self->limits.bounds.columns.begin});
    return LR_OK;
}

static lr_status screen_the_rest(lr_screen *self, const lr_resources *resources, lr_error *error)
{
    size_t seen = self->seen, count = lr_range_length(self->rows);
    lr_range columns = self->limits.bounds.columns;
    LR_TRY(lr_team_combine(resources, &seen, 1, sizeof seen, add_sizes, error));
    if (seen / count < lr_range_length(columns)) {
        LR_TRY(lr_share_chunks(self->traces, lr_team_share(resources, self->rows), columns,
                               resources, note_chunk, self, error));
    }
    LR_TRY(lr_team_combine(resources, (void *)self->counts, count, 1, add_counts, error));
    return pool_weights(self, resources, error);
}

static size_t far_in_a_wild_row(const lr_screen *self)
{
    return lr_max(FEWEST_FAR, lr_range_length(self->limits.bounds.columns) / FAR_SHARE);
}

static bool is_swollen(const lr_screen *self, size_t column)
{
    return self->weights[column - self->limits.bounds.columns.begin] >=
           lr_max(LEAST_SWELLING, lr_range_length(self->rows) / ROWS_FOR_A_WEIGHT);
}

static bool any_swollen(const lr_screen *self)
{
    size_t column = self->limits.bounds.columns.begin;
    while (column < self->limits.bounds.columns.end && !is_swollen(self, column)) {
        column++;
    }
    return column < self->limits.bounds.columns.end;
}

static bool any_may_be_wild(const lr_screen *self)
{
    uint8_t most = 0;
    for (size_t i = 0; i < lr_range_length(self->rows); i++) {
        uint8_t count = ((const uint8_t *)self->counts)[i]; /* no thread is left to change it */
        most = count > most ? count : most;
    }
    return most >= lr_min(far_in_a_wild_row(self), UINT8_MAX);
}

typedef struct {
    const lr_screen *screen;
    size_t far;
    double weight;
    bool swells;
} row_tally;

static void tally_far(void *user, size_t row, size_t column, double weight)
{
    (void)row;
    row_tally *tally = user;
    tally->far++;
    tally->weight += weight;
    tally->swells |= is_swollen(tally->screen, column);
}

typedef struct {
    lr_screen *screen;
    uint8_t *states;
    bool weighed; /* the weights are those of the rows that are not wild */
} trial;

static bool is_suspect(const trial *self, size_t row)
{
    size_t i = row - self->screen->rows.begin;
    return self->screen->counts[i] && self->states[i] == LR_ROW_VARIES;
}

static void judge_row(const trial *self, lr_matrix trace, size_t row)
{
    const lr_limits *limits = &self->screen->limits;
    uint8_t *state = &self->states[row - self->screen->rows.begin];
    row_tally tally = {.screen = self->screen};
    lr_limits_visit_far(limits, trace, row, limits->bounds.columns.begin, tally_far, &tally);
    if (self->weighed) {
        *state = tally.swells ? LR_ROW_BURST : *state;
    } else if (tally.far >= far_in_a_wild_row(self->screen) &&
               tally.weight >= (double)trace.columns) {
        *state = LR_ROW_WILD;
    } else {
        lr_limits_visit_far(limits, trace, row, limits->bounds.columns.begin, add_weight,
                            self->screen);
    }
}

static lr_status judge_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    for (size_t row = 0; row < chunk.rows; row++) {
        if (is_suspect(user, first_row + row)) {
            judge_row(user, lr_matrix_rows(chunk, (lr_range){row, row + 1}), first_row + row);
        }
    }
    return LR_OK;
}

/* Reads this member's suspects, and some rows between them. */
static lr_status judge_suspects(trial *self, const lr_resources *resources, lr_error *error)
{
    lr_screen *screen = self->screen;
    lr_range own = lr_team_share(resources, screen->rows), columns = screen->limits.bounds.columns;
    size_t step = lr_chunk_rows(screen->traces, lr_range_length(columns));
    for (size_t begin = own.begin; begin < own.end; begin += step) {
        lr_range rows = {SIZE_MAX, 0};
        for (size_t row = begin; row < lr_min(begin + step, own.end); row++) {
            if (is_suspect(self, row)) {
                rows = (lr_range){lr_min(rows.begin, row), row + 1};
            }
        }
        if (rows.end) {
            LR_TRY(lr_read_chunks(screen->traces, rows, columns, step, resources, judge_chunk, self,
                                  error));
        }
    }
    return lr_team_unite(resources, self->states, lr_range_length(screen->rows), error);
}

lr_status lr_screen_settle(lr_screen *screen, uint8_t *states, const lr_resources *resources,
                           lr_error *error)
{
    if (!screen->limits.bounds.lows) {
        return LR_OK;
    }
    LR_TRY(screen_the_rest(screen, resources, error));
    if (!any_may_be_wild(screen) && !any_swollen(screen)) {
        return LR_OK;
    }
    trial judge = {screen, states, false};
    memset((void *)screen->weights, 0,
           lr_range_length(screen->limits.bounds.columns) * sizeof(uint32_t));
    LR_TRY(judge_suspects(&judge, resources, error));
    LR_TRY(pool_weights(screen, resources, error));
    judge.weighed = true;
    return any_swollen(screen) ? judge_suspects(&judge, resources, error) : LR_OK;
}
