#include "base/join.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/scale.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    lr_source *source; /* NULL if it is reopened */
    size_t end;        /* the row after its last */
    lr_type type;
    lr_scale scale;
} join_part;

typedef struct {
    lr_source source;
    lr_reopener reopener;
    join_part *parts;
    size_t count;
    bool converts;        /* the parts are brought to plain units, as doubles */
    lr_infinities common; /* in those units: how many had infinities, and the range they share */
    lr_source *reopened;  /* the last, as the next read mostly goes on in it */
    size_t reopened_index;
    char *first_name;
    char name[];
} joined_source;

static size_t first_row(const joined_source *self, size_t index)
{
    return index ? self->parts[index - 1].end : 0;
}

static size_t part_with_row(const joined_source *self, size_t row)
{
    size_t low = 0;
    for (size_t high = self->count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (self->parts[middle].end > row) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static lr_status reopen(joined_source *self, size_t index, lr_error *error)
{
    if (self->reopened && self->reopened_index == index) {
        return LR_OK;
    }
    lr_source_close(self->reopened);
    self->reopened = NULL;
    lr_source *part;
    LR_TRY(self->reopener.open(self->reopener.user, index, &part, error));
    if (part->type != self->parts[index].type || part->columns != self->source.columns ||
        part->rows != self->parts[index].end - first_row(self, index)) {
        lr_error_set(error, "%s: changed while it was in use", part->name);
        lr_source_close(part);
        return LR_BAD_INPUT;
    }
    self->reopened = part;
    self->reopened_index = index;
    return LR_OK;
}

/* Parts whose infinities were read as different values are all clipped at the nearer one. Else a
 * sample that is saturated in both groups of a t-test would tell them apart. */
static void convert(const joined_source *self, size_t index, double *values, size_t count)
{
    lr_scale_apply(self->parts[index].scale, values, count);
    double low = self->common.low, high = self->common.high;
    for (size_t i = 0; self->common.count > 1 && i < count; i++) {
        values[i] = values[i] < low ? low : values[i] > high ? high : values[i];
    }
}

static lr_status read_joined(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    joined_source *self = (joined_source *)source;
    size_t width = lr_range_length(columns);
    for (size_t row = rows.begin; row < rows.end;) {
        size_t index = part_with_row(self, row);
        lr_source *part = self->parts[index].source;
        if (!part) {
            LR_TRY(reopen(self, index, error));
            part = self->reopened;
        }
        size_t first = first_row(self, index);
        lr_range own = {row - first, lr_min(rows.end - first, part->rows)};
        char *place = (char *)out + (row - rows.begin) * width * lr_type_size(source->type);
        LR_TRY(part->read(part, own, columns, place, error));
        if (part->type != source->type) {
            lr_widen(place, lr_range_length(own) * width, part->type, source->type);
        }
        if (self->converts) {
            convert(self, index, (double *)place, lr_range_length(own) * width);
        }
        row += lr_range_length(own);
    }
    return LR_OK;
}

static void close_joined(lr_source *source)
{
    joined_source *self = (joined_source *)source;
    for (size_t i = 0; i < self->count; i++) {
        lr_source_close(self->parts[i].source);
    }
    lr_source_close(self->reopened);
    if (self->reopener.release) {
        self->reopener.release(self->reopener.user);
    }
    free(self->first_name);
    free(self->parts);
    free(self);
}

lr_status lr_join_begin(size_t count, const char *name, lr_reopener reopener, lr_source **joined,
                        lr_error *error)
{
    size_t name_size = strlen(name) + 1;
    joined_source *self = calloc(1, sizeof *self + name_size);
    join_part *parts = lr_allocate(count, sizeof *parts);
    if (!self || !parts) {
        free(self);
        free(parts);
        return LR_OUT_OF_MEMORY(error);
    }
    self->source = (lr_source){
        .name = memcpy(self->name, name, name_size), .read = read_joined, .close = close_joined};
    self->common = (lr_infinities){0, -INFINITY, INFINITY};
    self->reopener = reopener;
    self->parts = parts;
    *joined = &self->source;
    return LR_OK;
}

static bool fits_float32(lr_type type)
{
    return lr_type_size(type) <= 2 || type == LR_F32;
}

static bool fits_float64(lr_type type)
{
    return type != LR_I64 && type != LR_U64;
}

static bool is_signed(lr_type type)
{
    return type == LR_I8 || type == LR_I16 || type == LR_I32;
}

static bool integer_holds(lr_type wide, lr_type type)
{
    return wide == type || (lr_type_is_integer(type) && lr_type_size(wide) > lr_type_size(type) &&
                            (is_signed(wide) || !is_signed(type)));
}

static lr_type common_type(lr_type a, lr_type b)
{
    const lr_type integers[] = {LR_U16, LR_I16, LR_U32, LR_I32};
    for (size_t i = 0; i < LR_COUNT_OF(integers); i++) {
        if (integer_holds(integers[i], a) && integer_holds(integers[i], b)) {
            return integers[i];
        }
    }
    return fits_float32(a) && fits_float32(b) ? LR_F32 : LR_F64;
}

static lr_status make_room_for(joined_source *self, const lr_source *part, lr_error *error)
{
    lr_source *whole = &self->source;
    if (self->count == 0) {
        whole->type = part->type;
        whole->columns = part->columns;
        whole->last_axis = part->last_axis;
        self->first_name = strdup(part->name);
        return self->first_name ? LR_OK : LR_OUT_OF_MEMORY(error);
    }
    if (part->columns != whole->columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu values a row, but %s has %zu", part->name,
                       part->columns, self->first_name, whole->columns);
    }
    if (part->last_axis != whole->last_axis) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: its axes differ from those of %s", part->name,
                       self->first_name);
    }
    if (part->type == whole->type) {
        return LR_OK;
    }
    if (!fits_float64(part->type) || !fits_float64(whole->type)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is %s, but %s is %s, and 64-bit integers mix with no other type",
                       part->name, lr_type_name(part->type), self->first_name,
                       lr_type_name(self->parts[0].type));
    }
    whole->type = common_type(part->type, whole->type);
    return LR_OK;
}

