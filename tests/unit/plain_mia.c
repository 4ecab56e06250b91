#include "plain_mia.h"

#include "base/error.h"
#include "base/memory.h"
#include "targets/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The traces under one guess: x is a trace's bin, and y the level that is predicted for it. */
typedef struct {
    size_t traces, bins, levels;
    const uint16_t *x;
    uint8_t *y;
    size_t *n_xy; /* (levels, bins) */
    size_t *n_x;
    size_t n_y[LR_MAX_VALUES];
} histogram;

static void predict(const lr_observations *seen, const lr_label *labels, size_t guess, uint8_t *y)
{
    const lr_target *target = seen->target;
    const size_t traces = seen->texts.rows;
    if (lr_target_is_distance(target)) {
        for (size_t i = 0; i < traces; i++) {
            unsigned value = lr_target_value(target, seen->subkey, labels[i], guess);
            y[i] = target->level_of_value[value];
        }
        return;
    }
    /* Reading the table's column in place would miss the cache, and flatter the fast path. */
    uint8_t level[LR_MAX_INPUTS] = {0};
    for (size_t input = 0; input < target->inputs; input++) {
        level[input] = lr_target_levels(target, seen->subkey, input)[guess];
    }
    for (size_t i = 0; i < traces; i++) {
        y[i] = level[labels[i]];
    }
}

/* As printed, the algorithm goes on counting where the previous guess stopped. */
static void count(histogram *h)
{
    memset(h->n_xy, 0, h->levels * h->bins * sizeof *h->n_xy);
    memset(h->n_x, 0, h->bins * sizeof *h->n_x);
    memset(h->n_y, 0, sizeof h->n_y);
    const histogram sizes = *h; /* a copy, which the compiler knows that counting leaves alone */
    for (size_t i = 0; i < sizes.traces; i++) {
        h->n_xy[h->y[i] * sizes.bins + h->x[i]]++;
    }
    for (size_t y = 0; y < h->levels; y++) {
        for (size_t x = 0; x < h->bins; x++) {
            h->n_x[x] += h->n_xy[y * h->bins + x];
            h->n_y[y] += h->n_xy[y * h->bins + x];
        }
    }
}

static double mutual_information(const histogram *h)
{
    const double q = (double)h->traces;
    double sum = 0;
    for (size_t y = 0; y < h->levels; y++) {
        for (size_t x = 0; x < h->bins; x++) {
            double p_xy = (double)h->n_xy[y * h->bins + x] / q;
            double p_x = (double)h->n_x[x] / q;
            double p_y = (double)h->n_y[y] / q;
            /* The printed test, of p_x and p_y, lets 0 log 0 through. */
            if (p_xy > 0) {
                sum += p_xy * log2(p_xy / (p_x * p_y));
            }
        }
    }
    return sum;
}

static double likelihood(const histogram *h)
{
    double sum = 0;
    for (size_t i = 0; i < h->traces; i++) {
        sum += log2((double)h->n_xy[h->y[i] * h->bins + h->x[i]] / (double)h->n_y[h->y[i]]);
    }
    return sum;
}

static lr_status score_guesses(const lr_observations *seen, double (*score)(const histogram *),
                               double *scores, lr_error *error)
{
    histogram h = {.traces = seen->texts.rows,
                   .bins = seen->bin_count,
                   .levels = seen->target->levels,
                   .x = seen->bins};
    h.y = lr_allocate(h.traces, 1);
    h.n_xy = lr_allocate(h.bins, h.levels * sizeof *h.n_xy);
    h.n_x = lr_allocate(h.bins, sizeof *h.n_x);
    lr_label *labels = lr_allocate(h.traces, sizeof *labels);
    bool allocated = h.y && h.n_xy && h.n_x && labels;
    if (allocated) {
        lr_target_read_labels(seen->target, seen->subkey, seen->texts, labels);
        for (size_t guess = 0; guess < seen->target->info.guesses; guess++) {
            predict(seen, labels, guess, h.y);
            count(&h);
            scores[guess] = score(&h);
        }
    }
    free(h.y);
    free(h.n_xy);
    free(h.n_x);
    free(labels);
    return allocated ? LR_OK : LR_OUT_OF_MEMORY(error);
}

lr_status lr_standard_mia(const lr_observations *observations, double *information, lr_error *error)
{
    return score_guesses(observations, mutual_information, information, error);
}

lr_status lr_universal_likelihood(const lr_observations *observations, double *log2_likelihood,
                                  lr_error *error)
{
    return score_guesses(observations, likelihood, log2_likelihood, error);
}
