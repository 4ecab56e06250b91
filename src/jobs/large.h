/* A set as a large table takes it: each number of its texts and keys is a pair of bytes. The stages
 * and the scans then pass them on like any other text. */
#ifndef LR_JOBS_LARGE_H
#define LR_JOBS_LARGE_H

#include "targets/target.h"

typedef struct {
    lr_source source;
    lr_source *numbers;
    const lr_target *target;
    bool is_key;
} lr_paired_source;

typedef struct {
    lr_set set;
    lr_paired_source texts, keys;
} lr_paired_set;

/* Returns `set` itself unless the target is large. There is nothing to close. A number beyond the
 * table is refused when it is read, with its place in the user's array. */
const lr_set *lr_pair_numbers(const lr_set *set, const lr_target *target, lr_paired_set *paired);

#endif
