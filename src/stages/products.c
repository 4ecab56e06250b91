#include "stages/products.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { DEFAULT_PAIRS = 1 << 18, LEAST_DEFAULT_DISTANCE = 16 };

size_t lr_pair_count(size_t samples, size_t distance)
{
    size_t partners = lr_min(distance, samples - 1) + 1;
    return samples ? lr_size_multiply(partners, 2 * samples - partners + 1) / 2 : 0;
}

size_t lr_default_pair_distance(size_t samples)
{
    size_t distance = LEAST_DEFAULT_DISTANCE;
    while (distance < samples && lr_pair_count(samples, distance + 1) <= DEFAULT_PAIRS) {
        distance++;
    }
    return distance;
}

/* The pairs from sample i on are those of a trace that starts there. */
static size_t first_column(const lr_products *self, size_t sample)
{
    return self->source.columns - lr_pair_count(self->samples.end - sample, self->distance);
}

lr_sample_pair lr_products_locate(const lr_products *products, size_t column)
{
    lr_range first = products->samples;
    while (lr_range_length(first) > 1) {
        size_t middle = first.begin + lr_range_length(first) / 2;
        *(first_column(products, middle) <= column ? &first.begin : &first.end) = middle;
    }
    return (lr_sample_pair){first.begin,
                            first.begin + column - first_column(products, first.begin)};
}

typedef struct {
    const lr_products *products;
    lr_sample_pair start; /* counted from the first sample that is read */
    const double *means;
    size_t width;
    double *centred;
    char *out;
} multiplication;

static void scale(const double *restrict values, double factor, size_t count, lr_type type,
                  void *restrict out)
{
    if (type == LR_F32) {
        for (size_t i = 0; i < count; i++) {
            ((float *)out)[i] = (float)(factor * values[i]);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            ((double *)out)[i] = factor * values[i];
        }
    }
}

static lr_status multiply(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)first_row;
    (void)error;
    multiplication *self = user;
    lr_type type = self->products->source.type;
    size_t size = lr_type_size(type);
    for (size_t row = 0; row < chunk.rows; row++) {
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns, self->centred);
        for (size_t i = 0; i < chunk.columns; i++) {
            self->centred[i] -= self->means[i];
        }
        lr_sample_pair pair = self->start;
        for (size_t left = self->width; left > 0; pair.second = ++pair.first) {
            size_t end = lr_min(pair.first + self->products->distance + 1, chunk.columns);
            size_t count = lr_min(left, end - pair.second);
            scale(self->centred + pair.second, self->centred[pair.first], count, type, self->out);
            self->out += count * size;
            left -= count;
        }
    }
    return LR_OK;
}

static lr_status read_products(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    const lr_products *products = (const lr_products *)source;
    lr_sample_pair start = lr_products_locate(products, columns.begin);
    lr_sample_pair last = lr_products_locate(products, columns.end - 1);
    lr_range samples = {start.first,
                        lr_min(last.first + products->distance + 1, products->samples.end)};
    multiplication self = {products,
                           {0, start.second - start.first},
                           products->means + samples.begin,
                           lr_range_length(columns),
                           lr_allocate(lr_range_length(samples), sizeof(double)),
                           out};
    if (!self.centred) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = lr_read_chunks(products->inner, rows, samples,
                                      lr_chunk_rows(products->inner, lr_range_length(samples)),
                                      NULL, multiply, &self, error);
    free(self.centred);
    return status;
}

lr_products lr_products_of(lr_source *inner, lr_range samples, size_t distance, const double *means,
                           lr_type type)
{
    size_t pairs = lr_pair_count(lr_range_length(samples), distance);
    return (lr_products){{inner->name, type, inner->rows, pairs, .read = read_products},
                         inner,
                         samples,
                         distance,
                         means};
}
