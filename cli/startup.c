#include "startup.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>

void startup_limit_libraries(void)
{
    /* When a job loads OpenBLAS, it would start a thread for each CPU, with 128 MB of address space
     * each. We never use them, and under ulimit -u or -v they kill or hang the process. Its OpenMP
     * build reads only the second variable. */
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    setenv("OMP_NUM_THREADS", "1", 1);

    /* glibc would give each block's state back to the kernel, and fault it in again for the next.
     * These are the values to which it raises them once it has freed 32 MiB at once. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);

    /* glibc would reserve 64 MB of address space for each thread that calls malloc(). */
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        mallopt(M_ARENA_MAX, 1);
    }
}
