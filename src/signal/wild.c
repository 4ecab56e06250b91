#include "signal/wild.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "signal/chunks.h"
#include "signal/dead.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PILOT_ROWS = 127,
    BATCH_ROWS = 32,
    FEWEST_ROWS = 32,
    FEWEST_SAMPLES = LR_STRETCHES * LR_STRETCH_SAMPLES,
    /* Squares of multiples of the pilot's median root mean square. */
    SUSPECT_RATIO = 4 * 4,
    WILD_RATIO = 10 * 10,
    FAR_RATIO = 5 * 5,
    /* Of a wild trace's samples, at least one in so many are far, and a stretch's worth. */
    FAR_SHARE = 8,
};

/* A mark's bit i says that stretch i was seen. */
enum { SUSPECT = 1 << LR_STRETCHES, ALL_SEEN = SUSPECT - 1, WILD = SUSPECT << 1 };

/* Columns whose medians are found side by side, in vector registers. */
enum { LANES = 16 };
typedef double lanes[LANES];

static void exchange(double *restrict low, double *restrict high)
{
    for (size_t i = 0; i < LANES; i++) {
        double a = low[i], b = high[i];
        low[i] = a < b ? a : b;
        high[i] = b < a ? a : b;
    }
}

/* Sorts each lane without a branch on the values, by Batcher's merge exchange. */
static const double *medians(lanes *rows, size_t count)
{
    enum { HALF = 64 };
    _Static_assert(PILOT_ROWS <= 2 * HALF, "the network must span the pilot");
    for (size_t p = HALF; p > 0; p /= 2) {
        for (size_t q = 2 * (size_t)HALF, r = 0, d = p; q > p; q /= 2, d = q - p, r = p) {
            for (size_t i = 0; i + d < count; i++) {
                if ((i & p) == r) {
                    exchange(rows[i], rows[i + d]);
                }
            }
        }
    }
    return rows[count / 2];
}

/* Values that are not finite are for the job to refuse. */
static double squared_gap(double value, double typical)
{
    return isfinite(value) ? (value - typical) * (value - typical) : 0;
}

typedef struct {
    double *typical;             /* of the next column */
    lanes distances[PILOT_ROWS]; /* in lane 0 */
} pilot;

static lr_status add_columns(void *user, lr_matrix block, size_t first_row, lr_error *error)
{
    (void)first_row;
    (void)error;
    pilot *self = user;
    size_t size = lr_type_size(block.type);
    lanes values[PILOT_ROWS] = {0}, sorted[PILOT_ROWS];
    for (size_t column = 0; column < block.columns; column += LANES) {
        size_t width = lr_min(LANES, block.columns - column);
        for (size_t row = 0; row < block.rows; row++) {
            const char *trace = lr_matrix_row(block, row);
            lr_to_doubles(trace + column * size, block.type, width, values[row]);
            for (size_t i = 0; i < LANES; i++) {
                sorted[row][i] = isfinite(values[row][i]) ? values[row][i] : 0;
            }
        }
        memcpy(self->typical, medians(sorted, block.rows), width * sizeof(double));
        for (size_t row = 0; row < block.rows; row++) {
            for (size_t i = 0; i < width; i++) {
                self->distances[row][0] += squared_gap(values[row][i], self->typical[i]);
            }
        }
        self->typical += width;
    }
    return LR_OK;
}

/* The first traces' median at each column, and their median squared distance from that. */
static lr_status measure_pilot(const lr_screen *self, lr_range columns,
                               const lr_resources *resources, double *typical, double *distance,
                               lr_error *error)
{
    size_t count = lr_min(PILOT_ROWS, lr_range_length(self->rows));
    lr_range rows = {self->rows.begin, self->rows.begin + count};
    size_t step = lr_max(1, lr_memory_limit(resources) / 8 / count / sizeof(double));
    pilot first = {0};
    first.typical = typical;
    for (size_t column = columns.begin; column < columns.end; column += step) {
        lr_range part = {column, lr_min(column + step, columns.end)};
        LR_TRY(
            lr_read_chunks(self->inner, rows, part, count, resources, add_columns, &first, error));
    }
    *distance = medians(first.distances, count)[0];
    return LR_OK;
}

static bool is_suspect(const lr_stretch *stretch, const double *values)
{
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    pair sum = {0};
    for (size_t i = 0; i < LR_STRETCH_SAMPLES; i += 2) {
        pair gap =
            (pair){values[i], values[i + 1]} - (pair){stretch->typical[i], stretch->typical[i + 1]};
        sum += gap * gap;
    }
    return !(sum[0] + sum[1] <= stretch->limit);
}

