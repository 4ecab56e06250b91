/* A file's pages, mapped for reading. A page that is cut off or cannot be read would end the
 * program with SIGBUS. So while any are mapped, a handler puts zeros in their place. */
#ifndef LR_IO_PAGES_H
#define LR_IO_PAGES_H

#include <leakrank/base.h>

typedef struct {
    struct lr_mapped_span *span;
} lr_pages;

/* Returns where the first of these bytes lies, or NULL if they cannot be mapped. */
const char *lr_pages_map(int descriptor, lr_range bytes, lr_pages *pages);

/* The pages no longer count as the program's memory, until they are used again. */
void lr_pages_release(const void *first, size_t size);

/* False if zeros were seen in place of the file. */
bool lr_pages_unmap(lr_pages *pages);

#endif
