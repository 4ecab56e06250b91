/* Sources made of other sources: several stacked row-wise, or a block of one. */
#ifndef LR_BASE_JOIN_H
#define LR_BASE_JOIN_H

#include <leakrank/source.h>

/* Takes over the parts, at least one, even on failure. A part whose rows differ in length from the
 * first's is refused by name. Differing types become the smallest that holds every value. Parts
 * that state different scales become doubles in plain units; equal scales keep their codes. */
lr_status lr_source_join(lr_source *const *parts, size_t count, const char *name,
                         lr_source **joined, lr_error *error);

/* A block that lies inside `whole`, which must outlive it and is not closed with it. */
lr_status lr_source_view(lr_source *whole, lr_range rows, lr_range columns, lr_source **view,
                         lr_error *error);

/* Takes over `*source` and puts a block of it in its place; on failure it is unchanged. The block
 * must lie inside the source. */
lr_status lr_source_crop(lr_source **source, lr_range rows, lr_range columns, lr_error *error);

/* Of a view or a cropped source, the whole; it adds the block's corner to `*row` and `*column`.
 * NULL for any other source. */
const lr_source *lr_viewed_source(const lr_source *source, size_t *row, size_t *column);

/* For more parts than can be open at once. */
typedef struct {
    lr_status (*open)(void *user, size_t index, lr_source **part, lr_error *error);
    void (*release)(void *user); /* when the joined source is closed */
    void *user;
} lr_reopener;

/* An empty source with room for `count` parts. `reopener` may be all zeros. */
lr_status lr_join_begin(size_t count, const char *name, lr_reopener reopener, lr_source **joined,
                        lr_error *error);

/* Takes over `part` even on failure. Unless `keep_open`, it is reopened whenever it is needed. */
lr_status lr_join_add(lr_source *joined, lr_source *part, bool keep_open, lr_error *error);

#endif
