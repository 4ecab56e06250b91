/* A filtered chunk goes to a spool as soon as it is clear that it is needed again: when a read
 * takes only a part of it, or is its second. So none is unpacked more than twice. */
#include "io/containers/chunked.h"

#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "io/reorder.h"
#include "io/spool.h"

#include <stdlib.h>

enum {
    BUFFER_BYTES = 256 * 1024,
    SHORT_STRIDE = 4096, /* up to here, reading the gaps costs less than a system call a line */
};

typedef struct {
    lr_source source;
    char *name;
    lr_chunk_files files;
    lr_file spool;
    lr_layout layout;
    lr_grid grid;
    size_t lines, width; /* of the whole table */
    size_t size, stride; /* bytes in an element, and in a chunk's line */
    lr_chunk *chunks;
    lr_chunk_buffer unpacked;
    char *buffer;
} chunk_source;

/* A rectangle of the table. */
typedef struct {
    lr_range lines, elements;
} area;

typedef struct {
    area wanted;
    char *out;
    size_t stride;
} request;

static char *destination(const chunk_source *self, const request *job, size_t line, size_t element)
{
    line -= job->wanted.lines.begin;
    element -= job->wanted.elements.begin;
    return job->out + (self->layout.column_major ? element * job->stride + line * self->size
                                                 : line * job->stride + element * self->size);
}

/* Chunks are often a few values wide, and then a call to memcpy() costs more than the copy. */
static inline void copy_line(char *out, const char *in, size_t size)
{
    const size_t step = 16;
    if (size < step || size > 8 * step) {
        memcpy(out, in, size);
        return;
    }
    for (size_t done = 0; done + step < size; done += step) {
        memcpy(out + done, in + done, step);
    }
    memcpy(out + size - step, in + size - step, step);
}

static void place(const chunk_source *self, const request *job, area part, const char *values,
                  size_t stride)
{
    lr_matrix piece = {values, self->source.type, lr_range_length(part.lines),
                       lr_range_length(part.elements), stride};
    char *out = destination(self, job, part.lines.begin, part.elements.begin);
    if (self->layout.column_major) {
        lr_transpose(piece, out, job->stride);
        return;
    }
    size_t size = piece.columns * self->size;
    size_t out_stride = job->stride;
    for (size_t line = 0; line < piece.rows; line++) {
        copy_line(out + line * out_stride, values + line * stride, size);
    }
}

static size_t offset_in_chunk(const chunk_source *self, size_t line, size_t element)
{
    return line % self->grid.lines * self->stride + element % self->grid.width * self->size;
}

/* `part` fits in the buffer, with its gaps if the stride is short. */
static lr_status read_buffered(const chunk_source *self, const request *job, const lr_file *file,
                               size_t first, area part, lr_error *error)
{
    size_t count = lr_range_length(part.lines);
    size_t width = lr_range_length(part.elements) * self->size;
    bool with_gaps = self->stride <= SHORT_STRIDE;
    if (with_gaps) {
        LR_TRY(lr_file_read_unchecked(file, first, (count - 1) * self->stride + width, self->buffer,
                                      error));
    }
    for (size_t line = 0; line < count && !with_gaps; line++) {
        LR_TRY(lr_file_read_unchecked(file, first + line * self->stride, width,
                                      self->buffer + line * width, error));
    }
    place(self, job, part, self->buffer, with_gaps ? self->stride : width);
    return LR_OK;
}

