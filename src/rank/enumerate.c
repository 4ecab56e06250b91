/* Key enumeration. Threads try the keys of one shell, a range of costs, at a time: see
 * enumerate_order.h. */
#include <leakrank/enumerate.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "rank/enumerate_order.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { TASK_KEYS = 1 << 17, BATCH_KEYS = 16 * LR_AES_KEY_GROUP };

/* Only a failing task ends lr_parallel() early, so the end of the keys is reported as a status that
 * lr_parallel() itself never gives. */
#define NO_KEYS_LEFT LR_BAD_INPUT

typedef struct {
    lr_aes_trial trial;
    lr_aes_kernels kernels;
    bool last_round;
    const lr_resources *resources;
    pthread_mutex_t lock; /* for all below */
    lr_key_order order;
    lr_enumeration result;
} key_search;

lr_enumerate_options lr_enumerate_defaults(void)
{
    return (lr_enumerate_options){.limit_bits = 32};
}

static lr_enumeration try_keys(const key_search *search, lr_key_walk *walk, uint64_t count)
{
    _Alignas(64) lr_aes_block keys[BATCH_KEYS + LR_KEY_WALK_OVERRUN] = {0};
    lr_enumeration result = {0};
    while (result.tried < count && !result.found) {
        size_t batch = lr_key_walk_read(walk, lr_min(BATCH_KEYS, count - result.tried), keys);
        if (search->last_round) {
            search->kernels.rewind(keys, batch);
        }
        size_t index = search->kernels.find(&search->trial, keys, batch);
        result.found = index < batch;
        result.tried += result.found ? index + 1 : batch;
        if (result.found) {
            memcpy(result.key, &keys[index], sizeof result.key);
        }
    }
    return result;
}

static lr_status try_next_keys(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)index;
    key_search *search = shared;
    lr_key_walk walk;
    pthread_mutex_lock(&search->lock);
    uint64_t count = search->result.found ? 0 : lr_key_order_take(&search->order, TASK_KEYS, &walk);
    pthread_mutex_unlock(&search->lock);
    if (count == 0) {
        return LR_FAIL(error, NO_KEYS_LEFT, "no keys are left");
    }

    lr_enumeration result = try_keys(search, &walk, count);

    pthread_mutex_lock(&search->lock);
    if (result.found) {
        search->result.found = true;
        memcpy(search->result.key, result.key, sizeof result.key);
    }
    uint64_t tried = search->result.tried += result.tried;
    pthread_mutex_unlock(&search->lock);
    if (worker == 0) {
        lr_report_progress(search->resources, (double)tried / (double)search->order.limit);
    }
    return LR_OK;
}

static lr_status search_shells(key_search *search, lr_error *error)
{
    while (!search->result.found && search->order.given < search->order.limit) {
        uint64_t most;
        LR_TRY(lr_key_order_next_shell(&search->order, &most));
        size_t tasks = lr_divide_up(most, TASK_KEYS);
        lr_error why;
        lr_status status = lr_parallel(search->resources, tasks, try_next_keys, search, &why);
        if (status != LR_OK && status != NO_KEYS_LEFT) {
            return LR_FAIL(error, status, "%s", why.message);
        }
    }
    return LR_OK;
}

lr_status lr_enumerate(const lr_score_table *table, const lr_enumerate_options *options,
                       const lr_resources *resources, lr_enumeration *result, lr_error *error)
{
    if (!(options->limit_bits >= 0 && options->limit_bits <= LR_ENUMERATE_MAX_BITS)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the limit is %g bits, but must be from 0 to %d",
                       options->limit_bits, LR_ENUMERATE_MAX_BITS);
    }
    key_search search = {
        .trial = lr_aes_trial_of(options->plaintext, options->ciphertext),
        .kernels = lr_aes_kernels_for(lr_aes_isa_in_use()),
        .last_round = options->last_round,
        .resources = resources,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    uint64_t limit = (uint64_t)exp2(options->limit_bits);
    lr_status status = lr_key_order_open(table, limit, resources, error, &search.order);
    if (status == LR_OK) {
        status = search_shells(&search, error);
    }
    if (status == LR_OK) {
        *result = search.result;
    }
    lr_key_order_free(&search.order);
    pthread_mutex_destroy(&search.lock);
    return status;
}
