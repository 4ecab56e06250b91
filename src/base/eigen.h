/* Eigenvalues and eigenvectors of a symmetric matrix, by LAPACK. See blas.h for when to call it. */
#ifndef LR_BASE_EIGEN_H
#define LR_BASE_EIGEN_H

#include <leakrank/base.h>

/* Reads the upper triangle of `matrix`, and leaves an eigenvector in each row. The values rise.
 * `type` is LR_F32 or LR_F64, and `side` is 1 to 2,048. `what` names the matrix in an error. */
lr_status lr_eigen(lr_type type, size_t side, void *matrix, void *values, const char *what,
                   lr_error *error);

#endif
