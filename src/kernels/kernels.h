/* The hot loops. scalar.c is their specification; the vector versions give the same bits, faster.
 *
 * Nearly everything here works on *lines* of 64 aligned bytes, the size of a cache line. A *lane*
 * is one element of a line, and so one sample position. A *panel* is a line of 8 doubles. A *tile*
 * holds one line from each of up to LR_TILE_ROWS traces, which fits the second-level cache,
 * followed by a padding line of zeros. */
#ifndef LR_KERNELS_KERNELS_H
#define LR_KERNELS_KERNELS_H

#include <leakrank/base.h>

enum {
    LR_LINE = 64,
    LR_ROW_STEP = 8,
    LR_TILE_ROWS = 8184, /* the most, in eights, whose list entries fit 16 bits */
    LR_PADDING_ROW = LR_TILE_ROWS,
    LR_TILE_BYTES = (LR_TILE_ROWS + 1) * LR_LINE,
    LR_TILES_AT_ONCE = 8,
    LR_ROW_GROUP = 4, /* rows are taken this many at a time */
    LR_SHORT_BITS = 14,
    LR_PANEL = 8,       /* doubles in a line */
    LR_WORDS = 32,      /* 16-bit words in a line */
    LR_CODE_WORDS = 16, /* 32-bit words in a line */
    LR_LAYER_BINS = 16,
    LR_WIDE_CELL = 4,
    LR_UNSLICED = 4,
    LR_CONVOLVED = 64, /* outputs at a time */
    LR_RUN_ROWS = 16,  /* a *run* is this many rows of doubles, which fit the first-level cache */
    LR_RUN_COLUMNS = 128,
    LR_POWER_COLUMNS = 1024,
    LR_LONGEST_WALSH = 256,
    LR_MOST_LAGS = 16, /* the widest window of neighbouring samples */
    LR_USUAL_LAGS = 4, /* the window that has code of its own */
    LR_LAG_GROUP = 4,
    LR_MOST_SORTED = 64,
    LR_SCREENED_ROWS = 8,
    LR_WIDEST_MEAN = 256, /* float32 holds the sum of so many 16-bit samples exactly */
    LR_PROJECTED = 32,    /* floats at a time */
    LR_PRODUCT_ROWS = 64, /* the most that multiply_columns takes */
    LR_PRODUCT_COLUMNS = 512,
    LR_LONGEST_CELL = 256,
    LR_CELLS = 88, /* in so many samples: 64 of 4, 16 of 16, 4 of 64, 1 of 256, and padding */
    LR_WINDOW_PANELS = 3, /* the most that a panel's windows reach */
};

typedef struct lr_pair_batch lr_pair_batch; /* in pairs.h */

/* The types that kernels read straight from the traces. */
static inline bool lr_kernels_take(lr_type type)
{
    return type <= LR_U16 || type >= LR_F32;
}

/* The lengths of the Walsh-Hadamard transforms. */
static inline bool lr_walsh_takes(size_t count)
{
    return count == 16 || count == 64 || count == LR_LONGEST_WALSH;
}

typedef enum { LR_TILE_U8, LR_TILE_U16, LR_TILE_F32, LR_TILE_F64, LR_TILE_TYPES } lr_tile_type;

/* How a tile stores samples: sample = low + unit * entry. The unit is the ADC's quantisation
 * interval. Unless the samples are rounded, it is a power of two, and `low` is 0 or minus half
 * the entries' range. Float tiles have a unit of 1 and a `low` of 0.
 *
 * An integer tile's entries are called *codes*. They are interleaved: 32-bit word i of a line holds
 * those of lanes i, i + LR_CODE_WORDS and so on, from its lowest bits up. */
typedef struct {
    lr_tile_type type;
    double unit, low;
    bool is_short; /* 16-bit codes have only LR_SHORT_BITS, so a row group's sum fits 16 too */
    /* Of float32 samples whose unit is no power of two: how far one may lie from its level. That is
     * a share of its size, and so much more. The sums are then those of the levels, before any
     * rounding. */
    struct {
        double share, least;
    } rounding;
} lr_coding;

static inline bool lr_coding_holds(lr_coding coding, double code, double sample)
{
    return __builtin_fabs(coding.low + coding.unit * code - sample) <=
           coding.rounding.share * __builtin_fabs(sample) + coding.rounding.least;
}

typedef struct lr_packing lr_packing;

/* Samples in a line. */
static inline size_t lr_coding_lanes(lr_coding coding)
{
    return (size_t)LR_LINE >> coding.type;
}

static inline unsigned lr_coding_bits(lr_coding coding)
{
    return coding.is_short ? LR_SHORT_BITS : 8U << coding.type;
}

