/* Plain C: the specification of each kernel, and what CPUs without AVX2 run. The loops over lanes
 * are innermost and of fixed length, so compilers turn them into SSE2 or NEON. */
#include "kernels/filters.h"
#include "kernels/packing.h"
#include "kernels/pairs.h"
#include "kernels/points.h"
#include "kernels/screen.h"
#include "kernels/widen.h"

#include "base/matrix.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* Where a lane lies among a line's elements, on a little-endian machine. */
static size_t place_of(size_t lane, size_t lanes)
{
    return lanes > LR_CODE_WORDS
               ? lane % LR_CODE_WORDS * (lanes / LR_CODE_WORDS) + lane / LR_CODE_WORDS
               : lane;
}

static bool code_line(const void *samples, lr_type type, lr_coding coding, uint32_t *words)
{
    const unsigned bits = 8 << coding.type;
    const double most = (1 << lr_coding_bits(coding)) - 1, inverse = 1 / coding.unit;
    double values[LR_LINE];
    lr_to_doubles(samples, type, lr_coding_lanes(coding), values);
    memset(words, 0, LR_LINE);
    bool whole = true;
    for (unsigned field = 0; field < 32 / bits; field++) {
        for (size_t i = 0; i < LR_CODE_WORDS; i++) {
            double value = values[field * LR_CODE_WORDS + i],
                   units = (value - coding.low) * inverse;
            units = units > 0 ? units : 0;
            int32_t code = (int32_t)((units < most ? units : most) + 0.5);
            whole &= lr_coding_holds(coding, code, value) && isfinite(value);
            words[i] |= (uint32_t)code << field * bits;
        }
    }
    return whole;
}

static void pack(lr_packing *packing, size_t rows)
{
    char *first_line;
    lr_matrix block = lr_packing_take(packing, rows, LR_LINE, &first_line);
    size_t bytes = lr_coding_lanes(packing->coding) * lr_type_size(block.type);
    for (size_t row = 0; row < block.rows; row++) {
        for (size_t tile = 0; tile < packing->whole_lines + (packing->tail_bytes > 0); tile++) {
            const void *samples = (const char *)lr_matrix_row(block, row) + tile * bytes;
            void *line = first_line + tile * LR_TILE_BYTES + row * LR_LINE;
            for (size_t offset = 0; offset < bytes + LR_LINE - 1; offset += LR_LINE) {
                lr_prefetch(samples, LR_ROWS_AHEAD * block.stride + offset);
            }
            if (tile == packing->whole_lines) {
                samples = memcpy(packing->tail, samples, packing->tail_bytes);
            }
            if (packing->coding.type == LR_TILE_F32) {
                memcpy(line, samples, LR_LINE);
            } else if (!code_line(samples, block.type, packing->coding, line)) {
                packing->code_bits[0] = UINT32_MAX;
            }
        }
    }
}

static void add_to_panel(void *sums, lr_type type, size_t first, const double *added)
{
    for (size_t i = 0; type == LR_I32 && i < LR_PANEL; i++) {
        ((int32_t *)sums)[first + i] += (int32_t)added[i];
    }
    for (size_t i = 0; type == LR_F64 && i < LR_PANEL; i++) {
        ((double *)sums)[first + i] += added[i];
    }
}

/* Floats are added pairwise within a row group, as the vector kernels do, for the same rounding.
 * `total` holds a tile's sum exactly for the integer types: 65535 * LR_TILE_ROWS < 2^32. */
