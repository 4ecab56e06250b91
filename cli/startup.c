#include "startup.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Faulting the heap in by small pages takes a quarter of a short attack's time. The heap keeps this
 * block when it is freed, and with it the hint. */
static void ask_for_huge_pages(void)
{
    enum { HUGE_PAGE = 2 << 20, HEAP_BYTES = 24 << 20 };
    char *heap = malloc(HEAP_BYTES);
    if (heap) {
        madvise(heap + -(uintptr_t)heap % HUGE_PAGE, HEAP_BYTES - HUGE_PAGE, MADV_HUGEPAGE);
    }
    free(heap);
}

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
    } else if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY) {
        ask_for_huge_pages();
    }
}
