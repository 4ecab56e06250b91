#include "attacks/template/shares/share.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A wild sample must leave every sum finite. In standard deviations. */
#define CLIP_LIMIT 1e3

/* No template is trusted to have less noise than this share of its output's variance. */
#define LEAST_NOISE 0.01

typedef struct {
    lr_source labels_and_masks;
    lr_masking *masking;
    lr_share_pass pass;
    size_t first_sample;
    size_t *places; /* of each sample in use among the stream's columns */
    double *origin;
} reading;

static size_t place_of(const reading *self, size_t sample)
{
    return self->places[sample - self->first_sample];
}

static double sum_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static void filter(const reading *self, const lr_share *share, const double *values, size_t index,
                   lr_share_batch *out)
{
    for (size_t i = 0; i < share->point_count; i++) {
        lr_box box = share->points[i];
        size_t place = place_of(self, box.begin);
        double level = sum_of(self->origin + place, box.width) - box.mean;
        for (size_t row = 0; row < out->rows; row++) {
            out->points[index][row][i] =
                level + sum_of(values + row * out->stride + place, box.width);
        }
    }
    for (size_t row = 0; row < out->rows; row++) {
        for (size_t i = 0; i < share->filter_count; i++) {
            double output = cblas_ddot((int)share->point_count, share->filters[i], 1,
                                       out->points[index][row], 1);
            out->outputs[index][row][i] =
                fmax(fmin(output - share->offsets[i], CLIP_LIMIT), -CLIP_LIMIT);
        }
    }
}

static lr_status visit(void *shared, const lr_stream_batch *batch, size_t subkey, lr_error *error)
{
    (void)error;
    const reading *self = shared;
    const lr_share_pass *pass = &self->pass;
    size_t block = pass->visit_block ? place_of(self, pass->block.begin) : 0;
    if (pass->visit_block && subkey == self->masking->subkeys) {
        pass->visit_block(pass->shared, batch->values + block, batch->rows, batch->width);
        cblas_dcopy((int)lr_range_length(pass->block), self->origin + block, 1, pass->block_origin,
                    1);
        return LR_OK;
    }
    lr_masked_subkey *own = &self->masking->of[subkey];
    lr_share_batch *part = &own->batch;
    for (size_t first = 0; own->in_use && first < batch->rows; first += LR_SHARE_ROWS) {
        const double *values = batch->values + first * batch->width;
        part->texts = batch->texts;
        part->texts.data = lr_matrix_row(batch->texts, first);
        part->texts.rows = part->rows = lr_min(LR_SHARE_ROWS, batch->rows - first);
        part->block = values + block;
        part->stride = batch->width;
        for (size_t share = 0; share < LR_SHARES; share++) {
            filter(self, &own->shares[share], values, share, part);
        }
        pass->visit(pass->shared, part, subkey);
    }
    return LR_OK;
}

/* Only the feed may read a set's sources, so the masks come as part of its texts. */
static lr_status read_labels_and_masks(lr_source *source, lr_range rows, lr_range columns,
                                       void *out, lr_error *error)
{
    (void)columns; /* the feed reads whole rows */
    const lr_masking *masking = ((const reading *)source)->masking;
    lr_source *parts[] = {&masking->profile->labels, masking->masks};
    uint8_t bytes[LR_STREAM_ROWS * LR_SUBKEYS_AT_ONCE], *first = out;
    for (size_t i = 0; i < LR_COUNT_OF(parts); first += parts[i++]->columns) {
        size_t width = parts[i]->columns;
        LR_TRY(lr_source_read_bytes(parts[i], rows, bytes, error));
        for (size_t row = 0; row < lr_range_length(rows); row++) {
            memcpy(first + row * source->columns, bytes + row * width, width);
        }
    }
    return LR_OK;
}

static void mark(const reading *self, size_t begin, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        self->places[begin - self->first_sample + i] = 1;
    }
}