#define DEFINE_SUMS(suffix, element, total)                                                        \
    static void sum_classes_##suffix(const void *tile, lr_partition partition,                     \
                                     const lr_tile_sums *sums, lr_packing *next)                   \
    {                                                                                              \
        (void)next;                                                                                \
        enum { LANES = LR_LINE / sizeof(element) };                                                \
        const element(*line)[LANES] = (const element(*)[LANES])tile;                               \
        const uint16_t *row = partition.rows;                                                      \
        for (size_t c = 0; c < partition.classes; c++) {                                           \
            total sum[LANES] = {0};                                                                \
            for (const uint16_t *end = row + partition.sizes[c]; row < end; row += LR_ROW_GROUP) { \
                for (size_t i = 0; i < LANES; i++) {                                               \
                    sum[i] +=                                                                      \
                        ((total)line[lr_listed_row(row[0])][i] + line[lr_listed_row(row[1])][i]) + \
                        ((total)line[lr_listed_row(row[2])][i] + line[lr_listed_row(row[3])][i]);  \
                }                                                                                  \
            }                                                                                      \
            for (size_t first = 0; first < sums->lanes; first += LR_PANEL) {                       \
                double added[LR_PANEL];                                                            \
                for (size_t i = 0; i < LR_PANEL; i++) {                                            \
                    added[i] = sum[place_of(first + i, LANES)] * sums->unit +                      \
                               partition.sizes[c] * sums->offsets[first + i];                      \
                }                                                                                  \
                add_to_panel(sums->panels[first / LR_PANEL], sums->type, c * sums->stride, added); \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    static void sum_squares_##suffix(const void *tile, size_t rows, const lr_tile_sums *sums,      \
                                     double *out)                                                  \
    {                                                                                              \
        enum { LANES = LR_LINE / sizeof(element) };                                                \
        const element(*line)[LANES] = (const element(*)[LANES])tile;                               \
        double offsets[LANES], squares[LANES] = {0};                                               \
        for (size_t i = 0; i < LANES; i++) {                                                       \
            offsets[place_of(i, LANES)] = sums->offsets[i];                                        \
        }                                                                                          \
        for (size_t row = 0; row < rows; row++) {                                                  \
            for (size_t i = 0; i < LANES; i++) {                                                   \
                double value = line[row][i] * sums->unit + offsets[i];                             \
                squares[i] += value * value;                                                       \
            }                                                                                      \
        }                                                                                          \
        for (size_t i = 0; i < LANES; i++) {                                                       \
            out[i] = squares[place_of(i, LANES)];                                                  \
        }                                                                                          \
    }

DEFINE_SUMS(u8, uint8_t, uint32_t)
DEFINE_SUMS(u16, uint16_t, uint32_t)
DEFINE_SUMS(f32, float, double)
DEFINE_SUMS(f64, double, double)

static void add_integers(const double *values, size_t count, lr_integer_sums *sums)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t sample = (uint32_t)(int32_t)values[i];
        sums->samples[i] += sample;
        sums->low[i] += sample * sample;
        sums->high[i] += sample * sample >> 16;
    }
}

static void add_powers(double *values, const lr_power_job *job)
{
    double raised[LR_POWER_COLUMNS];
    for (size_t i = 0; i < job->traces.columns; i++) {
        raised[i] = values[i] -= job->origins[i];
    }
    for (size_t power = 0; power < job->powers; power++) {
        for (size_t i = 0; i < job->traces.columns; i++) {
            job->sums[power * job->stride + i] += raised[i];
            raised[i] *= values[i];
        }
    }
}

void lr_sum_powers(const lr_power_job *job)
{
    for (size_t row = 0; row < job->count; row++) {
        double values[LR_POWER_COLUMNS];
        lr_to_doubles(lr_matrix_row(job->traces, lr_listed_row(job->rows[row])), job->traces.type,
                      job->traces.columns, values);
        if (lr_sums_integers(job)) {
            add_integers(values, job->traces.columns, job->integers);
        } else {
            add_powers(values, job);
        }
    }
}

static void bin_words(lr_words *rows, size_t count, const lr_words *base, const lr_words *limits,
                      size_t limit_count)
{
    for (size_t row = 0; row < count; row++) {
        lr_words bins = *base;
        for (size_t limit = 0; limit < limit_count; limit++) {
            for (size_t i = 0; i < LR_WORDS; i++) {
                bins.lane[i] += rows[row].lane[i] > limits[limit].lane[i];
            }
        }
        rows[row] = bins;
    }
}

