#include "base/memory.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#define CACHE_LINE ((size_t)64)
#define HUGE_PAGE ((size_t)2 << 20)

void *lr_allocate(size_t count, size_t size)
{
    size_t bytes = lr_max(lr_size_multiply(count, size), 1);
    bool huge = bytes >= HUGE_PAGE;
    void *memory = NULL;
    if (bytes > PTRDIFF_MAX || posix_memalign(&memory, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0) {
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    if (huge) {
        /* Only a hint. Faulting in small pages takes longer than a whole pass over the state. */
        madvise(memory, bytes, MADV_HUGEPAGE);
    }
#endif
    return memory;
}

void *lr_allocate_zeroed(size_t count, size_t size)
{
    void *memory = lr_allocate(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

lr_claim lr_claim_for(unsigned workers)
{
    return (lr_claim){workers > 1 ? 128 / workers : 0};
}

void lr_claim_pages(lr_claim *claim, void *memory, size_t bytes)
{
    const double slow_seconds = 1e-3; /* clearing a page takes a tenth of this */
    for (size_t page = 0; memory && page < bytes / HUGE_PAGE && claim->pages_left > 0; page++) {
        double start = seconds_now();
        ((volatile char *)memory)[page * HUGE_PAGE] = 0;
        claim->pages_left = seconds_now() - start < slow_seconds ? claim->pages_left - 1 : 0;
    }
}

size_t lr_memory_limit(const lr_resources *resources)
{
    return resources && resources->memory ? resources->memory : LR_DEFAULT_MEMORY;
}

bool lr_memory_has_ulimit(void)
{
    struct rlimit space, data;
    return getrlimit(RLIMIT_AS, &space) == 0 && getrlimit(RLIMIT_DATA, &data) == 0 &&
           (space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY);
}