static lr_status read_traces(reading *self, size_t *columns, lr_error *error)
{
    lr_masking *masking = self->masking;
    bool any = false;
    for (size_t at = 0; at < masking->subkeys * LR_SHARES; at++) {
        const lr_masked_subkey *own = &masking->of[at / LR_SHARES];
        const lr_share *share = &own->shares[at % LR_SHARES];
        for (size_t i = 0; own->in_use && i < share->point_count; i++) {
            mark(self, share->points[i].begin, share->points[i].width);
        }
        any |= own->in_use;
    }
    mark(self, self->pass.block.begin, lr_range_length(self->pass.block));
    size_t width = 0;
    columns[0] = self->first_sample; /* a stream needs one, even if only its texts are wanted */
    for (size_t i = 0; i < lr_range_length(masking->profile->selection.samples); i++) {
        if (self->places[i]) {
            self->places[i] = width;
            columns[width++] = self->first_sample + i;
        }
    }
    lr_stream stream = {.columns = columns,
                        .width = lr_max(width, 1),
                        .origin = self->origin,
                        .task = visit,
                        .task_count = masking->subkeys + (self->pass.visit_block != NULL),
                        .shared = self};
    if (!any) {
        return LR_OK;
    }
    stream.selection = self->pass.attacked ? *self->pass.attacked : masking->profile->selection;
    if (!self->pass.attacked) {
        lr_source *labels = &masking->profile->labels;
        self->labels_and_masks = *labels;
        self->labels_and_masks.columns += masking->masks ? masking->masks->columns : 0;
        self->labels_and_masks.read = read_labels_and_masks;
        stream.selection.texts = masking->masks ? &self->labels_and_masks : labels;
    }
    return lr_stream_run(&stream, masking->resources, error);
}

lr_status lr_share_pass_run(lr_masking *masking, lr_share_pass pass, lr_error *error)
{
    lr_range samples = masking->profile->selection.samples;
    size_t count = lr_range_length(samples), *columns = lr_allocate(count, sizeof *columns);
    reading self = {.masking = masking,
                    .pass = pass,
                    .first_sample = samples.begin,
                    .places = lr_allocate_zeroed(count, sizeof(size_t)),
                    .origin = lr_allocate(count, sizeof(double))};
    lr_status status = columns && self.places && self.origin ? read_traces(&self, columns, error)
                                                             : LR_OUT_OF_MEMORY(error);
    free(columns);
    free(self.places);
    free(self.origin);
    return status;
}

typedef struct {
    const lr_masking *masking;
    double sums[LR_SUBKEYS_AT_ONCE][LR_SHARES][LR_MOST_FUNCTIONS];
} centring;

static void add_points(void *shared, const lr_share_batch *batch, size_t subkey)
{
    centring *self = shared;
    for (size_t index = 0; index < LR_SHARES; index++) {
        const lr_share *share = &self->masking->of[subkey].shares[index];
        for (size_t row = 0; row < batch->rows; row++) { /* not the outputs, which are clipped */
            cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)share->filter_count,
                        (int)share->point_count, 1, share->filters[0], LR_SHARE_POINTS,
                        batch->points[index][row], 1, 1, self->sums[subkey][index], 1);
        }
    }
}

lr_status lr_shares_centre(lr_masking *masking, const lr_selection *attacked, double chance,
                           lr_error *error)
{
    centring self = {.masking = masking};
    LR_TRY(
        lr_share_pass_run(masking, (lr_share_pass){attacked, add_points, .shared = &self}, error));
    double traces = attacked ? (double)lr_range_length(attacked->rows) : lr_profile_traces(masking);
    for (size_t at = 0; at < masking->subkeys * LR_SHARES; at++) {
        lr_share *share = &masking->of[at / LR_SHARES].shares[at % LR_SHARES];
        for (size_t i = 0; i < share->filter_count; i++) {
            double mean = self.sums[at / LR_SHARES][at % LR_SHARES][i] / traces;
            share->offsets[i] = traces * mean * mean > chance ? mean - chance / traces / mean : 0;
        }
    }
    return LR_OK;
}

void lr_share_set_means(lr_share *share, size_t filter, const double *means, double explained)
{
    double noise = fmax(1 - explained, LEAST_NOISE);
    for (size_t value = 0; value < LR_CLASSES; value++) {
        share->slopes[filter][value] = means[value] / noise;
        share->biases[value] -= means[value] * means[value] / noise / 2;
    }
}
