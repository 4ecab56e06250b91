/* Sums of a tile's rows. */
#include "kernels/vector_pack.h"

INLINE const vector_u32 *tile_line(const void *tile, size_t row)
{
    return (const vector_u32 *)tile + row * PARTS;
}

/* Kept in a register: compilers would else load it anew for each use, and loads are the limit. */
INLINE vector_u32 load_once(const vector_u32 *line, size_t part)
{
    vector_u32 words = line[part];
    __asm__("" : "+v"(words));
    return words;
}

INLINE vector_f64 *sums_at(const lr_tile_sums *into, size_t class, size_t lane)
{
    return (vector_f64 *)((double *)into->panels[lane / LR_PANEL] + class * into->stride +
                          lane % LR_PANEL);
}

INLINE vector_f64 offsets_at(const lr_tile_sums *into, size_t lane)
{
    return *(const vector_f64 *)(into->offsets + lane);
}

/* What is needed of the caller's lr_tile_sums, where no store can alias it. */
typedef struct {
    vector_u32 offsets[LR_LINE / WORDS];
    const lr_tile_sums *sums;
    size_t lanes, stride;
    int32_t *lines[LR_LINE / LR_CODE_WORDS]; /* of LR_I32 sums, in class 0 */
    unsigned shift;
} code_sums;

/* A strip is as wide as a line of the samples' own type. */
INLINE size_t plain_stride(lr_type samples)
{
    return samples == LR_F32 ? LR_CODE_WORDS : LR_WORDS;
}

/* Whether the tile's sums and the next block are of a common kind, for which the loop is compiled
 * apart. */
INLINE bool are_plain(const lr_tile_sums *sums, const lr_packing *next, lr_type samples,
                      unsigned bits)
{
    return sums->type == LR_I32 && sums->lanes == LR_LINE * 8 / bits &&
           sums->stride == plain_stride(samples) && (bits == 8 || sums->unit == 1) &&
           packs_inline(next, samples, bits);
}

/* Unless `next` is calling, are_plain() holds. */
INLINE code_sums open_code_sums(const lr_tile_sums *sums, lr_type type, unsigned bits, packer next)
{
    const size_t lanes = LR_LINE * 8 / bits;
    code_sums into;
    into.sums = sums;
    into.lanes = next.bits ? lanes : sums->lanes;
    into.stride = next.bits ? plain_stride(next.type) : sums->stride;
    into.shift =
        type != LR_I32 || next.bits == 16 ? 0 : (unsigned)__builtin_ctz((unsigned)sums->unit);
    for (size_t lane = 0; type == LR_I32 && lane < lanes; lane++) {
        into.offsets[lane / WORDS][lane % WORDS] = (uint32_t)(int32_t)sums->offsets[lane];
    }
    UNROLLED for (size_t lane = 0; lane < lanes; lane += LR_CODE_WORDS)
    {
        bool follows = next.bits && lane % into.stride; /* which saves a register */
        into.lines[lane / LR_CODE_WORDS] =
            follows ? into.lines[lane / LR_CODE_WORDS - 1] + LR_CODE_WORDS
                    : sums->panels[lane / LR_PANEL];
    }
    return into;
}

/* Nothing here is rounded, so fusing changes no bit. */
INLINE void add_codes(const code_sums *into, lr_type type, size_t class, size_t size, size_t first,
                      vector_u32 codes)
{
    if (type == LR_I32 && first < into->lanes) {
        int32_t *line = into->lines[first / LR_CODE_WORDS] + class * into->stride;
        *(vector_u32 *)(line + first % LR_CODE_WORDS) +=
            (codes << into->shift) + into->offsets[first / WORDS] * (uint32_t)size;
    }
    UNROLLED for (size_t half = 0; half < 2; half++)
    {
        size_t lane = first + half * DOUBLES;
        if (type == LR_F64 && lane < into->lanes) {
            const lr_tile_sums *to = into->sums;
            vector_f64 *sums = sums_at(to, class, lane);
            *sums = multiply_add(widen_u32(codes, half), to->unit,
                                 multiply_add(offsets_at(to, lane), (double)(int)size, *sums));
        }
    }
}

/* Two neighbouring codes are added as one number of twice the width, and the upper one again by
 * itself; the lower one's sum is the difference. That saves widening each row. */
