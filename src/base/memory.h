#ifndef LR_BASE_MEMORY_H
#define LR_BASE_MEMORY_H

#include <leakrank/base.h>

/* Uninitialised memory aligned to a cache line, or NULL. Release it with free(). */
void *lr_allocate(size_t count, size_t size);

/* The same, zeroed. */
void *lr_allocate_zeroed(size_t count, size_t size);

size_t lr_memory_limit(const lr_resources *resources);

/* NULL stands for the defaults. */
static inline lr_resources lr_copy_resources(const lr_resources *resources)
{
    return resources ? *resources : (lr_resources){0};
}

#endif
