/* Packing traces into tiles. */
#ifndef LR_KERNELS_VECTOR_PACK_H
#define LR_KERNELS_VECTOR_PACK_H

#include "kernels/packing.h"
#include "kernels/vector.h"

/* Each gives the samples' numbers of units, or at least 2^16 where that is not whole or in range.
 */
INLINE vector_u32 units_of_integers(const void *samples, lr_type type, lr_coder with)
{
    vector_u32 above = load_as_u32(samples, type) - (uint32_t)with.low;
    return above >> with.shift | above << (-with.shift & 31);
}

INLINE vector_f32 size_of(vector_f32 value)
{
    return (vector_f32)((vector_u32)value & INT32_MAX);
}

INLINE vector_u32 units_of_singles(const unaligned_f32 *samples, lr_coder with)
{
    if (with.is_rounded) {
        vector_f32 above = *samples - with.middle;
        vector_f32 sum =
            multiply_add_f32(above, broadcast(with.inverse), broadcast(with.single_addend));
        vector_f32 error = multiply_add_f32(with.single_addend - sum, broadcast(with.unit), above);
        vector_f32 allowed =
            multiply_add_f32(size_of(*samples), broadcast(with.share), broadcast(with.least));
        return ((vector_u32)sum - with.single_zero) | (vector_u32)(size_of(error) > allowed);
    }
    unaligned_f32 sum = *samples + with.single_addend;
    return ((vector_u32)sum - with.single_zero) |
           (vector_u32)(sum - with.single_addend != *samples);
}

INLINE vector_u32 units_of_doubles(const unaligned_f64 *samples, lr_coder with)
{
    vector_i64 units[2];
    UNROLLED_UNLESS_SANITIZED for (size_t i = 0; i < 2; i++)
    {
        vector_f64 sum = samples[i] + with.double_addend;
        units[i] = ((vector_i64)sum ^ (int64_t)with.double_zero) |
                   (sum - with.double_addend != samples[i]);
    }
    return join_halves(units, false) | (vector_u32)(join_halves(units, true) != 0);
}

INLINE vector_u32 units_of(const void *samples, lr_type type, bool checked, lr_coder with)
{
    if (type == LR_F64) {
        return units_of_doubles(samples, with);
    }
    if (type == LR_F32) {
        return units_of_singles(samples, with);
    }
    if (checked) {
        return units_of_integers(samples, type, with);
    }
    return load_as_u32(samples, type) - (uint32_t)with.low;
}

/* Returns the union of the codes' bits. With `bits` 32, the samples are float32 and are copied. */
INLINE vector_u32 pack_line(const char *samples, lr_type type, size_t size, unsigned bits,
                            lr_coder with, vector_u32 *line)
{
    vector_u32 all = {0};
    if (size == 2 && bits == 16) { /* the fewest loads let the most lines be on their way */
        zip_halves(samples, (uint16_t)with.low, line);
        UNROLLED_UNLESS_SANITIZED for (size_t part = 0; part < PARTS; part++)
        {
            all |= line[part];
        }
        return all;
    }
    UNROLLED_UNLESS_SANITIZED for (size_t part = 0; part < PARTS; part++)
    {
        vector_u32 words = {0};
        UNROLLED_UNLESS_SANITIZED for (size_t field = 0; field < 32 / bits; field++)
        {
            const char *from = samples + (field * LR_CODE_WORDS + part * WORDS) * size;
            vector_u32 units = bits == 32 ? (vector_u32) * (const unaligned_f32 *)from
                                          : units_of(from, type, bits < 8 * size, with);
            words |= units << field * bits;
            all |= units;
        }
        line[part] = words;
    }
    return all;
}

/* Returns the union of the codes' bits. Fetches the row that lies `ahead` bytes on. */
INLINE vector_u32 pack_whole_lines(const char *samples, size_t ahead, size_t lines, lr_type type,
                                   size_t size, unsigned bits, lr_coder with, char *line)
{
    const size_t bytes = LR_LINE * 8 / bits * size;
    vector_u32 all = {0};
    /* Unrolled, each load moves by a row at a time. One that moved along the row would draw the
     * hardware's prefetcher past the block's edge. */
    UNROLLED_UNLESS_SANITIZED for (size_t tile = 0; tile < LR_TILES_AT_ONCE; tile++)
    {
        if (tile < lines) {
            UNROLLED_UNLESS_SANITIZED for (size_t offset = 0; offset < bytes; offset += LR_LINE)
            {
                lr_prefetch_once(samples, ahead + tile * bytes + offset);
            }
            all |= pack_line(samples + tile * bytes, type, size, bits, with,
                             (vector_u32 *)(line + tile * LR_TILE_BYTES));
        }
    }
    lr_prefetch_once(samples, ahead + lines * bytes - 1);
    return all;
}

