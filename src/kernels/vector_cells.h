/* The cells of MIA's joint histograms. */
#include "kernels/vector.h"

typedef int32_t signed_words __attribute__((vector_size(VECTOR_BYTES)));

static void sum_counts(const lr_bin_counts *in, lr_partition partition, size_t flip,
                       lr_bin_counts *out)
{
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++) {
        vector_u32 sum[PARTS] = {0};
        for (const uint16_t *end = row + partition.sizes[c]; row < end; row++) {
            UNROLLED for (size_t part = 0; part < PARTS; part++)
            {
                sum[part] += ((const vector_u32 *)&in[*row ^ flip])[part];
            }
        }
        UNROLLED for (size_t part = 0; part < PARTS; part++)
        {
            ((vector_u32 *)&out[c])[part] = sum[part];
        }
    }
}

/* With p the share, m the size and d = p - n / m, a term is m d^2 / sqrt(3 (4 p^2 / 3 - p d)). */
INLINE void add_divergences_of(size_t window, bool has_prior, const lr_packed_cells *cells,
                               float *sums)
{
    enum { MOST_POSITIONS = LR_LAYER_BINS + LR_WIDE_CELL - 1 };
    const size_t positions = LR_LAYER_BINS + window - 1;
    vector_f32 shares[MOST_POSITIONS], squares[MOST_POSITIONS];
    for (size_t i = 0; i < positions; i++) {
        shares[i] = broadcast(cells->shares[i]);
        squares[i] = shares[i] * shares[i] * (4.0F / 3);
    }
    for (size_t guess = 0; guess < cells->guesses; guess += WORDS) {
        vector_u32 bins[LR_LAYER_BINS], counts[MOST_POSITIONS], count = {0};
        transpose_counts(cells->by_guess + guess, bins);
        _Pragma("GCC unroll 19") for (size_t i = 0; i < positions; i++)
        {
            if (i >= window) {
                count -= bins[i - window];
            }
            if (i < LR_LAYER_BINS) {
                count += bins[i];
            }
            counts[i] = count;
        }
        vector_f32 total = {0}, logs = {0};
        for (const lr_packed_level *level = cells->levels;
             level < cells->levels + cells->level_count; level++) {
            vector_f32 size = *(const unaligned_f32 *)(level->sizes + guess), sum[2] = {0};
            vector_u32 exponents = {0};
            size += cells->prior;
            /* An empty level has only zeros to divide, and no other size feels what is added. */
            float one = (float)(level->mask & -level->mask);
            vector_f32 scale = -1 / ((size + 0x1p-30F) * one);
            _Pragma("GCC unroll 19") for (size_t i = 0; i < positions; i++)
            {
                vector_f32 n =
                    __builtin_convertvector((signed_words)(counts[i] & level->mask), vector_f32);
                if (has_prior) {
                    n = multiply_add_f32(shares[i], broadcast(cells->prior * one), n);
                    exponents += (vector_u32)n >> 5;
                }
                vector_f32 d = multiply_add_f32(n, scale, shares[i]);
                vector_f32 root = rough_inverse_root(multiply_add_f32(-d, shares[i], squares[i]));
                sum[i % 2] = multiply_add_f32(d * d, root, sum[i % 2]);
            }
            total += (sum[0] + sum[1]) * size;
            /* A float's bits, over 2^23, are 127 plus the chord of its log2. */
            logs += __builtin_convertvector((signed_words)exponents, vector_f32) * 0x1p-18F -
                    (float)(LR_LAYER_BINS * (127 + __builtin_ctz(level->mask)));
        }
        if (has_prior) {
            *(unaligned_f32 *)(cells->logs + guess) += logs;
        }
        *(unaligned_f32 *)(sums + guess) += total * 0.57735027F; /* 1 / sqrt(3) */
    }
}

static void add_divergences(const lr_packed_cells *cells, float *sums)
{
    if (cells->prior > 0) {
        add_divergences_of(1, true, cells, sums);
    } else if (cells->window == 1) {
        add_divergences_of(1, false, cells, sums);
    } else {
        add_divergences_of(LR_WIDE_CELL, false, cells, sums);
    }
}

static void fill_cells(lr_kernels *kernels)
{
    kernels->sum_counts = sum_counts;
    kernels->add_divergences = add_divergences;
}
