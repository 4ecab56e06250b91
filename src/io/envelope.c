#include "io/envelope.h"

#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* Longer rows would push the envelope out of the second-level cache. */
enum { LONGEST_ROW_BYTES = 64 << 10 };

static size_t row_bytes(lr_layout layout)
{
    return lr_size_multiply(layout.columns, lr_type_size(layout.type));
}

static char *row_of(const lr_envelope *self, unsigned worker, bool greatest)
{
    return self->values + (2 * (size_t)worker + greatest) * row_bytes(self->layout);
}

lr_envelope lr_envelope_begin(const lr_file *file, lr_layout layout, unsigned workers)
{
    size_t size = lr_type_size(layout.type), bytes = row_bytes(layout);
    layout.stride = lr_max(layout.stride, bytes);
    bool suits = lr_layout_is_native(file, layout) && lr_kernels_take(layout.type) &&
                 layout.stride == bytes && bytes >= LR_LINE && bytes <= LONGEST_ROW_BYTES;
    lr_envelope self = {layout, lr_kernels_in_use(), workers,
                        .values = suits ? lr_allocate(workers, 2 * bytes) : NULL};
    double ends[2];
    lr_from_doubles((const double[]){INFINITY, -INFINITY}, 2, layout.type, ends);
    for (size_t i = 0; self.values && i < 2 * layout.columns; i++) {
        memcpy(self.values + i * size, (char *)ends + i / layout.columns * size, size);
    }
    for (unsigned worker = 1; self.values && worker < workers; worker++) {
        memcpy(row_of(&self, worker, false), self.values, 2 * bytes);
    }
    return self;
}

/* Zeros of both signs differ in their bytes, so a row that starts with two counts too. */
static bool may_be_flat(const char *row, lr_type type, size_t bytes)
{
    size_t size = lr_type_size(type);
    double first[] = {1, 1};
    if (!lr_type_is_integer(type)) {
        lr_to_doubles(row, type, 2, first);
    }
    return (first[0] == 0 && first[1] == 0) || memcmp(row, row + size, bytes - size) == 0;
}

void lr_envelope_add(lr_envelope *envelope, unsigned worker, size_t offset, const char *bytes,
                     size_t size)
{
    const lr_layout *layout = &envelope->layout;
    size_t end = offset + size;
    for (size_t at = lr_max(offset, layout->offset); envelope->values && at < end;) {
        size_t before = (at - layout->offset) % layout->stride;
        size_t width = lr_min(layout->stride - before, end - at);
        size_t rows = width == layout->stride ? lr_min((end - at) / width, LR_SCREENED_ROWS) : 1;
        lr_matrix block = lr_matrix_dense(bytes + (at - offset), layout->type, rows,
                                          width / lr_type_size(layout->type));
        envelope->kernels.widen_bounds(block, row_of(envelope, worker, false) + before,
                                       row_of(envelope, worker, true) + before);
        /* Of a row in two parts, the longer one tells. */
        for (size_t row = 0; row < rows && 2 * width >= layout->stride; row++) {
            if (may_be_flat(lr_matrix_row(block, row), layout->type, width)) {
                envelope->has_flat_row = true;
            }
        }
        at += rows * width;
    }
}

void *lr_envelope_end(lr_envelope *envelope)
{
    if (envelope->has_flat_row) {
        free(envelope->values);
        return NULL;
    }
    lr_layout layout = envelope->layout;
    for (unsigned worker = 1; envelope->values && worker < envelope->workers; worker++) {
        /* What a worker never saw is at the far end of the type, so each row goes only its way. */
        _Alignas(double) char unused[LONGEST_ROW_BYTES];
        memcpy(unused, envelope->values, layout.stride);
        for (int greatest = 0; greatest < 2; greatest++) {
            char *kept = row_of(envelope, 0, greatest);
            envelope->kernels.widen_bounds(
                lr_matrix_dense(row_of(envelope, worker, greatest), layout.type, 1, layout.columns),
                greatest ? unused : kept, greatest ? kept : unused);
        }
    }
    return envelope->values;
}
