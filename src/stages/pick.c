#include "stages/pick.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t inner_row(const lr_pick *self, size_t row)
{
    return self->rows->first + self->rows->kept[row];
}

static ptrdiff_t shift_of(const lr_pick *self, size_t row)
{
    return self->shifts ? self->shifts[self->rows->kept[row]] : 0;
}

static size_t moved(size_t column, ptrdiff_t shift, lr_range limits)
{
    ptrdiff_t at = (ptrdiff_t)column + shift;
    return at < (ptrdiff_t)limits.begin ? limits.begin : lr_min((size_t)at, limits.end);
}

typedef struct {
    const lr_pick *pick;
    lr_range rows; /* still to come */
    lr_range columns, inner_columns;
    char *out;
    double *values;
} transfer;

/* `present` is what the trace has of the wanted columns; it starts at its sample `first`. */
static void write_shifted(const transfer *self, lr_matrix present, size_t first, ptrdiff_t shift)
{
    const lr_pick *pick = self->pick;
    size_t width = lr_range_length(self->columns);
    double *values = pick->source.type == LR_F64 ? (double *)self->out : self->values;
    for (size_t i = 0; i < width && present.columns < width; i++) {
        values[i] = pick->fill ? pick->fill[self->columns.begin + i] : NAN;
    }
    if (present.columns) {
        lr_to_doubles(present.data, present.type, present.columns,
                      values + (moved(first, -shift, self->columns) - self->columns.begin));
    }
    if (pick->source.type == LR_F32) {
        lr_from_doubles(values, width, LR_F32, self->out);
    }
}

static lr_status take_rows(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    transfer *self = user;
    const lr_pick *pick = self->pick;
    for (; self->rows.begin < self->rows.end; self->rows.begin++) {
        size_t row = inner_row(pick, self->rows.begin) - first_row;
        if (row >= chunk.rows) {
            break;
        }
        ptrdiff_t shift = shift_of(pick, self->rows.begin);
        size_t first = moved(self->columns.begin, shift, self->inner_columns);
        size_t end = moved(self->columns.end, shift, self->inner_columns);
        lr_matrix present = lr_matrix_block(
            chunk, (lr_range){row, row + 1},
            (lr_range){first - self->inner_columns.begin, end - self->inner_columns.begin});
        for (size_t i = 0; i < pick->checked.count; i++) {
            lr_range part = lr_range_within(pick->checked.items[i], first, present.columns);
            if (part.begin < part.end) {
                LR_TRY(lr_chunk_check(pick->inner, lr_matrix_block(present, (lr_range){0, 1}, part),
                                      first_row + row, first + part.begin, 1, error));
            }
        }
        if (pick->shifts) {
            write_shifted(self, present, first, shift);
        } else {
            lr_matrix_copy(present, self->out);
        }
        self->out += lr_range_length(self->columns) * lr_type_size(pick->source.type);
    }
    return LR_OK;
}

/* Dropped rows are read along with the rest: a compressed file would pay for each separate run. */
static lr_status read_traces(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    const lr_pick *pick = (const lr_pick *)source;
    lr_range whole = {0, source->columns}, reach = columns;
    for (size_t row = rows.begin; row < rows.end; row++) {
        reach.begin = lr_min(reach.begin, moved(columns.begin, shift_of(pick, row), whole));
        reach.end = lr_max(reach.end, moved(columns.end, shift_of(pick, row), whole));
    }
    transfer self = {pick,  rows, columns,
                     reach, out,  lr_allocate(lr_range_length(columns), sizeof(double))};
    if (!self.values) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_range span = {inner_row(pick, rows.begin), inner_row(pick, rows.end - 1) + 1};
    lr_status status =
        lr_read_chunks(pick->inner, span, reach, lr_chunk_rows(pick->inner, lr_range_length(reach)),
                       NULL, take_rows, &self, error);
    free(self.values);
    return status;
}

static lr_status read_bytes(lr_source *source, lr_range rows, lr_range columns, void *out,
                            lr_error *error)
{
    const lr_pick *pick = (const lr_pick *)source;
    if (pick->inner->rows != pick->rows->of_rows) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu rows, but there are %zu traces",
                       source->name, pick->inner->rows, pick->rows->of_rows);
    }
    size_t last = inner_row(pick, rows.end - 1), width = lr_range_length(columns);
    size_t step = lr_min(lr_chunk_rows(source, source->columns), lr_range_length(rows));
    uint8_t *bytes = lr_allocate(step, source->columns);
    lr_status status = bytes ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = rows.begin; row < rows.end && status == LR_OK;) {
        lr_range span = {inner_row(pick, row), lr_min(inner_row(pick, row) + step, last + 1)};
        status = lr_source_read_bytes(pick->inner, span, bytes, error);
        for (; row < rows.end && inner_row(pick, row) < span.end; row++) {
            memcpy((char *)out + (row - rows.begin) * width,
                   bytes + (inner_row(pick, row) - span.begin) * source->columns + columns.begin,
                   width);
        }
    }
    free(bytes);
    return status;
}

lr_status lr_pick_begin(lr_view *view, const lr_resources *resources, lr_picked *picked,
                        lr_error *error)
{
    size_t count = lr_range_length(view->traces);
    LR_TRY(lr_view_reserve(view, count * sizeof(uint32_t) + LR_CHUNK_BYTES, resources, error));
    picked->rows = (lr_kept_rows){view->set.traces->rows, view->traces.begin, 0,
                                  lr_allocate(count, sizeof(uint32_t))};
    return picked->rows.kept ? LR_OK : LR_OUT_OF_MEMORY(error);
}

void lr_pick_apply(lr_picked *picked, const int32_t *shifts, lr_view *view)
{
    lr_set *set = &view->set;
    const lr_kept_rows *rows = view->rows = &picked->rows;
    lr_source **beside[] = {&set->plaintexts, &set->ciphertexts, &set->keys, &set->groups,
                            &set->masks};
    for (size_t i = 0; i < LR_COUNT_OF(beside); i++) {
        lr_source *inner = *beside[i];
        if (inner && !(beside[i] == &set->keys && inner->rows == 1)) {
            picked->beside[i] =
                (lr_pick){{inner->name, LR_U8, rows->count, inner->columns, .read = read_bytes},
                          .inner = inner,
                          .rows = rows};
            *beside[i] = &picked->beside[i].source;
        }
    }
    lr_source *inner = set->traces;
    lr_type real = lr_type_size(inner->type) <= 2 || inner->type == LR_F32 ? LR_F32 : LR_F64;
    picked->traces = (lr_pick){{inner->name, shifts ? real : inner->type, rows->count,
                                inner->columns, .read = read_traces},
                               inner,
                               rows,
                               shifts,
                               NULL,
                               lr_view_windows(view)};
    /* A shift can bring any sample into use. The other stages that read whole traces take a bad
     * sample as a missing one. */
    if (view->facts.options.align.end) {
        picked->traces.checked = (lr_windows){1, {{0, inner->columns}}};
    }
    set->traces = &picked->traces.source;
    view->traces = (lr_range){0, rows->count};
}

void lr_pick_free(lr_picked *picked)
{
    free(picked->rows.kept);
}
