#ifndef LR_JOBS_ATTACK_OVERLAP_H
#define LR_JOBS_ATTACK_OVERLAP_H

#include <leakrank/target.h>

/* Refuses a profile that holds some of the attacked traces, as templates would then fit their
 * noise. */
lr_status lr_profile_check_apart(const lr_set *profile, lr_range profile_rows,
                                 const lr_set *attacked, lr_range attacked_rows,
                                 const lr_target *target, lr_error *error);

#endif
