/* Finds a file that is in a set twice: under two names, or as a copy, such as one that was
 * converted from the others. */
#ifndef LR_IO_COPIES_H
#define LR_IO_COPIES_H

#include <leakrank/source.h>

/* Starts as all zeros. */
typedef struct {
    struct lr_fingerprint *items;
    size_t count;
} lr_copies;

/* Remembers where these traces lie and how they start. `path` is copied, for the message. */
lr_status lr_copies_add(lr_copies *copies, lr_source *traces, const char *path, lr_error *error);

/* Refuses two that agree in either. */
lr_status lr_copies_refuse(lr_copies *copies, lr_error *error);

void lr_copies_free(lr_copies *copies);

#endif
