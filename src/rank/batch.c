#include <leakrank/rank.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <stdatomic.h>

typedef struct {
    const lr_score_table *tables;
    const size_t *const *keys;
    size_t count;
    const lr_rank_options *options;
    const lr_resources *resources;
    size_t memory; /* of each worker */
    lr_rank_bounds *bounds;
    atomic_size_t first_failed;
    atomic_bool stopping;
} batch;

/* Only the calling thread may ask the caller; it passes the answer on to the others. */
static bool ask_caller(void *shared)
{
    batch *job = shared;
    if (lr_poll(job->resources, NULL) != LR_OK) {
        job->stopping = true;
    }
    return job->stopping;
}

static bool is_stopping(void *shared)
{
    return ((batch *)shared)->stopping;
}

static lr_status rank_one(void *shared, size_t index, unsigned worker, lr_error *error)
{
    batch *job = shared;
    lr_resources own = {
        .memory = job->memory, .interrupted = worker ? is_stopping : ask_caller, .user = job};
    if (worker == 0) {
        lr_report_progress(job->resources, (double)index / (double)job->count);
    }
    lr_status status = lr_rank(&job->tables[index], job->keys[index], job->options, &own,
                               &job->bounds[index], error);
    size_t seen = job->first_failed;
    while (status != LR_OK && index < seen &&
           !atomic_compare_exchange_weak(&job->first_failed, &seen, index)) {
    }
    return status;
}

lr_status lr_rank_batch(const lr_score_table *tables, const size_t *const *keys, size_t count,
                        const lr_rank_options *options, const lr_resources *resources,
                        lr_rank_bounds *bounds, size_t *failed, lr_error *error)
{
    LR_TRY(lr_rank_check_options(options, error));
    size_t memory = lr_max(1, lr_memory_limit(resources) / lr_worker_count(resources, count));
    batch job = {tables, keys, count, options, resources, memory, bounds, SIZE_MAX, false};
    lr_status status = lr_parallel(resources, count, rank_one, &job, error);
    if (failed && job.first_failed < count) {
        *failed = job.first_failed;
    }
    return status;
}
