/* A parallel loop on short-lived threads, and the calls that keep in touch with the caller. */
#ifndef LR_BASE_PARALLEL_H
#define LR_BASE_PARALLEL_H

#include <leakrank/base.h>

/* `worker` is below lr_worker_count(), and no two tasks run at once with the same one. */
typedef lr_status lr_task(void *shared, size_t index, unsigned worker, lr_error *error);

/* How many workers lr_parallel() uses at most for this many tasks; at least 1. */
unsigned lr_worker_count(const lr_resources *resources, size_t tasks);

/* Runs tasks 0 to count - 1, handed out in order. The calling thread is worker 0, and polls for an
 * interruption between its tasks. If several fail, the lowest one's error is returned. */
lr_status lr_parallel(const lr_resources *resources, size_t count, lr_task *task, void *shared,
                      lr_error *error);

/* LR_INTERRUPTED if the caller wants to stop. Only for the thread that called the library. */
lr_status lr_poll(const lr_resources *resources, lr_error *error);

void lr_report_progress(const lr_resources *resources, double done);

#endif
