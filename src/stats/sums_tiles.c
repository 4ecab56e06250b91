/* Adds a batch to the sums. Each task takes a *band* of samples through the batch's chunks. */
#include "stats/sums_state.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/tile.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* For the samples of one tile of the batch's first coding, which are whole tiles of the others. */
typedef struct {
    pthread_mutex_t lock;
    bool needs_clearing;
    atomic_size_t next_chunk; /* of the band that starts here */
} guard;

typedef struct {
    sums_state *self;
    const lr_batch *batch;
    lr_kernels kernels;
    size_t lanes;                /* of a guard */
    size_t tiles_at_once, bands; /* each worker has so many tiles */
    guard *guards;
} update;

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
                     const void *tile)
{
    const sums_state *self = job->self;
    const lr_grouping *grouping = &self->base.grouping;
    lr_matrix block = lr_batch_block(job->batch, chunk, first, lr_coding_lanes(coding));
    size_t line = LR_LINE / lr_type_size(self->sum_type);
    lr_tile_sums sums = {.step = coding.step,
                         .type = self->sum_type,
                         .lanes = lr_divide_up(block.columns, line) * line,
                         .stride = self->lanes};
    for (size_t i = 0; coding.type != LR_TILE_F64 && i < sums.lanes; i++) {
        sums.offsets[i] = coding.low - self->origins[first + i];
    }
    lr_tile_survey survey;
    job->kernels.survey[coding.type](tile, block.rows, &sums, &survey);
    guard *held = take_guard(job, first);
    add_squares(coding, tile, block, survey.squares, self->squares + first);
    for (size_t partition = 0; partition < grouping->partitions; partition++) {
        for (size_t i = 0; i < sums.lanes; i += LR_PANEL) {
            sums.panels[i / LR_PANEL] = sum_of(self, first + i, partition * grouping->classes);
        }
        job->kernels.sum_classes[coding.type](
            tile, lr_batch_partition(job->batch, chunk, first, partition), &sums);
    }
    pthread_mutex_unlock(&held->lock);
    for (size_t i = 0; i < block.columns; i++) {
        survey.least[i] += self->origins[first + i];
        survey.greatest[i] += self->origins[first + i];
    }
    lr_accumulator_show(&self->base, (lr_shown){block, lr_batch_rows(job->batch, chunk).begin,
                                                first, survey.least, survey.greatest});
}

/* Returns how many samples it has added, which is none if it has had to change the coding. */
static size_t add_piece(const update *job, size_t chunk, lr_range columns, char *tiles)
{
    sums_state *self = job->self;
    size_t tried = self->coding;
    lr_coding coding = self->codings[tried];
    size_t lanes = lr_coding_lanes(coding), first = columns.begin;
    lr_matrix block = lr_batch_block(job->batch, chunk, first,
                                     lr_min(job->tiles_at_once * lanes, columns.end - first));
    if (!lr_tile_pack(&job->kernels, block, coding, self->origins + first, tiles)) {
        atomic_compare_exchange_strong(&self->coding, &tried, tried + 1);
        return 0;
    }
    for (size_t tile = 0; tile * lanes < block.columns; tile++) {
        add_tile(job, chunk, first + tile * lanes, coding, tiles + tile * LR_TILE_BYTES);
    }
    return block.columns;
}

static void add_band(const update *job, size_t band, char *tiles)
{
    size_t width = job->tiles_at_once * job->lanes;
    size_t end = lr_min((band + 1) * width, job->self->base.samples);
    atomic_size_t *next = &job->guards[band * job->tiles_at_once].next_chunk;
    for (size_t chunk; (chunk = atomic_fetch_add(next, 1)) < job->batch->chunks;) {
        for (size_t first = band * width; first < end;) {
            first += add_piece(job, chunk, (lr_range){first, end}, tiles);
        }
    }
}

/* The tasks after the bands help with any that are unfinished, so that no core waits for a slower.
 */
static lr_status add_bands(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    const update *job = shared;
    size_t count = index < job->bands ? 1 : job->bands;
    for (size_t i = 0; i < count; i++) {
        add_band(job, (index + i) % job->bands,
                 job->self->tiles + worker * job->tiles_at_once * LR_TILE_BYTES);
    }
    return LR_OK;
}

/* An equal number of tasks for each worker. Half the most tiles always fit what a scan sets aside.
 * Tiles of bytes have twice the sums; as doubles, they leave no room for more in a shared cache. */
static size_t tiles_at_once(const sums_state *self, size_t tiles, size_t workers)
{
    bool crowded =
        workers > 1 && self->sum_type == LR_F64 && self->codings[self->coding].type == LR_TILE_U8;
    bool roomy = !crowded &&
                 self->base.memory_limit / 16 / workers >= (size_t)LR_TILES_AT_ONCE * LR_TILE_BYTES;
    size_t rounds = lr_divide_up(tiles, workers * LR_TILES_AT_ONCE / (roomy ? 1 : 2));
    return lr_divide_up(tiles, workers * rounds);
}

static bool reserve_tiles(sums_state *self, size_t count)
{
    if (count > self->tile_count) {
        free(self->tiles);
        self->tiles = lr_allocate(count, LR_TILE_BYTES);
        self->tile_count = self->tiles ? count : 0;
    }
    return self->tiles != NULL;
}

lr_status lr_sums_add_tiles(sums_state *self, const lr_batch *batch, const lr_resources *resources,
                            lr_error *error)
{
    size_t lanes = lr_coding_lanes(self->codings[self->coding]);
    size_t tiles = lr_divide_up(self->base.samples, lanes),
           workers = lr_worker_count(resources, tiles);
    size_t at_once = tiles_at_once(self, tiles, workers);
    update job = {.self = self,
                  .batch = batch,
                  .kernels = lr_kernels_in_use(),
                  .lanes = lanes,
                  .tiles_at_once = at_once,
                  .bands = lr_divide_up(tiles, at_once),
                  .guards = lr_allocate(tiles, sizeof(guard))};
    for (size_t i = 0; job.guards && i < tiles; i++) {
        job.guards[i] = (guard){PTHREAD_MUTEX_INITIALIZER, self->base.traces == 0, 0};
    }
    /* Only exact sums may take the chunks in any order. */
    size_t helpers = self->base.type <= LR_U16 ? workers - 1 : 0;
    lr_resources crew = lr_copy_resources(resources);
    crew.threads = (unsigned)workers;
    lr_status status = reserve_tiles(self, workers * at_once) && job.guards
                           ? lr_parallel(&crew, job.bands + helpers, add_bands, &job, error)
                           : LR_OUT_OF_MEMORY(error);
    free(job.guards);
    return status;
}
