#include "stats/bins.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/samples.h"
#include "base/sizes.h"
#include "stats/tile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In standard deviations. The automatic rule's cells are 1.5 wide, on four shifted grids. */
#define FINE_BIN_WIDTH 0.375

lr_status lr_bins_check(lr_bins bins, lr_error *error)
{
    if (bins.rule == LR_BINS_COUNT && (bins.count < 2 || bins.count > LR_MAX_BINS)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the number of bins must be from 2 to %d",
                       LR_MAX_BINS);
    }
    if (bins.rule == LR_BINS_WIDTH && !(bins.width >= 1e-100 && bins.width <= 1e100)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the width of a bin must be from 1e-100 to 1e100");
    }
    return (unsigned)bins.rule <= LR_BINS_WIDTH
               ? LR_OK
               : LR_FAIL(error, LR_BAD_ARGUMENT, "unknown rule for bins");
}

lr_status lr_bins_parse(const char *text, lr_bins *bins, lr_error *error)
{
    static const char width[] = "width:";
    if (strcmp(text, "auto") == 0 || strcmp(text, "distinct") == 0) {
        *bins = (lr_bins){.rule = text[0] == 'a' ? LR_BINS_AUTO : LR_BINS_DISTINCT};
        return LR_OK;
    }
    char *end;
    if (strncmp(text, width, strlen(width)) == 0) {
        *bins = (lr_bins){.rule = LR_BINS_WIDTH, .width = strtod(text + strlen(width), &end)};
    } else {
        *bins = (lr_bins){.rule = LR_BINS_COUNT, .count = strtoul(text, &end, 10)};
    }
    if (*end || end == text) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "unknown bins '%s': use auto, distinct, a count or width:W", text);
    }
    return lr_bins_check(*bins, error);
}

size_t lr_bins_with_edges(lr_bins bins)
{
    return bins.rule == LR_BINS_AUTO ? LR_LAYER_BINS : bins.rule == LR_BINS_COUNT ? bins.count : 0;
}

enum { SPREADS_AT_ONCE = 256 };

/* Differences from the first trace lose nothing to an offset, and keep a flat sample exact. */
static void measure_block(lr_matrix block, lr_spread *spreads)
{
    enum { N = SPREADS_AT_ONCE };
    double first[N], low[N], high[N], values[N];
    double total[N] = {0}, squares[N] = {0};
    lr_to_doubles(block.data, block.type, block.columns, first);
    memcpy(low, first, block.columns * sizeof *low);
    memcpy(high, first, block.columns * sizeof *high);
    for (size_t row = 1; row < block.rows; row++) {
        lr_to_doubles(lr_matrix_row(block, row), block.type, block.columns, values);
        for (size_t i = 0; i < block.columns; i++) {
            double difference = values[i] - first[i];
            total[i] += difference;
            squares[i] += difference * difference;
            low[i] = values[i] < low[i] ? values[i] : low[i];
            high[i] = values[i] > high[i] ? values[i] : high[i];
        }
    }
    double rows = (double)block.rows;
    for (size_t i = 0; i < block.columns; i++) {
        double variance = (squares[i] - total[i] * total[i] / rows) / rows;
        spreads[i] =
            (lr_spread){first[i] + total[i] / rows, sqrt(fmax(variance, 0)), low[i], high[i]};
    }
}

typedef struct {
    lr_matrix pilot;
    lr_spread *spreads;
} measuring;

static lr_status measure_part(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const measuring *job = shared;
    size_t first = index * SPREADS_AT_ONCE;
    lr_range columns = {first, lr_min(first + SPREADS_AT_ONCE, job->pilot.columns)};
    measure_block(lr_matrix_block(job->pilot, (lr_range){0, job->pilot.rows}, columns),
                  job->spreads + first);
    return LR_OK;
}

lr_status lr_spreads_measure_with(lr_matrix pilot, const lr_resources *resources,
                                  lr_spread *spreads, lr_error *error)
{
    if (pilot.rows == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "the pilot has no traces");
    }
    LR_TRY(lr_samples_check(pilot, 0, 0, resources, error));
    return lr_parallel(resources, lr_divide_up(pilot.columns, SPREADS_AT_ONCE), measure_part,
                       &(measuring){pilot, spreads}, error);
}

lr_status lr_spreads_measure(lr_matrix pilot, lr_spread *spreads, lr_error *error)
{
    return lr_spreads_measure_with(pilot, &(lr_resources){.threads = 1}, spreads, error);
}

/* The least value of bin `bin`, which is not the first. */
static double lower_edge(lr_bins bins, lr_spread spread, size_t bin)
{
    double count = (double)lr_bins_with_edges(bins);
    double from_middle = (double)bin - count / 2;
    if (spread.minimum == spread.maximum) {
        /* Nothing gives a scale; later values are still told apart as below, equal and above. */
        return from_middle < 0 ? spread.minimum : nextafter(spread.minimum, INFINITY);
    }
    if (bins.rule == LR_BINS_AUTO) {
        return spread.mean + from_middle * FINE_BIN_WIDTH * spread.deviation;
    }
    return spread.minimum + (double)bin * ((spread.maximum - spread.minimum) / count);
}

lr_status lr_edges_create(lr_bins bins, const lr_spread *spreads, size_t samples, lr_type type,
                          lr_edges *edges, lr_error *error)
{
    size_t count = lr_bins_with_edges(bins) - 1;
    *edges = (lr_edges){.count = count,
                        .edges = lr_allocate_zeroed(count * LR_WORDS, sizeof(double)),
                        .limits = lr_allocate_zeroed(count, sizeof(lr_words))};
    if (!edges->edges || !edges->limits) {
        lr_edges_free(edges);
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t lane = 0; lane < samples; lane++) {
            double edge = lower_edge(bins, spreads[lane], i + 1);
            double limit = ceil(edge) - 1 - lr_coding_of_type(type).low;
            edges->edges[i * LR_WORDS + lane] = edge;
            /* No word exceeds UINT16_MAX; an edge that all of them pass goes into the base. */
            edges->limits[i].lane[lane] =
                limit >= 0 && limit < UINT16_MAX ? (uint16_t)limit : UINT16_MAX;
            edges->base.lane[lane] += limit < 0;
        }
    }
    return LR_OK;
}

void lr_edges_free(lr_edges *edges)
{
    free(edges->edges);
    free(edges->limits);
}

void lr_edges_apply(const lr_edges *edges, const lr_kernels *kernels, lr_matrix block,
                    lr_words *bins)
{
    if (block.type <= LR_U16) {
        lr_tile_pack_words(block, bins);
        kernels->bin_words(bins, block.rows, &edges->base, edges->limits, edges->count);
        return;
    }
    enum { ROWS = 128 };
    _Alignas(LR_LINE) double values[ROWS * LR_WORDS];
    for (size_t row = 0; row < block.rows; row += ROWS) {
        lr_matrix part = lr_matrix_rows(block, (lr_range){row, lr_min(row + ROWS, block.rows)});
        lr_tile_pack_doubles(part, LR_WORDS, values);
        kernels->bin_doubles(values, part.rows, edges->edges, edges->count, bins + row);
    }
}
