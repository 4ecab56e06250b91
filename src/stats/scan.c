#include "stats/scan.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stats/feed.h"
#include "stats/gather.h"

#include <string.h>

#define MIB ((size_t)1 << 20)

enum { NARROWEST_BLOCK = LR_WORDS, PAIR_ROWS = 2 * LR_TILE_ROWS };
_Static_assert(NARROWEST_BLOCK >= LR_MAX_WINDOW, "each block must get beyond its overlap");

typedef struct {
    size_t width, batch_rows;
    size_t memory; /* for the state and the feed */
    unsigned threads;
    lr_mapping *mapping; /* may be NULL */
} scan_plan;

static size_t feed_bytes(const lr_scan *scan, size_t width, size_t batch_rows)
{
    return lr_size_multiply(
        batch_rows, lr_feed_row_bytes(scan->selection.traces, scan->selection.texts, width));
}

static size_t bytes_needed(const lr_scan *scan, size_t width, size_t batch_rows)
{
    size_t state = lr_size_multiply(lr_divide_up(width, LR_LINE) * LR_LINE, scan->state_bytes);
    return lr_size_add(state, feed_bytes(scan, width, batch_rows));
}

/* Wide blocks make long reads. With few traces, though, the state outweighs the data, and narrow
 * blocks keep it in the cache. */
static size_t preferred_width(const lr_scan *scan, unsigned threads)
{
    size_t data_bytes =
        lr_range_length(scan->selection.rows) * lr_type_size(scan->selection.traces->type);
    size_t samples = lr_range_length(scan->selection.samples);
    return data_bytes < scan->state_bytes
               ? lr_min(samples, (size_t)LR_LINE * lr_max(8, (size_t)2 * threads))
               : samples;
}

/* Each batch costs one pass over the whole state, so it should be larger than the state. An even
 * number of full tiles keeps two threads equally busy where they share the rows. */
static size_t preferred_batch_rows(const lr_scan *scan, const lr_mapping *mapping)
{
    size_t rows = lr_range_length(scan->selection.rows);
    size_t most = (size_t)PAIR_ROWS * (scan->selection.traces->resident ? 8 : 1);
    if (mapping && mapping->most_rows < rows) {
        most = lr_min(most, mapping->most_rows / PAIR_ROWS * PAIR_ROWS);
    }
    size_t equal = lr_divide_up(rows, lr_divide_up(rows, most));
    return lr_min(rows, lr_divide_up(equal, PAIR_ROWS) * PAIR_ROWS);
}

static lr_status make_plan(const lr_scan *scan, lr_mapping *mapping, const lr_resources *resources,
                           scan_plan *plan, lr_error *error)
{
    /* Outside the state and the feed: sorted rows and tables, and each worker's tiles. */
    const size_t common = 8 * MIB, per_thread = 4 * MIB;
    size_t limit = lr_memory_limit(resources);
    unsigned threads = lr_worker_count(resources, lr_max(1, limit / 4 / per_thread));
    size_t overhead =
        lr_max(common + threads * per_thread, limit / 8) + (mapping ? mapping->memory : 0);
    /* Under MPI a process also holds the pilot traces, and a serialised copy of its state. */
    size_t copies = lr_team_size(resources) > 1 ? 2 : 1;
    *plan = (scan_plan){preferred_width(scan, threads), preferred_batch_rows(scan, mapping),
                        (limit - lr_min(limit, overhead)) / copies, threads, mapping};

    size_t fewest_rows = lr_min(plan->batch_rows, LR_PILOT_TRACES);
    size_t least = feed_bytes(scan, lr_min(plan->width, NARROWEST_BLOCK), fewest_rows) + MIB;
    if (plan->memory < least) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: the job needs more than %zu MiB",
                       scan->selection.traces->name, lr_divide_up(copies * least + overhead, MIB));
    }
    size_t samples = lr_range_length(scan->selection.samples);
    while (plan->width > NARROWEST_BLOCK &&
           bytes_needed(scan, plan->width, plan->batch_rows) > plan->memory) {
        plan->width = lr_max(plan->width * 7 / 8 / LR_LINE * LR_LINE, NARROWEST_BLOCK);
    }
    if (bytes_needed(scan, plan->width, plan->batch_rows) > plan->memory) {
        plan->batch_rows = fewest_rows;
    }
    size_t fresh = samples - scan->overlap;
    size_t even =
        scan->overlap + lr_divide_up(fresh, lr_divide_up(fresh, plan->width - scan->overlap));
    plan->width = lr_min(plan->width, lr_divide_up(even, LR_LINE) * LR_LINE);
    return lr_team_least(resources, &plan->width, error);
}

