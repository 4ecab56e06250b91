#include "stats/tile.h"

#include "base/matrix.h"

#include <string.h>

/* Rows lie too far apart for the hardware to foresee. */
enum { PREFETCHED_ROWS = 32 };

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

/* Inlined, so that a full line is copied with a constant size. */
static inline __attribute__((always_inline)) void copy_lines(lr_matrix block, size_t bytes,
                                                             void *tile)
{
    uint64_t flip = sign_bits(block.type);
    for (size_t row = 0; row < block.rows; row++) {
        uint64_t line[LR_LINE / 8] = {0};
        memcpy(line, fetch_row(block, row, bytes), bytes);
        for (size_t i = 0; i < LR_LINE / 8; i++) {
            line[i] ^= flip;
        }
        memcpy((char *)tile + row * LR_LINE, line, LR_LINE);
    }
}

static void pack_lines(lr_matrix block, void *tile)
{
    size_t bytes = block.columns * lr_type_size(block.type);
    if (bytes == LR_LINE) {
        copy_lines(block, LR_LINE, tile);
    } else {
        copy_lines(block, bytes, tile);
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

void lr_tile_pack(lr_matrix block, const double *origins, void *tile)
{
    lr_tile_type type = lr_tile_type_for(block.type);
    void *padding = memset((char *)tile + (size_t)LR_PADDING_ROW * LR_LINE, 0, LR_LINE);
    if (type == LR_TILE_F64) {
        lr_tile_pack_doubles(block, origins, LR_PANEL, tile);
        return;
    }
    pack_lines(block, tile);
    for (size_t i = 0; type == LR_TILE_F32 && i < block.columns; i++) {
        ((float *)padding)[i] = (float)origins[i];
    }
}
