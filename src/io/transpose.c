#include "io/transpose.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "io/reorder.h"

#include <stdlib.h>

typedef struct {
    lr_source source;
    lr_source *stored;
} transposed_source;

static lr_status read_transposed(lr_source *source, lr_range rows, lr_range columns, void *out,
                                 lr_error *error)
{
    lr_source *stored = ((transposed_source *)source)->stored;
    size_t height = lr_range_length(rows), width = lr_range_length(columns);
    size_t size = lr_type_size(source->type);
    void *block = lr_allocate(height, width * size);
    lr_status status =
        block ? stored->read(stored, columns, rows, block, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        lr_transpose(lr_matrix_dense(block, source->type, width, height), out, width * size);
    }
    free(block);
    return status;
}

static void close_transposed(lr_source *source)
{
    lr_source_close(((transposed_source *)source)->stored);
    free(source);
}

lr_status lr_source_transpose(lr_source **source, lr_error *error)
{
    transposed_source *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_source *stored = *source;
    *self = (transposed_source){{stored->name, stored->type, stored->columns, stored->rows,
                                 .read = read_transposed, .close = close_transposed,
                                 .scale = stored->scale},
                                stored};
    *source = &self->source;
    return LR_OK;
}
