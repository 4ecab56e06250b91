#include "stats/tile.h"

#include "base/matrix.h"
#include "base/sizes.h"

#include <string.h>

/* The hardware prefetcher does not follow strides as long as a trace. */
enum { PREFETCHED_ROWS = 16 };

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

static void pack_differences(lr_packing *packing, size_t rows)
{
    char *first_line;
    lr_matrix block = lr_packing_take(packing, rows, LR_LINE, &first_line);
    size_t bytes = block.columns * lr_type_size(block.type);
    lr_matrix onwards = block;
    onwards.rows += packing->rest.rows;
    double values[LR_TILES_AT_ONCE * LR_PANEL] = {0};
    for (size_t row = 0; row < block.rows; row++) {
        lr_to_doubles(fetch_row(onwards, row, bytes), block.type, block.columns, values);
        for (size_t first = 0; first < block.columns; first += LR_PANEL) {
            lr_panel *line = (lr_panel *)(first_line + first / LR_PANEL * LR_TILE_BYTES) + row;
            for (size_t i = 0; i < LR_PANEL; i++) {
                line->lane[i] = values[first + i] - packing->origins[first + i];
            }
        }
    }
}

void lr_packing_start(lr_packing *packing, const lr_kernels *kernels, lr_matrix block,
                      lr_coding coding, const double *origins, char *tiles)
{
    size_t lanes = lr_coding_lanes(coding);
    *packing = (lr_packing){.rest = block,
                            .line = tiles,
                            .whole_lines = block.columns / lanes,
                            .tail_bytes = block.columns % lanes * lr_type_size(block.type),
                            .coding = coding,
                            .coder = lr_coder_for(coding, block.type),
                            .origins = origins,
                            .pack = coding.type == LR_TILE_F64 ? pack_differences : kernels->pack};
    for (size_t i = 0; packing->coder.is_rounded && i < lanes; i++) { /* 0 may be no level */
        memcpy((float *)packing->tail + i, &packing->coder.middle, sizeof(float));
    }
    for (size_t tile = 0; tile * lanes < block.columns; tile++) {
        memset(tiles + tile * LR_TILE_BYTES + (size_t)LR_PADDING_ROW * LR_LINE, 0, LR_LINE);
    }
}

static inline __attribute__((always_inline)) void copy_rows(lr_packing *packing, size_t rows,
                                                            size_t bytes)
{
    char *to;
    lr_matrix block = lr_packing_take(packing, rows, bytes, &to);
    size_t ahead = PREFETCHED_ROWS * block.stride;
    for (size_t row = 0; row < block.rows; row++, to += bytes) {
        const char *from = lr_matrix_row(block, row);
        for (size_t offset = 0; offset < bytes; offset += LR_LINE) {
            lr_prefetch_once(from, ahead + offset);
        }
        lr_prefetch_once(from, ahead + bytes - 1);
        memcpy(to, from, bytes);
    }
}

/* A copy of constant size is inlined. */
static void pack_copy(lr_packing *packing, size_t rows)
{
    size_t bytes = packing->rest.columns * lr_type_size(packing->rest.type);
    switch (bytes) {
    case LR_WORDS: copy_rows(packing, rows, LR_WORDS); break;
    case 2 * LR_WORDS: copy_rows(packing, rows, 2 * (size_t)LR_WORDS); break;
    case 4 * LR_WORDS: copy_rows(packing, rows, 4 * (size_t)LR_WORDS); break;
    default: copy_rows(packing, rows, bytes);
    }
}

lr_matrix lr_packing_start_copy(lr_packing *packing, lr_matrix block, void *dense)
{
    *packing = (lr_packing){.rest = block, .line = dense, .pack = pack_copy};
    return lr_matrix_dense(dense, block.type, block.rows, block.columns);
}

void lr_packing_pace(lr_packing *packing, size_t classes)
{
    /* Fewer lines at a time cost more in calls, and more would fill the queues to memory. */
    enum { LINES_AT_A_TIME = 8 };
    size_t rows = lr_max(packing->rest.rows, 1);
    size_t row_bytes = packing->rest.columns * lr_type_size(packing->rest.type);
    size_t wanted_rows = lr_divide_up(LINES_AT_A_TIME, lr_divide_up(row_bytes, LR_LINE) + 1);
    packing->period = packing->countdown = lr_max(1, classes * wanted_rows / rows);
    packing->rows_at_a_time = lr_divide_up(rows * packing->period, lr_max(classes, 1));
}

bool lr_packing_finish(lr_packing *packing)
{
    packing->pack(packing, packing->rest.rows);
    uint64_t any = 0;
    for (size_t i = 0; i < LR_CODE_WORDS; i++) {
        any |= packing->code_bits[i];
    }
    return packing->coding.type > LR_TILE_U16 || any >> lr_coding_bits(packing->coding) == 0;
}