static void bin_doubles(const double *values, size_t count, const double *edges, size_t edge_count,
                        lr_words *bins)
{
    for (size_t row = 0; row < count; row++, values += LR_WORDS) {
        bins[row] = (lr_words){0};
        for (size_t edge = 0; edge < edge_count; edge++) {
            for (size_t i = 0; i < LR_WORDS; i++) {
                bins[row].lane[i] += values[i] >= edges[edge * LR_WORDS + i];
            }
        }
    }
}

static void one_hot(const lr_words *bins, size_t count, unsigned first, lr_words *bits)
{
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < LR_WORDS; i++) {
            unsigned bit = bins[row].lane[i] - first;
            bits[row].lane[i] = (uint16_t)(bit < LR_LAYER_BINS ? 1U << bit : 0);
        }
    }
}

static void count_classes(const lr_words *tile, lr_partition partition, lr_words *counters,
                          unsigned planes, lr_packing *next)
{
    (void)next;
    const uint16_t *rows = partition.rows;
    for (size_t c = 0; c < partition.classes; c++, counters += planes) {
        for (size_t row = 0; row < partition.sizes[c]; row++) {
            lr_words carry = tile[lr_listed_row(rows[row])];
            for (unsigned plane = 0; plane < planes; plane++) {
                for (size_t i = 0; i < LR_WORDS; i++) {
                    uint16_t digit = counters[plane].lane[i];
                    counters[plane].lane[i] = digit ^ carry.lane[i];
                    carry.lane[i] &= digit;
                }
            }
        }
        rows += lr_padded_size(partition.sizes[c]);
    }
}

static void unslice(const lr_words *counters, unsigned planes, size_t classes, size_t lane,
                    size_t lanes, lr_bin_counts *counts)
{
    static const uint32_t bit_of_bin[LR_LAYER_BINS] = {
        1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    for (size_t at = 0, c = 0; at < lanes * classes; at++, c++) {
        if (c == classes) {
            c = 0;
            lane++;
        }
        lr_bin_counts sum = {0};
        for (unsigned plane = planes; plane-- > 0;) {
            for (size_t bin = 0; bin < LR_LAYER_BINS; bin++) {
                sum.lane[bin] = 2 * sum.lane[bin] +
                                ((counters[c * planes + plane].lane[lane] & bit_of_bin[bin]) != 0);
            }
        }
        counts[at] = sum;
    }
}

static void centre(const void *sums, lr_type type, double unit, size_t stride, const size_t *sizes,
                   size_t count, const lr_panel *whole, const lr_panel *rest, lr_panel *out)
{
    for (size_t row = 0; row < count; row++) {
        double size = (double)(int64_t)sizes[row]; /* signed, it converts at once */
        for (size_t i = 0; i < LR_PANEL; i++) {
            out[row].lane[i] = unit * lr_sum_at(sums, type, row * stride + i) -
                               size * whole->lane[i] - size * rest->lane[i];
        }
    }
}

#define WALSH(line, lanes)                                                   \
    for (size_t row = 0; row < count; row++) {                               \
        for (size_t i = 0; i < (lanes); i++) {                               \
            out[row].lane[i] = in[row].lane[i] * (filter ? filter[row] : 1); \
        }                                                                    \
    }                                                                        \
    for (size_t half = 1; half < count; half *= 2) {                         \
        for (size_t row = 0; row < count; row = (row + half + 1) & ~half) {  \
            line low = out[row];                                             \
            line high = out[row + half];                                     \
            for (size_t i = 0; i < (lanes); i++) {                           \
                out[row].lane[i] = low.lane[i] + high.lane[i];               \
                out[row + half].lane[i] = low.lane[i] - high.lane[i];        \
            }                                                                \
        }                                                                    \
    }

static void walsh_panels(const lr_panel *in, const double *filter, size_t count, lr_panel *out)
{
    WALSH(lr_panel, LR_PANEL)
}

static void walsh_counts(const lr_bin_counts *in, const uint32_t *filter, size_t count,
                         unsigned shift, lr_bin_counts *out)
{
    WALSH(lr_bin_counts, LR_LAYER_BINS)
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < LR_LAYER_BINS; i++) {
            out[row].lane[i] >>= shift;
        }
    }
}