typedef struct {
    const lr_scan *scan;
    lr_resources resources; /* its memory is what the accumulators may take together */
    lr_feed feed;
    lr_accumulator *accumulators[LR_SCAN_ACCUMULATORS];
    size_t stop;  /* the next */
    bool ran_out; /* the state outgrew the memory, and a narrower block might not */
} block_run;

/* Looking for NaN in float32 traces in memory would read them a second time. Instead the first
 * accumulator's sums show whether there is one, and only then are the traces searched. */
static bool checks_late(const lr_source *traces)
{
    return traces->resident && traces->type == LR_F32;
}

static lr_status check_late(const block_run *run, lr_matrix traces, size_t first_row,
                            lr_error *error)
{
    return run->feed.unchecked ? lr_chunk_check(run->feed.traces, traces, first_row,
                                                run->feed.samples.begin, run->feed.threads, error)
                               : LR_OK;
}

static lr_status start_block(block_run *run, lr_matrix first_batch, lr_error *error)
{
    lr_matrix pilot =
        lr_matrix_rows(first_batch, (lr_range){0, lr_min(first_batch.rows, LR_PILOT_TRACES)});
    LR_TRY(check_late(run, pilot, run->feed.rows.begin, error));
    LR_TRY(run->scan->create(run->scan->job, pilot, run->accumulators, error));
    for (size_t i = 0; i < LR_SCAN_ACCUMULATORS; i++) {
        if (run->accumulators[i]) {
            run->accumulators[i]->first_sample = run->feed.samples.begin;
        }
    }
    return LR_OK;
}

static void free_accumulators(block_run *run)
{
    for (size_t i = 0; i < LR_SCAN_ACCUMULATORS; i++) {
        lr_accumulator_free(run->accumulators[i]);
        run->accumulators[i] = NULL;
    }
}

static bool can_be_cut(const block_run *run)
{
    return lr_range_length(run->feed.samples) > NARROWEST_BLOCK;
}

static lr_resources share_of(const block_run *run, const lr_accumulator *accumulator)
{
    lr_resources share = run->resources;
    for (size_t i = 0; i < LR_SCAN_ACCUMULATORS; i++) {
        if (run->accumulators[i] && run->accumulators[i] != accumulator) {
            share.memory -= lr_min(run->accumulators[i]->memory_used, share.memory - 1);
        }
    }
    return share;
}

static lr_status add_rows(block_run *run, const lr_feed_slot *batch, lr_range rows, lr_error *error)
{
    lr_matrix traces = lr_matrix_rows(batch->traces, rows),
              texts = lr_matrix_rows(batch->texts, rows);
    size_t first_row = batch->rows.begin + rows.begin;
    bool checked = !run->feed.unchecked;
    for (size_t i = 0; i < LR_SCAN_ACCUMULATORS; i++) {
        lr_accumulator *accumulator = run->accumulators[i];
        if (!accumulator) {
            continue;
        }
        if (!checked && !accumulator->kind->is_finite) {
            LR_TRY(check_late(run, traces, first_row, error));
            checked = true;
        }
        const lr_source *culprit = run->feed.texts;
        lr_resources share = share_of(run, accumulator);
        lr_status status = lr_target_check_texts(accumulator->target, texts, first_row, error);
        if (status == LR_OK) {
            culprit = run->feed.traces;
            status = lr_accumulator_add(accumulator, traces, texts, &share, error);
        }
        if (status == LR_BAD_INPUT || status == LR_NO_MEMORY) {
            lr_error_prefix(error, "%s", culprit->name);
        }
        run->ran_out = status == LR_NO_MEMORY && can_be_cut(run);
        LR_TRY(status);
        if (!checked && !accumulator->kind->is_finite(accumulator)) {
            LR_TRY(check_late(run, traces, first_row, error));
        }
        checked = true;
    }
    return LR_OK;
}

