/* Below, u is 2^-53. The roundings of the error bounds themselves, and all underflow, lie far
 * within what the constants have to spare. */
#include "rank/tilted_sum.h"

#include "base/elementary.h"
#include "base/error.h"
#include "base/fft.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

typedef struct {
    const lr_costs *costs;
    double scale;
    double cut;      /* the mass that one tail may lose */
    size_t far;      /* entries from this bin on weigh at most `cut` in all, in any row */
    double *weights; /* of each bin up to `far`, where it is 0 */
    double *row;     /* as long; all zeros between rows */
    double *signal, *twiddles;
    size_t room; /* the points that those two hold */
    lr_tilted_sum *sum;
    lr_workspace *workspace;
} convolver;

/* Fills `kept` with factor * values, less both tails, whose mass joins its error. No true mass is
 * negative, so raising a value to 0 only brings it closer. */
static lr_status keep_body(convolver *c, const double *values, size_t length, double factor,
                           lr_masses *kept)
{
    size_t begin = 0, end = length;
    double low = 0, high = 0, cut = c->cut / factor;
    while (begin + 1 < end && low + fabs(values[begin]) <= cut) {
        low += fabs(values[begin++]);
    }
    while (begin + 1 < end && high + fabs(values[end - 1]) <= cut) {
        high += fabs(values[--end]);
    }
    kept->first += begin;
    kept->length = end - begin;
    kept->error += (low + high) * factor * (1 + 0x1p-20);
    kept->masses = lr_workspace_take(c->workspace, kept->length, sizeof(double));
    if (!kept->masses) {
        return LR_NO_MEMORY;
    }
    for (size_t i = 0; i < kept->length; i++) {
        double mass = factor * values[begin + i];
        kept->masses[i] = mass > 0 ? mass : 0;
    }
    return LR_OK;
}

static void note_points(lr_tilted_sum *sum, size_t points)
{
    sum->longest = lr_max(sum->longest, points);
    sum->points += points;
}

static lr_status bin_row(convolver *c, lr_cost_row row, lr_masses *masses)
{
    double total = 0, residues = 0, squares = 0, scale = c->scale, far = (double)c->far;
    double *restrict bins = c->row;
    int64_t last = 0;
    for (size_t i = 0; i < row.length; i++) {
        double position = (double)row.costs[i] * scale;
        position = position < far ? position : far;
        int64_t bin = (int64_t)(position + 0.5);
        double weight = c->weights[bin], residue = position - (double)bin;
        bins[bin] += weight;
        total += weight;
        residues += weight * residue;
        squares += weight * residue * residue;
        last = bin > last ? bin : last;
    }
    double mean = residues / total; /* the best entry weighs 1, so total >= 1 */
    c->sum->log2_total += lr_log2(total);
    c->sum->residue_mean += mean;
    c->sum->residue_variance += squares / total - mean * mean;
    note_points(c->sum, (size_t)last + 1);

    /* A weight's exponent is under 128, so the weight is within 100u. A bin and the total each add
     * at most one rounding for each entry. The far entries are lost. */
    masses->error = 0x1p-52 * ((double)row.length + 128) + c->cut;
    lr_status status = keep_body(c, bins, (size_t)last + 1, 1 / total, masses);
    memset(bins, 0, ((size_t)last + 1) * sizeof *bins);
    return status;
}

static lr_status make_room(convolver *c, size_t size)
{
    if (size > c->room) {
        lr_workspace_release(c->workspace, c->signal);
        c->signal = lr_workspace_take(c->workspace, size, 4 * sizeof(double));
        if (!c->signal) {
            return LR_NO_MEMORY;
        }
        c->room = size;
        c->twiddles = c->signal + 2 * size;
        lr_fft_twiddles(size, c->twiddles);
    }
    return LR_OK;
}

