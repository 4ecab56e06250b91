/* Sums of a tile's rows. */
#include "kernels/vector_pack.h"

INLINE const char *tile_line(const void *tile, size_t row)
{
    return (const char *)tile + row * LR_LINE;
}

/* Kept in a register: compilers would else load it anew for each use, and loads are the limit. */
INLINE vector_u32 load_once(const void *tile, size_t row, size_t part)
{
    vector_u32 words = ((const vector_u32 *)tile_line(tile, row))[part];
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

/* A copy of the caller's, which no store can alias, with its numbers as integers too. */
typedef struct {
    lr_tile_sums sums;
    vector_u32 offsets[LR_LINE / WORDS];
    unsigned shift;
} code_sums;

/* Whether the tile's sums are of the commonest kind, for which the loop is compiled apart. */
INLINE bool are_plain(const lr_tile_sums *sums, unsigned bits)
{
    return sums->type == LR_I32 && sums->lanes == LR_LINE * 8 / bits && sums->stride == LR_WORDS &&
           (bits == 8 || sums->unit == 1);
}

/* Unless `plain_bits` is 0, are_plain() holds for them. */
INLINE code_sums open_code_sums(const lr_tile_sums *sums, lr_type type, unsigned plain_bits)
{
    code_sums into = {.sums = *sums};
    if (plain_bits) {
        into.sums.lanes = LR_LINE * 8 / plain_bits;
        into.sums.stride = LR_WORDS;
    }
    if (type == LR_I32) {
        into.shift = plain_bits == 16 ? 0 : (unsigned)__builtin_ctz((unsigned)sums->unit);
        for (size_t lane = 0; lane < LR_LINE; lane++) {
            into.offsets[lane / WORDS][lane % WORDS] = (uint32_t)(int32_t)sums->offsets[lane];
        }
    }
    return into;
}

/* Nothing here is rounded, so fusing changes no bit. */
INLINE void add_codes(const code_sums *into, lr_type type, size_t class, size_t size, size_t first,
                      vector_u32 codes)
{
    const lr_tile_sums *to = &into->sums;
    if (type == LR_I32 && first < to->lanes) {
        *(vector_u32 *)((int32_t *)to->panels[first / LR_PANEL] + class * to->stride) +=
            (codes << into->shift) + into->offsets[first / WORDS] * (uint32_t)size;
    }
    UNROLLED for (size_t half = 0; half < 2; half++)
    {
        size_t lane = first + half * DOUBLES;
        if (type == LR_F64 && lane < to->lanes) {
            vector_f64 *sums = sums_at(to, class, lane);
            *sums = multiply_add(widen_u32(codes, half), to->unit,
                                 multiply_add(offsets_at(to, lane), (double)(int)size, *sums));
        }
    }
}

/* Two neighbouring codes are added as one number of twice the width, and the upper one again by
 * itself; the lower one's sum is the difference. That saves widening each row. */
#define DEFINE_ADD_GROUP(name, vector, bits)                                              \
    INLINE void name(const void *tile, const uint16_t *row, size_t part, vector pairs[1], \
                     vector upper[1])                                                     \
    {                                                                                     \
        vector a = (vector)load_once(tile, row[0], part),                                 \
               b = (vector)load_once(tile, row[1], part),                                 \
               c = (vector)load_once(tile, row[2], part),                                 \
               d = (vector)load_once(tile, row[3], part);                                 \
        *pairs += (a + b) + (c + d);                                                      \
        *upper += ((a >> (bits)) + (b >> (bits))) + ((c >> (bits)) + (d >> (bits)));      \
    }

DEFINE_ADD_GROUP(add_group_u8, vector_u16, 8)
DEFINE_ADD_GROUP(add_group_u16, vector_u32, 16)

INLINE void add_short_group(const void *tile, const uint16_t *row, size_t part, vector_u32 *pairs,
                            vector_u32 *upper)
{
    vector_u32 group = {0};
    UNROLLED for (size_t i = 0; i < LR_ROW_GROUP; i++)
    {
        group += ((const vector_u32 *)tile_line(tile, row[i]))[part];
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
    const code_sums into = open_code_sums(sums, type, next.bits);
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++) {
        look_ahead(row, &next);
        for (size_t left = partition.sizes[c], size; left > 0; left -= size) {
            size = left < LONGEST_RUN ? left : LONGEST_RUN;
            vector_u16 pairs[PARTS] = {0}, upper[PARTS] = {0};
            for (const uint16_t *end = row + size; row < end; row += LR_ROW_GROUP) {
                UNROLLED for (size_t i = 0; i < PARTS; i++)
                {
                    add_group_u8(tile, row, i, &pairs[i], &upper[i]);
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
    const code_sums into = open_code_sums(sums, type, next.bits);
    const uint16_t *row = partition.rows;
    for (size_t c = 0; c < partition.classes; c++) {
        look_ahead(row, &next);
        size_t size = partition.sizes[c];
        vector_u32 pairs[PARTS] = {0}, upper[PARTS] = {0}; /* 65535 * LR_TILE_ROWS < 2^31 */
        for (const uint16_t *end = row + size; row < end; row += LR_ROW_GROUP) {
            UNROLLED for (size_t i = 0; i < PARTS; i++)
            {
                is_short ? add_short_group(tile, row, i, &pairs[i], &upper[i])
                         : add_group_u16(tile, row, i, &pairs[i], &upper[i]);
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

static void sum_classes_u8(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                           lr_packing *next)
{
    if (are_plain(sums, 8) && packs_inline(next, LR_TILE_U8)) {
        sum_bytes(tile, partition, sums, open_packer(next, 8), LR_I32);
        return;
    }
    sums->type == LR_I32 ? sum_bytes(tile, partition, sums, calling(next), LR_I32)
                         : sum_bytes(tile, partition, sums, calling(next), LR_F64);
}

static void sum_classes_u16(const void *tile, lr_partition partition, const lr_tile_sums *sums,
                            lr_packing *next)
{
    if (are_plain(sums, 16) && packs_inline(next, LR_TILE_U16)) {
        packer words = open_packer(next, 16);
        sums->is_short ? sum_words(tile, partition, sums, words, LR_I32, true)
                       : sum_words(tile, partition, sums, words, LR_I32, false);
    } else if (sums->is_short) {
        sums->type == LR_I32 ? sum_words(tile, partition, sums, calling(next), LR_I32, true)
                             : sum_words(tile, partition, sums, calling(next), LR_F64, true);
    } else {
        sums->type == LR_I32 ? sum_words(tile, partition, sums, calling(next), LR_I32, false)
                             : sum_words(tile, partition, sums, calling(next), LR_F64, false);
    }
}

INLINE vector_f64 load_floats(const void *tile, size_t row, size_t lane, lr_type type)
{
    return load_as_f64(tile_line(tile, row) + lane * (type == LR_F32 ? 4 : 8), type);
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
            UNROLLED for (size_t i = 0; i < vectors; i++)
            {
                vector_f64 halves[2];
                UNROLLED for (size_t half = 0; half < 2; half++)
                {
                    halves[half] =
                        multiply_add(load_floats(tile, row[2 * half], i * DOUBLES, type), into.unit,
                                     load_floats(tile, row[2 * half + 1], i * DOUBLES, type));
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
