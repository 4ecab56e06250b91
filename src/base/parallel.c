#include "base/parallel.h"

#include "base/error.h"
#include "base/sizes.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_WORKERS = 1024 };

typedef struct {
    lr_task *task;
    void *shared;
    size_t count;
    atomic_size_t next;
} task_queue;

typedef struct {
    task_queue *queue;
    const lr_resources *polled; /* NULL except on the calling thread */
    unsigned number;
    pthread_t thread;
    size_t last_task;
    lr_status status;
    lr_error error;
} worker;

unsigned lr_worker_count(const lr_resources *resources, size_t tasks)
{
    size_t threads = resources ? resources->threads : 0;
    if (threads == 0 && tasks > 1) {
        cpu_set_t cpus;
        threads = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    }
    return (unsigned)lr_max(1, lr_min(lr_min(threads, tasks), MAX_WORKERS));
}

lr_status lr_poll(const lr_resources *resources, lr_error *error)
{
    if (resources && resources->interrupted && resources->interrupted(resources->user)) {
        return LR_FAIL(error, LR_INTERRUPTED, "interrupted");
    }
    return LR_OK;
}

void lr_report_progress(const lr_resources *resources, double done)
{
    if (resources && resources->progress) {
        resources->progress(resources->user, done);
    }
}

static void *work(void *argument)
{
    worker *self = argument;
    task_queue *queue = self->queue;
    while ((self->last_task = atomic_fetch_add(&queue->next, 1)) < queue->count) {
        self->status = lr_poll(self->polled, &self->error);
        if (self->status == LR_OK) {
            self->status = queue->task(queue->shared, self->last_task, self->number, &self->error);
        }
        if (self->status != LR_OK) {
            atomic_store(&queue->next, queue->count);
            break;
        }
    }
    return NULL;
}

static lr_status first_failure(const worker *workers, unsigned count, lr_error *error)
{
    const worker *failed = NULL;
    for (unsigned i = 0; i < count; i++) {
        if (workers[i].status != LR_OK && (!failed || workers[i].last_task < failed->last_task)) {
            failed = &workers[i];
        }
    }
    return failed ? LR_FAIL(error, failed->status, "%s", failed->error.message) : LR_OK;
}

/* A scheduler may queue a new thread behind its creator for milliseconds, though other CPUs are
 * idle. So it starts on one of those, and is then free to move. */
static bool start_thread(worker *started)
{
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    cpu_set_t others = allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    bool steered = CPU_COUNT(&others) > 0 &&
                   pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0 &&
                   pthread_create(&started->thread, &attributes, work, started) == 0;
    pthread_attr_destroy(&attributes);
    if (steered) {
        pthread_setaffinity_np(started->thread, sizeof allowed, &allowed);
    }
    return steered || pthread_create(&started->thread, NULL, work, started) == 0;
}

lr_status lr_parallel(const lr_resources *resources, size_t count, lr_task *task, void *shared,
                      lr_error *error)
{
    unsigned wanted = lr_worker_count(resources, count);
    worker *workers = calloc(wanted, sizeof *workers);
    if (!workers) {
        return LR_OUT_OF_MEMORY(error);
    }
    task_queue queue = {.task = task, .shared = shared, .count = count};
    workers[0] = (worker){.queue = &queue, .polled = resources};
    /* A thread that cannot be started only leaves more tasks to the others. */
    unsigned started = 1;
    for (; started < wanted; started++) {
        workers[started] = (worker){.queue = &queue, .number = started};
        if (!start_thread(&workers[started])) {
            break;
        }
    }
    work(&workers[0]);
    for (unsigned i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    lr_status status = first_failure(workers, started, error);
    free(workers);
    return status;
}
