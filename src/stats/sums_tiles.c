/* Adds a batch to the sums. The samples are divided into *bands*, and a worker takes one band
 * through all the batch's chunks of rows. It works a *piece* at a time: a few tiles of one chunk.
 * While it sums one piece, it packs the next from main memory. */
#include "stats/sums_state.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/tile.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A lock on the sums of one tile's samples. Tiles of the batch's first coding hold the most
 * samples, so a tile of any later coding lies under one lock. */
typedef struct {
    pthread_mutex_t lock;
    bool needs_clearing;
    /* Of the band that starts here: its next chunk, and how many of that one's samples are done. */
    atomic_size_t next_chunk;
    size_t samples_done;
} guard;

typedef struct {
    sums_state *self;
    const lr_batch *batch;
    lr_kernels kernels;
    const lr_resources *resources;
    size_t first_coding, lanes;  /* the batch's, and those of a guard */
    size_t tiles_at_once, bands; /* each worker has twice so many tiles */
    atomic_size_t next_band;
    atomic_bool interrupted, needs_widening;
    guard *guards;
} update;

typedef struct {
    lr_packing packing;
    size_t chunk;
    lr_range samples; /* none after a worker's last piece */
    char *tiles;
} piece;

/* Where a worker is. */
typedef struct {
    size_t band, bands_helped;
    size_t chunk, coding;
    lr_range left; /* of that band and chunk */
} cursor;

static void add_wide_squares(const double *tile, size_t rows, lr_wide_sum *squares)
{
    for (size_t i = 0; i < rows * LR_PANEL; i++) {
        int64_t value = (int64_t)tile[i];
        squares[i % LR_PANEL].exact += (__int128)value * value;
    }
}

static void add_squares(lr_coding coding, const void *tile, lr_matrix block, const double *added,
                        lr_wide_sum *squares)
{
    bool exact = lr_type_is_integer(block.type);
    if (exact && coding.type == LR_TILE_F64) {
        add_wide_squares(tile, block.rows, squares);
        return;
    }
    for (size_t i = 0; i < block.columns; i++) {
        if (exact) {
            squares[i].exact += (int64_t)added[i]; /* below 2^32 * LR_TILE_ROWS, so exact */
        } else {
            squares[i].rounded += added[i];
        }
    }
}

static guard *take_guard(const update *job, size_t sample)
{
    const sums_state *self = job->self;
    guard *taken = &job->guards[sample / job->lanes];
    pthread_mutex_lock(&taken->lock);
    if (taken->needs_clearing) {
        size_t first = sample - sample % job->lanes;
        size_t strips = lr_divide_up(lr_min(job->lanes, self->base.samples - first), self->lanes);
        memset(sum_of(self, first, 0), 0,
               strips * strip_length(self) * lr_type_size(self->sum_type));
        taken->needs_clearing = false;
    }
    return taken;
}

static void add_tile(const update *job, size_t chunk, size_t first, lr_coding coding,
                     const void *tile, lr_packing *next)
{
    const sums_state *self = job->self;
    const lr_grouping *grouping = &self->base.grouping;
    lr_matrix block = lr_batch_block(job->batch, chunk, first, lr_coding_lanes(coding));
    size_t line = LR_LINE / lr_type_size(self->sum_type);
    lr_tile_sums sums = {.unit = coding.unit,
                         .is_short = coding.is_short,
                         .type = self->sum_type,
                         .lanes = lr_divide_up(block.columns, line) * line,
                         .stride = self->lanes};
    for (size_t i = 0; coding.type != LR_TILE_F64 && i < sums.lanes; i++) {
        double offset = coding.low - self->origins[first + i];
        /* A rounded origin counts as its level, so that a flat sample's sums are exactly 0. */
        sums.offsets[i] = coding.rounding.share ? rint(offset / coding.unit) * coding.unit : offset;
    }
    _Alignas(LR_LINE) double squares[LR_LINE];
    job->kernels.sum_squares[coding.type](tile, block.rows, &sums, squares);
    for (size_t i = 0; self->unit != 1 && i < sums.lanes; i++) {
        sums.offsets[i] = rint(sums.offsets[i] / self->unit);
    }
    sums.unit /= self->unit;
    guard *held = take_guard(job, first);
    add_squares(coding, tile, block, squares, self->squares + first);
    for (size_t partition = 0; partition < grouping->partitions; partition++) {
        for (size_t i = 0; i < sums.lanes; i += LR_PANEL) {
            sums.panels[i / LR_PANEL] = sum_of(self, first + i, partition * grouping->classes);
        }
        job->kernels.sum_classes[coding.type](
            tile, lr_batch_partition(job->batch, chunk, partition), &sums, next);
    }
    pthread_mutex_unlock(&held->lock);
}