/* Gathering first lets the cache misses overlap, and one call convert it all. */
static void screen_batch(const lr_stretch *stretch, unsigned seen, lr_matrix batch, uint8_t *marks)
{
    double gathered[BATCH_ROWS * LR_STRETCH_SAMPLES], values[BATCH_ROWS * LR_STRETCH_SAMPLES];
    size_t bytes = LR_STRETCH_SAMPLES * lr_type_size(batch.type);
    for (size_t at = 0; at < bytes; at += LR_STRETCH_SAMPLES) {
        for (size_t row = 0; row < batch.rows; row++) {
            memcpy((char *)gathered + row * bytes + at,
                   (const char *)lr_matrix_row(batch, row) + at, LR_STRETCH_SAMPLES);
        }
    }
    lr_to_doubles(gathered, batch.type, batch.rows * LR_STRETCH_SAMPLES, values);
    for (size_t row = 0; row < batch.rows; row++) {
        marks[row] |= seen | (is_suspect(stretch, values + row * LR_STRETCH_SAMPLES) ? SUSPECT : 0);
    }
}

static void screen_block(const lr_screen *self, lr_matrix block, size_t first_row,
                         size_t first_column)
{
    size_t end = lr_min(first_row + block.rows, self->rows.end);
    for (size_t row = lr_max(first_row, self->rows.begin); row < end; row += BATCH_ROWS) {
        for (unsigned i = 0; i < LR_STRETCHES; i++) {
            lr_range columns = self->stretches[i].columns;
            if (columns.begin >= first_column && columns.end <= first_column + block.columns) {
                const char *trace = lr_matrix_row(block, row - first_row);
                lr_matrix batch = {
                    trace + (columns.begin - first_column) * lr_type_size(block.type), block.type,
                    lr_min(BATCH_ROWS, end - row), LR_STRETCH_SAMPLES, block.stride};
                for (size_t ahead = BATCH_ROWS; ahead < lr_min((size_t)2 * BATCH_ROWS, end - row);
                     ahead++) {
                    __builtin_prefetch(lr_matrix_row(batch, ahead));
                }
                screen_batch(&self->stretches[i], 1U << i, batch,
                             self->marks + (row - self->rows.begin));
            }
        }
    }
}

static lr_status read_screened(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    const lr_screen *self = (const lr_screen *)source;
    LR_TRY(self->inner->read(self->inner, rows, columns, out, error));
    if (self->marks) {
        screen_block(
            self,
            lr_matrix_dense(out, source->type, lr_range_length(rows), lr_range_length(columns)),
            rows.begin, columns.begin);
    }
    return LR_OK;
}

lr_status lr_screen_open(lr_screen *screen, lr_source *inner, lr_range rows, lr_range samples,
                         const lr_resources *resources, lr_error *error)
{
    *screen = (lr_screen){.source = *inner, .inner = inner, .rows = rows};
    screen->source.read = read_screened;
    screen->source.close = NULL;
    if (lr_range_length(rows) < FEWEST_ROWS || inner->columns < FEWEST_SAMPLES) {
        return LR_OK;
    }
    /* Whole stretches from the first sample on, so that a job's blocks seldom split one. */
    size_t places = lr_range_length(samples) / LR_STRETCH_SAMPLES;
    for (size_t i = 0; i < LR_STRETCHES; i++) {
        lr_stretch *stretch = &screen->stretches[i];
        size_t place = places * (2 * i + 1) / 2 / LR_STRETCHES;
        size_t begin =
            lr_min(samples.begin + place * LR_STRETCH_SAMPLES, inner->columns - LR_STRETCH_SAMPLES);
        stretch->columns = (lr_range){begin, begin + LR_STRETCH_SAMPLES};
        LR_TRY(measure_pilot(screen, stretch->columns, resources, stretch->typical, &stretch->limit,
                             error));
        stretch->limit *= SUSPECT_RATIO;
    }
    screen->marks = calloc(lr_range_length(rows), 1);
    return screen->marks ? LR_OK : LR_OUT_OF_MEMORY(error);
}

