/* OpenBLAS starts threads of its own, on every CPU, and splits sums among them. Between these two
 * calls it stays on the calling thread, so that a job keeps to its thread count and its results do
 * not depend on it. That setting is the whole process's, and is put back. */
#ifndef LR_BASE_BLAS_H
#define LR_BASE_BLAS_H

#include <leakrank/base.h>

#include <cblas.h>

/* OpenBLAS maps a large buffer for each thread that is inside it, and if that fails it tries again
 * for ever. So under a limit on address space (ulimit -v or -d) this has the buffers mapped in
 * advance, and lowers `resources->threads` to their number. It fails if not even one fits. */
lr_status lr_blas_reserve(lr_resources *resources, lr_error *error);

static inline int lr_blas_enter(void)
{
    int threads = openblas_get_num_threads();
    if (threads != 1) {
        openblas_set_num_threads(1);
    }
    return threads;
}

static inline void lr_blas_leave(int threads)
{
    if (threads != 1) {
        openblas_set_num_threads(threads);
    }
}

#endif
