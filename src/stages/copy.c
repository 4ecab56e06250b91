#include "stages/copy.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"

#include <stdlib.h>

typedef struct {
    lr_source source;
    lr_source *inner;
    lr_range rows, columns; /* that are copied */
    _Alignas(64) char values[];
} copy;

static bool lies_in(lr_range part, lr_range whole)
{
    return part.begin >= whole.begin && part.end <= whole.end;
}

static lr_status read_copy(lr_source *source, lr_range rows, lr_range columns, void *out,
                           lr_error *error)
{
    const copy *self = (const copy *)source;
    if (!lies_in(rows, self->rows) || !lies_in(columns, self->columns)) {
        return self->inner->read(self->inner, rows, columns, out, error);
    }
    lr_matrix all = lr_matrix_dense(self->values, source->type, lr_range_length(self->rows),
                                    lr_range_length(self->columns));
    lr_matrix_copy(lr_matrix_block(all, lr_range_within(rows, self->rows.begin, all.rows),
                                   lr_range_within(columns, self->columns.begin, all.columns)),
                   out);
    return LR_OK;
}

lr_status lr_view_keep_copy(lr_view *view, const lr_resources *resources, lr_error *error)
{
    lr_source *inner = view->set.traces;
    size_t row_bytes = lr_range_length(view->samples) * lr_type_size(inner->type);
    size_t bytes = lr_size_multiply(row_bytes, lr_range_length(view->traces));
    /* Half of what the views may take is left for the stages' own state. Each member of a team
     * needs only its share. A stage would refuse bad samples between the windows. */
    if ((view->windows.count && view->inner) || inner->resident || inner->read == read_copy ||
        lr_team_size(resources) > 1 ||
        lr_size_add(view->memory, bytes) > lr_memory_limit(resources) / 4) {
        return LR_OK;
    }
    copy *self = view->copy = lr_allocate(1, sizeof *self + bytes);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    bool whole = lr_range_length(view->traces) == inner->rows &&
                 lr_range_length(view->samples) == inner->columns;
    *self = (copy){{inner->name, inner->type, inner->rows, inner->columns, read_copy, NULL,
                    whole ? self->values : NULL, .resident_stride = row_bytes},
                   inner,
                   view->traces,
                   view->samples};
    size_t at_once = lr_chunk_rows(inner, lr_range_length(view->samples));
    for (size_t row = self->rows.begin; row < self->rows.end; row += at_once) {
        LR_TRY(lr_poll(resources, error));
        LR_TRY(inner->read(inner, (lr_range){row, lr_min(row + at_once, self->rows.end)},
                           self->columns, self->values + (row - self->rows.begin) * row_bytes,
                           error));
    }
    view->memory += bytes;
    view->set.traces = &self->source;
    return LR_OK;
}
