#include "stats/batch.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { STEP = 8 };
_Static_assert(LR_TILE_ROWS % STEP == 0, "a chunk's last step must fit");
_Static_assert(LR_TILE_ROWS + LR_MAX_TABLE_SIDE * LR_ROW_GROUP <= UINT16_MAX, "a list's length");

/* Each batch fetches the whole state from main memory once. Sixteen chunks of traces make that cost
 * small; the sorted row lists may take a sixteenth of the memory. */
size_t lr_batch_most_rows(const lr_grouping *grouping, size_t memory)
{
    size_t list_bytes = lr_max(memory / 16, (size_t)4 << 20);
    return lr_min(list_bytes / sizeof(uint16_t) /
                      (grouping->partitions + grouping->target->info.subkeys),
                  (size_t)16 * LR_TILE_ROWS);
}

static uint16_t *list_of(const lr_batch *batch, size_t chunk, size_t partition)
{
    return batch->lists + (chunk * batch->grouping->partitions + partition) * batch->list_length;
}

lr_range lr_batch_rows(const lr_batch *batch, size_t chunk)
{
    return lr_even_part(batch->traces.rows, batch->chunks, chunk);
}

/* Each step loads for a few rows before it stores for any. On Zen 3, that halves the time.
 * So `class_of` goes on to a whole step, with rows in no class. */
static void sort_rows(const uint16_t *class_of, size_t count, size_t classes, uint16_t *list)
{
    uint16_t sizes[LR_MAX_TABLE_SIDE + 1]; /* the rows in no class come last */
    uint16_t place_in_class[LR_TILE_ROWS], starts[LR_MAX_TABLE_SIDE + 1];
    memset(sizes, 0, (classes + 1) * sizeof *sizes);
    for (size_t row = 0; row < count; row += STEP) {
        size_t taken[STEP];
        for (size_t i = 0; i < STEP; i++) {
            taken[i] = class_of[row + i];
        }
        for (size_t i = 0; i < STEP; i++) {
            place_in_class[row + i] = sizes[taken[i]]++;
        }
    }
    memcpy(list, sizes, classes * sizeof *sizes);
    size_t start = classes;
    for (size_t c = 0; c < classes; c++) {
        starts[c] = (uint16_t)start;
        for (size_t i = 0; i < LR_ROW_GROUP - 1; i++) { /* any too many are overwritten below */
            list[start + sizes[c] + i] = lr_list_entry(LR_PADDING_ROW);
        }
        start += lr_padded_size(sizes[c]);
    }
    starts[classes] = (uint16_t)start;
    for (size_t row = 0; row < count; row += STEP) {
        size_t places[STEP];
        for (size_t i = 0; i < STEP; i++) {
            places[i] = (size_t)starts[class_of[row + i]] + place_in_class[row + i];
        }
        for (size_t i = 0; i < STEP; i++) {
            list[places[i]] = lr_list_entry(row + i);
        }
    }
}

static lr_status sort_subkey(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const lr_batch *batch = shared;
    const lr_grouping *grouping = batch->grouping;
    size_t chunk = index / grouping->target->info.subkeys;
    size_t subkey = index % grouping->target->info.subkeys;
    lr_range rows = lr_batch_rows(batch, chunk);
    lr_label *labels = lr_batch_labels(batch, subkey) + rows.begin;
    lr_target_read_labels(grouping->target, subkey, lr_matrix_rows(batch->texts, rows), labels);
    uint16_t class_of[LR_TILE_ROWS];
    for (size_t row = lr_range_length(rows); row % STEP; row++) {
        class_of[row] = (uint16_t)grouping->classes;
    }
    for (size_t way = 0; way < grouping->ways; way++) {
        grouping->classify(grouping, subkey, way, labels, lr_range_length(rows), class_of);
        sort_rows(class_of, lr_range_length(rows), grouping->classes,
                  list_of(batch, chunk, subkey * grouping->ways + way));
    }
    return LR_OK;
}

lr_status lr_batch_sort(const lr_grouping *grouping, lr_matrix traces, lr_matrix texts,
                        const lr_resources *resources, lr_batch *batch, lr_error *error)
{
    size_t subkeys = grouping->target->info.subkeys;
    size_t chunks = lr_divide_up(traces.rows, LR_TILE_ROWS);
    size_t length = lr_divide_up(traces.rows, chunks) + STEP + grouping->classes * LR_ROW_GROUP;
    size_t entries = chunks * grouping->partitions * length;
    size_t bytes = entries * sizeof(uint16_t) + subkeys * traces.rows * sizeof(lr_label);
    uint16_t *lists = lr_allocate(bytes, 1);
    if (!lists) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_claim claim = lr_claim_for(lr_worker_count(resources, chunks * subkeys));
    lr_claim_pages(&claim, lists, bytes);
    *batch = (lr_batch){
        .grouping = grouping,
        .traces = traces,
        .texts = texts,
        .labels = lists + entries,
        .chunks = chunks,
        .list_length = length,
        .lists = lists,
    };
    lr_status status = lr_parallel(resources, chunks * subkeys, sort_subkey, batch, error);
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
    return lr_matrix_block(batch->traces, lr_batch_rows(batch, chunk), columns);
}

lr_partition lr_batch_partition(const lr_batch *batch, size_t chunk, size_t partition)
{
    const uint16_t *sizes = list_of(batch, chunk, partition);
    size_t classes = batch->grouping->classes;
    return (lr_partition){.rows = sizes + classes, .sizes = sizes, .classes = classes};
}

void lr_batch_add_sizes(const lr_batch *batch, size_t *sizes)
{
    const lr_grouping *grouping = batch->grouping;
    for (size_t chunk = 0; chunk < batch->chunks; chunk++) {
        for (size_t partition = 0; partition < grouping->partitions; partition++) {
            const uint16_t *added = list_of(batch, chunk, partition);
            for (size_t c = 0; c < grouping->classes; c++) {
                sizes[partition * grouping->classes + c] += added[c];
            }
        }
    }
}
