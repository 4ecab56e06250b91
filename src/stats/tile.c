#include "stats/tile.h"

#include "base/matrix.h"
#include "base/sizes.h"

#include <string.h>

/* Rows lie too far apart for the hardware to foresee. */
enum { PREFETCHED_ROWS = 16 };

/* So many rows are still in the cache when their last line is taken. */
enum { RUN_ROWS = 128 };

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

void lr_tile_pack_doubles(lr_matrix block, size_t lanes, double *out)
{
    size_t bytes = block.columns * lr_type_size(block.type);
    for (size_t row = 0; row < block.rows; row++, out += lanes) {
        lr_to_doubles(fetch_row(block, row, bytes), block.type, block.columns, out);
        for (size_t i = block.columns; i < lanes; i++) {
            out[i] = 0;
        }
    }
}

/* The last, partial line goes through a copy with zeros after it, which every coding holds. */
static bool pack_run(const lr_kernels *kernels, lr_matrix run, lr_coding coding, char *tiles)
{
    size_t lanes = lr_coding_lanes(coding), size = lr_type_size(run.type);
    size_t whole = run.columns / lanes * lanes, tail_bytes = (run.columns - whole) * size;
    if (!kernels->pack(run, coding, tiles)) {
        return false;
    }
    if (tail_bytes == 0) {
        return true;
    }
    double tails[RUN_ROWS * LR_LINE];
    memset(tails, 0, run.rows * lanes * size);
    for (size_t row = 0; row < run.rows; row++) {
        memcpy((char *)tails + row * lanes * size,
               (const char *)lr_matrix_row(run, row) + whole * size, tail_bytes);
    }
    return kernels->pack(lr_matrix_dense(tails, run.type, run.rows, lanes), coding,
                         tiles + whole / lanes * LR_TILE_BYTES);
}

static void pack_differences(lr_matrix run, const double *origins, char *tiles)
{
    size_t lanes = lr_divide_up(run.columns, LR_PANEL) * LR_PANEL;
    double rows[RUN_ROWS * LR_TILES_AT_ONCE * LR_PANEL];
    lr_tile_pack_doubles(run, lanes, rows);
    for (size_t row = 0; row < run.rows; row++) {
        const double *values = rows + row * lanes;
        for (size_t first = 0; first < run.columns; first += LR_PANEL) {
            lr_panel *line = (lr_panel *)(tiles + first / LR_PANEL * LR_TILE_BYTES) + row;
            for (size_t i = 0; i < LR_PANEL; i++) {
                line->lane[i] = values[first + i] - origins[first + i];
            }
        }
    }
}

bool lr_tile_pack(const lr_kernels *kernels, lr_matrix block, lr_coding coding,
                  const double *origins, char *tiles)
{
    for (size_t row = 0; row < block.rows; row += RUN_ROWS) {
        lr_matrix run = lr_matrix_rows(block, (lr_range){row, lr_min(row + RUN_ROWS, block.rows)});
        if (coding.type == LR_TILE_F64) {
            pack_differences(run, origins, tiles + row * LR_LINE);
        } else if (!pack_run(kernels, run, coding, tiles + row * LR_LINE)) {
            return false;
        }
    }
    for (size_t tile = 0; tile * lr_coding_lanes(coding) < block.columns; tile++) {
        memset(tiles + tile * LR_TILE_BYTES + (size_t)LR_PADDING_ROW * LR_LINE, 0, LR_LINE);
    }
    return true;
}
