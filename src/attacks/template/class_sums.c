#include "attacks/template/class_sums.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/feed.h"
#include "stats/sums.h"

#include <stdlib.h>
#include <string.h>

/* A *stretch* is the samples of one longest cell. These are the moments of its longer cells, about
 * the first trace. */
typedef struct {
    _Alignas(LR_LINE) double origins[LR_LONGEST_CELL];
    double totals[LR_CELLS], squares[LR_CELLS];
} stretch;

/* One worker's room for one subkey. */
typedef struct {
    lr_panel by_label[LR_SCALES][LR_CLASSES], raw[LR_CLASSES], clean[LR_CLASSES];
} room;

struct lr_class_sums {
    lr_profile *profile;
    lr_resources resources;
    lr_kernels kernels;
    lr_target labels;
    size_t most_stretches;
    lr_range held; /* the stretches that are summed */
    lr_accumulator *accumulator;
    stretch *stretches;
    room *rooms; /* (workers, subkeys) */

    lr_matrix batch;
    const bool *wanted;
    lr_cell_visitor *visitor;
    void *shared;
};

size_t lr_class_sums_bytes(void)
{
    return sizeof(double) * LR_CLASSES * LR_LONGEST_CELL;
}

static size_t stretch_count(const lr_class_sums *self)
{
    return lr_divide_up(lr_range_length(self->profile->selection.samples), LR_LONGEST_CELL);
}

/* The sums get half the memory, the feed a quarter, and the workers a quarter. */
lr_status lr_class_sums_create(lr_profile *profile, const lr_resources *resources,
                               lr_class_sums **sums, lr_error *error)
{
    lr_class_sums *self = *sums = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    size_t limit = lr_memory_limit(resources), subkeys = profile->subkeys;
    size_t for_a_worker = subkeys * sizeof(room) + (size_t)LR_TILES_AT_ONCE * LR_TILE_BYTES;
    self->profile = profile;
    self->resources = lr_copy_resources(resources);
    self->resources.threads = lr_worker_count(resources, limit / 4 / for_a_worker);
    self->kernels = lr_kernels_in_use();
    lr_target_for_labels(subkeys, LR_CLASSES, &self->labels);
    self->most_stretches =
        lr_min(lr_max(limit / 2 / subkeys / lr_class_sums_bytes(), 1), stretch_count(self));
    self->stretches = lr_allocate(self->most_stretches, sizeof(stretch));
    self->rooms = lr_allocate(lr_worker_count(&self->resources, self->most_stretches) * subkeys,
                              sizeof(room));
    return self->stretches && self->rooms ? LR_OK : LR_OUT_OF_MEMORY(error);
}

void lr_class_sums_free(lr_class_sums *sums)
{
    if (sums) {
        lr_accumulator_free(sums->accumulator);
        free(sums->stretches);
        free(sums->rooms);
        free(sums);
    }
}

static lr_status add_to_stretch(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const lr_class_sums *self = shared;
    stretch *own = &self->stretches[index];
    size_t first = index * LR_LONGEST_CELL;
    lr_range columns = {first, lr_min(first + LR_LONGEST_CELL, self->batch.columns)};
    lr_matrix block = lr_matrix_block(self->batch, (lr_range){0, self->batch.rows}, columns);
    if (self->accumulator->traces == 0) {
        *own = (stretch){0};
        lr_to_doubles(block.data, block.type, block.columns, own->origins);
    }
    self->kernels.sum_cells(block, own->origins, own->totals, own->squares);
    return LR_OK;
}

