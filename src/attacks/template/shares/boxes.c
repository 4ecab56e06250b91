#include "attacks/template/shares/boxes.h"

#include "attacks/template/points.h"
#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A block's boxes form a binary tree. Node i is the sum of nodes 2i and 2i + 1, and the samples are
 * the nodes from BLOCK on. */
enum { BLOCK = 1024, NODES = 2 * BLOCK, MOST_PEAKS = LR_SHARE_POINTS / 3, RELATIVES = 5 };

/* A box that leaks more than the one around it and than its halves. Its relatives are those three
 * and its two neighbours, which give the leak's shape and cancel correlated noise. */
typedef struct {
    double evidence;
    lr_box boxes[1 + RELATIVES]; /* of width 0 if there is none */
} peak;

typedef struct {
    size_t regressors;
    double sums[LR_MOST_FUNCTIONS][BLOCK], totals[LR_MOST_FUNCTIONS], squares[LR_MOST_FUNCTIONS];
} block_sums;

typedef struct {
    const lr_masking *masking;
    lr_regressor_maker *maker;
    lr_range block;
    double sums[NODES], squares[NODES], origin[NODES];
    struct {
        block_sums block;
        peak peaks[MOST_PEAKS]; /* the leakiest first */
    } of[][LR_SHARES];
} search;

double lr_regressors_evidence(const double *z, size_t count)
{
    return fmax(lr_chi_square_evidence(z[0] * z[0], 1),
                lr_chi_square_evidence(cblas_ddot((int)count, z, 1, z, 1), (double)count));
}

static void grow_tree(const double *samples, size_t count, double *nodes)
{
    memmove(nodes + BLOCK, samples, count * sizeof *nodes);
    memset(nodes + BLOCK + count, 0, (BLOCK - count) * sizeof *nodes);
    for (size_t level = BLOCK / 2; level > 0; level /= 2) {
        for (size_t node = level; node < 2 * level; node++) {
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1];
        }
    }
}

static void add_squares(void *shared, const double *block, size_t rows, size_t stride)
{
    search *self = shared;
    for (size_t row = 0; row < rows; row++) {
        double nodes[NODES];
        grow_tree(block + row * stride, lr_range_length(self->block), nodes);
        for (size_t node = 1; node < NODES; node++) {
            self->sums[node] += nodes[node];
            self->squares[node] += nodes[node] * nodes[node];
        }
    }
}

static void add_products(void *shared, const lr_share_batch *batch, size_t subkey)
{
    search *self = shared;
    lr_regressors regressors[LR_SHARES];
    self->maker(self->masking, batch, subkey, regressors);
    for (size_t share = 0; share < LR_SHARES; share++) {
        block_sums *own = &self->of[subkey][share].block;
        own->regressors = regressors[share].count;
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)own->regressors,
                    (int)lr_range_length(self->block), (int)batch->rows, 1, regressors[share].of[0],
                    LR_MOST_FUNCTIONS, batch->block, (int)batch->stride, 1, own->sums[0], BLOCK);
        for (size_t row = 0; row < batch->rows; row++) {
            for (size_t i = 0; i < own->regressors; i++) {
                double value = regressors[share].of[row][i];
                own->totals[i] += value;
                own->squares[i] += value * value;
            }
        }
    }
}

/* A box is cut at the block's end. */
static lr_box box_at(const search *self, size_t node)
{
    if (node == 0 || node >= NODES) {
        return (lr_box){0};
    }
    size_t width = 1;
    while (node * width < BLOCK) {
        width *= 2;
    }
    size_t begin = lr_min(self->block.begin + node * width - BLOCK, self->block.end);
    return (lr_box){begin, lr_min(width, self->block.end - begin),
                    self->origin[node] + self->sums[node] / lr_profile_traces(self->masking)};
}

