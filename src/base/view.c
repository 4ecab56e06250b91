#include "base/error.h"
#include "base/join.h"
#include "base/sizes.h"

#include <stdlib.h>

typedef struct {
    lr_source source;
    lr_source *whole;
    size_t first_row, first_column;
    bool owns_whole;
} source_view;

static lr_range shifted(lr_range range, size_t by)
{
    return (lr_range){range.begin + by, range.end + by};
}

static lr_status read_view(lr_source *source, lr_range rows, lr_range columns, void *out,
                           lr_error *error)
{
    const source_view *self = (const source_view *)source;
    return self->whole->read(self->whole, shifted(rows, self->first_row),
                             shifted(columns, self->first_column), out, error);
}

static void close_view(lr_source *source)
{
    source_view *self = (source_view *)source;
    lr_source_close(self->owns_whole ? self->whole : NULL);
    free(self);
}

lr_status lr_source_view(lr_source *whole, lr_range rows, lr_range columns, lr_source **view,
                         lr_error *error)
{
    source_view *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (source_view){
        .source = {whole->name, whole->type, lr_range_length(rows), lr_range_length(columns),
                   .read = read_view, .close = close_view, .scale = whole->scale,
                   .last_axis = lr_range_length(columns) == whole->columns ? whole->last_axis : 0,
                   .infinities = whole->infinities},
        .whole = whole,
        .first_row = rows.begin,
        .first_column = columns.begin,
    };
    *view = &self->source;
    return LR_OK;
}

lr_status lr_source_crop(lr_source **source, lr_range rows, lr_range columns, lr_error *error)
{
    LR_TRY(lr_source_view(*source, rows, columns, source, error));
    ((source_view *)*source)->owns_whole = true;
    return LR_OK;
}

const lr_source *lr_viewed_source(const lr_source *source, size_t *row, size_t *column)
{
    if (source->read != read_view) {
        return NULL;
    }
    const source_view *self = (const source_view *)source;
    *row += self->first_row;
    *column += self->first_column;
    return self->whole;
}
