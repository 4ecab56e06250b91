/* BLAS and LAPACK, from OpenBLAS. It is loaded by the first job that needs it, because loading it
 * takes time and may start threads. Include this file in place of <cblas.h>. */
#ifndef LR_BASE_BLAS_H
#define LR_BASE_BLAS_H

#include <leakrank/base.h>

#include <cblas.h>
#include <lapack.h>

/* Loads OpenBLAS, and lowers `resources->threads` to the number that may call it at once. That is
 * one for its serial build. Under `ulimit -v` or `-d` it is the number whose buffers fit, and the
 * call fails if none does. Everything else in this file needs it to have succeeded. */
lr_status lr_blas_reserve(lr_resources *resources, lr_error *error);

/* Between these two calls OpenBLAS computes on the calling thread only, so that a job keeps to its
 * thread count and its results do not depend on that count. The setting is the whole process's,
 * and the last job to leave restores it. With the serial build, jobs also take turns. */
void lr_blas_enter(void);
void lr_blas_leave(void);

/* To use another function, add it to this list and give it a macro below. */
/* clang-format off */
#define LR_BLAS_FUNCTIONS(X)                                                          \
    X(cblas_dasum) X(cblas_daxpy) X(cblas_dcopy) X(cblas_ddot) X(cblas_dgemm)         \
    X(cblas_dgemv) X(cblas_dger) X(cblas_dnrm2) X(cblas_dscal) X(cblas_dsyr2k)        \
    X(cblas_dsyrk) X(cblas_idamax) X(cblas_saxpy) X(cblas_sdot) X(cblas_sgemm)        \
    X(cblas_sgemv) X(cblas_sscal) X(cblas_ssyrk) X(dposv_) X(dsyevd_) X(ssyevd_)      \
    X(cblas_isamax) X(openblas_get_num_threads) X(openblas_get_parallel)              \
    X(openblas_set_num_threads)
/* clang-format on */

/* Each pointer takes its type from OpenBLAS's own declaration. */
#define LR_BLAS_POINTER(name) __typeof__(name) *loaded_##name;
typedef struct {
    LR_BLAS_FUNCTIONS(LR_BLAS_POINTER)
} lr_blas_functions;

extern lr_blas_functions lr_blas;

#define cblas_dasum lr_blas.loaded_cblas_dasum
#define cblas_daxpy lr_blas.loaded_cblas_daxpy
#define cblas_dcopy lr_blas.loaded_cblas_dcopy
#define cblas_ddot lr_blas.loaded_cblas_ddot
#define cblas_dgemm lr_blas.loaded_cblas_dgemm
#define cblas_dgemv lr_blas.loaded_cblas_dgemv
#define cblas_dger lr_blas.loaded_cblas_dger
#define cblas_dnrm2 lr_blas.loaded_cblas_dnrm2
#define cblas_dscal lr_blas.loaded_cblas_dscal
#define cblas_dsyr2k lr_blas.loaded_cblas_dsyr2k
#define cblas_dsyrk lr_blas.loaded_cblas_dsyrk
#define cblas_idamax lr_blas.loaded_cblas_idamax
#define cblas_isamax lr_blas.loaded_cblas_isamax
#define cblas_saxpy lr_blas.loaded_cblas_saxpy
#define cblas_sdot lr_blas.loaded_cblas_sdot
#define cblas_sgemm lr_blas.loaded_cblas_sgemm
#define cblas_sgemv lr_blas.loaded_cblas_sgemv
#define cblas_sscal lr_blas.loaded_cblas_sscal
#define cblas_ssyrk lr_blas.loaded_cblas_ssyrk
#define dposv_ lr_blas.loaded_dposv_
#define dsyevd_ lr_blas.loaded_dsyevd_
#define ssyevd_ lr_blas.loaded_ssyevd_
#define openblas_get_num_threads lr_blas.loaded_openblas_get_num_threads
#define openblas_get_parallel lr_blas.loaded_openblas_get_parallel
#define openblas_set_num_threads lr_blas.loaded_openblas_set_num_threads

#endif
