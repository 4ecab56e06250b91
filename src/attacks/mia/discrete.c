#include "attacks/mia/discrete.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_TABLE = 1 << 14 };

/* R(weight, n), tabulated up to the largest n that has been asked for. */
typedef struct {
    double weight;
    size_t filled;
    int64_t *table;
} rising_logs;

struct lr_discrete {
    const lr_cells *cells;
    const lr_nlogn *nlogn;
    size_t sample, values, capacity;
    size_t first_bin; /* of the layer being visited */
    rising_logs bins[LR_AUTO_MOST_VALUES], levels;
    int64_t tables[];
};

static int64_t extend(const lr_discrete *self, rising_logs *logs, size_t n)
{
    double weight = logs->weight;
    if (n >= self->capacity) {
        int sign;
        return lr_to_fixed(self->nlogn, lgamma_r((double)n + weight, &sign) -
                                            lgamma_r(weight, &sign) - (double)n * log(weight));
    }
    for (size_t i = logs->filled; i <= n; i++) {
        logs->table[i] =
            logs->table[i - 1] + lr_to_fixed(self->nlogn, log(1 + (double)(i - 1) / weight));
    }
    logs->filled = n + 1;
    return logs->table[n];
}

static inline int64_t rising_log(const lr_discrete *self, rising_logs *logs, size_t n)
{
    return n < logs->filled ? logs->table[n] : extend(self, logs, n);
}

static void reset(lr_discrete *self, rising_logs *logs, size_t table, double weight)
{
    *logs = (rising_logs){weight, 1, self->tables + table * self->capacity};
    logs->table[0] = 0;
}

lr_discrete *lr_discrete_create(const lr_cells *cells, const lr_nlogn *nlogn)
{
    size_t capacity = lr_min(cells->counts->base.traces + 1, LONGEST_TABLE);
    lr_discrete *self =
        malloc(sizeof *self + (LR_AUTO_MOST_VALUES + 1) * capacity * sizeof(int64_t));
    if (self) {
        *self = (lr_discrete){.cells = cells, .nlogn = nlogn, .capacity = capacity};
    }
    return self;
}

bool lr_discrete_start(lr_discrete *discrete, size_t sample)
{
    const lr_counts *counts = discrete->cells->counts;
    size_t values = counts->strips[sample / LR_WORDS].values[sample % LR_WORDS].count;
    if (values < 2 || 4 * values > 3 * counts->base.traces) {
        return false;
    }
    discrete->sample = sample;
    discrete->values = values;
    reset(discrete, &discrete->levels, LR_AUTO_MOST_VALUES, (double)values);
    for (size_t first = 0; first < values; first += LR_LAYER_BINS) {
        lr_bin_counts sizes;
        lr_cells_bin_sizes(discrete->cells, sample, counts->edge_layers + first / LR_LAYER_BINS,
                           &sizes);
        for (size_t bin = first; bin < first + LR_LAYER_BINS; bin++) {
            size_t size =
                lr_max(sizes.lane[bin - first], 1); /* an unused bin is asked only for R(c, 0) */
            reset(discrete, &discrete->bins[bin], bin,
                  (double)(values * size) / (double)counts->base.traces);
        }
    }
    return true;
}

static void add_cells(void *context, const lr_bin_counts *rows, size_t count, int64_t *totals,
                      size_t stride)
{
    lr_discrete *self = context;
    rising_logs *bins = self->bins + self->first_bin;
    for (size_t row = 0; row < count; row++) {
        int64_t sum = 0;
        for (size_t bin = 0; bin < LR_LAYER_BINS; bin++) {
            sum += rising_log(self, &bins[bin], rows[row].lane[bin]);
        }
        totals[row * stride] += sum;
    }
}

bool lr_discrete_factors(lr_discrete *discrete, size_t subkey, double *factors)
{
    const lr_cells *cells = discrete->cells;
    int64_t totals[LR_MAX_TABLE_SIDE];
    memset(totals, 0, cells->guesses * sizeof *totals);
    for (discrete->first_bin = 0; discrete->first_bin < discrete->values;
         discrete->first_bin += LR_LAYER_BINS) {
        size_t layer = cells->counts->edge_layers + discrete->first_bin / LR_LAYER_BINS;
        if (!lr_cells_visit(cells, discrete->sample, layer, subkey, add_cells, discrete, totals)) {
            return false;
        }
    }
    const uint32_t *size = cells->level_sizes + subkey * cells->guesses * cells->levels;
    for (size_t guess = 0; guess < cells->guesses; guess++) {
        for (size_t level = 0; level < cells->levels; level++) {
            totals[guess] -= rising_log(discrete, &discrete->levels, *size++);
        }
        factors[guess] = (double)totals[guess] / discrete->nlogn->scale;
    }
    return true;
}