/* Reads this member's rows in which the mark's `bit` is as `wanted`, and some between them. */
static lr_status read_marked(lr_screen *self, unsigned bit, bool wanted, lr_range columns,
                             const lr_resources *resources, lr_chunk_user *use, void *user,
                             lr_error *error)
{
    lr_range own = lr_team_share(resources, self->rows);
    size_t step = lr_chunk_rows(self->inner, lr_range_length(columns));
    for (size_t begin = own.begin; begin < own.end; begin += step) {
        lr_range rows = {SIZE_MAX, 0};
        for (size_t row = begin; row < lr_min(begin + step, own.end); row++) {
            if (((self->marks[row - self->rows.begin] & bit) != 0) == wanted) {
                rows = (lr_range){lr_min(rows.begin, row), row + 1};
            }
        }
        if (rows.end) {
            LR_TRY(lr_read_chunks(&self->source, rows, columns, step, resources, use, user, error));
        }
    }
    return LR_OK;
}

static lr_status screen_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    screen_block(user, chunk, first_row, 0);
    return LR_OK;
}

static lr_status pass_over(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)user;
    (void)chunk;
    (void)first_row;
    (void)error;
    return LR_OK;
}

typedef struct {
    const lr_screen *screen;
    double *typical, *values;
    double distance;
} trial;

static bool is_wild(const trial *self, size_t samples)
{
    double distance = 0, far = FAR_RATIO * self->distance / (double)samples;
    size_t far_samples = 0;
    for (size_t i = 0; i < samples; i++) {
        double square = squared_gap(self->values[i], self->typical[i]);
        distance += square;
        far_samples += square > far;
    }
    return distance > WILD_RATIO * self->distance &&
           far_samples >= lr_max(LR_STRETCH_SAMPLES, samples / FAR_SHARE);
}

static lr_status judge_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    const trial *self = user;
    uint8_t *marks = self->screen->marks + (first_row - self->screen->rows.begin);
    for (size_t row = 0; row < chunk.rows; row++) {
        if (marks[row] & SUSPECT) {
            lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, self->values);
            marks[row] |= is_wild(self, chunk.columns) ? WILD : 0;
        }
    }
    return LR_OK;
}

static lr_status judge_suspects(lr_screen *self, const lr_resources *resources, lr_error *error)
{
    lr_range all = {0, self->inner->columns};
    double *room = lr_allocate_zeroed(all.end, 2 * sizeof *room);
    if (!room) {
        return LR_OUT_OF_MEMORY(error);
    }
    trial judge = {self, room, room + all.end, 0};
    lr_status status = measure_pilot(self, all, resources, room, &judge.distance, error);
    /* Where most traces are the same, nothing says how far is too far. */
    if (status == LR_OK && judge.distance > 0) {
        status = read_marked(self, SUSPECT, true, all, resources, judge_chunk, &judge, error);
    }
    free(room);
    return status;
}

lr_status lr_screen_settle(lr_screen *screen, uint8_t *states, const lr_resources *resources,
                           size_t *wild, lr_error *error)
{
    *wild = 0;
    if (!screen->marks) {
        return LR_OK;
    }
    const lr_source *inner = screen->inner;
    if (inner->resident) {
        LR_TRY(lr_share_resident(inner, screen->rows, resources, screen_chunk, screen, error));
    }
    size_t count = lr_range_length(screen->rows);
    LR_TRY(lr_team_unite(resources, screen->marks, count, error));
    uint8_t unusual = 0;
    for (size_t i = 0; i < count; i++) {
        unusual |= screen->marks[i] ^ ALL_SEEN;
    }
    if (!unusual) {
        return LR_OK;
    }
    for (unsigned i = 0; i < LR_STRETCHES; i++) {
        LR_TRY(read_marked(screen, 1U << i, false, screen->stretches[i].columns, resources,
                           pass_over, NULL, error));
    }
    lr_range own = lr_team_share(resources, screen->rows);
    bool any_suspect = false;
    for (size_t i = own.begin - screen->rows.begin; i < own.end - screen->rows.begin; i++) {
        any_suspect |= (screen->marks[i] & SUSPECT) && states[i] == LR_ROW_VARIES;
    }
    if (any_suspect) {
        LR_TRY(judge_suspects(screen, resources, error));
    }
    LR_TRY(lr_team_unite(resources, screen->marks, count, error));
    for (size_t i = 0; i < count; i++) {
        if ((screen->marks[i] & WILD) && states[i] == LR_ROW_VARIES) {
            states[i] = LR_ROW_WILD;
            ++*wild;
        }
    }
    return LR_OK;
}