/* The signal z = a + ib, convolved with itself, has 2 (a * b) as its imaginary part.
 *
 * The inputs' errors. The sum of magnitudes of a convolution is at most the product of its inputs'.
 * With A and B the true masses, a * b - A * B = (a - A) * b + A * (b - B). A totals at most 1 + ea
 * and b at most 1 + 2 eb, so that is at most ea + eb + 3 ea eb.
 *
 * The FFT's error, for n points and r = lr_fft_error(n). The magnitudes of z sum to m < 2.2, as
 * long as the errors are under 2^-6, which the caller checks at the root. So no point of the
 * spectrum passes m, and its Euclidean norm is at most m sqrt(n). In that norm the squared spectrum
 * is off by 2 r m^2 sqrt(n) from the transform, and by under r m^2 sqrt(n) from squaring. The way
 * back adds as much again, and divides all by sqrt(n). With terms of second order that is under 5 r
 * m^2, which halves to under 16 r. A sum of n magnitudes is at most sqrt(n) times their Euclidean
 * norm. */
static lr_status convolve(convolver *c, const lr_masses *a, const lr_masses *b, lr_masses *both)
{
    size_t length = a->length + b->length - 1;
    size_t size = (size_t)1 << lr_bit_length(lr_max(length, 4) - 1);
    LR_TRY(make_room(c, size));
    note_points(c->sum, size);
    double *re = c->signal, *im = re + size;
    memset(re, 0, 2 * size * sizeof *re);
    memcpy(re, a->masses, a->length * sizeof *re);
    memcpy(im, b->masses, b->length * sizeof *im);
    lr_fft_forward(c->twiddles, size, c->signal);
    for (size_t i = 0; i < size; i++) {
        double real = re[i] * re[i] - im[i] * im[i];
        im[i] *= 2 * re[i];
        re[i] = real;
    }
    lr_fft_back(c->twiddles, size, c->signal);
    both->first = a->first + b->first;
    both->error = a->error + b->error + 3 * a->error * b->error +
                  16 * lr_fft_error(size) * sqrt((double)size);
    return keep_body(c, im, length, 0.5 / (double)size, both);
}

static lr_status sum_rows(convolver *c, lr_range rows, lr_masses *masses)
{
    LR_TRY(lr_poll(c->workspace->resources, c->workspace->error));
    if (lr_range_length(rows) == 1) {
        return bin_row(c, c->costs->rows[rows.begin], masses);
    }
    size_t middle = (rows.begin + rows.end) / 2;
    lr_masses first = {0}, second = {0};
    lr_status status = sum_rows(c, (lr_range){rows.begin, middle}, &first);
    if (status == LR_OK) {
        status = sum_rows(c, (lr_range){middle, rows.end}, &second);
    }
    if (status == LR_OK) {
        status = convolve(c, &first, &second, masses);
    }
    lr_workspace_release(c->workspace, first.masses);
    lr_workspace_release(c->workspace, second.masses);
    return status;
}

lr_status lr_tilted_sum_rows(const lr_costs *costs, lr_binning binning, lr_workspace *workspace,
                             lr_tilted_sum *sum)
{
    *sum = (lr_tilted_sum){0};
    /* d rows lose their far entries, and under 2d nodes lose two tails. */
    convolver c = {.costs = costs,
                   .scale = binning.scale,
                   .cut = binning.loss / (5 * (double)costs->row_count),
                   .sum = sum,
                   .workspace = workspace};
    size_t entries = 0;
    for (size_t r = 0; r < costs->row_count; r++) {
        entries = lr_max(entries, costs->rows[r].length);
    }
    c.far = 2 + (size_t)fmin(lr_log2((double)entries / c.cut) / binning.slope,
                             (double)binning.largest * binning.scale);
    c.weights = lr_workspace_take(workspace, c.far + 1, 2 * sizeof(double));
    if (!c.weights) {
        return LR_NO_MEMORY;
    }
    c.row = c.weights + c.far + 1;
    memset(c.weights, 0, 2 * (c.far + 1) * sizeof(double));
    for (size_t bin = 0; bin < c.far; bin++) {
        c.weights[bin] = lr_exp2(-binning.slope * (double)bin);
    }
    lr_status status = sum_rows(&c, (lr_range){0, costs->row_count}, &sum->keys);
    lr_workspace_release(workspace, c.signal);
    lr_workspace_release(workspace, c.weights);
    return status;
}