#define DEFINE_ADD_GROUP(name, vector, bits)                                         \
    INLINE void name(row_group *rows, size_t part, vector pairs[1], vector upper[1]) \
    {                                                                                \
        vector a = (vector)load_once(line_of(rows, 0), part),                        \
               b = (vector)load_once(line_of(rows, 1), part),                        \
               c = (vector)load_once(line_of(rows, 2), part),                        \
               d = (vector)load_once(line_of(rows, 3), part);                        \
        *pairs += (a + b) + (c + d);                                                 \
        *upper += ((a >> (bits)) + (b >> (bits))) + ((c >> (bits)) + (d >> (bits))); \
    }

DEFINE_ADD_GROUP(add_group_u8, vector_u16, 8)
DEFINE_ADD_GROUP(add_group_u16, vector_u32, 16)

INLINE void add_short_group(row_group *rows, size_t part, vector_u32 *pairs, vector_u32 *upper)
{
    vector_u32 group = {0};
    UNROLLED for (size_t i = 0; i < LR_ROW_GROUP; i++)
    {
        group += line_of(rows, i)[part];
    }
    *pairs += group;
    *upper += group >> 16;
}

INLINE packer calling(lr_packing *next)
{
    return (packer){.packing = next};
}

INLINE void sum_bytes(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                      packer next, lr_type type)
{
    enum { LONGEST_RUN = 256 }; /* 256 * 255 < 2^16 */
    const code_sums into = open_code_sums(sums, type, 8, next);
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++) {
        look_ahead(row, &next);
        for (size_t left = partition.sizes[c], size; left > 0; left -= size) {
            size = left < LONGEST_RUN ? left : LONGEST_RUN;
            vector_u16 pairs[PARTS] = {0}, upper[PARTS] = {0};
            for (const uint16_t *end = row + size; USUALLY(row < end); row += LR_ROW_GROUP) {
                row_group rows = group_at(tile, row);
                UNROLLED for (size_t i = 0; i < PARTS; i++)
                {
                    add_group_u8(&rows, i, &pairs[i], &upper[i]);
                }
            }
            UNROLLED for (size_t i = 0; i < PARTS; i++)
            {
                vector_u32 even = (vector_u32)(pairs[i] - (upper[i] << 8));
                vector_u32 odd = (vector_u32)upper[i];
                vector_u32 fields[] = {even & UINT16_MAX, odd & UINT16_MAX, even >> 16, odd >> 16};
                UNROLLED for (size_t field = 0; field < 4; field++)
                {
                    add_codes(&into, type, c, size, field * LR_CODE_WORDS + i * WORDS,
                              fields[field]);
                }
            }
        }
    }
    close_packer(&next);
}

INLINE void sum_words(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                      packer next, lr_type type, bool is_short)
{
    const code_sums into = open_code_sums(sums, type, 16, next);
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++) {
        look_ahead(row, &next);
        size_t size = partition.sizes[c];
        vector_u32 pairs[PARTS] = {0}, upper[PARTS] = {0}; /* 65535 * LR_TILE_ROWS < 2^31 */
        for (const uint16_t *end = row + size; USUALLY(row < end); row += LR_ROW_GROUP) {
            row_group rows = group_at(tile, row);
            UNROLLED for (size_t i = 0; i < PARTS; i++)
            {
                is_short ? add_short_group(&rows, i, &pairs[i], &upper[i])
                         : add_group_u16(&rows, i, &pairs[i], &upper[i]);
            }
        }
        UNROLLED for (size_t i = 0; i < PARTS; i++)
        {
            add_codes(&into, type, c, size, i * WORDS, pairs[i] - (upper[i] << 16));
            add_codes(&into, type, c, size, LR_CODE_WORDS + i * WORDS, upper[i]);
        }
    }
    close_packer(&next);
}

/* Each is a function of its own, so that its loop gets the registers. */
#define DEFINE_PLAIN(name, sum)                                                            \
    __attribute__((noinline)) static void name(const void *tile, lr_partition partition,   \
                                               const lr_tile_sums *sums, lr_packing *next) \
    {                                                                                      \
        sum;                                                                               \
    }

DEFINE_PLAIN(sum_bytes_of_words,
             sum_bytes(tile, partition, sums, open_packer(next, LR_I16, 8), LR_I32))
