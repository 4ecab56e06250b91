#include "check.h"

#include "base/blas.h"
#include "base/eigen.h"

#include <math.h>

static void the_last_job_to_leave_restores_the_threads(void **state)
{
    (void)state;
    openblas_set_num_threads(2);
    lr_blas_enter();
    lr_blas_enter();
    lr_blas_leave();
    assert_int_equal(openblas_get_num_threads(), 1);
    lr_blas_leave();
    assert_int_equal(openblas_get_num_threads(), 2);
}

static void threads_are_kept_to_the_fifty_buffers_that_every_build_has(void **state)
{
    (void)state;
    lr_resources resources = {.threads = 1000};
    assert_int_equal(lr_blas_reserve(&resources, NULL), LR_OK);
    assert_in_range(resources.threads, 1, 50);
}

static void eigenvectors_come_from_the_upper_triangle_as_rows(void **state)
{
    (void)state;
    double matrix[] = {5, 2, NAN, 2}, values[2]; /* 1 along (1, -2), and 6 along (2, 1) */
    assert_int_equal(lr_eigen(LR_F64, 2, matrix, values, "it", NULL), LR_OK);
    assert_true(fabs(values[0] - 1) < 1e-12 && fabs(values[1] - 6) < 1e-12);
    assert_true(fabs(matrix[1] / matrix[0] + 2) < 1e-12 && fabs(matrix[2] / matrix[3] - 2) < 1e-12);

    float infinite[] = {5, INFINITY, 0, 2}, unused[2];
    assert_int_equal(lr_eigen(LR_F32, 2, infinite, unused, "it", NULL), LR_BAD_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_job_to_leave_restores_the_threads),
        cmocka_unit_test(threads_are_kept_to_the_fifty_buffers_that_every_build_has),
        cmocka_unit_test(eigenvectors_come_from_the_upper_triangle_as_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