static lr_status read_plain(const chunk_source *self, const request *job, const lr_file *file,
                            const lr_chunk *chunk, area part, lr_error *error)
{
    size_t width = lr_range_length(part.elements) * self->size;
    size_t first = chunk->offset + offset_in_chunk(self, part.lines.begin, part.elements.begin);
    bool unbroken = width == self->stride && width == job->stride;
    if (!self->layout.column_major && (unbroken || self->stride > SHORT_STRIDE)) {
        size_t count = lr_range_length(part.lines);
        char *out = destination(self, job, part.lines.begin, part.elements.begin);
        for (size_t line = 0; line < (unbroken ? 1 : count); line++) {
            LR_TRY(lr_file_read_unchecked(file, first + line * self->stride,
                                          unbroken ? count * width : width,
                                          out + line * job->stride, error));
        }
        return LR_OK;
    }
    size_t height = BUFFER_BYTES / lr_min(self->stride, SHORT_STRIDE);
    size_t run = SHORT_STRIDE / self->size;
    for (size_t line = part.lines.begin; line < part.lines.end; line += height) {
        for (size_t element = part.elements.begin; element < part.elements.end; element += run) {
            area tile = {{line, lr_min(line + height, part.lines.end)},
                         {element, lr_min(element + run, part.elements.end)}};
            LR_TRY(read_buffered(self, job, file,
                                 chunk->offset + offset_in_chunk(self, line, element), tile,
                                 error));
        }
    }
    return LR_OK;
}

static void fill(const chunk_source *self, const request *job, area part)
{
    for (size_t line = part.lines.begin; line < part.lines.end; line++) {
        for (size_t element = part.elements.begin; element < part.elements.end; element++) {
            memcpy(destination(self, job, line, element), self->grid.fill, self->size);
        }
    }
}

static lr_status unpack(chunk_source *self, const lr_file *file, const lr_chunk *chunk, area whole,
                        lr_error *error)
{
    lr_chunk_buffer *unpacked = &self->unpacked;
    unpacked->size = chunk->size;
    LR_TRY(lr_file_read(file, chunk->offset, chunk->size, unpacked->bytes, error));
    const char *fault = lr_filters_undo(&self->grid.filters, chunk->skipped, self->size, unpacked);
    if (!fault && unpacked->size == self->grid.lines * self->stride) {
        return LR_OK;
    }
    bool transposed = self->layout.column_major;
    return LR_FAIL(error, LR_BAD_INPUT,
                   "%s: the chunk at row %zu, column %zu (byte %zu) is damaged: %s", file->name,
                   transposed ? whole.elements.begin : whole.lines.begin,
                   transposed ? whole.lines.begin : whole.elements.begin, (size_t)chunk->offset,
                   fault ? fault : "its size is wrong");
}

static lr_status keep_unpacked(chunk_source *self, lr_chunk *chunk, lr_error *error)
{
    if (!self->spool.name) {
        LR_TRY(lr_spool_create(self->name, &self->spool, error));
    }
    size_t offset = self->spool.size;
    LR_TRY(lr_spool_append(&self->spool, self->unpacked.bytes, self->unpacked.size, error));
    *chunk = (lr_chunk){offset, .spooled = true};
    return LR_OK;
}

static lr_range overlap(lr_range a, lr_range b)
{
    return (lr_range){lr_max(a.begin, b.begin), lr_min(a.end, b.end)};
}

static size_t area_size(area rectangle)
{
    return lr_range_length(rectangle.lines) * lr_range_length(rectangle.elements);
}

static lr_status read_chunk(chunk_source *self, const request *job, size_t down, size_t across,
                            lr_error *error)
{
    const lr_grid *grid = &self->grid;
    lr_chunk *chunk = &self->chunks[down * lr_divide_up(self->width, grid->width) + across];
    area whole = {{down * grid->lines, lr_min((down + 1) * grid->lines, self->lines)},
                  {across * grid->width, lr_min((across + 1) * grid->width, self->width)}};
    area part = {overlap(whole.lines, job->wanted.lines),
                 overlap(whole.elements, job->wanted.elements)};
    if (chunk->spooled) {
        return read_plain(self, job, &self->spool, chunk, part, error);
    }
    if (chunk->size == 0) {
        fill(self, job, part);
        return LR_OK;
    }
    const lr_file *file;
    bool transposed = self->layout.column_major;
    LR_TRY(self->files.find(self->files.user, transposed ? whole.elements.begin : whole.lines.begin,
                            transposed ? whole.lines.begin : whole.elements.begin, &file, error));
    if (grid->filters.count == 0) {
        LR_TRY(read_plain(self, job, file, chunk, part, error));
        return lr_file_check(file, error);
    }
    LR_TRY(unpack(self, file, chunk, whole, error));
    size_t first = offset_in_chunk(self, part.lines.begin, part.elements.begin);
    place(self, job, part, (const char *)self->unpacked.bytes + first, self->stride);
    if (chunk->seen || area_size(part) < area_size(whole)) {
        return keep_unpacked(self, chunk, error);
    }
    chunk->seen = true;
    return LR_OK;
}