static void reconcile_scales(joined_source *self, const lr_source *part)
{
    lr_source *whole = &self->source;
    if (part->infinities.count) {
        double ends[] = {part->infinities.low, part->infinities.high};
        lr_scale_apply(part->scale, ends, LR_COUNT_OF(ends));
        self->common.low = fmax(self->common.low, fmin(ends[0], ends[1]));
        self->common.high = fmin(self->common.high, fmax(ends[0], ends[1]));
        self->common.count++;
    }
    self->converts |= lr_scales_differ(part->scale, whole->scale) || self->common.count > 1;
    if (self->converts) {
        whole->type = LR_F64;
        whole->scale = LR_PLAIN_UNITS;
    } else if (part->scale.gain != 0) {
        whole->scale = part->scale;
    }
}

lr_status lr_join_add(lr_source *joined, lr_source *part, bool keep_open, lr_error *error)
{
    joined_source *self = (joined_source *)joined;
    lr_status status = make_room_for(self, part, error);
    if (status == LR_OK) {
        reconcile_scales(self, part);
        joined->rows += part->rows;
        self->parts[self->count++] =
            (join_part){keep_open ? part : NULL, joined->rows, part->type, part->scale};
    }
    if (status != LR_OK || !keep_open) {
        lr_source_close(part);
    }
    return status;
}

lr_status lr_source_join(lr_source *const *parts, size_t count, const char *name,
                         lr_source **joined, lr_error *error)
{
    lr_source *whole = NULL;
    lr_status status = lr_join_begin(count, name, (lr_reopener){0}, &whole, error);
    for (size_t i = 0; i < count; i++) {
        if (status == LR_OK) {
            status = lr_join_add(whole, parts[i], true, error);
        } else {
            lr_source_close(parts[i]);
        }
    }
    if (status != LR_OK) {
        lr_source_close(whole);
        return status;
    }
    *joined = whole;
    return LR_OK;
}
