/* Makes one set of the parts in many files, with a bounded number of them open. */
#ifndef LR_IO_SERIES_H
#define LR_IO_SERIES_H

#include "io/paths.h"
#include "io/set_part.h"

/* Fills a zeroed part, which the caller closes even on failure. */
typedef lr_status lr_part_opener(void *user, size_t index, lr_set_part *part, lr_error *error);

/* `paths` are the parts' trace files. `*kept` counts the parts that stay open, here and in other
 * series of the same set. On failure `whole` must still be closed. */
lr_status lr_series_open(const lr_paths *paths, const char *name, lr_request request,
                         lr_part_opener *open, void *user, size_t *kept, lr_set_part *whole,
                         lr_error *error);

#endif
