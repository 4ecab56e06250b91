#include "stats/batch.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* Enough that a strip's state is fetched from main memory once for many chunks. */
enum { MOST_SORTED_ROWS = 256 * LR_TILE_ROWS };

lr_grouping lr_grouping_by_text(const lr_target *target)
{
    return (lr_grouping){target->info.subkeys, target->texts, lr_target_text_parts, target};
}

size_t lr_batch_most_rows(lr_grouping grouping)
{
    return MOST_SORTED_ROWS / lr_max(grouping.partitions, 16);
}

static uint16_t *list_of(const lr_batch *batch, size_t chunk, size_t partition)
{
    return batch->lists + (chunk * batch->grouping.partitions + partition) * batch->list_length;
}

static lr_range rows_of(const lr_batch *batch, size_t chunk)
{
    return lr_even_part(batch->traces.rows, batch->chunks, chunk);
}

static lr_status sort_one(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const lr_batch *batch = shared;
    lr_grouping grouping = batch->grouping;
    size_t chunk = index / grouping.partitions;
    size_t partition = index % grouping.partitions;
    lr_matrix texts = lr_matrix_rows(batch->texts, rows_of(batch, chunk));
    uint8_t classes[LR_TILE_ROWS];
    grouping.classify(grouping.target, partition, texts, classes);

    uint16_t *sizes = memset(list_of(batch, chunk, partition), 0, grouping.classes * sizeof *sizes);
    for (size_t row = 0; row < texts.rows; row++) {
        sizes[classes[row]]++;
    }
    uint16_t *next[LR_MAX_TEXTS];
    uint16_t *rows = sizes + grouping.classes;
    for (size_t c = 0; c < grouping.classes; c++) {
        next[c] = rows;
        for (size_t i = 0; i < LR_ROW_GROUP - 1; i++) {
            rows[sizes[c] + i] = LR_PADDING_ROW; /* any beyond the class are overwritten below */
        }
        rows += lr_padded_size(sizes[c]);
    }
    for (size_t row = 0; row < texts.rows; row++) {
        *next[classes[row]]++ = (uint16_t)row;
    }
    return LR_OK;
}

lr_status lr_batch_sort(lr_grouping grouping, lr_matrix traces, lr_matrix texts,
                        const lr_resources *resources, lr_batch *batch, lr_error *error)
{
    size_t chunks = lr_divide_up(traces.rows, LR_TILE_ROWS);
    size_t lists = chunks * grouping.partitions;
    size_t length = lr_divide_up(traces.rows, chunks) + grouping.classes * LR_ROW_GROUP;
    *batch = (lr_batch){grouping, traces, texts,
                        chunks,   length, lr_allocate(lists * length, sizeof(uint16_t))};
    lr_status status = batch->lists ? lr_parallel(resources, lists, sort_one, batch, error)
                                    : LR_OUT_OF_MEMORY(error);
    if (status != LR_OK) {
        lr_batch_free(batch);
    }
    return status;
}

void lr_batch_free(lr_batch *batch)
{
    free(batch->lists);
}

lr_matrix lr_batch_block(const lr_batch *batch, size_t chunk, size_t first, size_t width)
{
    lr_range columns = {first, lr_min(first + width, batch->traces.columns)};
    return lr_matrix_block(batch->traces, rows_of(batch, chunk), columns);
}

lr_partition lr_batch_partition(const lr_batch *batch, size_t chunk, size_t first, size_t partition)
{
    lr_grouping grouping = batch->grouping;
    const uint16_t *sizes = list_of(batch, chunk, partition);
    lr_partition lists = {
        .rows = sizes + grouping.classes, .sizes = sizes, .classes = grouping.classes};
    if (chunk + 1 < batch->chunks) {
        lr_matrix next = lr_batch_block(batch, chunk + 1, first, 1);
        size_t per_class = lr_divide_up(next.rows, grouping.partitions * grouping.classes);
        size_t first_row = partition * grouping.classes * per_class;
        lists.upcoming = (uintptr_t)next.data + first_row * next.stride;
        lists.upcoming_stride = next.stride;
        lists.upcoming_per_class = first_row < next.rows ? per_class : 0;
    }
    return lists;
}

void lr_batch_add_sizes(const lr_batch *batch, size_t *sizes)
{
    lr_grouping grouping = batch->grouping;
    for (size_t chunk = 0; chunk < batch->chunks; chunk++) {
        for (size_t partition = 0; partition < grouping.partitions; partition++) {
            const uint16_t *added = list_of(batch, chunk, partition);
            for (size_t c = 0; c < grouping.classes; c++) {
                sizes[partition * grouping.classes + c] += added[c];
            }
        }
    }
}