static void multiply_panels(const lr_panel *in, size_t rows, const double *matrix, size_t stride,
                            size_t columns, lr_panel *out)
{
    for (size_t column = 0; column < columns; column++) {
        lr_panel sum = {0};
        for (size_t row = 0; row < rows; row++) {
            for (size_t i = 0; i < LR_PANEL; i++) {
                sum.lane[i] += in[row].lane[i] * matrix[row * stride + column];
            }
        }
        out[column] = sum;
    }
}

static void add_scaled(lr_panel *into, double factor, const lr_panel *added, size_t count)
{
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < LR_PANEL; i++) {
            into[row].lane[i] = into[row].lane[i] * factor + added[row].lane[i];
        }
    }
}

static void solve_triangle(const double *triangle, size_t rank, const lr_panel *in,
                           const uint8_t *order, size_t stride, lr_panel *solved, lr_panel *squares)
{
    *squares = (lr_panel){0};
    for (size_t row = 0; row < rank; triangle += ++row) {
        lr_panel rest = in[order[row] * stride];
        for (size_t column = 0; column < row; column++) {
            for (size_t i = 0; i < LR_PANEL; i++) {
                rest.lane[i] -= triangle[column] * solved[column].lane[i];
            }
        }
        for (size_t i = 0; i < LR_PANEL; i++) {
            solved[row].lane[i] = rest.lane[i] * triangle[row];
            squares->lane[i] += solved[row].lane[i] * solved[row].lane[i];
        }
    }
}

static size_t find_higher_squares(const lr_panel *values, const lr_panel *lane_scale,
                                  const double *scales, const double *peaks, size_t count,
                                  uint16_t *higher)
{
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        bool any = false;
        for (size_t i = 0; i < LR_PANEL; i++) {
            double value = values[row].lane[i];
            any |= value * value * lane_scale->lane[i] * scales[row] > peaks[row];
        }
        higher[found] = (uint16_t)row;
        found += any;
    }
    return found;
}

static void sum_products(const lr_run_row *run, size_t rows, size_t columns, size_t lags,
                         lr_run_row *totals, lr_run_row *products)
{
    for (size_t column = 0; column < columns; column += LR_PANEL) {
        for (size_t lag = 0; lag < lags; lag++) {
            lr_panel total = {0}, sum = {0};
            for (size_t row = 0; row < rows; row++) {
                const double *values = run[row].lane + column;
                for (size_t i = 0; i < LR_PANEL; i++) {
                    total.lane[i] += values[i];
                    sum.lane[i] += values[i] * values[i + lag];
                }
            }
            for (size_t i = 0; i < LR_PANEL; i++) {
                products[lag].lane[column + i] += sum.lane[i];
                totals->lane[column + i] += lag == 0 ? total.lane[i] : 0;
            }
        }
    }
}

static lr_panel explain(size_t width, const double *values, const lr_panel *triangle)
{
    lr_panel squares = {0};
    for (size_t row = 0; row < width; triangle += ++row) {
        lr_panel sum = {0};
        for (size_t column = 0; column <= row; column++) {
            for (size_t i = 0; i < LR_PANEL; i++) {
                sum.lane[i] += triangle[column].lane[i] * values[column + i];
            }
        }
        for (size_t i = 0; i < LR_PANEL; i++) {
            squares.lane[i] += sum.lane[i] * sum.lane[i];
        }
    }
    return squares;
}

