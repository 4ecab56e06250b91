#include "jobs/inputs/metadata.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* The pilot is the first and last traces in use, as the groups may come one after the other. A
 * sample of 0 and 1 equals the groups of 32 traces by chance once in 2^32 times. */
enum { LEAST_ROWS = 32, ROWS = 64 };

/* Metadata stands before or after the samples. This holds 8 arrays of 32 bytes. */
enum { EDGE = 256, COLUMNS = 2 * EDGE };

/* The shortest block of a cipher. */
enum { TEXT_BYTES = 8 };

/* The outer rows and columns of an array, or all if they are few. */
typedef struct {
    size_t rows, columns;
    size_t skipped; /* columns, after the first EDGE */
    double values[ROWS][COLUMNS];
} corners;

static bool read_block(lr_source *source, lr_range rows, lr_range columns, void *stored,
                       corners *self, size_t row, size_t column)
{
    lr_matrix block =
        lr_matrix_dense(stored, source->type, lr_range_length(rows), lr_range_length(columns));
    if (block.columns && source->read(source, rows, columns, stored, &(lr_error){""}) != LR_OK) {
        return false;
    }
    for (size_t i = 0; i < block.rows; i++) {
        lr_to_doubles(lr_matrix_row(block, i), block.type, block.columns,
                      &self->values[row + i][column]);
    }
    return true;
}

static bool read_corners(lr_source *source, lr_range rows, void *stored, corners *self)
{
    size_t half = lr_min(lr_range_length(rows), ROWS) / 2, edge = lr_min(source->columns, EDGE);
    self->rows = 2 * half;
    self->columns = lr_min(source->columns, COLUMNS);
    self->skipped = source->columns - self->columns;
    const lr_range outer[] = {{rows.begin, rows.begin + half}, {rows.end - half, rows.end}};
    const lr_range right = {edge + self->skipped, source->columns};
    bool read = rows.end <= source->rows;
    for (size_t i = 0; i < 2 && read; i++) {
        read = read_block(source, outer[i], (lr_range){0, edge}, stored, self, i * half, 0) &&
               read_block(source, outer[i], right, stored, self, i * half, edge);
    }
    return read;
}

static size_t sample_of(const corners *self, size_t column)
{
    return column < EDGE ? column : column + self->skipped;
}

/* A column that is nearly constant may equal a quiet sample. Groups have 1/2 of their pairs equal.
 */
static bool varies(const corners *self, size_t column)
{
    size_t equal = 0;
    for (size_t i = 0; i < self->rows; i++) {
        for (size_t j = 0; j < self->rows; j++) {
            equal += self->values[i][column] == self->values[j][column];
        }
    }
    return 4 * equal <= 3 * self->rows * self->rows;
}

/* Bytes that were cast to int8 are 256 too low from 128 on. */
static bool is_copy(const corners *traces, size_t column, const corners *beside, lr_type type)
{
    for (size_t other = 0; other < beside->columns; other++) {
        size_t row = 0;
        for (; row < traces->rows; row++) {
            double difference = fabs(traces->values[row][column] - beside->values[row][other]);
            if (difference != 0 && !(type == LR_I8 && difference == 256)) {
                break;
            }
        }
        if (row == traces->rows && varies(traces, column)) {
            return true;
        }
    }
    return false;
}

/* Whether it has bytes that span over half their range. Half of the pilot may
 * have a fixed text, and 32 random bytes span less once in 10^8 times. */
