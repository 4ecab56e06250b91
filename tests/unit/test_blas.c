#include "check.h"

#include "base/blas.h"
#include "base/eigen.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static int build = OPENBLAS_THREAD;

static int pretended_build(void)
{
    return build;
}

static cpu_set_t cpus_before;

static int load_openblas(void **state)
{
    (void)state;
    setenv("OPENBLAS_NUM_THREADS", "2", 1);
    sched_getaffinity(0, sizeof cpus_before, &cpus_before);
    lr_status status = lr_blas_reserve(&(lr_resources){0}, NULL);
    lr_blas.loaded_openblas_get_parallel = pretended_build;
    return status != LR_OK;
}

static void loading_starts_no_thread_and_leaves_the_caller_its_cpus(void **state)
{
    (void)state;
    assert_int_equal(openblas_get_num_threads(), 1);
    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    assert_true(CPU_EQUAL(&cpus, &cpus_before));
}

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

static void *enter_and_tell(void *entered)
{
    lr_blas_enter();
    atomic_store((atomic_bool *)entered, true);
    lr_blas_leave();
    return NULL;
}

static void only_one_thread_is_ever_inside_the_serial_build(void **state)
{
    (void)state;
    build = OPENBLAS_SEQUENTIAL;
    lr_resources resources = {.threads = 4};
    assert_int_equal(lr_blas_reserve(&resources, NULL), LR_OK);
    assert_int_equal(resources.threads, 1);

    atomic_bool entered = false;
    pthread_t other;
    lr_blas_enter();
    lr_blas_enter();
    assert_int_equal(pthread_create(&other, NULL, enter_and_tell, &entered), 0);
    lr_blas_leave();
    usleep(50000);
    assert_false(entered);
    lr_blas_leave();
    pthread_join(other, NULL);
    assert_true(entered);
    build = OPENBLAS_THREAD;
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
        cmocka_unit_test(loading_starts_no_thread_and_leaves_the_caller_its_cpus),
        cmocka_unit_test(the_last_job_to_leave_restores_the_threads),
        cmocka_unit_test(threads_are_kept_to_the_fifty_buffers_that_every_build_has),
        cmocka_unit_test(only_one_thread_is_ever_inside_the_serial_build),
        cmocka_unit_test(eigenvectors_come_from_the_upper_triangle_as_rows),
    };
    return cmocka_run_group_tests(tests, load_openblas, NULL);
}