/* What a tile's lanes stand for, and where their sums go. */
typedef struct {
    _Alignas(LR_LINE) double offsets[LR_LINE]; /* a lane's value is its offset + unit * its entry */
    double unit;
    bool is_short; /* as in the coding */
    /* Of the sums: LR_F64, or with codes LR_I32, where they must be whole and fit. */
    lr_type type;
    size_t lanes;                     /* that are wanted, in whole lines of sums */
    void *panels[LR_LINE / LR_PANEL]; /* of class 0; those in one line of sums lie together */
    size_t stride;                    /* in sums, from class to class */
} lr_tile_sums;

static inline double lr_sum_at(const void *sums, lr_type type, size_t index)
{
    return type == LR_I32 ? ((const int32_t *)sums)[index] : ((const double *)sums)[index];
}

/* Lists hold each row's number times LR_ROW_STEP, which an x86 address scales to its line at no
 * cost. With group_at(), that takes a quarter off the summing loop alone on Zen 3. */
static inline uint16_t lr_list_entry(size_t row)
{
    return (uint16_t)(row * LR_ROW_STEP);
}

static inline size_t lr_listed_row(uint16_t entry)
{
    return entry / LR_ROW_STEP;
}

/* The list of a tile's rows, class after class. LR_PADDING_ROW fills each class up to whole row
 * groups. */
typedef struct {
    const uint16_t *rows;
    const uint16_t *sizes; /* without the padding */
    size_t classes;
} lr_partition;

static inline void lr_prefetch(const void *base, size_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the array */
    __builtin_prefetch((const void *)((uintptr_t)base + offset));
}

/* Into the second-level cache. */
static inline void lr_prefetch_later(const void *base, size_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): likewise */
    __builtin_prefetch((const void *)((uintptr_t)base + offset), 0, 2);
}

/* For a line that is read once, and should push nothing out of the shared cache. */
static inline void lr_prefetch_once(const void *base, size_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): likewise */
    __builtin_prefetch((const void *)((uintptr_t)base + offset), 0, 0);
}

static inline size_t lr_padded_size(size_t size)
{
    return (size + LR_ROW_GROUP - 1) / LR_ROW_GROUP * LR_ROW_GROUP;
}

typedef struct {
    _Alignas(LR_LINE) double lane[LR_PANEL];
} lr_panel;

typedef struct {
    _Alignas(LR_LINE) uint16_t lane[LR_WORDS];
} lr_words;

typedef struct {
    _Alignas(LR_LINE) uint32_t lane[LR_LAYER_BINS];
} lr_bin_counts;

typedef struct {
    size_t offset;
    double weight;
} lr_tap;

/* A run's columns, and the neighbours that follow them. */
typedef struct {
    _Alignas(LR_LINE) double lane[LR_RUN_COLUMNS + LR_MOST_LAGS];
} lr_run_row;

static inline size_t lr_window_panels(size_t width)
{
    return 1 + (width + LR_PANEL - 2) / LR_PANEL;
}

/* Whole pairs of panels, and one more, so that a column's lines fall in different cache sets. */
static inline size_t lr_product_stride(size_t columns)
{
    size_t pair = (size_t)2 * LR_PANEL;
    return (columns + pair - 1) / pair * pair + LR_PANEL;
}

/* The eight windows that start in one panel, for each of `count` rows. */
typedef struct {
    size_t width, count;
    const lr_panel *values[LR_WINDOW_PANELS]; /* that panel's rows, and those of the next ones */
    const lr_panel *triangle;                 /* a lower one in each lane, row after row */
    const double *scales, *peaks;
} lr_window_fit;

/* A level whose counts take some of the bits of each word. */
typedef struct {
    uint32_t mask;
    const float *sizes; /* its traces, under each guess */
} lr_packed_level;

/* The cells of some levels, under every guess. A cell is a window of 1 or LR_WIDE_CELL neighbouring
 * bins, at each position where it covers a bin. */
typedef struct {
    const lr_bin_counts *by_guess;
    size_t guesses; /* a multiple of 16 */
    const lr_packed_level *levels;
    size_t level_count, window;
    const float *shares; /* of all traces, at each position; at least 2^-40 */
    /* With a window of 1, each level may get this many more traces, in those shares. Then
     * logs[guess] gains log2 of each cell's count, less up to 0.09. */
    float prior, *logs;
} lr_packed_cells;

/* Of up to LR_TILE_ROWS samples in each column, modulo 2^32. */
typedef struct {
    _Alignas(LR_LINE) uint32_t samples[LR_POWER_COLUMNS];
    uint32_t low[LR_POWER_COLUMNS];  /* their squares */
    uint32_t high[LR_POWER_COLUMNS]; /* their squares over 2^16, each rounded down */
} lr_integer_sums;

