#include "io/strided.h"

#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "io/reorder.h"

#include <stdlib.h>

enum {
    BUFFER_BYTES = 512 * 1024, /* stays in the second-level cache */
    /* Up to this stride, reading and dropping the gaps costs less than a system call a line. */
    NEAR_STRIDE = 8192,
    /* How much of a column is transposed at once. Not a power of two, for the cache's sake. */
    COLUMN_PIECE_BYTES = 4096 - 64,
    TILE_COLUMN_MULTIPLE = 64,
    PREFETCHED_LINES = 256,
};

typedef struct {
    lr_source source;
    lr_file file;
    lr_layout layout;
    void *envelope;
} strided_source;

/* Plain reads would wait for the disk at each line. So unless the lines are cached, or
 * lie close enough for read-ahead, the kernel is asked for many at once. */
static lr_status read_spaced_lines(const lr_file *file, size_t first, size_t stride, size_t width,
                                   size_t count, char *out, lr_error *error)
{
    for (size_t begin = 0; begin < count; begin += PREFETCHED_LINES) {
        size_t end = lr_min(begin + PREFETCHED_LINES, count);
        if (stride - width > NEAR_STRIDE && end - begin > 1 &&
            !lr_file_is_cached(file, first + (end - 1) * stride + width - 1)) {
            for (size_t line = begin; line < end; line++) {
                lr_file_prefetch(file, first + line * stride, width);
            }
        }
        for (size_t line = begin; line < end; line++) {
            LR_TRY(lr_file_read_unchecked(file, first + line * stride, width, out + line * width,
                                          error));
        }
    }
    return lr_file_check(file, error);
}

static lr_status read_near_lines(const lr_file *file, size_t first, size_t stride, size_t width,
                                 size_t count, char *out, lr_error *error)
{
    size_t at_once = lr_min(BUFFER_BYTES / stride, count);
    char *with_gaps = lr_allocate(at_once, stride);
    lr_status status = with_gaps ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t line = 0; status == LR_OK && line < count; line += at_once) {
        lr_matrix part = {with_gaps, LR_U8, lr_min(at_once, count - line), width, stride};
        status = lr_file_read(file, first + line * stride, (part.rows - 1) * stride + width,
                              with_gaps, error);
        if (status == LR_OK) {
            lr_matrix_copy(part, out + line * width);
        }
    }
    free(with_gaps);
    return status;
}

static lr_status read_lines(const strided_source *self, lr_range lines, lr_range elements,
                            char *out, lr_error *error)
{
    lr_type type = self->layout.type;
    size_t stride = self->layout.stride;
    size_t count = lr_range_length(lines);
    size_t width = lr_range_length(elements) * lr_type_size(type);
    size_t first = self->layout.offset + lines.begin * stride + elements.begin * lr_type_size(type);
    if (width == stride) {
        return lr_file_read(&self->file, first, count * width, out, error);
    }
    return stride > NEAR_STRIDE || count == 1
               ? read_spaced_lines(&self->file, first, stride, width, count, out, error)
               : read_near_lines(&self->file, first, stride, width, count, out, error);
}

static lr_status read_transposed(const strided_source *self, lr_range rows, lr_range columns,
                                 char *out, lr_error *error)
{
    lr_type type = self->layout.type;
    size_t size = lr_type_size(type);
    size_t out_stride = lr_range_length(columns) * size;
    size_t height = lr_min(lr_range_length(rows), COLUMN_PIECE_BYTES / size);
    size_t width = BUFFER_BYTES / (height * size) / TILE_COLUMN_MULTIPLE * TILE_COLUMN_MULTIPLE;
    char *tile = lr_allocate(lr_min(width, lr_range_length(columns)), height * size);
    lr_status status = tile ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t column = columns.begin; column < columns.end; column += width) {
        lr_range lines = {column, lr_min(column + width, columns.end)};
        for (size_t row = rows.begin; status == LR_OK && row < rows.end; row += height) {
            lr_range part = {row, lr_min(row + height, rows.end)};
            status = read_lines(self, lines, part, tile, error);
            if (status == LR_OK) {
                lr_transpose(
                    lr_matrix_dense(tile, type, lr_range_length(lines), lr_range_length(part)),
                    out + (row - rows.begin) * out_stride + (column - columns.begin) * size,
                    out_stride);
            }
        }
    }
    free(tile);
    return status;
}

