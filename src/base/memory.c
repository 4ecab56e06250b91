#include "base/memory.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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

size_t lr_memory_limit(const lr_resources *resources)
{
    return resources && resources->memory ? resources->memory : LR_DEFAULT_MEMORY;
}
