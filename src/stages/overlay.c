#include "stages/overlay.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* In samples. Each then has a few pixels, so that a shift by one shows. */
enum { CLOSE_UP = 120 };

typedef struct {
    lr_sketch *sketch;
    size_t trace;
} sketching;

/* The last point overlaps the one before, as a mean of fewer samples would stand out. */
static size_t start_of(const lr_sketch *sketch, size_t point, size_t columns)
{
    return lr_min(point * sketch->width, columns - sketch->width);
}

static lr_status add_trace(void *user, lr_matrix row, size_t first_row, lr_error *error)
{
    (void)first_row, (void)error;
    const sketching *self = user;
    lr_sketch *sketch = self->sketch;
    for (size_t point = 0; point < sketch->points; point++) {
        double sum = 0, count = 0;
        const size_t first = start_of(sketch, point, row.columns);
        for (size_t at = first; at < first + sketch->width; at++) {
            double value;
            lr_to_doubles((const char *)row.data + at * lr_type_size(row.type), row.type, 1,
                          &value);
            if (isfinite(value)) {
                sum += value;
                count++;
            }
        }
        sketch->mean[self->trace][point] = count > 0 ? sum / count : NAN;
    }
    return LR_OK;
}

static lr_status draw(const lr_view *view, const size_t *rows, size_t count, lr_range columns,
                      lr_sketch *sketch, lr_error *error)
{
    sketch->width = lr_divide_up(lr_range_length(columns), LR_SKETCH_POINTS);
    sketch->points = lr_divide_up(lr_range_length(columns), sketch->width);
    for (size_t point = 0; point < sketch->points; point++) {
        size_t middle = columns.begin + start_of(sketch, point, lr_range_length(columns)) +
                        (sketch->width - 1) / 2;
        sketch->sample[point] = (double)lr_view_recorded_samples(view, middle).first;
    }
    for (size_t i = 0; i < count; i++) {
        LR_TRY(lr_read_chunks(view->set.traces, (lr_range){rows[i], rows[i] + 1}, columns, 1, NULL,
                              add_trace, &(sketching){sketch, i}, error));
    }
    return LR_OK;
}

/* The columns around the steepest step that the traces share, where a shift shows best. */
static lr_range steepest(const lr_sketch *whole, size_t count, lr_range columns)
{
    size_t middle = 0;
    double most = 0;
    for (size_t point = 1; point < whole->points; point++) {
        double step = 0;
        for (size_t i = 0; i < count; i++) {
            step += whole->mean[i][point] - whole->mean[i][point - 1];
        }
        if (fabs(step) > most) {
            most = fabs(step);
            middle = point * whole->width;
        }
    }
    size_t first =
        lr_min(middle - lr_min(middle, CLOSE_UP / 2), lr_range_length(columns) - CLOSE_UP);
    return (lr_range){columns.begin + first, columns.begin + first + CLOSE_UP};
}

static bool differ(const lr_sketch *one, const lr_sketch *other, size_t count)
{
    bool unequal = one->points != other->points;
    for (size_t i = 0; !unequal && i < count; i++) {
        for (size_t point = 0; point < one->points; point++) {
            unequal |= islessgreater(one->mean[i][point], other->mean[i][point]);
        }
    }
    return unequal;
}

lr_status lr_view_overlay(const lr_view *view, lr_overlay **overlay, lr_error *error)
{
    lr_overlay *self = *overlay = *overlay ? *overlay : malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    view = lr_view_unmultiplied(view);
    const lr_view *recorded = lr_view_recorded(view);
    const size_t traces = lr_range_length(view->traces), count = lr_min(traces, LR_OVERLAID_TRACES);
    size_t rows[LR_OVERLAID_TRACES];
    *self = (lr_overlay){.count = count};
    for (size_t i = 0; i < count; i++) {
        rows[i] = view->traces.begin + (i ? i * (traces - 1) / (count - 1) : 0);
        self->traces[i] = lr_view_recorded_row(view, rows[i]);
    }
    LR_TRY(draw(recorded, self->traces, count, recorded->samples, &self->whole[0], error));
    LR_TRY(draw(view, rows, count, view->samples, &self->whole[1], error));
    if (self->whole[1].width > 1) {
        lr_range near = steepest(&self->whole[1], count, view->samples);
        /* A stage may place a column just outside the samples in use. */
        size_t last =
            lr_min(lr_view_recorded_samples(view, near.end - 1).first, recorded->samples.end - 1);
        lr_range before = {lr_min(lr_view_recorded_samples(view, near.begin).first, last),
                           last + 1};
        LR_TRY(draw(recorded, self->traces, count, before, &self->close_up[0], error));
        LR_TRY(draw(view, rows, count, near, &self->close_up[1], error));
    }
    self->changed = differ(&self->whole[0], &self->whole[1], count);
    return LR_OK;
}