static lr_status read_block(lr_source *source, lr_range rows, lr_range columns, void *out,
                            lr_error *error)
{
    chunk_source *self = (chunk_source *)source;
    const lr_grid *grid = &self->grid;
    area wanted = self->layout.column_major ? (area){columns, rows} : (area){rows, columns};
    request job = {wanted, out, lr_range_length(columns) * self->size};
    for (size_t down = wanted.lines.begin / grid->lines; down * grid->lines < wanted.lines.end;
         down++) {
        for (size_t across = wanted.elements.begin / grid->width;
             across * grid->width < wanted.elements.end; across++) {
            LR_TRY(read_chunk(self, &job, down, across, error));
        }
    }
    if (self->layout.big_endian != LR_HOST_IS_BIG_ENDIAN) {
        lr_swap_bytes(out, area_size(wanted), self->size);
    }
    return LR_OK;
}

static void close_chunks(lr_source *source)
{
    chunk_source *self = (chunk_source *)source;
    self->files.release(self->files.user);
    free(self->name);
    lr_file_close(&self->spool);
    libdeflate_free_decompressor(self->unpacked.inflater);
    free(self->unpacked.bytes);
    free(self->unpacked.spare);
    free(self->buffer);
    free(self->chunks);
    free(self);
}

lr_status lr_chunks_open_in_files(const char *name, lr_chunk_files files, lr_layout layout,
                                  lr_grid grid, lr_chunk *chunks, lr_source **source,
                                  lr_error *error)
{
    chunk_source *self = malloc(sizeof *self);
    if (!self) {
        files.release(files.user);
        free(chunks);
        return LR_OUT_OF_MEMORY(error);
    }
    size_t room = grid.filters.count ? grid.largest : 0;
    if (layout.big_endian != LR_HOST_IS_BIG_ENDIAN) { /* as every read swaps it back */
        lr_swap_bytes(grid.fill, 1, lr_type_size(layout.type));
    }
    *self = (chunk_source){
        .name = strdup(name),
        .files = files,
        .layout = layout,
        .grid = grid,
        .lines = layout.column_major ? layout.columns : layout.rows,
        .width = layout.column_major ? layout.rows : layout.columns,
        .size = lr_type_size(layout.type),
        .stride = grid.width * lr_type_size(layout.type),
        .chunks = chunks,
        .unpacked = {lr_allocate(room, 1), lr_allocate(room, 1), 0, room,
                     libdeflate_alloc_decompressor()},
        .buffer = lr_allocate(BUFFER_BYTES, 1),
    };
    if (!self->name || !self->unpacked.bytes || !self->unpacked.spare || !self->unpacked.inflater ||
        !self->buffer) {
        close_chunks(&self->source);
        return LR_OUT_OF_MEMORY(error);
    }
    self->source = (lr_source){self->name,     layout.type,        layout.rows,
                               layout.columns, .read = read_block, .close = close_chunks};
    *source = &self->source;
    return LR_OK;
}

static lr_status find_only_file(void *user, size_t row, size_t column, const lr_file **file,
                                lr_error *error)
{
    (void)row;
    (void)column;
    (void)error;
    *file = user;
    return LR_OK;
}

static void release_only_file(void *user)
{
    lr_file_close(user);
    free(user);
}

lr_status lr_chunks_open(const lr_file *file, lr_layout layout, lr_grid grid, lr_chunk *chunks,
                         lr_source **source, lr_error *error)
{
    lr_file *own = malloc(sizeof *own);
    lr_status status = own ? lr_file_part(file, file->name, (lr_range){0, file->size}, own, error)
                           : LR_OUT_OF_MEMORY(error);
    if (status != LR_OK) {
        free(own);
        free(chunks);
        return status;
    }
    return lr_chunks_open_in_files(file->name,
                                   (lr_chunk_files){find_only_file, release_only_file, own}, layout,
                                   grid, chunks, source, error);
}
