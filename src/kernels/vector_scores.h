/* Turns the sums and counts of each input into those of each guess. */
#include "kernels/vector.h"

static void centre(const void *sums, lr_type type, double unit, size_t stride, const size_t *sizes,
                   size_t count, const lr_panel *whole, const lr_panel *rest, lr_panel *out)
{
    for (size_t row = 0; row < count; row++) {
        double size = (double)(int64_t)sizes[row]; /* signed, it converts at once */
        UNROLLED for (size_t i = 0; i < PARTS; i++)
        {
            size_t at = row * stride + i * DOUBLES;
            vector_f64 sum = type == LR_I32 ? load_as_f64((const int32_t *)sums + at, LR_I32)
                                            : load_as_f64((const double *)sums + at, LR_F64);
            ((vector_f64 *)&out[row])[i] = unit * sum - size * ((const vector_f64 *)whole)[i] -
                                           size * ((const vector_f64 *)rest)[i];
        }
    }
}

/* Two stages of butterflies. */
#define DEFINE_BUTTERFLIES(four)                                                           \
    INLINE four butterflies_##four(four in)                                                \
    {                                                                                      \
        four half = {in.a + in.b, in.a - in.b, in.c + in.d, in.c - in.d};                  \
        return (four){half.a + half.c, half.b + half.d, half.a - half.c, half.b - half.d}; \
    }

DEFINE_BUTTERFLIES(four_f64)
DEFINE_BUTTERFLIES(four_u32)

/* A pass takes 4 or 16 rows that lie `stride` apart, one part of each at a time. */
#define AT(i, stride) ((size_t)(i) * (stride)*PARTS)
#define PLAIN(i, stride) source[AT(i, stride)]
#define FILTERED(i, stride) (source[AT(i, stride)] * (filter + row)[i])
#define EARLIER(i, stride) place[AT(i, stride)]

#define LOAD_FOUR(four, load, i, stride)                                                     \
    butterflies_##four((four){load(i, stride), load((i) + 1, stride), load((i) + 2, stride), \
                              load((i) + 3, stride)})

#define STORE_FOUR(four, values, finish, i, apart, stride)     \
    {                                                          \
        four done = (values);                                  \
        place[AT(i, stride)] = finish(done.a);                 \
        place[AT((i) + (apart), stride)] = finish(done.b);     \
        place[AT((i) + 2 * (apart), stride)] = finish(done.c); \
        place[AT((i) + 3 * (apart), stride)] = finish(done.d); \
    }

#define ACROSS(four, member) butterflies_##four((four){p.member, q.member, r.member, s.member})

#define SIXTEEN(four, load, finish, stride)                                               \
    {                                                                                     \
        four p = LOAD_FOUR(four, load, 0, stride), q = LOAD_FOUR(four, load, 4, stride);  \
        four r = LOAD_FOUR(four, load, 8, stride), s = LOAD_FOUR(four, load, 12, stride); \
        STORE_FOUR(four, ACROSS(four, a), finish, 0, 4, stride)                           \
        STORE_FOUR(four, ACROSS(four, b), finish, 1, 4, stride)                           \
        STORE_FOUR(four, ACROSS(four, c), finish, 2, 4, stride)                           \
        STORE_FOUR(four, ACROSS(four, d), finish, 3, 4, stride)                           \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): `vector` is a type */
