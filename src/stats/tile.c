#include "stats/tile.h"

#include "base/matrix.h"
#include "base/sizes.h"

#include <string.h>

/* Rows lie too far apart for the hardware to foresee. */
enum { PREFETCHED_ROWS = 16 };

lr_tile_type lr_tile_type_for(lr_type type)
{
    switch (type) {
    case LR_I8:
    case LR_U8: return LR_TILE_U8;
    case LR_I16:
    case LR_U16: return LR_TILE_U16;
    case LR_F32: return LR_TILE_F32;
    default: return LR_TILE_F64;
    }
}

size_t lr_tile_lanes(lr_tile_type type)
{
    return (size_t)LR_LINE >> type;
}

double lr_tile_bias(lr_type type)
{
    return type == LR_I8 ? INT8_MIN : type == LR_I16 ? INT16_MIN : 0;
}

static uint64_t sign_bits(lr_type type)
{
    return type == LR_I8 ? 0x8080808080808080 : type == LR_I16 ? 0x8000800080008000 : 0;
}

static const char *fetch_row(lr_matrix block, size_t row, size_t bytes)
{
    if (row + PREFETCHED_ROWS < block.rows) {
        const char *ahead = lr_matrix_row(block, row + PREFETCHED_ROWS);
        for (size_t offset = 0; offset < bytes; offset += LR_LINE) {
            __builtin_prefetch(ahead + offset);
        }
        __builtin_prefetch(ahead + bytes - 1);
    }
    return lr_matrix_row(block, row);
}

static inline __attribute__((always_inline)) void copy_line(const char *values, size_t bytes,
                                                            uint64_t flip, void *to)
{
    uint64_t line[LR_LINE / 8] = {0};
    memcpy(line, values, bytes);
    for (size_t i = 0; i < LR_LINE / 8; i++) {
        line[i] ^= flip;
    }
    memcpy(to, line, LR_LINE);
}

static void pack_lines(lr_matrix block, void *tile)
{
    size_t bytes = block.columns * lr_type_size(block.type);
    uint64_t flip = sign_bits(block.type);
    for (size_t row = 0; row < block.rows; row++) {
        const char *values = fetch_row(block, row, bytes);
        if (bytes == LR_LINE) { /* a copy of constant size is inlined */
            copy_line(values, LR_LINE, flip, (lr_words *)tile + row);
        } else {
            copy_line(values, bytes, flip, (lr_words *)tile + row);
        }
    }
}

void lr_tile_pack_words(lr_matrix block, lr_words *tile)
{
    if (lr_type_size(block.type) == 2) {
        pack_lines(block, tile);
        return;
    }
    uint8_t flip = (uint8_t)sign_bits(block.type);
    for (size_t row = 0; row < block.rows; row++) {
        const uint8_t *restrict values = (const uint8_t *)fetch_row(block, row, block.columns);
        tile[row] = (lr_words){0};
        for (size_t i = 0; i < block.columns; i++) {
            tile[row].lane[i] = values[i] ^ flip;
        }
    }
}

void lr_tile_pack_doubles(lr_matrix block, const double *origins, size_t lanes, double *out)
{
    size_t bytes = block.columns * lr_type_size(block.type);
    for (size_t row = 0; row < block.rows; row++, out += lanes) {
        lr_to_doubles(fetch_row(block, row, bytes), block.type, block.columns, out);
        for (size_t i = 0; origins && i < block.columns; i++) {
            out[i] -= origins[i];
        }
        for (size_t i = block.columns; i < lanes; i++) {
            out[i] = 0;
        }
    }
}

/* One line of each trace costs a walk of the page tables each, so all the whole lines go at once.
 */
static void pack_whole_lines(lr_matrix block, size_t lines, char *tiles)
{
    uint64_t flip = sign_bits(block.type);
    for (size_t row = 0; row < block.rows; row++) {
        const char *values = fetch_row(block, row, lines * LR_LINE);
        for (size_t tile = 0; tile < lines; tile++) {
            copy_line(values + tile * LR_LINE, LR_LINE, flip,
                      tiles + tile * LR_TILE_BYTES + row * LR_LINE);
        }
    }
}

void lr_tile_pack(lr_matrix block, const double *origins, void *tiles)
{
    lr_tile_type type = lr_tile_type_for(block.type);
    size_t lanes = lr_tile_lanes(type);
    size_t whole = type == LR_TILE_F64 ? 0 : block.columns / lanes;
    if (whole) {
        pack_whole_lines(block, whole, tiles);
    }
    char *tile = tiles;
    for (size_t first = 0; first < block.columns; first += lanes, tile += LR_TILE_BYTES) {
        lr_matrix part = lr_matrix_block(block, (lr_range){0, block.rows},
                                         (lr_range){first, lr_min(first + lanes, block.columns)});
        float *padding = memset(tile + (size_t)LR_PADDING_ROW * LR_LINE, 0, LR_LINE);
        for (size_t i = 0; type == LR_TILE_F32 && i < part.columns; i++) {
            padding[i] = (float)origins[first + i];
        }
        if (type == LR_TILE_F64) {
            lr_tile_pack_doubles(part, origins + first, LR_PANEL, (double *)tile);
        } else if (part.columns < lanes) {
            pack_lines(part, tile);
        }
    }
}