static lr_status read_interleaved(const strided_source *self, lr_range rows, lr_range columns,
                                  char *out, lr_error *error)
{
    size_t table_rows = self->layout.rows / self->layout.tables;
    size_t row_bytes = lr_range_length(columns) * lr_type_size(self->layout.type);
    for (size_t row = rows.begin; row < rows.end; row++) {
        size_t stored = row % table_rows * self->layout.tables + row / table_rows;
        LR_TRY(read_lines(self, columns, (lr_range){stored, stored + 1},
                          out + (row - rows.begin) * row_bytes, error));
    }
    return LR_OK;
}

static lr_status read_block(lr_source *source, lr_range rows, lr_range columns, void *out,
                            lr_error *error)
{
    const strided_source *self = (const strided_source *)source;
    if (!self->layout.column_major) {
        LR_TRY(read_lines(self, rows, columns, out, error));
    } else if (self->layout.tables > 1) {
        LR_TRY(read_interleaved(self, rows, columns, out, error));
    } else {
        LR_TRY(read_transposed(self, rows, columns, out, error));
    }
    if (self->layout.big_endian != LR_HOST_IS_BIG_ENDIAN) {
        lr_swap_bytes(out, lr_range_length(rows) * lr_range_length(columns),
                      lr_type_size(self->layout.type));
    }
    return LR_OK;
}

const lr_file *lr_strided_file(const lr_source *source)
{
    return source->read == read_block ? &((const strided_source *)source)->file : NULL;
}

lr_layout lr_strided_layout(const lr_source *source)
{
    return ((const strided_source *)source)->layout;
}

void lr_strided_keep_envelope(lr_source *source, void *envelope)
{
    ((strided_source *)source)->envelope = envelope;
}

const void *lr_strided_envelope(const lr_source *source)
{
    return ((const strided_source *)source)->envelope;
}

bool lr_layout_is_native(const lr_file *file, lr_layout layout)
{
    return !layout.column_major && layout.big_endian == LR_HOST_IS_BIG_ENDIAN &&
           ((file->start + layout.offset) | layout.stride) % lr_type_size(layout.type) == 0;
}

static void close_strided(lr_source *source)
{
    strided_source *self = (strided_source *)source;
    lr_file_close(&self->file);
    free(self->envelope);
    free(self);
}

/* Also gives a stride of 0 its value. */
static lr_status check_layout(const lr_file *file, lr_layout *layout, lr_error *error)
{
    size_t lines = layout->column_major ? layout->columns : layout->rows;
    size_t line_bytes = lr_size_multiply(layout->column_major ? layout->rows : layout->columns,
                                         lr_type_size(layout->type));
    layout->stride = lr_max(layout->stride, line_bytes);
    size_t span = lines ? lr_size_add(lr_size_multiply(lines - 1, layout->stride), line_bytes) : 0;
    size_t needed = lr_size_add(layout->offset, span);
    if (needed > file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is cut short: it has %zu bytes, but %zu x %zu values need %zu",
                       file->name, file->size, layout->rows, layout->columns, needed);
    }
    return LR_OK;
}

lr_status lr_strided_open(const lr_file *file, lr_layout layout, lr_source **source,
                          lr_error *error)
{
    LR_TRY(check_layout(file, &layout, error));
    strided_source *self = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->layout = layout;
    lr_status status =
        lr_file_part(file, file->name, (lr_range){0, file->size}, &self->file, error);
    if (status != LR_OK) {
        close_strided(&self->source);
        return status;
    }
    self->source = (lr_source){self->file.name,      layout.type,        layout.rows,
                               layout.columns,       .read = read_block, .close = close_strided,
                               .scale = layout.scale};
    *source = &self->source;
    return LR_OK;
}
