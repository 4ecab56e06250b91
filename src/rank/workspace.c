#include "rank/workspace.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>

/* Stands before each block. */
typedef union {
    size_t bytes;
    max_align_t alignment;
} block_header;

lr_workspace lr_workspace_open(const lr_resources *resources, lr_error *error)
{
    return (lr_workspace){resources, error, lr_memory_limit(resources)};
}

void *lr_workspace_take(lr_workspace *workspace, size_t count, size_t size)
{
    size_t bytes = lr_size_add(lr_size_multiply(count, size), sizeof(block_header));
    if (bytes > workspace->bytes_left) {
        lr_error_set(workspace->error, "the memory limit of %zu bytes is too low",
                     lr_memory_limit(workspace->resources));
        return NULL;
    }
    block_header *header = malloc(bytes);
    if (!header) {
        (void)LR_OUT_OF_MEMORY(workspace->error);
        return NULL;
    }
    header->bytes = bytes;
    workspace->bytes_left -= bytes;
    return header + 1;
}

void lr_workspace_release(lr_workspace *workspace, void *memory)
{
    if (memory) {
        block_header *header = (block_header *)memory - 1;
        workspace->bytes_left += header->bytes;
        free(header);
    }
}