static lr_status add_batches(lr_class_sums *self, lr_feed *feed, lr_error *error)
{
    LR_TRY(lr_feed_open(feed, error));
    for (;;) {
        const lr_feed_slot *slot;
        LR_TRY(lr_feed_next(feed, &slot, error));
        if (!slot) {
            return LR_OK;
        }
        self->batch = slot->traces;
        LR_TRY(lr_parallel(&self->resources, lr_range_length(self->held), add_to_stretch, self,
                           error));
        lr_status status = lr_accumulator_add(self->accumulator, slot->traces, slot->texts,
                                              &self->resources, error);
        if (status == LR_BAD_INPUT || status == LR_NO_MEMORY) {
            lr_error_prefix(error, "%s", feed->traces->name);
        }
        LR_TRY(status);
        if (!self->wanted) {
            double done = (double)(lr_range_length(self->held) * self->accumulator->traces) /
                          (double)lr_range_length(feed->rows);
            done = (done + (double)self->held.begin) / (double)stretch_count(self);
            lr_report_progress(&self->resources, 0.4 * done);
        }
    }
}

static lr_status hold(lr_class_sums *self, lr_range stretches, lr_error *error)
{
    const lr_selection *all = &self->profile->selection;
    size_t first = all->samples.begin;
    lr_feed feed = {.traces = all->traces,
                    .texts = &self->profile->labels,
                    .rows = all->rows,
                    .samples = {first + stretches.begin * LR_LONGEST_CELL,
                                lr_min(first + stretches.end * LR_LONGEST_CELL, all->samples.end)},
                    .threads = self->resources.threads};
    size_t samples = lr_range_length(feed.samples);
    size_t fitting =
        lr_memory_limit(&self->resources) / 4 / lr_feed_row_bytes(feed.traces, feed.texts, samples);
    feed.batch_rows = lr_min(lr_min(lr_max(fitting, 1), LR_TILE_ROWS), lr_range_length(feed.rows));
    self->held = stretches;
    lr_accumulator_free(self->accumulator);
    self->accumulator = NULL;
    LR_TRY(lr_sums_create(&self->labels, feed.traces->type, samples, 0, &self->accumulator, error));
    lr_status status = add_batches(self, &feed, error);
    lr_feed_close(&feed);
    return status;
}

/* From sums by text to sums by class. See lr_labelling. */
static void fold_texts(const lr_kernels *kernels, const lr_labelling *labelling,
                       const lr_panel *by_text, room *own)
{
    memset(own->raw, 0, sizeof own->raw);
    for (size_t text = 0; text < LR_CLASSES; text++) {
        for (size_t i = 0; i < LR_PANEL; i++) {
            own->raw[labelling->class_of[text]].lane[i] += by_text[text].lane[i];
        }
    }
    lr_panel probed[LR_TEXT_BITS];
    kernels->multiply_panels(by_text, LR_CLASSES, labelling->probes_by_text[0], LR_TEXT_BITS,
                             LR_TEXT_BITS, probed);
    kernels->multiply_panels(probed, LR_TEXT_BITS, labelling->effects[0], LR_CLASSES, LR_CLASSES,
                             own->clean);
    kernels->add_scaled(own->clean, -1, own->raw, LR_CLASSES);
}

static void visit_panel(const lr_class_sums *self, room *rooms, lr_cell_panel *panel)
{
    for (size_t subkey = 0; subkey < self->profile->subkeys; subkey++) {
        const lr_labelling *labelling = &self->profile->of[subkey];
        room *own = &rooms[subkey];
        panel->raw[subkey] = panel->clean[subkey] = own->by_label[panel->scale];
        if (labelling->by_text) {
            fold_texts(&self->kernels, labelling, own->by_label[panel->scale], own);
            panel->raw[subkey] = own->raw;
            panel->clean[subkey] = own->clean;
        }
    }
    self->visitor(self->shared, panel);
}

/* A panel gives two cells of the next scale, so four of them fill one there. */
static void add_up(const lr_panel *restrict parts, size_t quarter, lr_panel *restrict sums)
{
    if (quarter == 0) {
        memset(sums, 0, LR_CLASSES * sizeof *sums);
    }
    for (size_t label = 0; label < LR_CLASSES; label++) {
        const double *lanes = parts[label].lane;
        sums[label].lane[2 * quarter] = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
        sums[label].lane[2 * quarter + 1] = (lanes[4] + lanes[5]) + (lanes[6] + lanes[7]);
    }
}

