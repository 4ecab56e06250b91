/* A comparison is too dear to run on every target, order and filter. But on the wrong one it calls
 * a broken device safe. So where it shows no leak, the attack's search says where to look. */
#ifndef LR_JOBS_COMPARE_LOCATE_H
#define LR_JOBS_COMPARE_LOCATE_H

#include <leakrank/compare.h>

#include "jobs/attack/setups.h"

/* The attack's set-ups, of which the first has the target to compare on. They start as zeros; free
 * them even if this fails. */
lr_status lr_compare_setups(const lr_set *set, const lr_target *asked,
                            const lr_compare_options *options, lr_setups *setups, lr_error *error);

/* If the leak lies elsewhere than the first set-up and `options` say, puts the order and the
 * filters into `options`, and points `*moved` to one of the set-ups' targets. `target` is the one
 * asked for. `found` says whether the attack shows a leak at all. */
lr_status lr_locate_leak(const lr_set *set, const lr_target *target, const lr_setups *setups,
                         lr_compare_options *options, const lr_resources *resources,
                         const lr_target **moved, bool *found, lr_error *error);

#endif
