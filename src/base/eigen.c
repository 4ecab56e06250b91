#include "base/eigen.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* LAPACK may print a message if a value is not finite, and the library never prints. */
static bool is_finite(lr_type type, size_t side, const void *matrix)
{
    for (size_t row = 0; row < side; row++) {
        for (size_t at = row * side + row; at < (row + 1) * side; at++) {
            if (!isfinite(type == LR_F32 ? ((const float *)matrix)[at]
                                         : ((const double *)matrix)[at])) {
                return false;
            }
        }
    }
    return true;
}

lr_status lr_eigen(lr_type type, size_t side, void *matrix, void *values, const char *what,
                   lr_error *error)
{
    if (!is_finite(type, side, matrix)) {
        return LR_FAIL(error, LR_BAD_INPUT, "a value in %s is not finite", what);
    }
    /* The least that xSYEVD documents, and room for blocks of 64 columns. */
    lapack_int n = (lapack_int)side, reals = 1 + 6 * n + 2 * n * n + 64 * n, integers = 3 + 5 * n;
    void *work = lr_allocate((size_t)reals, lr_type_size(type));
    lapack_int *indices = lr_allocate((size_t)integers, sizeof *indices);
    lr_status status = work && indices ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        /* Our upper triangle is LAPACK's lower one, and its columns are our rows. */
        lapack_int outcome;
        if (type == LR_F32) {
            LAPACK_ssyevd("V", "L", &n, matrix, &n, values, work, &reals, indices, &integers,
                          &outcome);
        } else {
            LAPACK_dsyevd("V", "L", &n, matrix, &n, values, work, &reals, indices, &integers,
                          &outcome);
        }
        if (outcome != 0) {
            status = LR_FAIL(error, LR_BAD_INPUT, "LAPACK could not decompose %s (code %d)", what,
                             (int)outcome);
        }
    }
    free(work);
    free(indices);
    return status;
}