INLINE void note_codes(lr_packing *packing, vector_u32 all, size_t size, unsigned bits)
{
    if (size == 2 && bits == 16) { /* words wrap, so one below `low` has a high code too */
        all = (all | all >> 16) & UINT16_MAX;
    }
    if (bits < 32 && size > 1) {
        *(vector_u32 *)packing->code_bits |= all;
    }
}

INLINE void pack_rows(lr_packing *packing, size_t rows, lr_type type, size_t size, unsigned bits)
{
    const lr_coder with = packing->coder;
    const size_t lines = packing->whole_lines, tail_bytes = packing->tail_bytes;
    char *line;
    const lr_matrix block = lr_packing_take(packing, rows, LR_LINE, &line);
    vector_u32 all = {0};
    for (size_t row = 0; row < block.rows; row++, line += LR_LINE) {
        const char *samples = lr_matrix_row(block, row);
        all |= pack_whole_lines(samples, LR_ROWS_AHEAD * block.stride, lines, type, size, bits,
                                with, line);
        if (tail_bytes) {
            const char *tail = samples + lines * (LR_LINE * 8 / bits * size);
            lr_prefetch_once(tail, LR_ROWS_AHEAD * block.stride);
            lr_prefetch_once(tail, LR_ROWS_AHEAD * block.stride + tail_bytes - 1);
            all |= pack_line(memcpy(packing->tail, tail, tail_bytes), type, size, bits, with,
                             (vector_u32 *)(line + lines * LR_TILE_BYTES));
        }
    }
    note_codes(packing, all, size, bits);
}

/* Does what lr_look_ahead() does, but for common blocks without a call, at which the caller would
 * lose its registers. */
typedef struct {
    lr_packing *packing;
    unsigned bits; /* of the codes; 0 for any other block */
    lr_type type;  /* LR_I16 or LR_F32 */
    size_t period, countdown;
    lr_coder with;
    vector_u32 all;
} packer;

/* To words, a sample is packed alike whatever its sign. */
INLINE bool packs_inline(const lr_packing *next, lr_type type, unsigned bits)
{
    bool suits =
        next->rest.type == type || (next->rest.type == LR_U16 && type == LR_I16 && bits == 16);
    return suits && 8U << next->coding.type == bits && next->whole_lines && !next->tail_bytes &&
           next->period >= next->rows_at_a_time;
}

INLINE packer open_packer(lr_packing *next, lr_type type, unsigned bits)
{
    size_t period = next->period / next->rows_at_a_time; /* for one row at a time */
    return (packer){next, bits, type, period, period, .with = next->coder};
}

INLINE size_t sample_size(const packer *self)
{
    return self->type == LR_F32 ? 4 : 2;
}

INLINE void look_ahead(const uint16_t *row, packer *self)
{
    /* Between two rows, some 40 lines of the tile pass through the first-level cache. On Zen 3, 3
     * to 7 rows are alike, but 12 are pushed out again and cost a fifth more time. */
    enum { ROWS_AHEAD = 5 };
    lr_packing *next = self->packing;
    if (!self->bits) {
        lr_look_ahead(row, next);
        return;
    }
    lr_prefetch(row, LR_LIST_AHEAD);
    if (--self->countdown == 0 && next->rest.rows > 1) {
        const char *samples = next->rest.data;
        size_t stride = next->rest.stride;
        char *line = next->line;
        next->rest.data = samples + stride;
        next->rest.rows--;
        next->line += LR_LINE;
        self->all |= pack_whole_lines(samples, ROWS_AHEAD * stride, next->whole_lines, self->type,
                                      sample_size(self), self->bits, self->with, line);
        self->countdown = self->period;
    }
}

INLINE void close_packer(const packer *self)
{
    if (self->bits) {
        note_codes(self->packing, self->all, sample_size(self), self->bits);
    }
}

INLINE void pack_codes(lr_packing *packing, size_t rows, lr_type type, size_t size)
{
    packing->coding.type == LR_TILE_U8 ? pack_rows(packing, rows, type, size, 8)
                                       : pack_rows(packing, rows, type, size, 16);
}

static void pack(lr_packing *packing, size_t rows)
{
    switch (packing->rest.type) {
    case LR_I8: pack_rows(packing, rows, LR_I8, 1, 8); break;
    case LR_U8: pack_rows(packing, rows, LR_U8, 1, 8); break;
    case LR_I16: pack_codes(packing, rows, LR_I16, 2); break;
    case LR_U16: pack_codes(packing, rows, LR_U16, 2); break;
    case LR_F64: pack_codes(packing, rows, LR_F64, 8); break;
    default:
        packing->coding.type == LR_TILE_F32 ? pack_rows(packing, rows, LR_F32, 4, 32)
                                            : pack_codes(packing, rows, LR_F32, 4);
    }
}

#endif