static lr_status add_batch(block_run *run, const lr_feed_slot *batch, lr_error *error)
{
    const lr_scan *scan = run->scan;
    size_t before = batch->rows.begin - scan->selection.rows.begin;
    for (size_t row = 0; row < batch->traces.rows;) {
        size_t stop_row = scan->stops[run->stop] - before;
        lr_range rows = {row, lr_min(stop_row, batch->traces.rows)};
        LR_TRY(add_rows(run, batch, rows, error));
        if (rows.end == stop_row) {
            LR_TRY(
                scan->collect(scan->job, run->stop++, run->accumulators, &run->resources, error));
        }
        row = rows.end;
    }
    return LR_OK;
}

static void report_progress(const block_run *run, size_t rows_end)
{
    const lr_scan *scan = run->scan;
    double block = (double)(rows_end - scan->selection.rows.begin) /
                   (double)lr_range_length(scan->selection.rows);
    double samples = (double)(run->feed.samples.begin - scan->selection.samples.begin) +
                     block * (double)(lr_range_length(run->feed.samples) - scan->overlap);
    lr_report_progress(&run->resources,
                       samples /
                           (double)(lr_range_length(scan->selection.samples) - scan->overlap));
}

static lr_status accumulate(block_run *run, lr_error *error)
{
    run->feed.unchecked = checks_late(run->feed.traces);
    LR_TRY(lr_feed_open(&run->feed, error));
    for (;;) {
        const lr_feed_slot *batch;
        LR_TRY(lr_feed_next(&run->feed, &batch, error));
        if (!batch) {
            return LR_OK;
        }
        if (batch->rows.begin == run->scan->selection.rows.begin) {
            LR_TRY(start_block(run, batch->traces, error));
        }
        report_progress(run, batch->rows.begin);
        LR_TRY(add_batch(run, batch, error));
    }
}

/* Adds this process's share of the traces between two stops. */
static lr_status add_share(block_run *run, lr_range stretch, lr_error *error)
{
    lr_feed feed = run->feed;
    feed.rows = lr_team_share(&run->resources, stretch);
    lr_status status = lr_feed_open(&feed, error);
    while (status == LR_OK) {
        const lr_feed_slot *batch;
        status = lr_feed_next(&feed, &batch, error);
        if (status != LR_OK || !batch) {
            break;
        }
        size_t done = (batch->rows.begin - feed.rows.begin) * lr_team_size(&run->resources);
        report_progress(run, lr_min(stretch.begin + done, stretch.end));
        status = add_rows(run, batch, (lr_range){0, batch->traces.rows}, error);
    }
    lr_feed_close(&feed);
    return status;
}

/* Merges all processes' accumulators into rank 0's. If any ran out of memory, all learn of it, so
 * that all retry with the same narrower block. */
