/* What one ranking may still use, and how it reports that it has run out. */
#ifndef LR_RANK_WORKSPACE_H
#define LR_RANK_WORKSPACE_H

#include <leakrank/base.h>

typedef struct {
    const lr_resources *resources;
    lr_error *error;
    size_t bytes_left;
} lr_workspace;

lr_workspace lr_workspace_open(const lr_resources *resources, lr_error *error);

/* Uninitialised memory that counts against the limit. NULL, with the error set, is LR_NO_MEMORY. */
void *lr_workspace_take(lr_workspace *workspace, size_t count, size_t size);

/* Accepts NULL. */
void lr_workspace_release(lr_workspace *workspace, void *memory);

#endif
