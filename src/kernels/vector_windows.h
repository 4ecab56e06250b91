/* Products of neighbouring samples, and the regression on them. */
#include "kernels/vector.h"
#include "kernels/widen.h"

INLINE vector_f64 load_unaligned(const double *from)
{
    return *(const unaligned_f64 *)from;
}

static void sum_products(const lr_run_row *run, size_t rows, size_t columns, size_t lags,
                         lr_run_row *totals, lr_run_row *products)
{
    for (size_t column = 0; column < columns; column += DOUBLES) {
        for (size_t lag = 0; lag < lags; lag += LR_LAG_GROUP) {
            vector_f64 total = {0}, sum[LR_LAG_GROUP] = {0};
            for (size_t row = 0; row < rows; row++) {
                const double *values = run[row].lane + column;
                vector_f64 value = load_unaligned(values);
                total += value;
                UNROLLED for (size_t i = 0; i < LR_LAG_GROUP; i++)
                {
                    sum[i] += value * load_unaligned(values + lag + i);
                }
            }
            UNROLLED for (size_t i = 0; i < LR_LAG_GROUP; i++)
            {
                *(vector_f64 *)&products[lag + i].lane[column] += sum[i];
            }
            if (lag == 0) {
                *(vector_f64 *)&totals->lane[column] += total;
            }
        }
    }
}

INLINE vector_f64 explain(size_t width, const double *values, const vector_f64 *triangle)
{
    vector_f64 squares = {0};
    _Pragma("GCC unroll 4") for (size_t i = 0; i < width; i++)
    {
        vector_f64 sum = *triangle * load_unaligned(values);
        _Pragma("GCC unroll 4") for (size_t j = 1; j <= i; j++)
        {
            sum += triangle[j * PARTS] * load_unaligned(values + j);
        }
        squares += sum * sum;
        triangle += (i + 1) * PARTS;
    }
    return squares;
}

/* Rows are joined several at a time: a load that spans two fresh stores would wait for both. */
INLINE size_t fit_windows_of(size_t width, const lr_window_fit *fit, lr_panel *restrict shares,
                             uint16_t *restrict higher)
{
    enum { JOINED = 32 };
    size_t found = 0;
    for (size_t first = 0; first < fit->count; first += JOINED) {
        size_t rows = fit->count - first < JOINED ? fit->count - first : JOINED;
        vector_f64 joined[JOINED][LR_WINDOW_PANELS * PARTS];
        for (size_t i = 0; i < lr_window_panels(width) * PARTS; i++) {
            const vector_f64 *from = (const vector_f64 *)&fit->values[i / PARTS][first];
            for (size_t row = 0; row < rows; row++) {
                joined[row][i] = from[row * PARTS + i % PARTS];
            }
        }
        for (size_t row = first; row < first + rows; row++) {
            bool any = false;
            UNROLLED for (size_t i = 0; i < PARTS; i++)
            {
                vector_f64 share = explain(width, (const double *)joined[row - first] + i * DOUBLES,
                                           (const vector_f64 *)fit->triangle + i) *
                                   fit->scales[row];
                ((vector_f64 *)&shares[row])[i] = share;
                any |= any_above(share, fit->peaks[row]);
            }
            higher[found] = (uint16_t)row;
            found += any;
        }
    }
    return found;
}

static size_t fit_windows(const lr_window_fit *fit, lr_panel *shares, uint16_t *higher)
{
    return fit->width == LR_USUAL_LAGS ? fit_windows_of(LR_USUAL_LAGS, fit, shares, higher)
                                       : fit_windows_of(fit->width, fit, shares, higher);
}

static void fill_windows(lr_kernels *kernels)
{
    kernels->widen_rows = widen_rows;
    kernels->sum_products = sum_products;
    kernels->fit_windows = fit_windows;
}