static lr_status merge_shares(block_run *run, lr_error *error)
{
    for (size_t i = 0; i < LR_SCAN_ACCUMULATORS; i++) {
        if (run->accumulators[i]) {
            lr_resources share = share_of(run, run->accumulators[i]);
            bool ran_out = run->ran_out;
            run->ran_out = false; /* until the exchange has succeeded */
            LR_TRY(lr_gather_state(run->accumulators[i], &share, &ran_out, error));
            if (ran_out && !can_be_cut(run)) {
                lr_error_prefix(error, "%s", run->feed.traces->name);
                return LR_NO_MEMORY;
            }
            run->ran_out = ran_out;
        }
    }
    bool any = run->ran_out;
    lr_status status = lr_team_unite(&run->resources, &any, sizeof any, error);
    run->ran_out = status == LR_OK && any;
    return run->ran_out ? LR_NO_MEMORY : status;
}

/* Rank 0's accumulators keep growing from stop to stop. The others' start empty after each. */
static lr_status add_stretches(block_run *run, lr_matrix pilot, lr_error *error)
{
    const lr_scan *scan = run->scan;
    bool leads = lr_team_leads(&run->resources);
    lr_range stretch = {0, scan->selection.rows.begin};
    for (size_t stop = 0; stop < scan->stop_count; stop++) {
        stretch = (lr_range){stretch.end, scan->selection.rows.begin + scan->stops[stop]};
        if (stop == 0 || !leads) {
            free_accumulators(run);
            LR_TRY(start_block(run, pilot, error));
        }
        lr_status status = add_share(run, stretch, error);
        LR_TRY(run->ran_out ? LR_OK : status);
        LR_TRY(merge_shares(run, error));
        if (leads) {
            LR_TRY(scan->collect(scan->job, stop, run->accumulators, &run->resources, error));
        }
    }
    return LR_OK;
}

static lr_status accumulate_in_team(block_run *run, lr_error *error)
{
    lr_feed feed = run->feed;
    feed.texts = NULL;
    feed.batch_rows = lr_min(lr_range_length(feed.rows), LR_PILOT_TRACES);
    feed.rows.end = feed.rows.begin + feed.batch_rows;
    const lr_feed_slot *pilot = NULL;
    lr_status status = lr_feed_open(&feed, error);
    if (status == LR_OK) {
        status = lr_feed_next(&feed, &pilot, error);
    }
    if (status == LR_OK) {
        status = add_stretches(run, pilot->traces, error);
    }
    lr_feed_close(&feed);
    return status;
}

/* Sets `*too_wide` if a narrower block might succeed. */
static lr_status run_block(const lr_scan *scan, const scan_plan *plan, lr_range samples,
                           const lr_resources *resources, bool *too_wide, lr_error *error)
{
    block_run run = {
        .scan = scan,
        .resources = lr_copy_resources(resources),
        .feed = {.traces = scan->selection.traces,
                 .texts = scan->selection.texts,
                 .mapping = plan->mapping,
                 .rows = scan->selection.rows,
                 .samples = samples,
                 .batch_rows = plan->batch_rows,
                 .threads = plan->threads},
    };
    run.resources.threads = plan->threads;
    run.resources.memory =
        plan->memory - feed_bytes(scan, lr_range_length(samples), plan->batch_rows);
    lr_status status =
        lr_team_size(resources) > 1 ? accumulate_in_team(&run, error) : accumulate(&run, error);
    lr_feed_close(&run.feed);
    *too_wide = run.ran_out;
    free_accumulators(&run);
    return status;
}

static lr_status run_blocks(const lr_scan *scan, lr_mapping *mapping, const lr_resources *resources,
                            lr_error *error)
{
    scan_plan plan;
    LR_TRY(make_plan(scan, mapping, resources, &plan, error));
    for (size_t first = scan->selection.samples.begin;
         first + scan->overlap < scan->selection.samples.end;) {
        lr_range samples = {first, lr_min(first + plan.width, scan->selection.samples.end)};
        bool too_wide;
        lr_status status = run_block(scan, &plan, samples, resources, &too_wide, error);
        if (too_wide) {
            plan.width =
                lr_divide_up(lr_range_length(samples) / 2, NARROWEST_BLOCK) * NARROWEST_BLOCK;
        } else {
            LR_TRY(status);
            first = samples.end - scan->overlap;
        }
    }
    lr_report_progress(resources, 1);
    return LR_OK;
}

