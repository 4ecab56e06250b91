#include "attacks/mia/bias.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <stdlib.h>

#define NEGLIGIBLE 1e-17

static double cell_bias(const lr_nlogn *nlogn, size_t traces, size_t a, size_t m)
{
    if (a == 0 || m == 0 || a == traces || m == traces) {
        return 0;
    }
    size_t least = a + m > traces ? a + m - traces : 0;
    size_t start = lr_max(a * m / traces, least);
    int64_t at_start = lr_nlogn_of(nlogn, start);
    double neither = (double)traces - (double)a - (double)m;
    /* The probabilities are built outwards from the mean by their ratios, and normalised last. */
    double mass = 1, sum = 0, weight = 1;
    for (size_t n = start; n < lr_min(a, m) && weight > NEGLIGIBLE; n++) {
        weight *= (double)((a - n) * (m - n)) / ((double)(n + 1) * (neither + (double)n + 1));
        mass += weight;
        sum += weight * (double)(lr_nlogn_of(nlogn, n + 1) - at_start);
    }
    weight = 1;
    for (size_t n = start; n > least && weight > NEGLIGIBLE; n--) {
        weight *= (double)n * (neither + (double)n) / (double)((a - n + 1) * (m - n + 1));
        mass += weight;
        sum += weight * (double)(lr_nlogn_of(nlogn, n - 1) - at_start);
    }
    double mean = (double)(a * m) / (double)traces;
    return (sum / mass + (double)at_start) / nlogn->scale - mean * log(mean);
}

/* Rows of the table have room for a whole stencil from any node. */
static size_t row_length(const lr_mia_bias *bias)
{
    return bias->node_count + LR_BIAS_STENCIL;
}

static lr_bias_stencil stencil_at(const lr_mia_bias *bias, size_t count)
{
    const size_t *nodes = bias->nodes;
    size_t above = 0;
    while (nodes[above] < count) {
        above++;
    }
    if (nodes[above] == count) {
        return (lr_bias_stencil){above, {1}};
    }
    lr_bias_stencil stencil = {
        .first = lr_min(above - LR_BIAS_STENCIL / 2, bias->node_count - LR_BIAS_STENCIL)};
    nodes += stencil.first;
    for (size_t i = 0; i < LR_BIAS_STENCIL; i++) {
        double numerator = 1, denominator = 1;
        for (size_t j = 0; j < LR_BIAS_STENCIL; j++) {
            numerator *= j == i ? 1 : (double)count - (double)nodes[j];
            denominator *= j == i ? 1 : (double)nodes[i] - (double)nodes[j];
        }
        stencil.weights[i] = numerator / denominator;
    }
    return stencil;
}

/* Numbers the distinct sizes, through a hash table in which a size is its own hash. */
static bool number_sizes(lr_mia_bias *bias, const uint32_t *sizes, size_t levels)
{
    size_t mask = ((size_t)2 << lr_bit_length(lr_min(levels, bias->traces + 1))) - 1;
    uint32_t *first_with = calloc(mask + 1, sizeof *first_with); /* 1 + a level of that size */
    for (size_t level = 0; first_with && level < levels; level++) {
        size_t slot = sizes[level] & mask;
        while (first_with[slot] && sizes[first_with[slot] - 1] != sizes[level]) {
            slot = (slot + 1) & mask;
        }
        if (first_with[slot]) {
            bias->size_number[level] = bias->size_number[first_with[slot] - 1];
        } else {
            first_with[slot] = (uint32_t)level + 1;
            bias->size_number[level] = (uint32_t)bias->distinct_sizes;
            bias->stencils[bias->distinct_sizes++] = stencil_at(bias, sizes[level]);
        }
    }
    bool numbered = first_with != NULL;
    free(first_with);
    return numbered;
}

static bool list_occurring(lr_mia_bias *bias, size_t guesses)
{
    size_t *last_level = calloc(bias->distinct_sizes, sizeof *last_level); /* 1 + it */
    bias->occurring =
        lr_allocate(lr_min(guesses, bias->distinct_sizes) * bias->levels, sizeof *bias->occurring);
    bias->level_ends = lr_allocate(bias->levels, sizeof *bias->level_ends);
    bool listed = last_level && bias->occurring && bias->level_ends;
    for (size_t level = 0, count = 0; listed && level < bias->levels; level++) {
        for (size_t guess = 0; guess < guesses; guess++) {
            uint32_t number = bias->size_number[guess * bias->levels + level];
            if (last_level[number] != level + 1) {
                last_level[number] = level + 1;
                bias->occurring[count++] = number;
            }
        }
        bias->level_ends[level] = count;
    }
    free(last_level);
    return listed;
}