static void weigh_boxes(const search *self, const block_sums *own, double *evidence)
{
    double traces = lr_profile_traces(self->masking), nodes[NODES], explained[NODES] = {0};
    for (size_t i = 0; i < own->regressors; i++) {
        grow_tree(own->sums[i], BLOCK, nodes);
        for (size_t node = 1; node < NODES; node++) {
            double mean = self->sums[node] / traces, sum = nodes[node] - mean * own->totals[i];
            double variance = (self->squares[node] / traces - mean * mean) * own->squares[i];
            explained[node] += variance > 0 ? sum * sum / variance : 0;
            if (i == 0 || i + 1 == own->regressors) { /* as lr_regressors_evidence() does */
                evidence[node] =
                    fmax(evidence[node], lr_chi_square_evidence(explained[node], (double)i + 1));
            }
        }
    }
}

static void offer_peaks(const search *self, const block_sums *own, peak *peaks)
{
    double evidence[NODES] = {0};
    weigh_boxes(self, own, evidence);
    for (size_t node = 1; node < NODES; node++) {
        double here = evidence[node];
        size_t at = MOST_PEAKS - 1;
        if (here <= peaks[at].evidence || here < evidence[node / 2] ||
            (node < BLOCK && here <= fmax(evidence[2 * node], evidence[2 * node + 1]))) {
            continue;
        }
        for (; at > 0 && here > peaks[at - 1].evidence; at--) {
            peaks[at] = peaks[at - 1];
        }
        const size_t family[] = {node, node - 1, node + 1, 2 * node, 2 * node + 1, node / 2};
        peaks[at].evidence = here;
        for (size_t i = 0; i < LR_COUNT_OF(family); i++) {
            peaks[at].boxes[i] = box_at(self, family[i]);
        }
    }
}

static void add_point(lr_share *share, lr_box box)
{
    for (size_t i = 0; i < share->point_count; i++) {
        if (share->points[i].begin == box.begin && share->points[i].width == box.width) {
            return;
        }
    }
    if (box.width && share->point_count < LR_SHARE_POINTS) {
        share->points[share->point_count++] = box;
    }
}

/* Chance gives one box more evidence than `needed` in about one profile of ten. */
static void take_points(lr_share *share, const peak *peaks, double needed)
{
    share->point_count = lr_min(share->point_count, 1);
    share->filter_count = 0;
    for (size_t relative = 0; relative <= RELATIVES; relative++) {
        for (size_t i = 0; i < MOST_PEAKS && peaks[i].evidence > needed; i++) {
            add_point(share, peaks[i].boxes[relative]);
        }
    }
}

static lr_status choose(search *self, lr_masking *masking, double *weakest, lr_error *error)
{
    lr_range samples = masking->profile->selection.samples;
    for (size_t first = samples.begin; first < samples.end; first += BLOCK) {
        self->block = (lr_range){first, lr_min(first + BLOCK, samples.end)};
        memset(self->sums, 0, sizeof self->sums);
        memset(self->squares, 0, sizeof self->squares);
        lr_share_pass pass = {NULL,        add_products, self,
                              self->block, add_squares,  self->origin + BLOCK};
        LR_TRY(lr_share_pass_run(masking, pass, error));
        grow_tree(self->origin + BLOCK, lr_range_length(self->block), self->origin);
        for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
            for (size_t share = 0; masking->of[subkey].in_use && share < LR_SHARES; share++) {
                block_sums *own = &self->of[subkey][share].block;
                offer_peaks(self, own, self->of[subkey][share].peaks);
                memset(own, 0, sizeof *own);
            }
        }
    }
    double chance = log(2 * (double)lr_range_length(samples));
    for (size_t subkey = 0; subkey < masking->subkeys; subkey++) {
        weakest[subkey] = INFINITY;
        for (size_t share = 0; masking->of[subkey].in_use && share < LR_SHARES; share++) {
            const peak *peaks = self->of[subkey][share].peaks;
            take_points(&masking->of[subkey].shares[share], peaks, chance);
            weakest[subkey] = fmin(weakest[subkey], peaks->evidence - chance);
        }
    }
    return LR_OK;
}

lr_status lr_shares_choose_boxes(lr_masking *masking, lr_regressor_maker *maker, double *weakest,
                                 lr_error *error)
{
    search *self = calloc(1, sizeof *self + masking->subkeys * sizeof *self->of);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->masking = masking;
    self->maker = maker;
    lr_status status = choose(self, masking, weakest, error);
    free(self);
    return status;
}
