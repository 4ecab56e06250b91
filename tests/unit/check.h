/* cmocka, with the assertions that it lacks. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <leakrank/base.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

void check_close(double actual, double expected, double tolerance, const char *file, int line);
void check_status(lr_status actual, lr_status expected, const lr_error *error, const char *words,
                  const char *file, int line);

/* In double precision, unlike cmocka's own. NaN is close to nothing. */
#define assert_close(actual, expected, tolerance) \
    check_close(actual, expected, tolerance, __FILE__, __LINE__)

/* Both expect an `lr_error error` in scope, which `call` was given. */
#define assert_ok(call) check_status(call, LR_OK, &error, NULL, __FILE__, __LINE__)
#define assert_refused(call, status, words) \
    check_status(call, status, &error, words, __FILE__, __LINE__)

#endif
