/* n ln n in fixed point. Sums of integers do not depend on their order, so mutual information is
 * the same however the bins are numbered. */
#ifndef LR_STATS_NLOGN_H
#define LR_STATS_NLOGN_H

#include <leakrank/base.h>

#include <math.h>

typedef struct {
    int64_t *table;
    size_t size;
    double scale; /* units in a nat; 16 q ln q of them fit 63 bits */
} lr_nlogn;

lr_status lr_nlogn_create(size_t traces, lr_nlogn *nlogn, lr_error *error);
void lr_nlogn_free(lr_nlogn *nlogn);

static inline int64_t lr_to_fixed(const lr_nlogn *nlogn, double nats)
{
    return (int64_t)(nats * nlogn->scale);
}

static inline int64_t lr_nlogn_of(const lr_nlogn *nlogn, size_t n)
{
    return n < nlogn->size ? nlogn->table[n] : lr_to_fixed(nlogn, (double)n * log((double)n));
}

#endif