typedef struct {
    lr_mia_bias *bias;
    const lr_nlogn *nlogn;
    bool needed[LR_BIAS_MOST_NODES + LR_BIAS_STENCIL];
} filling;

/* e is symmetric, so of two needed nodes the lower one's task fills both entries. */
static lr_status fill_column(void *shared, size_t m, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const filling *job = shared;
    const lr_mia_bias *bias = job->bias;
    for (size_t a = 0; job->needed[m] && a < bias->node_count; a++) {
        if (a >= m || !job->needed[a]) {
            double e = cell_bias(job->nlogn, bias->traces, bias->nodes[a], bias->nodes[m]);
            bias->table[a * row_length(bias) + m] = e;
            if (job->needed[a]) {
                bias->table[m * row_length(bias) + a] = e;
            }
        }
    }
    return LR_OK;
}

static lr_status fill_table(lr_mia_bias *bias, const lr_nlogn *nlogn, const lr_resources *resources,
                            lr_error *error)
{
    filling job = {.bias = bias, .nlogn = nlogn};
    for (size_t i = 0; i < bias->distinct_sizes; i++) {
        for (size_t j = 0; j < LR_BIAS_STENCIL; j++) {
            job.needed[bias->stencils[i].first + j] |= bias->stencils[i].weights[j] != 0;
        }
    }
    return lr_parallel(resources, bias->node_count, fill_column, &job, error);
}

lr_status lr_mia_bias_create(const lr_nlogn *nlogn, size_t traces, const uint32_t *level_sizes,
                             size_t guesses, size_t levels, const lr_resources *resources,
                             lr_mia_bias *bias, lr_error *error)
{
    *bias = (lr_mia_bias){.traces = traces, .levels = levels};
    size_t sizes = guesses * levels;
    for (size_t node = 0; node + node / 32 < traces; node += lr_max(1, node / 16)) {
        bias->nodes[bias->node_count++] = node;
    }
    bias->nodes[bias->node_count++] = traces;
    bias->table = lr_allocate_zeroed(bias->node_count * row_length(bias), sizeof *bias->table);
    bias->stencils = lr_allocate(lr_min(sizes, traces + 1), sizeof *bias->stencils);
    bias->size_number = lr_allocate(sizes, sizeof *bias->size_number);
    lr_status status = bias->table && bias->stencils && bias->size_number &&
                               number_sizes(bias, level_sizes, sizes) &&
                               list_occurring(bias, guesses)
                           ? fill_table(bias, nlogn, resources, error)
                           : LR_OUT_OF_MEMORY(error);
    if (status != LR_OK) {
        lr_mia_bias_free(bias);
    }
    return status;
}

void lr_mia_bias_free(lr_mia_bias *bias)
{
    free(bias->table);
    free(bias->stencils);
    free(bias->size_number);
    free(bias->occurring);
    free(bias->level_ends);
    *bias = (lr_mia_bias){0};
}

void lr_mia_bias_for_bins(const lr_mia_bias *bias, const size_t *bin_sizes, size_t bins,
                          double *by_size)
{
    double by_node[LR_BIAS_MOST_NODES + LR_BIAS_STENCIL] = {0};
    for (size_t bin = 0; bin < bins; bin++) {
        lr_bias_stencil stencil = stencil_at(bias, lr_min(bin_sizes[bin], bias->traces));
        for (size_t i = 0; i < LR_BIAS_STENCIL && stencil.weights[i] != 0; i++) {
            const double *row = bias->table + (stencil.first + i) * row_length(bias);
            for (size_t m = 0; m < bias->node_count; m++) {
                by_node[m] += stencil.weights[i] * row[m];
            }
        }
    }
    for (size_t size = 0; size < bias->distinct_sizes; size++) {
        const lr_bias_stencil *stencil = &bias->stencils[size];
        double sum = 0;
        for (size_t i = 0; i < LR_BIAS_STENCIL; i++) {
            sum += stencil->weights[i] * by_node[stencil->first + i];
        }
        by_size[size] = sum;
    }
}

double lr_mia_least_bias(const lr_mia_bias *bias, const double *by_size)
{
    double sum = 0;
    for (size_t level = 0, i = 0; level < bias->levels; level++) {
        double least = INFINITY;
        for (; i < bias->level_ends[level]; i++) {
            least = by_size[bias->occurring[i]] < least ? by_size[bias->occurring[i]] : least;
        }
        sum += least;
    }
    return sum;
}
