/* Allocation for large arrays, and the memory limit of a job. */
#ifndef LR_BASE_MEMORY_H
#define LR_BASE_MEMORY_H

#include <leakrank/base.h>

/* Uninitialised memory aligned to a cache line, or NULL. Release it with free(). */
void *lr_allocate(size_t count, size_t size);

/* The same, zeroed. */
void *lr_allocate_zeroed(size_t count, size_t size);

/* Linux keeps freed pages for the CPU that freed them, which is the calling thread's. Other threads
 * get fresh pages, and a virtual machine's host can take a hundred times as long to supply those.
 * So the calling thread *claims* the huge pages that workers are about to fill, by touching them
 * first. This is its budget of pages. */
typedef struct {
    size_t pages_left;
} lr_claim;

/* The claim is serial work, so it gets smaller with more workers. One worker needs none. */
lr_claim lr_claim_for(unsigned workers);

/* For memory from lr_allocate() that holds nothing yet. The claim ends at the first slow page,
 * since those are better taken in parallel. */
void lr_claim_pages(lr_claim *claim, void *memory, size_t bytes);

size_t lr_memory_limit(const lr_resources *resources);

/* Whether `ulimit -v` or `-d` is set. */
bool lr_memory_has_ulimit(void);

/* NULL stands for the defaults. */
static inline lr_resources lr_copy_resources(const lr_resources *resources)
{
    return resources ? *resources : (lr_resources){0};
}

#endif