static size_t fit_windows(const lr_window_fit *fit, lr_panel *shares, uint16_t *higher)
{
    size_t found = 0;
    double values[LR_WINDOW_PANELS * LR_PANEL] = {0};
    for (size_t row = 0; row < fit->count; row++) {
        for (size_t i = 0; i < lr_window_panels(fit->width); i++) {
            memcpy(values + i * LR_PANEL, &fit->values[i][row], sizeof(lr_panel));
        }
        shares[row] = explain(fit->width, values, fit->triangle);
        bool any = false;
        for (size_t i = 0; i < LR_PANEL; i++) {
            shares[row].lane[i] *= fit->scales[row];
            any |= shares[row].lane[i] > fit->peaks[row];
        }
        higher[found] = (uint16_t)row;
        found += any;
    }
    return found;
}

static void convolve(const double *in, const lr_tap *taps, size_t tap_count, size_t count,
                     double *out)
{
    for (size_t first = 0; first < count; first += LR_CONVOLVED) {
        double sum[LR_CONVOLVED] = {0};
        for (const lr_tap *tap = taps; tap < taps + tap_count && tap->offset < first + LR_CONVOLVED;
             tap++) {
            const double *from = in + first - tap->offset;
            for (size_t i = 0; i < LR_CONVOLVED; i++) {
                sum[i] += tap->weight * from[i];
            }
        }
        memcpy(out + first, sum, sizeof sum);
    }
}

/* The room holds each window's traces side by side, as compilers vectorise such dot products. */
static void multiply_pairs(lr_pair_batch *batch, float *sums)
{
    for (size_t side = 0; side < 2; side++) {
        for (size_t row = 0; row < batch->count; row++) {
            const int8_t *codes = batch->codes[side] + batch->rows[row] * batch->stride;
            for (size_t i = 0; i < batch->widths[side]; i++) {
                int32_t value = batch->squared ? lr_quarter_square(codes[i]) : codes[i];
                batch->room[side][i * LR_PAIR_BATCH + row] =
                    (int16_t)(side ? value : value * batch->weights[row]);
            }
        }
    }
    for (size_t i = 0; i < batch->widths[0]; i++) {
        const int16_t *left = batch->room[0] + i * LR_PAIR_BATCH;
        size_t first = batch->is_symmetric ? i - i % LR_PAIR_BLOCK : 0;
        for (size_t j = first; j < batch->widths[1]; j++) {
            const int16_t *right = batch->room[1] + j * LR_PAIR_BATCH;
            int32_t sum = 0;
            for (size_t row = 0; row < batch->count; row++) {
                sum += left[row] * right[row];
            }
            sums[i * batch->stride + j] += (float)sum;
        }
    }
}

void lr_kernels_fill_scalar(lr_kernels *kernels)
{
    *kernels = (lr_kernels){
        .sum_powers = lr_sum_powers,
        .sort_panels = sort_panels,
        .any_outside = any_outside,
        .widen_bounds = widen_bounds,
        .moving_means = moving_means,
        .project = project,
        .pack = pack,
        .sum_classes = {sum_classes_u8, sum_classes_u16, sum_classes_f32, sum_classes_f64},
        .sum_squares = {sum_squares_u8, sum_squares_u16, sum_squares_f32, sum_squares_f64},
        .bin_words = bin_words,
        .bin_doubles = bin_doubles,
        .one_hot = one_hot,
        .count_classes = count_classes,
        .unslice = unslice,
        .centre = centre,
        .walsh_panels = walsh_panels,
        .walsh_counts = walsh_counts,
        .multiply_panels = multiply_panels,
        .add_scaled = add_scaled,
        .solve_triangle = solve_triangle,
        .find_higher_squares = find_higher_squares,
        .widen_rows = widen_rows,
        .sum_products = sum_products,
        .fit_windows = fit_windows,
        .convolve = convolve,
        .multiply_pairs = multiply_pairs,
    };
    fill_points(kernels);
}
