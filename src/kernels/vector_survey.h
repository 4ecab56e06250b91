/* The squares and the extremes of a tile's lanes. */
#include "kernels/vector_sums.h"

#include <string.h>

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

INLINE vector_f64 word_value(vector_u16 words, bool upper, bool half)
{
    return widen_u32((vector_u32)words >> 16 * upper & UINT16_MAX, half);
}

typedef struct {
    word_sums codes, low, high; /* the last two of the squares' halves */
    vector_u16 least, greatest;
} code_survey;

INLINE void add_to_survey(code_survey *survey, vector_u16 codes, bool wide)
{
    add_words(&survey->codes, codes);
    add_words(&survey->low, codes * codes);
    if (wide) {
        add_words(&survey->high, square_high(codes));
    }
    survey->least = least_u16(survey->least, codes);
    survey->greatest = greatest_u16(survey->greatest, codes);
}

/* The lower words' lanes start at `first`, and the upper ones' lie `apart` from those. */
INLINE void store_survey(code_survey survey, size_t rows, const lr_tile_sums *sums, size_t first,
                         size_t apart, lr_tile_survey *out)
{
    double unit = sums->unit;
    UNROLLED for (size_t i = 0; i < 4; i++)
    {
        size_t upper = i / 2, half = i % 2, lane = first + upper * apart + half * DOUBLES;
        vector_f64 offset = offsets_at(sums, lane), codes = word_total(survey.codes, upper, half);
        vector_f64 squares =
            word_total(survey.high, upper, half) * 0x1p16 + word_total(survey.low, upper, half);
        *(vector_f64 *)(out->squares + lane) =
            squares * (unit * unit) + offset * (2 * unit * codes + (double)rows * offset);
        *(vector_f64 *)(out->least + lane) = word_value(survey.least, upper, half) * unit + offset;
        *(vector_f64 *)(out->greatest + lane) =
            word_value(survey.greatest, upper, half) * unit + offset;
    }
}

static void survey_u8(const void *tile, size_t rows, const lr_tile_sums *sums, lr_tile_survey *out)
{
    for (size_t part = 0; part < PARTS; part++) {
        code_survey even = {.least = ~(vector_u16){0}}, odd = even;
        for (size_t row = 0; row < rows; row++) {
            vector_u16 pairs = (vector_u16)load_once(tile, row, part);
            add_to_survey(&even, pairs & UINT8_MAX, false);
            add_to_survey(&odd, pairs >> 8, false);
        }
        store_survey(even, rows, sums, part * WORDS, 2 * LR_CODE_WORDS, out);
        store_survey(odd, rows, sums, LR_CODE_WORDS + part * WORDS, 2 * LR_CODE_WORDS, out);
    }
}

static void survey_u16(const void *tile, size_t rows, const lr_tile_sums *sums, lr_tile_survey *out)
{
    for (size_t part = 0; part < PARTS; part++) {
        code_survey survey = {.least = ~(vector_u16){0}};
        for (size_t row = 0; row < rows; row++) {
            add_to_survey(&survey, (vector_u16)load_once(tile, row, part), true);
        }
        store_survey(survey, rows, sums, part * WORDS, LR_CODE_WORDS, out);
    }
}

#define DEFINE_SURVEY(suffix, type, vectors)                                                   \
    static void survey_##suffix(const void *tile, size_t rows, const lr_tile_sums *sums,       \
                                lr_tile_survey *out)                                           \
    {                                                                                          \
        vector_f64 squares[vectors] = {0};                                                     \
        vector_##suffix least[PARTS], greatest[PARTS];                                         \
        memcpy(least, tile, LR_LINE);                                                          \
        memcpy(greatest, tile, LR_LINE);                                                       \
        for (size_t row = 0; row < rows; row++) {                                              \
            UNROLLED for (size_t i = 0; i < (vectors); i++)                                    \
            {                                                                                  \
                vector_f64 value = multiply_add(load_floats(tile, row, i * DOUBLES, type),     \
                                                sums->unit, offsets_at(sums, i * DOUBLES));    \
                squares[i] += value * value;                                                   \
            }                                                                                  \
            UNROLLED for (size_t i = 0; i < PARTS; i++)                                        \
            {                                                                                  \
                vector_##suffix entries = ((const vector_##suffix *)tile_line(tile, row))[i];  \
                least[i] = least_##suffix(entries, least[i]);                                  \
                greatest[i] = greatest_##suffix(entries, greatest[i]);                         \
            }                                                                                  \
        }                                                                                      \
        UNROLLED for (size_t i = 0; i < (vectors); i++)                                        \
        {                                                                                      \
            vector_f64 offset = offsets_at(sums, i * DOUBLES);                                 \
            ((vector_f64 *)out->squares)[i] = squares[i];                                      \
            ((vector_f64 *)out->least)[i] = load_floats(least, 0, i * DOUBLES, type) + offset; \
            ((vector_f64 *)out->greatest)[i] =                                                 \
                load_floats(greatest, 0, i * DOUBLES, type) + offset;                          \
        }                                                                                      \
    }

DEFINE_SURVEY(f32, LR_F32, 2 * PARTS)
DEFINE_SURVEY(f64, LR_F64, PARTS)

static void fill_surveys(lr_kernels *kernels)
{
    kernels->survey[LR_TILE_U8] = survey_u8;
    kernels->survey[LR_TILE_U16] = survey_u16;
    kernels->survey[LR_TILE_F32] = survey_f32;
    kernels->survey[LR_TILE_F64] = survey_f64;
}