/* Once every band has a worker, idle workers help with unfinished bands. That changes the order of
 * the additions, so it is only done for integer sums, which are exact. */
static bool take_band(update *job, cursor *at)
{
    at->band = atomic_fetch_add(&job->next_band, 1);
    at->coding = job->first_coding;
    if (at->band >= job->bands && job->self->base.type <= LR_U16 && at->bands_helped < job->bands) {
        at->band = job->bands - ++at->bands_helped;
    }
    return at->band < job->bands;
}

static guard *head_of_band(const update *job, const cursor *at)
{
    return &job->guards[at->band * job->tiles_at_once];
}

static bool take_chunk(update *job, cursor *at)
{
    while (at->band >= job->bands ||
           (at->chunk = atomic_fetch_add(&head_of_band(job, at)->next_chunk, 1)) >=
               job->batch->chunks) {
        if (!take_band(job, at)) {
            return false;
        }
    }
    size_t width = job->tiles_at_once * job->lanes;
    at->left =
        (lr_range){at->band * width, lr_min((at->band + 1) * width, job->self->base.samples)};
    guard *head = head_of_band(job, at);
    if (head->samples_done) {
        at->left.begin += head->samples_done;
        head->samples_done = 0;
    }
    return true;
}

/* Starts to pack a piece in the current coding, which decides how many samples fit. */
static void start_piece(const update *job, const cursor *at, piece *next)
{
    const sums_state *self = job->self;
    next->chunk = at->chunk;
    lr_coding coding = self->codings[at->coding];
    size_t first = at->left.begin;
    size_t width = lr_min(job->tiles_at_once * lr_coding_lanes(coding), lr_range_length(at->left));
    next->samples = (lr_range){first, first + width};
    lr_matrix block = width ? lr_batch_block(job->batch, at->chunk, first, width)
                            : (lr_matrix){.type = self->base.type};
    lr_packing_start(&next->packing, &job->kernels, block, coding, self->origins + first,
                     next->tiles);
}

/* Sums of codes can take no floats, so the band waits until all sums have been widened. Only its
 * own worker has touched it. */
static void suspend_band(update *job, cursor *at)
{
    guard *head = head_of_band(job, at);
    head->next_chunk = at->chunk;
    head->samples_done = at->left.begin - at->band * job->tiles_at_once * job->lanes;
    job->needs_widening = true;
    at->band = job->bands;
    at->left.end = at->left.begin;
}

/* If a sample does not fit the coding, its band moves on to the next wider one. The others follow
 * with the next batch, so that no sum depends on the workers' pace. */
static void finish_piece(update *job, cursor *at, piece *next)
{
    sums_state *self = job->self;
    while (!lr_packing_finish(&next->packing)) {
        size_t failed = at->coding++;
        atomic_compare_exchange_strong(&self->coding, &failed, at->coding);
        if (self->sum_type == LR_I32 && self->codings[at->coding].type == LR_TILE_F32) {
            suspend_band(job, at);
        }
        start_piece(job, at, next);
    }
    at->left.begin = next->samples.end;
}

static void add_piece(const update *job, const piece *ready, lr_packing *next)
{
    lr_coding coding = ready->packing.coding;
    size_t lanes = lr_coding_lanes(coding);
    size_t tiles = lr_divide_up(lr_range_length(ready->samples), lanes);
    lr_packing_pace(next, tiles * lr_class_count(&job->self->base));
    for (size_t tile = 0; tile < tiles; tile++) {
        add_tile(job, ready->chunk, ready->samples.begin + tile * lanes, coding,
                 ready->tiles + tile * LR_TILE_BYTES, next);
    }
}

