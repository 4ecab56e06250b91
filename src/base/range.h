#ifndef LR_BASE_RANGE_H
#define LR_BASE_RANGE_H

#include <leakrank/base.h>

/* Gives LR_TO_END its value. Refuses a range that is empty or goes beyond the `available` items,
 * such as "traces", of the source `name`. */
lr_status lr_range_resolve(const char *name, const char *what, size_t available, lr_range *range,
                           lr_error *error);

#endif
