/* The ends of the range take a reading of the whole set, which a set without infinities must not
 * pay for. So they are found when the first infinity is met: while the set is opened if it lies in
 * the first traces, and else during a job. */
#include "io/infinities.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/notes.h"

#include <leakrank/words.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first traces take some 10 ms to read. Clipping that they do not show is rarer than about one
 * sample in a million, unless it starts later. */
enum { FIRST_SAMPLES = 1 << 22, BLOCK_SAMPLES = 1 << 17, AT_ONCE = 512 };

typedef struct {
    lr_source source;
    lr_source *stored;
    char low[sizeof(double)], high[sizeof(double)]; /* in the samples' type */
} saturated_source;

/* Branch-free, so that it runs at the speed of memory. */
#define ANY_INFINITE(bits, infinity)                                \
    bits any = 0;                                                   \
    for (size_t i = 0; i < count; i++) {                            \
        bits value;                                                 \
        memcpy(&value, values + i * sizeof value, sizeof value);    \
        any |= (bits)(((value & (bits)-1 >> 1) ^ (infinity)) - 1U); \
    }                                                               \
    return any >> (8 * sizeof any - 1)

static bool any_infinite(const char *values, lr_type type, size_t count)
{
    if (type == LR_F16) {
        ANY_INFINITE(uint16_t, 0x7c00U);
    }
    if (type == LR_F32) {
        ANY_INFINITE(uint32_t, 0x7f800000U);
    }
    ANY_INFINITE(uint64_t, 0x7ff0000000000000U);
}

static void widen_range(saturated_source *self, const char *values, size_t count,
                        lr_infinities *found)
{
    size_t size = lr_type_size(self->source.type);
    for (size_t begin = 0; begin < count; begin += AT_ONCE) {
        double wide[AT_ONCE];
        size_t length = lr_min(count - begin, AT_ONCE);
        lr_to_doubles(values + begin * size, self->source.type, length, wide);
        for (size_t i = 0; i < length; i++) {
            if (isinf(wide[i])) {
                found->count++;
                continue;
            }
            if (wide[i] < found->low) {
                found->low = wide[i];
                memcpy(self->low, values + (begin + i) * size, size);
            }
            if (wide[i] > found->high) {
                found->high = wide[i];
                memcpy(self->high, values + (begin + i) * size, size);
            }
        }
    }
}

/* Reads the first rows. With `found`, it measures them; without, it only sets `*any`. */
static lr_status scan(saturated_source *self, size_t rows, const lr_resources *resources,
                      lr_infinities *found, bool *any, lr_error *error)
{
    lr_source *stored = self->stored;
    size_t width = lr_min(stored->columns, BLOCK_SAMPLES), height = BLOCK_SAMPLES / width;
    char *block = malloc(BLOCK_SAMPLES * lr_type_size(stored->type));
    lr_status status = block ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = 0; status == LR_OK && row < rows; row += height) {
        lr_range part = {row, lr_min(row + height, rows)};
        for (size_t column = 0; status == LR_OK && column < stored->columns; column += width) {
            lr_range columns = {column, lr_min(column + width, stored->columns)};
            size_t count = lr_range_length(part) * lr_range_length(columns);
            status = stored->read(stored, part, columns, block, error);
            if (status == LR_OK && found) {
                widen_range(self, block, count, found);
            } else if (status == LR_OK) {
                *any |= any_infinite(block, stored->type, count);
            }
        }
        status = status == LR_OK ? lr_poll(resources, error) : status;
    }
    free(block);
    return status;
}

static lr_status measure(saturated_source *self, const lr_resources *resources, lr_error *error)
{
    lr_infinities found = {0, INFINITY, -INFINITY};
    LR_TRY(scan(self, self->source.rows, resources, &found, NULL, error));
    if (found.low > found.high) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: has no finite sample; lower the gain and measure again",
                       self->source.name);
    }
    self->source.infinities = found;
    return LR_OK;
}

static lr_status read_saturated(lr_source *source, lr_range rows, lr_range columns, void *out,
                                lr_error *error)
{
    saturated_source *self = (saturated_source *)source;
    LR_TRY(self->stored->read(self->stored, rows, columns, out, error));
    size_t count = lr_range_length(rows) * lr_range_length(columns);
    size_t size = lr_type_size(source->type);
    for (size_t begin = 0; begin < count; begin += AT_ONCE) {
        char *values = (char *)out + begin * size;
        size_t length = lr_min(count - begin, AT_ONCE);
        if (!any_infinite(values, source->type, length)) {
            continue;
        }
        LR_TRY(source->infinities.count ? LR_OK : measure(self, NULL, error));
        double wide[AT_ONCE];
        lr_to_doubles(values, source->type, length, wide);
        for (size_t i = 0; i < length; i++) {
            if (isinf(wide[i])) {
                memcpy(values + i * size, wide[i] < 0 ? self->low : self->high, size);
            }
        }
    }
    return LR_OK;
}

static void close_saturated(lr_source *source)
{
    lr_source_close(((saturated_source *)source)->stored);
    free(source);
}

lr_status lr_source_saturate(lr_source **traces, const lr_resources *resources, lr_notes *notes,
                             lr_error *error)
{
    lr_source *stored = *traces;
    if (lr_type_is_integer(stored->type)) {
        return LR_OK;
    }
    saturated_source *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (saturated_source){{stored->name, stored->type, stored->rows, stored->columns,
                                .read = read_saturated, .close = close_saturated,
                                .scale = stored->scale},
                               .stored = stored};
    *traces = &self->source;
    bool any = false;
    size_t first_rows = lr_min(lr_divide_up(FIRST_SAMPLES, stored->columns), stored->rows);
    LR_TRY(scan(self, first_rows, resources, NULL, &any, error));
    if (any) {
        LR_TRY(measure(self, resources, error));
        const lr_infinities *found = &self->source.infinities;
        lr_notes_add(notes, false,
                     "%s: read %zu infinite sample%s as clipped, at the ends of the others' range "
                     "(%.6g to %.6g)",
                     stored->name, found->count, lr_plural(found->count), found->low, found->high);
    }
    return LR_OK;
}

const lr_source *lr_unsaturated_source(const lr_source *source)
{
    return source->read == read_saturated && source->infinities.count == 0
               ? ((const saturated_source *)source)->stored
               : NULL;
}
