#include "attacks/mia/discrete.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_TABLE = 1 << 14 };

/* R(weight, n), tabulated up to the largest n that has been asked for. */
typedef struct {
    double weight;
    size_t filled, capacity;
    int64_t *table;
} rising_logs;

struct lr_discrete {
    const lr_cells *cells;
    const lr_nlogn *nlogn;
    size_t sample, values;
    size_t first_bin; /* of the layer being visited */
    rising_logs bins[LR_AUTO_MOST_VALUES], levels;
    lr_bin_counts by_input[LR_AUTO_MOST_VALUES / LR_LAYER_BINS * LR_MAX_INPUTS]; /* for ceilings */
    int64_t tables[];
};

static int64_t extend(const lr_discrete *self, rising_logs *logs, size_t n)
{
    double weight = logs->weight;
    if (n >= logs->capacity) {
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

/* Gives it the next of the tables' entries, for counts up to `most`. */
static void reset(rising_logs *logs, double weight, size_t most, int64_t **next)
{
    *logs = (rising_logs){weight, 1, lr_min(most + 1, LONGEST_TABLE), *next};
    logs->table[0] = 0;
    *next += logs->capacity;
}

/* A level has at most all the traces, and so have the bins together. */
size_t lr_discrete_bytes(size_t traces)
{
    size_t entries =
        lr_min(traces + 1, LONGEST_TABLE) +
        lr_min(traces + LR_AUTO_MOST_VALUES, (size_t)LR_AUTO_MOST_VALUES * LONGEST_TABLE);
    return sizeof(lr_discrete) + entries * sizeof(int64_t);
}

lr_discrete *lr_discrete_create(const lr_cells *cells, const lr_nlogn *nlogn)
{
    lr_discrete *self = lr_allocate(1, lr_discrete_bytes(cells->counts->base.traces));
    if (self) { /* the rest stays untouched until a sample is discrete */
        self->cells = cells;
        self->nlogn = nlogn;
    }
    return self;
}

static size_t values_of(const lr_counts *counts, size_t sample)
{
    return counts->strips[sample / LR_WORDS].values[sample % LR_WORDS].count;
}

bool lr_is_discrete(const lr_counts *counts, size_t sample)
{
    return values_of(counts, sample) >= 2 &&
           4 * values_of(counts, sample) <= 3 * counts->base.traces;
}

void lr_discrete_start(lr_discrete *discrete, size_t sample)
{
    const lr_counts *counts = discrete->cells->counts;
    size_t values = values_of(counts, sample);
    discrete->sample = sample;
    discrete->values = values;
    size_t left = counts->base.traces;
    int64_t *next = discrete->tables;
    reset(&discrete->levels, (double)values, left, &next);
    for (size_t first = 0; first < values; first += LR_LAYER_BINS) {
        lr_bin_counts sizes;
        lr_cells_bin_sizes(discrete->cells, sample, counts->edge_layers + first / LR_LAYER_BINS,
                           &sizes);
        for (size_t bin = first; bin < first + LR_LAYER_BINS; bin++) {
            size_t size = lr_min(sizes.lane[bin - first], left); /* a state may be forged */
            left -= size;
            /* An unused bin is asked only for R(c, 0). */
            reset(&discrete->bins[bin],
                  (double)(values * lr_max(size, 1)) / (double)counts->base.traces, size, &next);
        }
    }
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

static double factor_from(lr_discrete *self, size_t subkey, size_t guess, int64_t cell_terms)
{
    const lr_cells *cells = self->cells;
    const uint32_t *sizes = cells->level_sizes + (subkey * cells->guesses + guess) * cells->levels;
    for (size_t level = 0; level < cells->levels; level++) {
        cell_terms -= rising_log(self, &self->levels, sizes[level]);
    }
    return (double)cell_terms / self->nlogn->scale;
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
    for (size_t guess = 0; guess < cells->guesses; guess++) {
        factors[guess] = factor_from(discrete, subkey, guess, totals[guess]);
    }
    return true;
}

bool lr_discrete_ceilings(lr_discrete *discrete, const lr_ceilings *ceilings, size_t subkey,
                          double *factors)
{
    const lr_cells *cells = discrete->cells;
    for (size_t layer = 0; layer * LR_LAYER_BINS < discrete->values; layer++) {
        lr_counts_unslice(cells->counts, &cells->kernels, discrete->sample, 1,
                          cells->counts->edge_layers + layer, subkey,
                          discrete->by_input + layer * cells->guesses);
    }
    return lr_factor_ceilings(ceilings, subkey, discrete->by_input, discrete->values, factors);
}

double lr_discrete_factor(lr_discrete *discrete, const lr_ceilings *ceilings, size_t subkey,
                          size_t guess)
{
    const lr_bin_counts *by_input = discrete->by_input;
    int64_t total = 0;
    for (discrete->first_bin = 0; discrete->first_bin < discrete->values;
         discrete->first_bin += LR_LAYER_BINS, by_input += discrete->cells->guesses) {
        lr_bin_counts rows[LR_MAX_INPUTS];
        lr_ceilings_cells(ceilings, subkey, by_input, guess, rows);
        add_cells(discrete, rows, discrete->cells->levels, &total, 0);
    }
    return factor_from(discrete, subkey, guess, total);
}