static inline double lr_integer_squares(const lr_integer_sums *sums, size_t column)
{
    return 0x1p16 * sums->high[column] + (sums->low[column] - (sums->high[column] << 16));
}

typedef struct {
    lr_matrix traces;     /* of a type that the kernels take, and at most LR_POWER_COLUMNS wide */
    const uint16_t *rows; /* list entries */
    size_t count;
    const double *origins;
    unsigned powers; /* 2, 4 or 6 */
    double *sums;    /* sums[(power - 1) * stride + column] */
    size_t stride;
    lr_integer_sums *integers; /* 2 powers of 8 or 16 bits go here instead, without origins */
    size_t ahead;              /* bytes from a row to one that a later job will need */
} lr_power_job;

static inline bool lr_sums_integers(const lr_power_job *job)
{
    return job->powers == 2 && job->traces.type <= LR_U16;
}

/* The scalar sum_powers. */
void lr_sum_powers(const lr_power_job *job);

typedef struct {
    /* Adds the powers of each listed row less the origins, in the list's order. */
    void (*sum_powers)(const lr_power_job *job);

    /* Sorts each lane of up to LR_MOST_SORTED rows, none of them NaN. */
    void (*sort_panels)(lr_panel *rows, size_t count);

    /* Whether a sample lies below lows[column] or above highs[column], which have its type.
     * The block has 1 to LR_SCREENED_ROWS rows. */
    bool (*any_outside)(lr_matrix block, const void *lows, const void *highs);

    /* Moves such bounds apart until no sample does. */
    void (*widen_bounds)(lr_matrix block, void *lows, void *highs);

    /* means[i] = the mean of the 4 * stride values from i * stride on. That number is a power of
     * two, up to LR_WIDEST_MEAN. The values are of a type that the kernels take. The means are
     * float32, or float64 if the values are. `room` holds a double for each value. */
    void (*moving_means)(const void *values, lr_type type, size_t stride, size_t count, void *room,
                         void *means);

    /* Returns the dot product of `values` and `along`. Unless `into` is NULL, it then adds that
     * times `factor` times `added` to it. `count` is a multiple of LR_PROJECTED. */
    float (*project)(const float *values, const float *along, size_t count, float factor,
                     const float *added, float *into);

    /* Puts each line's worth of the next rows into the next of up to LR_TILES_AT_ONCE tiles. Codes
     * take 8 or 16 bits, float32 or float64; the only other tile is float32. */
    void (*pack)(lr_packing *packing, size_t rows);

    /* Adds each row's values to the sums of its class. With codes, each offset must be a whole
     * number of units, and at most 2^16 of them, so that nothing is rounded. It may also pack any
     * number of rows of the `next` block. */
    void (*sum_classes[LR_TILE_TYPES])(const void *tile, lr_partition partition,
                                       const lr_tile_sums *sums, lr_packing *next);

    /* out[lane] = the sum of the squares of the same values. `out` is aligned to a line. It reads
     * the tile in order, which also brings that into the cache for sum_classes. */
    void (*sum_squares[LR_TILE_TYPES])(const void *tile, size_t rows, const lr_tile_sums *sums,
                                       double *out);

    /* Replaces each word by base[lane] plus the number of `limits` that it exceeds. */
    void (*bin_words)(lr_words *rows, size_t count, const lr_words *base, const lr_words *limits,
                      size_t limit_count);

    /* bins[row][lane] = the number of edges[i][lane] that values[row][lane] reaches. */
    void (*bin_doubles)(const double *values, size_t count, const double *edges, size_t edge_count,
                        lr_words *bins);

    /* Sets bit (bin - first) of each word, or no bit if that is not 0 to 15. May work in place. */
    void (*one_hot)(const lr_words *bins, size_t count, unsigned first, lr_words *bits);

    /* Counts each of a line's 512 bits over the rows of each class. The counters are bit-sliced:
     * counters[class * planes + p] holds their binary digit p. They must not overflow. Like
     * sum_classes, it may also pack rows of the `next` block. */
    void (*count_classes)(const lr_words *tile, lr_partition partition, lr_words *counters,
                          unsigned planes, lr_packing *next);

    /* counts[i * classes + class] = the 16 counters in lane + i, for 1 or LR_UNSLICED lanes. */
    void (*unslice)(const lr_words *counters, unsigned planes, size_t classes, size_t lane,
                    size_t lanes, lr_bin_counts *counts);

    /* out[i] = unit * sums[i * stride ...] - sizes[i] * whole - sizes[i] * rest, in that order. The
     * sums are LR_I32 or LR_F64. */
    void (*centre)(const void *sums, lr_type type, double unit, size_t stride, const size_t *sizes,
                   size_t count, const lr_panel *whole, const lr_panel *rest, lr_panel *out);

    /* The Walsh-Hadamard transform of in[i] * filter[i], lane by lane. See lr_walsh_takes().
     * `filter` may be NULL for ones, and `out` may be `in`. Counts wrap modulo 2^32, and are
     * shifted right by `shift` at the end. */
    void (*walsh_panels)(const lr_panel *in, const double *filter, size_t count, lr_panel *out);
    void (*walsh_counts)(const lr_bin_counts *in, const uint32_t *filter, size_t count,
                         unsigned shift, lr_bin_counts *out);

    /* out[class] = the sum of in[row ^ flip] over its rows. The partition has no padding. Scalar
     * code has neither this nor the next. */
    void (*sum_counts)(const lr_bin_counts *in, lr_partition partition, size_t flip,
                       lr_bin_counts *out);

    /* Adds (n - u)^2 / sqrt(u (u + 3n)) to sums[guess] for each cell, where n is its count and u is
     * its share times its level's size. The root is only right to 1 part in 2^11, so the bits
     * differ between CPUs, and it may serve only to skip work. Without vectors, that would gain
     * nothing. */
    void (*add_divergences)(const lr_packed_cells *cells, float *sums);

    /* out[j] = the sum of in[i] * matrix[i * stride + j] over the rows. `columns` may be rounded up
     * to a multiple of 4, for which both arrays must have room. */
    void (*multiply_panels)(const lr_panel *in, size_t rows, const double *matrix, size_t stride,
                            size_t columns, lr_panel *out);

    /* into[i] = into[i] * factor + added[i] */
    void (*add_scaled)(lr_panel *into, double factor, const lr_panel *added, size_t count);

    /* Solves L z = c, where c[i] is in[order[i] * stride], and L's rows lie one after another with
     * the diagonal inverted. Also gives the sum of z's squares. */
    void (*solve_triangle)(const double *triangle, size_t rank, const lr_panel *in,
                           const uint8_t *order, size_t stride, lr_panel *solved,
                           lr_panel *squares);

    /* Lists each i where values[i]^2 * lane_scale * scales[i] exceeds peaks[i] in some lane, and
     * returns how many there are. */
    size_t (*find_higher_squares)(const lr_panel *values, const lr_panel *lane_scale,
                                  const double *scales, const double *peaks, size_t count,
                                  uint16_t *higher);

    /* out[row * stride + i] = block[row][i] - origins[i]. Also fetches the rows a run ahead. */
    void (*widen_rows)(lr_matrix block, const double *origins, double *out, size_t stride);

    /* Sums each row less the origins over LR_CELLS cells, and adds those sums to `totals` and their
     * squares to `squares`. The block has up to LR_LONGEST_CELL columns. */
    void (*sum_cells)(lr_matrix block, const double *origins, double *totals, double *squares);

    /* Adds the rows' sum of values[i] to totals[i], and of values[i] * values[j] to products[i][j]
     * for j >= i. It may change the other products. The arrays are aligned to a line, and
     * lr_product_stride() is the length of their rows and the number of the products' rows. */
    void (*multiply_columns)(const double *values, size_t rows, size_t columns, double *totals,
                             double *products);

    /* Adds the rows' sum of run[row][i] to totals[i], and of run[row][i] * run[row][i + lag] to
     * products[lag][i]. `columns` may be rounded up to whole panels, and `lags` to whole groups. */
    void (*sum_products)(const lr_run_row *run, size_t rows, size_t columns, size_t lags,
                         lr_run_row *totals, lr_run_row *products);

    /* shares[row][lane] = |triangle * the values from that lane on|^2 * scales[row]. Lists each row
     * where that exceeds peaks[row] in some lane, and returns how many there are. */
    size_t (*fit_windows)(const lr_window_fit *fit, lr_panel *shares, uint16_t *higher);

    /* out[i] = the sum of weight * in[i - offset] over the taps, in their order, for i below
     * `count`. Offsets rise. `count` is a multiple of LR_CONVOLVED, and as many zeros lie before
     * `in`. */
    void (*convolve)(const double *in, const lr_tap *taps, size_t tap_count, size_t count,
                     double *out);

    /* Adds to sums[i * stride + j] the batch's sum of weight * codes[0][i] * codes[1][j]. */
    void (*multiply_pairs)(lr_pair_batch *batch, float *sums);
} lr_kernels;

/* The fastest that may be used now. */
lr_kernels lr_kernels_in_use(void);

/* Each overwrites the entries that it has. */
void lr_kernels_fill_scalar(lr_kernels *kernels);
void lr_kernels_fill_avx2(lr_kernels *kernels);
void lr_kernels_fill_avx512(lr_kernels *kernels);

#endif
