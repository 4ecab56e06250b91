#include "check.h"

#include "base/blas.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_job_to_leave_restores_the_threads),
        cmocka_unit_test(threads_are_kept_to_the_fifty_buffers_that_every_build_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
