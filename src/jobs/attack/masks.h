/* Which masks a profile's templates learn from. */
#ifndef LR_JOBS_ATTACK_MASKS_H
#define LR_JOBS_ATTACK_MASKS_H

#include <leakrank/attack.h>

/* Leaves `profile` with masks that fit the target, or with none. Masks that the options give must
 * fit. The profile's own are left out if they do not, and `unused` then says why. */
lr_status lr_profile_take_masks(const lr_attack_options *options, const lr_target *target,
                                const lr_resources *resources, lr_set *profile, lr_error *unused,
                                lr_error *error);

#endif
