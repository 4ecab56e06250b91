#include "stats/counts.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/tile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t edge_layers(lr_bins bins)
{
    return lr_divide_up(lr_bins_with_edges(bins), LR_LAYER_BINS);
}

static size_t most_values(lr_bins bins)
{
    return bins.rule == LR_BINS_AUTO    ? LR_AUTO_MOST_VALUES
           : bins.rule == LR_BINS_COUNT ? 0
                                        : LR_MAX_BINS;
}

size_t lr_counts_bytes_per_sample(const lr_target *target, lr_bins bins, size_t traces)
{
    lr_grouping grouping = lr_grouping_for_counts(target);
    size_t likely_values = lr_min(lr_min(most_values(bins), traces), 256);
    if (bins.rule == LR_BINS_AUTO && traces >= LR_PILOT_TRACES) {
        likely_values = 0; /* most samples have shown too many by then */
    }
    size_t layers = edge_layers(bins) + lr_divide_up(likely_values, LR_LAYER_BINS);
    return grouping.partitions * grouping.classes * layers * lr_bit_length(traces) *
           sizeof(uint16_t);
}

static size_t layer_bytes(const lr_counts *self, unsigned planes)
{
    return lr_class_count(&self->base) * planes * sizeof(lr_words);
}

static unsigned planes_needed(const lr_counts *self)
{
    size_t digits = 0;
    for (size_t c = 0; c < lr_class_count(&self->base); c++) {
        digits |= self->base.class_sizes[c];
    }
    return lr_bit_length(digits);
}

/* Replaces `*layer`, which may be NULL with no planes, by one with more planes. */
static lr_status deepen(lr_counts *self, lr_count_strip *strip, lr_words **layer,
                        unsigned old_planes, unsigned planes, lr_error *error)
{
    lr_words *deeper = strip->claimed;
    strip->claimed = NULL;
    if (!deeper) {
        LR_TRY(lr_accumulator_allocate(&self->base, layer_bytes(self, planes), (void **)&deeper,
                                       error));
    }
    memset(deeper, 0, layer_bytes(self, planes));
    for (size_t c = 0; old_planes && c < lr_class_count(&self->base); c++) {
        memcpy(deeper + c * planes, *layer + c * old_planes, old_planes * sizeof *deeper);
    }
    lr_accumulator_deallocate(&self->base, *layer, layer_bytes(self, old_planes));
    *layer = deeper;
    return LR_OK;
}

static lr_status count_value_layers(const lr_counts *self, size_t strip, size_t *layers,
                                    lr_error *error)
{
    *layers = 0;
    for (size_t lane = 0; lane < LR_WORDS; lane++) {
        const lr_value_index *index = &self->strips[strip].values[lane];
        if (index->overflowed && self->bins.rule != LR_BINS_AUTO) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "sample %zu falls into more than the limit of %d bins: choose wider "
                           "bins, a count, or auto",
                           self->base.first_sample + strip * LR_WORDS + lane, LR_MAX_BINS);
        }
        *layers = lr_max(*layers, lr_divide_up(index->count, LR_LAYER_BINS));
    }
    return LR_OK;
}

