#include "io/mapping.h"

#include "base/join.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "io/infinities.h"
#include "io/strided.h"
#include "io/watch.h"

/* The source beneath all that leave the samples as they are, and where in it `source` starts. */
static const lr_source *stored_source(const lr_source *source, size_t *row, size_t *column)
{
    for (;;) {
        const lr_source *inner = lr_watched_source(source);
        inner = inner ? inner : lr_unsaturated_source(source);
        inner = inner ? inner : lr_viewed_source(source, row, column);
        if (!inner) {
            return source;
        }
        source = inner;
    }
}

static lr_status read_mapped(lr_source *self, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    (void)error;
    lr_matrix_copy(lr_resident_block(self, rows, columns), out);
    return LR_OK;
}

bool lr_mapping_open(lr_source *traces, lr_range rows, size_t least_rows, size_t memory,
                     lr_mapping *mapping)
{
    size_t row = 0, column = 0, size = lr_type_size(traces->type);
    const lr_source *stored = stored_source(traces, &row, &column);
    const lr_file *file = lr_strided_file(stored);
    /* Under a ulimit, the whole file's addresses would be taken from the job's. */
    if (!file || lr_memory_has_ulimit()) {
        return false;
    }
    lr_layout layout = lr_strided_layout(stored);
    size_t first = file->start + layout.offset + row * layout.stride + column * size;
    size_t window = lr_min(memory / layout.stride, lr_range_length(rows));
    size_t most_rows = window == lr_range_length(rows) ? window : window / 2;
    if (!lr_layout_is_native(file, layout) ||
        most_rows < lr_min(least_rows, lr_range_length(rows))) {
        return false;
    }
    *mapping = (lr_mapping){.memory = window * layout.stride,
                            .most_rows = most_rows,
                            .file = file,
                            .window = window,
                            .held = {rows.begin, rows.begin}};
    const char *envelope = lr_strided_envelope(stored);
    if (envelope && traces->columns == stored->columns) {
        mapping->envelope = lr_matrix_dense(envelope, traces->type, 2, traces->columns);
    }
    size_t end = first + (traces->rows - 1) * layout.stride + traces->columns * size;
    const char *values = lr_pages_map(file->descriptor, (lr_range){first, end}, &mapping->pages);
    mapping->source = (lr_source){
        traces->name, traces->type,           traces->rows,       traces->columns,
        read_mapped,  .scale = traces->scale, .resident = values, .resident_stride = layout.stride};
    return values != NULL;
}

static lr_matrix rows_of(const lr_mapping *mapping, lr_range rows)
{
    return lr_resident_block(&mapping->source, rows, (lr_range){0, mapping->source.columns});
}

static size_t span_of(lr_matrix block)
{
    return (block.rows - 1) * block.stride + block.columns * lr_type_size(block.type);
}

static void release(const lr_mapping *mapping, lr_range rows)
{
    if (rows.begin < rows.end) {
        lr_matrix block = rows_of(mapping, rows);
        lr_pages_release(block.data, span_of(block));
    }
}

void lr_mapping_visit(lr_mapping *mapping, lr_range rows)
{
    lr_range held = {lr_min(mapping->held.begin, rows.begin), lr_max(mapping->held.end, rows.end)};
    if (lr_range_length(held) > mapping->window) {
        lr_range kept = {rows.begin - lr_min(rows.begin - held.begin, lr_range_length(rows)),
                         rows.end};
        release(mapping, (lr_range){held.begin, kept.begin});
        release(mapping, (lr_range){kept.end, held.end});
        held = kept;
    }
    mapping->held = held;
}

void lr_mapping_fetch(const lr_mapping *mapping, lr_range rows)
{
    enum { AROUND_A_FAULT = 64 << 10 }; /* bytes that Linux maps at once */
    lr_matrix block = rows_of(mapping, rows);
    for (size_t at = 0; at < span_of(block); at += AROUND_A_FAULT) {
        (void)((const volatile char *)block.data)[at];
    }
}

lr_status lr_mapping_close(lr_mapping *mapping, lr_status status, lr_error *error)
{
    bool whole = lr_pages_unmap(&mapping->pages);
    LR_TRY(lr_file_check(mapping->file, error));
    return whole ? status
                 : LR_FAIL(error, LR_IO_ERROR, "%s: cannot be read: %s", mapping->file->name,
                           strerror(EIO));
}
