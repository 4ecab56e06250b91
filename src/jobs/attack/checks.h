/* Checks for slips in an attack's set-up, which would make the device look safer than it is. */
#ifndef LR_JOBS_ATTACK_CHECKS_H
#define LR_JOBS_ATTACK_CHECKS_H

#include <leakrank/verdict.h>

lr_status lr_target_doubt(const lr_set *set, const lr_target *target,
                          const lr_attack_options *options, const lr_attack_result *attack,
                          const lr_resources *resources, lr_sentence *warning, lr_error *error);

lr_status lr_rival_doubt(const lr_set *set, const lr_target *target,
                         const lr_attack_options *options, double bits,
                         const lr_resources *resources, lr_sentence *warning, lr_error *error);

lr_status lr_profile_check_apart(const lr_set *profile, lr_range profile_rows,
                                 const lr_set *attacked, lr_range attacked_rows,
                                 const lr_target *target, lr_error *error);

lr_status lr_attack_unchecked(const lr_set *set, const lr_target *target,
                              const lr_attack_options *options, const lr_resources *resources,
                              lr_attack_result *result, lr_error *error);

/* lr_attack_sure_bits() of an attack without its profile, curve and timelines. */
lr_status lr_rank_under(const lr_set *set, const lr_target *target, lr_attack_options options,
                        const lr_resources *resources, double *bits, lr_error *error);

#endif
