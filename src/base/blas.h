/* OpenBLAS starts threads of its own, on every CPU, and splits sums among them. Between these two
 * calls it stays on the calling thread, so that a job keeps to its thread count and its results do
 * not depend on it. That setting is the whole process's, and the last job to leave puts it back.
 * This is true of its pthreads build; the OpenMP one keeps a count for each thread. The serial
 * build is not thread-safe, so with it jobs take turns, and each is given one thread. */
#ifndef LR_BASE_BLAS_H
#define LR_BASE_BLAS_H

#include <leakrank/base.h>

#include <cblas.h>

/* OpenBLAS maps a large buffer for each thread that is inside it, and if that fails it tries again
 * for ever. So under a limit on address space (ulimit -v or -d) this has the buffers mapped in
 * advance, and lowers `resources->threads` to their number. It fails if not even one fits. Even
 * without a limit, the threads are kept to what its table of buffers holds. */
lr_status lr_blas_reserve(lr_resources *resources, lr_error *error);

void lr_blas_enter(void);
void lr_blas_leave(void);

#endif
