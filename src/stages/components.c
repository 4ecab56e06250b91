/* The components are found one at a time by the power method, and each is taken out of the pilot
 * before the next is sought. So white noise costs only a few passes over the pilot. */
#include "stages/components.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The greatest eigenvalue of white noise in n rows of m samples is near (sqrt n + sqrt m)^2
 * variances (Marchenko and Pastur), with a scatter of 3% at 64 x 64. A component must pass that by
 * this factor. */
static const double ABOVE_WHITE = 1.5;

/* Where the noise is coloured the eigenvalues fall without end. A component must then pass the
 * last one by this factor, so that the filter at least halves it. */
static const double ABOVE_LAST = 4;

typedef struct {
    const lr_kernels *kernels;
    size_t rows, length; /* the length is padded with zeros */
    float *values;
    lr_random random;
} residue;

static size_t padded(size_t samples)
{
    return lr_divide_up(samples, LR_PROJECTED) * LR_PROJECTED;
}

size_t lr_components_bytes(size_t samples, size_t count)
{
    return padded(samples) * (sizeof(double) + count * sizeof(float));
}

/* The limit keeps the sums finite. Only a glitch of 10^18 times the pilot's range reaches it. */
static void centre(const double *values, const double *means, double scale, size_t samples,
                   float *out)
{
    const double limit = 0x1p60, factor = 1 / scale;
    for (size_t i = 0; i < samples; i++) {
        double value = (values[i] - means[i]) * factor;
        value = value < limit ? value : limit;
        out[i] = (float)(value > -limit ? value : -limit);
    }
    memset(out + samples, 0, (padded(samples) - samples) * sizeof *out);
}

/* Returns the scale. */
static double load(lr_matrix pilot, double *means, float *out)
{
    double values[LR_LONGEST_STRETCH], first[LR_LONGEST_STRETCH], reach[LR_LONGEST_STRETCH] = {0};
    double scale = 0x1p-1000;
    lr_to_doubles(pilot.data, pilot.type, pilot.columns, first);
    for (size_t row = 0; row < pilot.rows; row++) {
        lr_to_doubles(lr_matrix_row(pilot, row), pilot.type, pilot.columns, values);
        for (size_t i = 0; i < pilot.columns; i++) {
            double offset = values[i] - first[i];
            means[i] += offset;
            reach[i] = reach[i] > fabs(offset) ? reach[i] : fabs(offset);
        }
    }
    for (size_t i = 0; i < pilot.columns; i++) {
        means[i] = first[i] + means[i] / (double)pilot.rows;
        scale = fmax(scale, reach[i]);
    }
    for (size_t row = 0; row < pilot.rows; row++) {
        lr_to_doubles(lr_matrix_row(pilot, row), pilot.type, pilot.columns, values);
        centre(values, means, scale, pilot.columns, out + row * padded(pilot.columns));
    }
    return scale;
}

static double sum_of_squares(const residue *self)
{
    double sum = 0;
    for (const float *row = self->values; row < self->values + self->rows * self->length;
         row += self->length) {
        sum += self->kernels->project(row, row, self->length, 0, NULL, NULL);
    }
    return sum;
}

static void normalise(const float *vector, size_t length, float *unit)
{
    double squares = 0;
    for (size_t i = 0; i < length; i++) {
        squares += (double)vector[i] * vector[i];
    }
    double factor = squares > 0 ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < length; i++) {
        unit[i] = (float)(vector[i] * factor);
    }
}

/* Returns the rows' sum of squares along it. That stops growing early only where several are about
 * as strong, and any mixture of those will do. */