/* `first` counts the stretch's cells of that scale, which is above 0. */
static lr_panel inverse_variances(const stretch *own, size_t scale, size_t first, size_t count,
                                  double traces)
{
    size_t at = first + (LR_LONGEST_CELL - LR_LONGEST_CELL / lr_scale_length(scale - 1)) / 3;
    lr_panel inverses = {0};
    for (size_t i = 0; i < count; i++) {
        double mean = own->totals[at + i] / traces;
        double variance = own->squares[at + i] / traces - mean * mean;
        inverses.lane[i] = variance > LR_LEAST_VARIANCE ? 1 / variance : 0;
    }
    return inverses;
}

static lr_status visit_stretch(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    const lr_class_sums *self = shared;
    size_t subkeys = self->profile->subkeys, number = self->held.begin + index;
    if (self->wanted && !self->wanted[number]) {
        return LR_OK;
    }
    room *rooms = self->rooms + worker * subkeys;
    size_t samples = lr_min(self->accumulator->samples - index * LR_LONGEST_CELL, LR_LONGEST_CELL);
    double traces = (double)self->accumulator->traces;
    for (size_t first = 0; first < samples; first += LR_PANEL) {
        lr_sums_panel sums =
            lr_sums_open_panel(self->accumulator, (index * LR_LONGEST_CELL + first) / LR_PANEL);
        lr_cell_panel panel = {.kernels = &self->kernels};
        for (size_t i = 0; i < LR_PANEL; i++) {
            panel.inverse_variances.lane[i] = sums.inverse_variation.lane[i] * traces;
        }
        for (size_t subkey = 0; subkey < subkeys; subkey++) {
            lr_sums_centre(self->accumulator, &self->kernels, &sums, subkey,
                           rooms[subkey].by_label[0]);
            for (size_t label = 0; sums.width < LR_PANEL && label < LR_CLASSES; label++) {
                memset(rooms[subkey].by_label[0][label].lane + sums.width, 0,
                       (LR_PANEL - sums.width) * sizeof(double));
            }
        }
        /* Each panel that this one completes is visited too. */
        for (size_t at = first / LR_PANEL;; at /= 4, panel.scale++) {
            size_t length = lr_scale_length(panel.scale);
            panel.first = number * (LR_LONGEST_CELL / length) + at * LR_PANEL;
            panel.count = lr_min(lr_divide_up(samples, length) - at * LR_PANEL, LR_PANEL);
            if (panel.scale > 0) {
                panel.inverse_variances = inverse_variances(&self->stretches[index], panel.scale,
                                                            at * LR_PANEL, panel.count, traces);
            }
            visit_panel(self, rooms, &panel);
            bool rises = panel.scale + 1 < LR_SCALES;
            for (room *own = rooms; rises && own < rooms + subkeys; own++) {
                add_up(own->by_label[panel.scale], at % 4, own->by_label[panel.scale + 1]);
            }
            if (!rises || (at % 4 < 3 && first + LR_PANEL < samples)) {
                break;
            }
        }
    }
    return LR_OK;
}

lr_status lr_class_sums_visit(lr_class_sums *sums, const bool *wanted, lr_cell_visitor *visitor,
                              void *shared, lr_error *error)
{
    size_t count = stretch_count(sums);
    sums->wanted = wanted;
    sums->visitor = visitor;
    sums->shared = shared;
    for (size_t first = 0; first < count;) {
        if (wanted && !wanted[first]) {
            first++;
            continue;
        }
        if (lr_range_length(sums->held) < count) {
            size_t end = lr_min(first + sums->most_stretches, count);
            while (wanted && !wanted[end - 1]) {
                end--;
            }
            LR_TRY(hold(sums, (lr_range){first, end}, error));
        }
        LR_TRY(
            lr_parallel(&sums->resources, lr_range_length(sums->held), visit_stretch, sums, error));
        first = sums->held.end;
    }
    return LR_OK;
}
