/* The sums of squares of a tile's lanes. */
#include "kernels/vector_sums.h"

/* Of a vector's lower and upper words, summed as for the classes. They stay below 2^31. */
typedef struct {
    vector_u32 pairs, upper;
} word_sums;

INLINE void add_words(word_sums *sums, vector_u16 words)
{
    sums->pairs += (vector_u32)words;
    sums->upper += (vector_u32)words >> 16;
}

INLINE vector_f64 word_total(word_sums sums, bool upper, bool half)
{
    vector_u32 both[] = {sums.pairs - (sums.upper << 16), sums.upper};
    return widen_u32(both[upper], half);
}

typedef struct {
    word_sums codes, low, high; /* the last two of the squares' halves */
} code_squares;

INLINE void add_code_squares(code_squares *totals, vector_u16 codes, bool wide)
{
    add_words(&totals->codes, codes);
    add_words(&totals->low, codes * codes);
    if (wide) {
        add_words(&totals->high, square_high(codes));
    }
}

/* The lower words' lanes start at `first`, and the upper ones' lie `apart` from those. */
INLINE void store_squares(code_squares totals, size_t rows, const lr_tile_sums *sums, size_t first,
                          size_t apart, double *out)
{
    double unit = sums->unit;
    UNROLLED for (size_t i = 0; i < 4; i++)
    {
        size_t upper = i / 2, half = i % 2, lane = first + upper * apart + half * DOUBLES;
        vector_f64 offset = offsets_at(sums, lane), codes = word_total(totals.codes, upper, half);
        vector_f64 squares =
            word_total(totals.high, upper, half) * 0x1p16 + word_total(totals.low, upper, half);
        *(vector_f64 *)(out + lane) =
            squares * (unit * unit) + offset * (2 * unit * codes + (double)rows * offset);
    }
}

static void sum_squares_u8(const void *tile, size_t rows, const lr_tile_sums *sums, double *out)
{
    for (size_t part = 0; part < PARTS; part++) {
        code_squares even = {0}, odd = {0};
        for (size_t row = 0; row < rows; row++) {
            vector_u16 pairs = (vector_u16)load_once(tile_line(tile, row), part);
            add_code_squares(&even, pairs & UINT8_MAX, false);
            add_code_squares(&odd, pairs >> 8, false);
        }
        store_squares(even, rows, sums, part * WORDS, 2 * LR_CODE_WORDS, out);
        store_squares(odd, rows, sums, LR_CODE_WORDS + part * WORDS, 2 * LR_CODE_WORDS, out);
    }
}

static void sum_squares_u16(const void *tile, size_t rows, const lr_tile_sums *sums, double *out)
{
    code_squares totals[PARTS] = {0};
    for (size_t row = 0; row < rows; row++) {
        UNROLLED for (size_t part = 0; part < PARTS; part++)
        {
            add_code_squares(&totals[part], (vector_u16)load_once(tile_line(tile, row), part),
                             true);
        }
    }
    for (size_t part = 0; part < PARTS; part++) {
        store_squares(totals[part], rows, sums, part * WORDS, LR_CODE_WORDS, out);
    }
}

#define DEFINE_SQUARES(suffix, type, vectors)                                                      \
    static void sum_squares_##suffix(const void *tile, size_t rows, const lr_tile_sums *sums,      \
                                     double *out)                                                  \
    {                                                                                              \
        vector_f64 squares[vectors] = {0};                                                         \
        for (size_t row = 0; row < rows; row++) {                                                  \
            UNROLLED for (size_t i = 0; i < (vectors); i++)                                        \
            {                                                                                      \
                vector_f64 value =                                                                 \
                    multiply_add(load_floats(tile_line(tile, row), i * DOUBLES, type), sums->unit, \
                                 offsets_at(sums, i * DOUBLES));                                   \
                squares[i] += value * value;                                                       \
            }                                                                                      \
        }                                                                                          \
        UNROLLED for (size_t i = 0; i < (vectors); i++)                                            \
        {                                                                                          \
            ((vector_f64 *)out)[i] = squares[i];                                                   \
        }                                                                                          \
    }

DEFINE_SQUARES(f32, LR_F32, 2 * PARTS)
DEFINE_SQUARES(f64, LR_F64, PARTS)

static void fill_squares(lr_kernels *kernels)
{
    kernels->sum_squares[LR_TILE_U8] = sum_squares_u8;
    kernels->sum_squares[LR_TILE_U16] = sum_squares_u16;
    kernels->sum_squares[LR_TILE_F32] = sum_squares_f32;
    kernels->sum_squares[LR_TILE_F64] = sum_squares_f64;
}
