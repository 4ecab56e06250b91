/* Reading a block of a source in chunks of rows that stay in the cache. */
#ifndef LR_BASE_CHUNKS_H
#define LR_BASE_CHUNKS_H

#include <leakrank/source.h>

enum { LR_CHUNK_BYTES = 1 << 20 };

/* How many rows of this width make a chunk; at least 1. */
size_t lr_chunk_rows(const lr_source *source, size_t columns);

/* Gives a view of a block. If the source is in memory (resident), nothing is copied and `buffer` is
 * unused. */
lr_status lr_view_or_read(lr_source *source, lr_range rows, lr_range columns, void *buffer,
                          lr_matrix *block, lr_error *error);

typedef lr_status lr_chunk_user(void *user, lr_matrix chunk, size_t first_row, lr_error *error);

/* `resources` is polled between chunks, so it must be NULL inside a source's read. */
lr_status lr_read_chunks(lr_source *source, lr_range rows, lr_range columns, size_t chunk_rows,
                         const lr_resources *resources, lr_chunk_user *use, void *user,
                         lr_error *error);

/* lr_samples_check(), with the source's name in its message. */
lr_status lr_chunk_check(const lr_source *source, lr_matrix chunk, size_t first_row,
                         size_t first_column, unsigned threads, lr_error *error);

/* Each column's mean over the rows in which it is not NaN, or 0 if there are none. With `checked`,
 * NaN is refused instead. A team shares out the rows. */
lr_status lr_column_means(lr_source *source, lr_range rows, lr_range columns, bool checked,
                          const lr_resources *resources, double *means, lr_error *error);

#endif