#define WALSH(vector, four, finish)                                             \
    for (size_t i = 0; i < count / 16 * PARTS; i++) {                           \
        size_t row = i / PARTS * 16;                                            \
        const vector *source = from + row * PARTS + i % PARTS;                  \
        vector *place = to + row * PARTS + i % PARTS;                           \
        if (filter) {                                                           \
            SIXTEEN(four, FILTERED, UNCHANGED, 1)                               \
        } else {                                                                \
            SIXTEEN(four, PLAIN, UNCHANGED, 1)                                  \
        }                                                                       \
    }                                                                           \
    for (vector *place = to; place < to + 16 * PARTS; place++) {                \
        if (count == 256) {                                                     \
            SIXTEEN(four, EARLIER, finish, 16)                                  \
        } else if (count == 64) {                                               \
            STORE_FOUR(four, LOAD_FOUR(four, EARLIER, 0, 16), finish, 0, 1, 16) \
        } else {                                                                \
            *place = finish(*place);                                            \
        }                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define UNCHANGED(value) (value)
#define SHIFTED(value) ((value) >> shift)

static void walsh_panels(const lr_panel *in, const double *filter, size_t count, lr_panel *out)
{
    const vector_f64 *from = (const vector_f64 *)in;
    vector_f64 *to = (vector_f64 *)out;
    WALSH(vector_f64, four_f64, UNCHANGED)
}

static void walsh_counts(const lr_bin_counts *in, const uint32_t *filter, size_t count,
                         unsigned shift, lr_bin_counts *out)
{
    const vector_u32 *from = (const vector_u32 *)in;
    vector_u32 *to = (vector_u32 *)out;
    WALSH(vector_u32, four_u32, SHIFTED)
}

static void multiply_panels(const lr_panel *in, size_t rows, const double *matrix, size_t stride,
                            size_t columns, lr_panel *out)
{
    enum { VECTORS = 4 * PARTS };
    for (size_t column = 0; column < columns; column += 4) {
        vector_f64 sum[VECTORS] = {0};
        for (size_t row = 0; row < rows; row++) {
            UNROLLED for (size_t i = 0; i < VECTORS; i++)
            {
                sum[i] += ((const vector_f64 *)&in[row])[i % PARTS] *
                          matrix[row * stride + column + i / PARTS];
            }
        }
        UNROLLED for (size_t i = 0; i < VECTORS; i++)
        {
            ((vector_f64 *)&out[column])[i] = sum[i];
        }
    }
}

static void add_scaled(lr_panel *into, double factor, const lr_panel *added, size_t count)
{
    for (size_t i = 0; i < count * PARTS; i++) {
        ((vector_f64 *)into)[i] = ((vector_f64 *)into)[i] * factor + ((const vector_f64 *)added)[i];
    }
}

/* Rows are taken four at a time, so that their subtractions need not wait for each other. */
INLINE vector_f64 solve_rows(size_t count, const double *triangle, size_t first,
                             const vector_f64 *in, const uint8_t *order, size_t stride,
                             vector_f64 *solved, vector_f64 squares)
{
    vector_f64 rest[4];
    const double *rows[4];
    UNROLLED for (size_t i = 0; i < count; i++)
    {
        rest[i] = in[order[first + i] * stride * PARTS];
        rows[i] = triangle + (first + i) * (first + i + 1) / 2;
    }
    for (size_t column = 0; column < first; column++) {
        UNROLLED for (size_t i = 0; i < count; i++)
        {
            rest[i] -= rows[i][column] * solved[column * PARTS];
        }
    }
    UNROLLED for (size_t j = 0; j < count; j++)
    {
        vector_f64 value = solved[(first + j) * PARTS] = rest[j] * rows[j][first + j];
        squares += value * value;
        UNROLLED for (size_t i = j + 1; i < count; i++)
        {
            rest[i] -= rows[i][first + j] * value;
        }
    }
    return squares;
}

static void solve_triangle(const double *triangle, size_t rank, const lr_panel *in,
                           const uint8_t *order, size_t stride, lr_panel *solved, lr_panel *squares)
{
    UNROLLED for (size_t part = 0; part < PARTS; part++)
    {
        const vector_f64 *from = (const vector_f64 *)in + part;
        vector_f64 *to = (vector_f64 *)solved + part;
        vector_f64 sum = {0};
        size_t row = 0;
        for (; row + 4 <= rank; row += 4) {
            sum = solve_rows(4, triangle, row, from, order, stride, to, sum);
        }
        for (; row < rank; row++) {
            sum = solve_rows(1, triangle, row, from, order, stride, to, sum);
        }
        ((vector_f64 *)squares)[part] = sum;
    }
}

static size_t find_higher_squares(const lr_panel *values, const lr_panel *lane_scale,
                                  const double *scales, const double *peaks, size_t count,
                                  uint16_t *higher)
{
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        bool any = false;
        UNROLLED for (size_t i = 0; i < PARTS; i++)
        {
            vector_f64 value = ((const vector_f64 *)&values[row])[i];
            any |= any_above(value * value * ((const vector_f64 *)lane_scale)[i] * scales[row],
                             peaks[row]);
        }
        higher[found] = (uint16_t)row;
        found += any;
    }
    return found;
}

static void fill_scores(lr_kernels *kernels)
{
    kernels->centre = centre;
    kernels->walsh_panels = walsh_panels;
    kernels->walsh_counts = walsh_counts;
    kernels->multiply_panels = multiply_panels;
    kernels->add_scaled = add_scaled;
    kernels->solve_triangle = solve_triangle;
    kernels->find_higher_squares = find_higher_squares;
}