static lr_status add_bands(void *shared, size_t index, unsigned worker, lr_error *error)
{
    update *job = shared;
    size_t room = job->tiles_at_once * LR_TILE_BYTES;
    piece pieces[2] = {{.tiles = job->self->tiles + 2 * index * room},
                       {.tiles = job->self->tiles + (2 * index + 1) * room}};
    cursor at = {.band = job->bands, .coding = job->first_coding};
    bool more = true;
    for (size_t current = 0; more && !job->interrupted; current ^= 1) {
        if (worker == 0 && lr_poll(job->resources, error) != LR_OK) {
            job->interrupted = true;
            return LR_INTERRUPTED;
        }
        more = lr_range_length(at.left) > 0 || take_chunk(job, &at);
        start_piece(job, &at, &pieces[current]);
        add_piece(job, &pieces[current ^ 1], &pieces[current].packing);
        finish_piece(job, &at, &pieces[current]);
    }
    return LR_OK;
}

/* How many tiles wide a piece is. Narrow pieces read main memory slowly, but with many partitions
 * the summing hides that. It then matters more that all workers' tiles and sums stay in their
 * shared cache. Two tiles always fit the memory that a scan sets aside. The result gives each
 * worker the same number of bands. */
static size_t tiles_at_once(const sums_state *self, size_t lanes, size_t tiles, size_t workers)
{
    size_t row_bytes = self->base.grouping.partitions < 8 ? 512
                       : self->base.type <= LR_U16        ? 128
                                                          : 256;
    size_t wanted = row_bytes / (lanes * lr_type_size(self->base.type));
    size_t room = self->base.memory_limit / 16 / workers / (2 * (size_t)LR_TILE_BYTES);
    size_t most = lr_max(2, lr_min(lr_min(wanted, room), LR_TILES_AT_ONCE));
    size_t sum_bytes = lanes * lr_class_count(&self->base) * lr_type_size(self->sum_type);
    most = lr_min(most, lr_max(1, ((size_t)4 << 20) / sum_bytes));
    return lr_divide_up(tiles, workers * lr_divide_up(tiles, workers * most));
}

static bool reserve_tiles(sums_state *self, size_t count, lr_claim *claim)
{
    if (count > self->tile_count) {
        free(self->tiles);
        self->tiles = lr_allocate(count, LR_TILE_BYTES);
        self->tile_count = self->tiles ? count : 0;
        lr_claim_pages(claim, self->tiles, count * LR_TILE_BYTES);
    }
    return self->tiles != NULL;
}

lr_status lr_sums_add_tiles(sums_state *self, const lr_batch *batch, const lr_resources *resources,
                            lr_error *error)
{
    size_t lanes = lr_coding_lanes(self->codings[self->coding]);
    size_t tiles = lr_divide_up(self->base.samples, lanes),
           workers = lr_worker_count(resources, tiles);
    size_t at_once = tiles_at_once(self, lanes, tiles, workers);
    update job = {.self = self,
                  .batch = batch,
                  .kernels = lr_kernels_in_use(),
                  .resources = resources,
                  .first_coding = self->coding,
                  .lanes = lanes,
                  .tiles_at_once = at_once,
                  .bands = lr_divide_up(tiles, at_once),
                  .guards = lr_allocate(tiles, sizeof(guard))};
    for (size_t i = 0; job.guards && i < tiles; i++) {
        job.guards[i] =
            (guard){PTHREAD_MUTEX_INITIALIZER, .needs_clearing = self->base.traces == 0};
    }
    lr_claim claim = lr_claim_for((unsigned)workers);
    if (self->base.traces == 0) {
        lr_claim_pages(&claim, self->sums,
                       self->strips * strip_length(self) * lr_type_size(self->sum_type));
    }
    lr_status status = reserve_tiles(self, 2 * workers * at_once, &claim) && job.guards
                           ? lr_parallel(resources, workers, add_bands, &job, error)
                           : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && job.needs_widening) {
        lr_sums_widen(self);
        job.first_coding = self->coding;
        job.next_band = 0;
        status = lr_parallel(resources, workers, add_bands, &job, error);
    }
    free(job.guards);
    return status;
}