/* A mapping takes memory from the state, and shows infinities that a read would clip. If either
 * stops the scan, it starts again with reads. A team could not do that in step. */
static lr_status run_alone(const lr_scan *scan, const lr_resources *resources, lr_error *error)
{
    size_t quarter = lr_memory_limit(resources) / 4;
    size_t state = lr_size_multiply(lr_range_length(scan->selection.samples), scan->state_bytes);
    lr_mapping mapping;
    if (lr_mapping_open(scan->selection.traces, scan->selection.rows, PAIR_ROWS,
                        state <= quarter ? 2 * quarter : quarter, &mapping)) {
        lr_scan mapped = *scan;
        mapped.selection.traces = &mapping.source;
        lr_status status = run_blocks(&mapped, &mapping, resources, error);
        bool again = status == LR_BAD_INPUT || status == LR_NO_MEMORY;
        LR_TRY(lr_mapping_close(&mapping, again ? LR_OK : status, error));
        if (!again) {
            return LR_OK;
        }
    }
    return run_blocks(scan, NULL, resources, error);
}

/* Whether MPI processes should divide the samples rather than the traces. Dividing the traces gives
 * long reads, but at each stop every state is copied several times on its way to rank 0, which then
 * scores alone. That pays only if the data are much larger than the state. */
static bool shares_samples(const lr_scan *scan, size_t members)
{
    enum { PASSES = 16 };
    size_t data_bytes = lr_range_length(scan->selection.rows) / members *
                        lr_type_size(scan->selection.traces->type);
    return lr_range_length(scan->selection.samples) / members >= LR_LINE &&
           data_bytes / PASSES / scan->stop_count < scan->state_bytes;
}

static lr_status run_share(const lr_scan *scan, const lr_resources *resources, lr_error *error)
{
    if (!shares_samples(scan, lr_team_size(resources))) {
        return run_blocks(scan, NULL, resources, error);
    }
    lr_scan part = *scan;
    lr_range *samples = &part.selection.samples;
    *samples = lr_team_share(resources, (lr_range){samples->begin, samples->end - scan->overlap});
    samples->end += scan->overlap;
    lr_resources apart = lr_team_apart(resources);
    return run_blocks(&part, NULL, &apart, error);
}

lr_status lr_scan_run(const lr_scan *scan, const lr_resources *resources, lr_error *error)
{
    if (lr_team_size(resources) == 1) {
        return run_alone(scan, resources, error);
    }
    /* Each process leaves zeros where another one collects, so a bitwise or joins their results. */
    const lr_scan_result *results = scan->results;
    for (size_t i = 0; i < LR_SCAN_RESULTS && results[i].bytes; i++) {
        memset(results[i].bytes, 0, results[i].size);
    }
    LR_TRY(run_share(scan, resources, error));
    for (size_t i = 0; i < LR_SCAN_RESULTS && results[i].bytes; i++) {
        LR_TRY(lr_team_unite(resources, results[i].bytes, results[i].size, error));
    }
    return LR_OK;
}

lr_status lr_scan_reserve(const lr_source *traces, size_t samples, size_t series,
                          const lr_resources *resources, double **values, lr_resources *rest,
                          lr_error *error)
{
    size_t bytes = lr_size_multiply(samples, series * sizeof **values);
    if (bytes >= lr_memory_limit(resources)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: too little memory: the results for %zu samples alone take %zu MiB",
                       traces->name, samples, bytes / MIB + 1);
    }
    *rest = lr_copy_resources(resources);
    rest->memory = lr_memory_limit(resources) - bytes;
    *values = lr_allocate_zeroed(bytes, 1);
    return *values ? LR_OK : LR_OUT_OF_MEMORY(error);
}
