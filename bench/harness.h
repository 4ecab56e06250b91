/* What a timing program needs. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <leakrank/base.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static lr_error error = {"out of memory"};

static inline void require(lr_status status)
{
    if (status != LR_OK) {
        errx(EXIT_FAILURE, "%s", error.message);
    }
}

/* In seconds. */
static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

#endif
