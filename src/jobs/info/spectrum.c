#include "jobs/info/spectrum.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/fft.h"
#include "base/matrix.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With 64 pieces or more, noise varies by about half a decibel from point to point. */
enum { LONGEST = 2 * LR_SPECTRUM_POINTS, SHORTEST = 4, MOST_TRACES = 64, MOST_PIECES_OF_EACH = 16 };

typedef struct {
    lr_spectrum *spectrum;
    size_t size; /* of the transform */
    double window[LONGEST], twiddles[2 * LONGEST], signal[2 * LONGEST];
} estimate;

/* The place of the i-th of `count` that are spread evenly from 0 to `last`. */
static size_t spread(size_t i, size_t count, size_t last)
{
    return i ? i * last / (count - 1) : 0;
}

static void add_piece(estimate *self)
{
    const size_t length = self->spectrum->length, size = self->size;
    double *signal = self->signal, mean = 0;
    const double first = *signal; /* so that a flat piece becomes exactly 0 */
    for (size_t i = 0; i < length; i++) {
        signal[i] -= first;
        mean += signal[i] / (double)length;
    }
    if (!isfinite(mean)) {
        return;
    }
    for (size_t i = 0; i < length; i++) {
        signal[i] = (signal[i] - mean) * self->window[i];
    }
    memset(signal + length, 0, (2 * size - length) * sizeof *signal);
    lr_fft_forward(self->twiddles, size, signal);
    for (size_t point = 0; point < size / 2; point++) {
        size_t at = lr_fft_place(point + 1, size);
        self->spectrum->power[point] +=
            signal[at] * signal[at] + signal[size + at] * signal[size + at];
    }
    self->spectrum->pieces++;
}

static lr_status add_trace(void *user, lr_matrix row, size_t first_row, lr_error *error)
{
    (void)first_row, (void)error;
    estimate *self = user;
    const size_t length = self->spectrum->length;
    const size_t count = lr_min(lr_divide_up(row.columns, length), MOST_PIECES_OF_EACH);
    for (size_t i = 0; i < count; i++) {
        size_t first = spread(i, count, row.columns - length);
        lr_to_doubles((const char *)row.data + first * lr_type_size(row.type), row.type, length,
                      self->signal);
        add_piece(self);
    }
    return LR_OK;
}

/* Its squares add up to 1. */
static void fill_hann(double *window, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        window[i] = (1 - cos(2 * M_PI * (double)i / (double)length)) / sqrt(1.5 * (double)length);
    }
}

lr_status lr_measure_spectrum(lr_source *traces, lr_range rows, lr_range samples,
                              const lr_resources *resources, lr_spectrum **spectrum,
                              lr_error *error)
{
    lr_spectrum *found = *spectrum = calloc(1, sizeof *found);
    estimate *self = found ? malloc(sizeof *self) : NULL;
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    found->length = lr_min(lr_range_length(samples), LONGEST);
    self->spectrum = found;
    self->size = SHORTEST;
    while (self->size < found->length) {
        self->size *= 2;
    }
    lr_fft_twiddles(self->size, self->twiddles);
    fill_hann(self->window, found->length);
    size_t count = found->length < SHORTEST ? 0 : lr_min(lr_range_length(rows), MOST_TRACES);
    lr_status status = LR_OK;
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        size_t row = rows.begin + spread(i, count, lr_range_length(rows) - 1);
        status = lr_read_chunks(traces, (lr_range){row, row + 1}, samples, 1, resources, add_trace,
                                self, error);
    }
    found->points = found->pieces ? self->size / 2 : 0;
    for (size_t point = 0; point < found->points; point++) {
        found->power[point] /= (double)found->pieces;
    }
    free(self);
    return status;
}
