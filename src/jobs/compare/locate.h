/* A comparison is too dear to run on every target, order and filter. But on the wrong one it calls
 * a broken device safe. So where it shows no leak, the attack's search says where to look. */
#ifndef LR_JOBS_COMPARE_LOCATE_H
#define LR_JOBS_COMPARE_LOCATE_H

#include <leakrank/compare.h>

/* If the leak lies elsewhere than `target` and `options` say, sets `*moved`, puts the order and the
 * filters into `options`, and for a built-in target makes `*other`. Free that even if this fails.
 */
lr_status lr_locate_leak(const lr_set *set, const lr_target *target, lr_compare_options *options,
                         const lr_resources *resources, bool *moved, lr_target **other,
                         lr_error *error);

#endif