lr_status lr_counts_make_room(lr_counts *counts, size_t strip, lr_error *error)
{
    lr_count_strip *room = &counts->strips[strip];
    size_t layers;
    LR_TRY(count_value_layers(counts, strip, &layers, error));
    layers += counts->edge_layers;
    if (!room->layers) {
        room->layers =
            calloc(counts->edge_layers + counts->most_values / LR_LAYER_BINS, sizeof(lr_words *));
        if (!room->layers) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    while (room->layer_count > layers) { /* their samples have since shown too many values */
        lr_words **unused = &room->layers[--room->layer_count];
        lr_accumulator_deallocate(&counts->base, *unused, layer_bytes(counts, room->planes));
        *unused = NULL;
    }
    unsigned planes = planes_needed(counts);
    for (size_t i = 0; planes > room->planes && i < room->layer_count; i++) {
        LR_TRY(deepen(counts, room, &room->layers[i], room->planes, planes, error));
    }
    room->planes = planes;
    for (; room->layer_count < layers; room->layer_count++) {
        LR_TRY(deepen(counts, room, &room->layers[room->layer_count], 0, planes, error));
    }
    return LR_OK;
}

typedef struct {
    lr_words bins[LR_TILE_ROWS + 1], bits[LR_TILE_ROWS + 1];
    double samples[LR_TILE_ROWS * LR_WORDS]; /* of any type */
} workspace;

typedef struct {
    lr_counts *self;
    const lr_batch *batch;
    lr_kernels kernels;
    workspace *workspaces;
} update;

static bool numbers_values(const lr_counts *self, const lr_count_strip *strip, size_t columns)
{
    size_t lane = 0;
    while (lane < columns && strip->values[lane].overflowed) {
        lane++;
    }
    return self->most_values && lane < columns;
}

static lr_status number_values(lr_counts *self, lr_count_strip *strip, lr_matrix block,
                               lr_words *bins, lr_error *error)
{
    enum { ROWS = 128 };
    double values[ROWS * LR_WORDS];
    for (size_t row = 0; row < block.rows && numbers_values(self, strip, block.columns);
         row += ROWS) {
        lr_matrix part = lr_matrix_rows(block, (lr_range){row, lr_min(row + ROWS, block.rows)});
        lr_tile_pack_doubles(part, LR_WORDS, values);
        for (size_t i = 0; self->bins.rule == LR_BINS_WIDTH && i < part.rows * LR_WORDS; i++) {
            values[i] = floor(values[i] / self->bins.width);
        }
        memset(bins + row, 0xff, part.rows * sizeof *bins);
        for (size_t lane = 0; lane < block.columns; lane++) {
            if (!lr_value_index_number(&strip->values[lane], self->most_values, values + lane,
                                       part.rows, LR_WORDS, (uint16_t *)(bins + row) + lane)) {
                return LR_OUT_OF_MEMORY(error);
            }
        }
    }
    return LR_OK;
}

static void count_layers(const update *job, size_t chunk, workspace *space,
                         const lr_count_strip *strip, lr_range layers, lr_packing *next)
{
    const lr_grouping *grouping = job->batch->grouping;
    size_t rows = lr_range_length(lr_batch_rows(job->batch, chunk));
    lr_packing_pace(next, lr_range_length(layers) * lr_class_count(&job->self->base));
    for (size_t layer = layers.begin; layer < layers.end; layer++) {
        lr_words *bits =
            layer + 1 == layers.end ? space->bins : space->bits; /* in place if it can be */
        job->kernels.one_hot(space->bins, rows, (unsigned)(layer - layers.begin) * LR_LAYER_BINS,
                             bits);
        bits[LR_PADDING_ROW] = (lr_words){0};
        for (size_t partition = 0; partition < grouping->partitions; partition++) {
            job->kernels.count_classes(bits, lr_batch_partition(job->batch, chunk, partition),
                                       strip->layers[layer] +
                                           partition * grouping->classes * strip->planes,
                                       strip->planes, next);
        }
    }
}

/* Starts to copy a chunk's samples, if the batch has that chunk. */
static lr_matrix start_copy(const update *job, size_t strip, size_t chunk, workspace *space,
                            lr_packing *copy)
{
    lr_matrix block = chunk < job->batch->chunks
                          ? lr_batch_block(job->batch, chunk, strip * LR_WORDS, LR_WORDS)
                          : (lr_matrix){0};
    return lr_packing_start_copy(copy, block, space->samples);
}

/* The next chunk is copied during the last layers, when this one's samples have all become bins. */
static lr_status add_chunks(const update *job, size_t index, const lr_edges *edges,
                            workspace *space, lr_error *error)
{
    lr_counts *self = job->self;
    lr_count_strip *strip = &self->strips[index];
    lr_matrix block = lr_batch_block(job->batch, 0, index * LR_WORDS, LR_WORDS);
    lr_packing next;
    start_copy(job, index, job->batch->chunks, space, &next); /* nothing yet */
    for (size_t chunk = 0; chunk < job->batch->chunks; chunk++) {
        LR_TRY(number_values(self, strip, block, space->bins, error));
        LR_TRY(lr_counts_make_room(self, index, error));
        lr_range layers = {self->edge_layers, strip->layer_count};
        if (self->edge_layers) {
            count_layers(job, chunk, space, strip, layers, &next);
            lr_edges_apply(edges, &job->kernels, block, space->bins);
            layers = (lr_range){0, self->edge_layers};
        }
        block = start_copy(job, index, chunk + 1, space, &next);
        count_layers(job, chunk, space, strip, layers, &next);
        lr_packing_finish(&next);
    }
    return LR_OK;
}

static lr_status add_strip(void *shared, size_t index, unsigned worker, lr_error *error)
{
    const update *job = shared;
    const lr_counts *self = job->self;
    size_t first = index * LR_WORDS;
    lr_edges edges = {0};
    if (self->edge_layers) {
        LR_TRY(lr_edges_create(self->bins, self->spreads + first,
                               lr_min(LR_WORDS, self->base.samples - first), self->base.type,
                               &edges, error));
    }
    lr_status status = add_chunks(job, index, &edges, &job->workspaces[worker], error);
    lr_edges_free(&edges);
    return status;
}

static lr_status claim_first_layers(lr_counts *self, lr_claim claim, lr_error *error)
{
    size_t bytes = layer_bytes(self, planes_needed(self));
    for (size_t i = 0; i < self->strip_count && claim.pages_left > 0; i++) {
        LR_TRY(lr_accumulator_allocate(&self->base, bytes, &self->strips[i].claimed, error));
        lr_claim_pages(&claim, self->strips[i].claimed, bytes);
    }
    return LR_OK;
}

static lr_status add(lr_accumulator *base, const lr_batch *batch, const lr_resources *resources,
                     lr_error *error)
{
    lr_counts *self = (lr_counts *)base;
    unsigned workers = lr_worker_count(resources, self->strip_count);
    lr_claim claim = lr_claim_for(workers);
    update job = {self, batch, lr_kernels_in_use(), lr_allocate(workers, sizeof(workspace))};
    lr_claim_pages(&claim, job.workspaces, workers * sizeof(workspace));
    lr_status status = job.workspaces ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && base->traces == 0) {
        status = claim_first_layers(self, claim, error);
    }
    if (status == LR_OK) {
        status = lr_parallel(resources, self->strip_count, add_strip, &job, error);
    }
    free(job.workspaces);
    return status;
}

