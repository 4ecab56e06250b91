#include "stages/correlator.h"

#include "base/error.h"
#include "base/fft.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void lr_correlate_begin(const lr_correlator *correlator, double *signals)
{
    lr_fft_forward(correlator->twiddles, correlator->size, signals);
}

lr_status lr_correlator_create(const double *pattern, size_t length, size_t size,
                               lr_correlator *correlator, lr_error *error)
{
    *correlator = (lr_correlator){size, lr_allocate(2 * size, sizeof(double)),
                                  lr_allocate(2 * size, sizeof(double))};
    if (!correlator->twiddles || !correlator->spectrum) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_fft_twiddles(size, correlator->twiddles);
    lr_correlator_set(correlator, pattern, length);
    return LR_OK;
}

void lr_correlator_set(lr_correlator *correlator, const double *pattern, size_t length)
{
    memset(correlator->spectrum, 0, 2 * correlator->size * sizeof(double));
    for (size_t i = 0; i < length; i++) {
        correlator->spectrum[i] = pattern[i] / (double)correlator->size;
    }
    lr_correlate_begin(correlator, correlator->spectrum);
}

void lr_correlate_end(const lr_correlator *correlator, const double *transformed, double *out)
{
    size_t size = correlator->size;
    const double *pattern = correlator->spectrum;
    for (size_t i = 0; i < size; i++) {
        double re = transformed[i], im = transformed[size + i];
        out[i] = re * pattern[i] + im * pattern[size + i];
        out[size + i] = im * pattern[i] - re * pattern[size + i];
    }
    lr_fft_back(correlator->twiddles, size, out);
}

void lr_correlate(const lr_correlator *correlator, double *signals)
{
    lr_correlate_begin(correlator, signals);
    lr_correlate_end(correlator, signals, signals);
}

void lr_correlator_free(lr_correlator *correlator)
{
    free(correlator->twiddles);
    free(correlator->spectrum);
}
