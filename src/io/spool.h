/* A spool is a nameless temporary file. It makes what is piped, unpacked or parsed readable at any
 * position, without holding it in memory. */
#ifndef LR_IO_SPOOL_H
#define LR_IO_SPOOL_H

#include "io/file.h"

/* Gives the next bytes, at most `room`; none at the end. */
typedef lr_status lr_pull(void *stream, void *out, size_t room, size_t *got, lr_error *error);

/* Copies the stream to an unlinked file in $TMPDIR, or else in /var/tmp (/tmp is often memory). */
lr_status lr_spool(lr_pull *pull, void *stream, const char *name, const lr_resources *resources,
                   lr_file *file, lr_error *error);

/* The same in steps, for a caller that produces the bytes itself or has several streams. It may
 * read between appends. */
lr_status lr_spool_create(const char *name, lr_file *file, lr_error *error);
/* Likewise for a known size. A small one is kept in memory, which saves the file system's time. */
lr_status lr_spool_create_for(size_t size, const char *name, lr_file *file, lr_error *error);
lr_status lr_spool_append(lr_file *file, const void *bytes, size_t size, lr_error *error);
lr_status lr_spool_append_stream(lr_pull *pull, void *stream, const lr_resources *resources,
                                 lr_file *file, lr_error *error);

#endif