static void release(lr_accumulator *base)
{
    lr_counts *self = (lr_counts *)base;
    for (size_t i = 0; self->strips && i < self->strip_count; i++) {
        lr_count_strip *strip = &self->strips[i];
        for (size_t layer = 0; layer < strip->layer_count; layer++) {
            free(strip->layers[layer]);
        }
        for (size_t lane = 0; lane < LR_WORDS; lane++) {
            lr_value_index_free(&strip->values[lane]);
        }
        free(strip->layers);
        free(strip->claimed);
    }
    free(self->strips);
    free(self->spreads);
}

const lr_accumulator_kind lr_counts_kind = {"counts",        add,     lr_counts_merge,
                                            lr_counts_write, release, NULL};

static bool set_up(lr_counts *self, lr_bins bins, const lr_spread *spreads)
{
    lr_writer *settings = &self->base.settings;
    self->bins = bins;
    self->edge_layers = edge_layers(bins);
    self->most_values = most_values(bins);
    self->strip_count = lr_divide_up(self->base.samples, LR_WORDS);
    self->strips = calloc(self->strip_count, sizeof *self->strips);
    lr_write_number(settings, bins.rule);
    lr_write_number(settings, lr_bins_with_edges(bins));
    lr_write(settings, &bins.width, bins.rule == LR_BINS_WIDTH ? sizeof bins.width : 0);
    if (self->edge_layers) {
        size_t bytes = self->base.samples * sizeof *spreads;
        self->spreads = malloc(bytes);
        if (!self->spreads) {
            return false;
        }
        lr_write(settings, memcpy(self->spreads, spreads, bytes), bytes);
    }
    return self->strips && !settings->failed;
}

lr_status lr_counts_create(const lr_target *target, lr_type type, size_t samples, lr_bins bins,
                           const lr_spread *spreads, lr_accumulator **counts, lr_error *error)
{
    LR_TRY(lr_bins_check(bins, error));
    if (edge_layers(bins) && !spreads) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "automatic and counted bins need the spreads of a pilot");
    }
    lr_accumulator *created;
    LR_TRY(lr_accumulator_create(&lr_counts_kind, sizeof(lr_counts), target,
                                 lr_grouping_for_counts(target), type, samples, &created, error));
    if (!set_up((lr_counts *)created, bins, spreads)) {
        lr_accumulator_free(created);
        return LR_OUT_OF_MEMORY(error);
    }
    *counts = created;
    return LR_OK;
}

void lr_counts_unslice(const lr_counts *counts, const lr_kernels *kernels, size_t sample,
                       size_t count, size_t layer, size_t partition, lr_bin_counts *out)
{
    const lr_count_strip *strip = &counts->strips[sample / LR_WORDS];
    size_t classes = counts->base.grouping.classes;
    kernels->unslice(strip->layers[layer] + partition * classes * strip->planes, strip->planes,
                     classes, sample % LR_WORDS, count, out);
}
