#include "startup.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>

void startup_limit_libraries(void)
{
    /* OpenBLAS's OpenMP build would add this many threads to each of ours. */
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
