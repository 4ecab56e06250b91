/* Formats that labs bring but that are not read, so that they are refused by name. */
#ifndef LR_IO_FOREIGN_H
#define LR_IO_FOREIGN_H

#include "base/error.h"

enum { LR_FOREIGN_BYTES = 264 }; /* tar's mark ends there */

/* `head` is the first `size` bytes of the file. With `is_raw`, the user says that it is bare
 * values, which outweighs a weak mark. */
lr_status lr_refuse_foreign(const char *head, size_t size, const char *path, bool is_raw,
                            lr_error *error);

#endif