static bool looks_like_text(const corners *traces, size_t column, lr_type type)
{
    double least = UINT8_MAX, most = 0, lift = type == LR_I8 ? 128 : 0;
    for (size_t row = 0; row < traces->rows; row++) {
        double value = traces->values[row][column] + lift;
        if (!(value >= 0 && value <= UINT8_MAX && value == floor(value))) {
            return false;
        }
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    return most - least >= 128;
}

static bool has_fractions(const corners *traces)
{
    size_t count = 0;
    for (size_t column = 0; column < traces->columns; column++) {
        count += traces->values[0][column] > floor(traces->values[0][column]);
    }
    return count > 1; /* one may be a time */
}

/* Texts that the job was not given show only beside samples that are no whole numbers. */
static void mark_unnamed_texts(const corners *traces, const char **kinds)
{
    for (size_t column = 0, run = 0; column < traces->columns; column++) {
        run = looks_like_text(traces, column, LR_F64) ? run + 1 : 0;
        for (size_t i = 0; run >= TEXT_BYTES && i < TEXT_BYTES; i++) {
            kinds[column - i] = "bytes of a text";
        }
    }
}

/* A simulation without noise may leak whole values, and the texts among them. Such bytes then make
 * half of its other samples too, or all. A text or two that the job was not given make far less. */
static bool leaks_whole_values(const corners *traces, const char *const *kinds, lr_type type)
{
    size_t others = 0, bytes = 0;
    for (size_t column = 0; column < traces->columns; column++) {
        others += !kinds[column];
        bytes += !kinds[column] && looks_like_text(traces, column, type);
    }
    return 3 * bytes > others;
}

static bool holds(lr_range range, size_t sample)
{
    return range.begin <= sample && sample < range.end;
}

static bool is_used(size_t sample, lr_range samples, const lr_windows *windows)
{
    bool in_window = !windows || !windows->count;
    for (size_t i = 0; !in_window && i < windows->count; i++) {
        in_window = holds(windows->items[i], sample);
    }
    return in_window && holds(samples, sample);
}

/* The longest run of samples without metadata. */
static lr_range true_samples(const corners *traces, const char *const *kinds)
{
    lr_range longest = {0, 0};
    for (size_t column = 0, begin = 0; column < traces->columns; column++) {
        size_t end = sample_of(traces, column) + 1;
        begin = kinds[column] ? end : begin;
        longest = end - begin > lr_range_length(longest) ? (lr_range){begin, end} : longest;
    }
    return longest;
}

typedef struct {
    corners traces, beside;
    double stored[ROWS / 2 * EDGE];
} pilot;

static lr_status check(const lr_set *set, lr_range rows, lr_range samples,
                       const lr_windows *windows, pilot *self, lr_error *error)
{
    const corners *traces = &self->traces;
    if (!read_corners(set->traces, rows, self->stored, &self->traces)) {
        return LR_OK;
    }
    const char *kinds[COLUMNS] = {NULL};
    if (has_fractions(traces)) {
        mark_unnamed_texts(traces, kinds);
    }
    lr_source *arrays[] = {set->keys, set->masks, set->groups, set->ciphertexts, set->plaintexts};
    const char *groups = "the groups or labels";
    const char *names[] = {"the keys", "the masks", groups, "the ciphertexts", "the plaintexts"};
    for (size_t i = 0; i < LR_COUNT_OF(arrays); i++) {
        bool read = arrays[i] && read_corners(arrays[i], rows, self->stored, &self->beside);
        for (size_t column = 0; read && column < traces->columns; column++) {
            if (is_copy(traces, column, &self->beside, set->traces->type)) {
                kinds[column] = names[i];
            }
        }
    }
    bool is_simulated = leaks_whole_values(traces, kinds, set->traces->type);
    for (size_t column = 0; is_simulated && column < traces->columns; column++) {
        kinds[column] = kinds[column] == groups ? groups : NULL;
    }
    lr_range rest = true_samples(traces, kinds);
    for (size_t column = 0; rest.end && column < traces->columns; column++) {
        if (kinds[column] && is_used(sample_of(traces, column), samples, windows)) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: column %zu holds %s, which would pass for a leak or hide one; name "
                           "the true samples, as with --samples %zu:%zu (--search off takes every "
                           "column as it is)",
                           set->traces->name, sample_of(traces, column), kinds[column], rest.begin,
                           rest.end);
        }
    }
    return LR_OK;
}

lr_status lr_refuse_metadata(const lr_set *set, lr_range traces, lr_range samples,
                             const lr_windows *windows, lr_error *error)
{
    traces.end = lr_min(traces.end, set->traces ? set->traces->rows : 0);
    if (!set->traces || traces.end < lr_size_add(traces.begin, LEAST_ROWS)) {
        return LR_OK;
    }
    pilot *self = calloc(1, sizeof *self);
    lr_status status =
        self ? check(set, traces, samples, windows, self, error) : LR_OUT_OF_MEMORY(error);
    free(self);
    return status;
}