static double strongest_component(residue *self, float *component)
{
    enum { MOST_PASSES = 12 };
    static const double SETTLED = 1.02;
    float next[LR_LONGEST_STRETCH];
    for (size_t i = 0; i < self->length; i++) {
        component[i] = (float)(lr_random_uniform(&self->random) - 0.5);
    }
    normalise(component, self->length, component);
    double squares = 0;
    for (size_t pass = 0; pass < MOST_PASSES; pass++) {
        double before = squares;
        squares = 0;
        memset(next, 0, sizeof next);
        for (size_t row = 0; row < self->rows; row++) {
            const float *values = self->values + row * self->length;
            double along = self->kernels->project(values, component, self->length, 1, values, next);
            squares += along * along;
        }
        normalise(next, self->length, component);
        if (squares <= SETTLED * before) {
            break;
        }
    }
    return squares;
}

/* Each is shrunk to the level of the noise, and no further, since it may be a leak. */
static void extract(residue *self, size_t samples, size_t most, float *components,
                    lr_components *found)
{
    double squares[LR_MOST_COMPONENTS + 1], level;
    size_t count = 0;
    for (;; count++) {
        float *component = components + count * self->length;
        double rows = (double)(self->rows - 1 - count), columns = (double)(samples - count);
        double variance = sum_of_squares(self) / (rows * columns);
        double edge = (sqrt(rows) + sqrt(columns)) * (sqrt(rows) + sqrt(columns)) * variance;
        squares[count] = strongest_component(self, component);
        /* Below this lies the rounding of float32, which is all that noiseless traces leave. */
        double least = 1e-13 * squares[0];
        if (squares[count] <= fmax(ABOVE_WHITE * edge, least)) {
            level = fmax(variance * (double)(self->rows - 1), least);
            break;
        }
        if (count == most) {
            level = squares[most];
            while (count > 0 && squares[count - 1] < ABOVE_LAST * level) {
                count--;
            }
            break;
        }
        for (size_t row = 0; row < self->rows; row++) {
            float *values = self->values + row * self->length;
            self->kernels->project(values, component, self->length, -1, component, values);
        }
    }
    found->count = count;
    for (size_t i = 0; i < count; i++) {
        found->removed[i] = (float)(1 - sqrt(fmin(level / squares[i], 1)));
    }
}

lr_status lr_components_find(const lr_kernels *kernels, lr_matrix pilot, size_t most,
                             lr_components *found, lr_error *error)
{
    /* A component takes with it one part in `samples` of any leak. One that is fitted to every
     * trace of a small set also takes one part in `rows`. */
    most = lr_min(most, lr_min(pilot.rows, pilot.columns) / 4);
    *found = (lr_components){0};
    if (most == 0) {
        return LR_OK;
    }
    size_t length = padded(pilot.columns);
    residue self = {
        kernels, pilot.rows, length, lr_allocate(pilot.rows, length * sizeof(float)), {1}};
    double *means = lr_allocate_zeroed(lr_components_bytes(pilot.columns, most + 1), 1);
    bool failed = !self.values || !means;
    if (!failed) {
        found->scale = load(pilot, means, self.values);
        extract(&self, pilot.columns, most, (float *)(means + length), found);
        size_t bytes = lr_components_bytes(pilot.columns, found->count);
        found->means = found->count ? lr_allocate(bytes, 1) : NULL;
        if (found->means) {
            memcpy(found->means, means, bytes);
        }
        failed = found->count && !found->means;
    }
    free(self.values);
    free(means);
    return failed ? LR_OUT_OF_MEMORY(error) : LR_OK;
}

void lr_components_shrink(const lr_kernels *kernels, const lr_components *components,
                          size_t samples, double *values)
{
    _Alignas(LR_LINE) float rest[LR_LONGEST_STRETCH];
    size_t length = padded(samples);
    const double *means = components->means, scale = components->scale;
    const float *component = (const float *)(means + length);
    centre(values, means, scale, samples, rest);
    for (size_t i = 0; i < components->count; i++, component += length) {
        kernels->project(rest, component, length, -components->removed[i], component, rest);
    }
    for (size_t i = 0; i < samples; i++) {
        values[i] = means[i] + scale * rest[i];
    }
}