DEFINE_PLAIN(sum_bytes_of_singles,
             sum_bytes(tile, partition, sums, open_packer(next, LR_F32, 8), LR_I32))
DEFINE_PLAIN(sum_whole_words,
             sum_words(tile, partition, sums, open_packer(next, LR_I16, 16), LR_I32, false))
DEFINE_PLAIN(sum_short_words,
             sum_words(tile, partition, sums, open_packer(next, LR_I16, 16), LR_I32, true))
DEFINE_PLAIN(sum_words_of_singles,
             sum_words(tile, partition, sums, open_packer(next, LR_F32, 16), LR_I32, true))

static void sum_classes_u8(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                           lr_packing *next)
{
    if (are_plain(sums, next, LR_I16, 8)) {
        sum_bytes_of_words(tile, partition, sums, next);
    } else if (are_plain(sums, next, LR_F32, 8)) {
        sum_bytes_of_singles(tile, partition, sums, next);
    } else {
        sums->type == LR_I32 ? sum_bytes(tile, partition, sums, calling(next), LR_I32)
                             : sum_bytes(tile, partition, sums, calling(next), LR_F64);
    }
}

static void sum_classes_u16(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                            lr_packing *next)
{
    if (are_plain(sums, next, LR_I16, 16)) {
        (sums->is_short ? sum_short_words : sum_whole_words)(tile, partition, sums, next);
    } else if (sums->is_short && are_plain(sums, next, LR_F32, 16)) {
        sum_words_of_singles(tile, partition, sums, next);
    } else if (sums->is_short) {
        sums->type == LR_I32 ? sum_words(tile, partition, sums, calling(next), LR_I32, true)
                             : sum_words(tile, partition, sums, calling(next), LR_F64, true);
    } else {
        sums->type == LR_I32 ? sum_words(tile, partition, sums, calling(next), LR_I32, false)
                             : sum_words(tile, partition, sums, calling(next), LR_F64, false);
    }
}

INLINE vector_f64 load_floats(const void *line, size_t lane, lr_type type)
{
    return load_as_f64((const char *)line + lane * (type == LR_F32 ? 4 : 8), type);
}

/* `unit` is 1. Multiplying by it moves the additions to the CPU's multipliers, off the ports that
 * convert. */
INLINE void sum_classes_of_floats(lr_type type, size_t vectors, const void *tile,
                                  lr_partition partition, const lr_tile_sums *sums,
                                  lr_packing *next)
{
    const lr_tile_sums into = *sums;
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++) {
        lr_look_ahead(row, next);
        vector_f64 sum[2 * PARTS] = {0};
        for (const uint16_t *end = row + partition.sizes[c]; row < end; row += LR_ROW_GROUP) {
            row_group rows = group_at(tile, row);
            UNROLLED for (size_t i = 0; i < vectors; i++)
            {
                vector_f64 halves[2];
                UNROLLED for (size_t half = 0; half < 2; half++)
                {
                    halves[half] = multiply_add(
                        load_floats(line_of(&rows, 2 * half), i * DOUBLES, type), into.unit,
                        load_floats(line_of(&rows, 2 * half + 1), i * DOUBLES, type));
                }
                sum[i] += multiply_add(halves[0], into.unit, halves[1]);
            }
        }
        UNROLLED for (size_t i = 0; i < vectors; i++)
        {
            if (i * DOUBLES < into.lanes) {
                *sums_at(&into, c, i * DOUBLES) +=
                    sum[i] + (double)partition.sizes[c] * offsets_at(&into, i * DOUBLES);
            }
        }
    }
}

static void sum_classes_f32(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                            lr_packing *next)
{
    sum_classes_of_floats(LR_F32, 2 * PARTS, tile, partition, sums, next);
}

static void sum_classes_f64(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                            lr_packing *next)
{
    sum_classes_of_floats(LR_F64, PARTS, tile, partition, sums, next);
}

static void fill_sums(lr_kernels *kernels)
{
    kernels->sum_classes[LR_TILE_U8] = sum_classes_u8;
    kernels->sum_classes[LR_TILE_U16] = sum_classes_u16;
    kernels->sum_classes[LR_TILE_F32] = sum_classes_f32;
    kernels->sum_classes[LR_TILE_F64] = sum_classes_f64;
}
