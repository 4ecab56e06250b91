#include "io/stacked.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdlib.h>

typedef struct {
    lr_source source;
    lr_source *stacked;
} unstacked;

static lr_status read_unstacked(lr_source *source, lr_range rows, lr_range columns, void *out,
                                lr_error *error)
{
    lr_source *stacked = ((unstacked *)source)->stacked;
    size_t width = stacked->columns, height = source->columns / width;
    if (lr_range_length(columns) == source->columns) {
        return stacked->read(stacked, (lr_range){rows.begin * height, rows.end * height},
                             (lr_range){0, width}, out, error);
    }
    for (size_t row = rows.begin; row < rows.end; row++) {
        for (size_t column = columns.begin; column < columns.end;) {
            size_t line = row * height + column / width, first = column % width;
            size_t count = lr_min(width - first, columns.end - column);
            LR_TRY(stacked->read(stacked, (lr_range){line, line + 1},
                                 (lr_range){first, first + count}, out, error));
            out = (char *)out + count * lr_type_size(source->type);
            column += count;
        }
    }
    return LR_OK;
}

static void close_unstacked(lr_source *source)
{
    lr_source_close(((unstacked *)source)->stacked);
    free(source);
}

lr_status lr_source_unstack(lr_source *stacked, size_t height, lr_source **source, lr_error *error)
{
    unstacked *self = malloc(sizeof *self);
    if (!self) {
        lr_source_close(stacked);
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (unstacked){{stacked->name, stacked->type, stacked->rows / height,
                         stacked->columns * height, .read = read_unstacked,
                         .close = close_unstacked, .last_axis = stacked->columns},
                        stacked};
    *source = &self->source;
    return LR_OK;
}
