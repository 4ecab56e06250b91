/* The stage for the second order: the centred products of pairs of samples. Its columns are the
 * pairs (i, i) to (i, i + distance) for each i in turn, so a block of them needs few samples. */
#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "stages/shares.h"

#include <stdlib.h>

enum { DEFAULT_PAIRS = 1 << 18, LEAST_DEFAULT_DISTANCE = 16 };

typedef struct {
    lr_source source;
    lr_source *inner;
    lr_range samples;
    size_t distance; /* less than the number of samples */
    double *means;   /* for each of `samples` */
} product_source;

static size_t pair_count(size_t samples, size_t distance)
{
    size_t partners = lr_min(distance, samples - 1) + 1;
    return samples ? lr_size_multiply(partners, 2 * samples - partners + 1) / 2 : 0;
}

size_t lr_default_pair_distance(size_t samples)
{
    size_t distance = LEAST_DEFAULT_DISTANCE;
    while (distance < samples && pair_count(samples, distance + 1) <= DEFAULT_PAIRS) {
        distance++;
    }
    return distance;
}

/* The pairs from sample i on are those of a trace that starts there. */
static size_t first_column(const product_source *self, size_t sample)
{
    return self->source.columns - pair_count(self->samples.end - sample, self->distance);
}

static lr_sample_pair locate(const void *state, size_t column)
{
    const product_source *products = state;
    lr_range first = products->samples;
    while (lr_range_length(first) > 1) {
        size_t middle = first.begin + lr_range_length(first) / 2;
        *(first_column(products, middle) <= column ? &first.begin : &first.end) = middle;
    }
    return (lr_sample_pair){first.begin,
                            first.begin + column - first_column(products, first.begin)};
}

typedef struct {
    const product_source *products;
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
    const product_source *products = (const product_source *)source;
    lr_sample_pair start = locate(products, columns.begin);
    lr_sample_pair last = locate(products, columns.end - 1);
    lr_range samples = {start.first,
                        lr_min(last.first + products->distance + 1, products->samples.end)};
    multiplication self = {products,
                           {0, start.second - start.first},
                           products->means + (samples.begin - products->samples.begin),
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

static size_t distance_for(const lr_signal_options *options, size_t samples)
{
    size_t asked = options->pair_distance;
    return lr_min(asked == LR_AUTOMATIC ? lr_default_pair_distance(samples) : asked, samples - 1);
}

static lr_status check_products(const lr_source *traces, lr_signal_facts *facts, lr_error *error)
{
    if (facts->options.order == 1) {
        return facts->options.pair_distance == LR_AUTOMATIC
                   ? LR_OK
                   : LR_FAIL(error, LR_BAD_ARGUMENT, "--pair-distance needs --order 2");
    }
    if (facts->options.order != 2) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--order must be 1 or 2");
    }
    size_t distance = distance_for(&facts->options, facts->samples);
    facts->pairs = pair_count(facts->samples, distance);
    if (facts->pairs > LR_MAX_PAIRS) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: %zu samples up to %zu apart make %zu pairs, more than the limit of "
                       "%zu: use fewer --samples or a smaller --pair-distance",
                       traces->name, facts->samples, distance, facts->pairs, LR_MAX_PAIRS);
    }
    return LR_OK;
}

static lr_status open_products(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    if (!view->facts.pairs) {
        return LR_OK;
    }
    product_source *self = view->state;
    lr_source *inner = view->set.traces;
    size_t samples = lr_range_length(view->samples);
    /* An earlier stage may have left fewer samples. */
    view->facts.options.pair_distance = distance_for(&view->facts.options, samples);
    view->facts.pairs = pair_count(samples, view->facts.options.pair_distance);
    /* The means, the sums that give them, and a centred row. */
    LR_TRY(lr_view_reserve(view, 5 * samples * sizeof(double) + LR_CHUNK_BYTES, request->resources,
                           error));
    /* Only products of 16-bit samples are sure to stay within float32's range. */
    lr_type type = lr_type_size(lr_view_recorded(view)->set.traces->type) <= 2 ? LR_F32 : LR_F64;
    *self =
        (product_source){{inner->name, type, inner->rows, view->facts.pairs, .read = read_products},
                         inner,
                         view->samples,
                         view->facts.options.pair_distance,
                         lr_allocate(samples, sizeof(double))};
    if (!self->means) {
        return LR_OUT_OF_MEMORY(error);
    }
    view->set.traces = &self->source;
    view->samples = (lr_range){0, view->facts.pairs};
    view->fill = NULL;
    view->locate = locate;
    return lr_column_means(inner, view->traces, self->samples, true, request->resources,
                           self->means, error);
}

static void close_products(void *state)
{
    free(((product_source *)state)->means);
}

const lr_stage lr_products_stage = {1, sizeof(product_source), check_products, open_products,
                                    .close = close_products};
