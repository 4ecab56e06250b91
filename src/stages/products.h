/* A source of the centred products of another's samples. Its columns are the pairs (i, i) to
 * (i, i + distance) for each i in turn, so a block of them needs few samples. */
#ifndef LR_STAGES_PRODUCTS_H
#define LR_STAGES_PRODUCTS_H

#include <leakrank/signal.h>

typedef struct {
    lr_source source;
    lr_source *inner;
    lr_range samples;
    size_t distance;     /* less than the number of samples */
    const double *means; /* for each column of `inner` */
} lr_products;

size_t lr_pair_count(size_t samples, size_t distance);

size_t lr_default_pair_distance(size_t samples);

/* `type` is float32 or float64. There is nothing to close. */
lr_products lr_products_of(lr_source *inner, lr_range samples, size_t distance, const double *means,
                           lr_type type);

lr_sample_pair lr_products_locate(const lr_products *products, size_t column);

#endif
