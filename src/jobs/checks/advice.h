/* What the checks share that try another reading of the user's input. */
#ifndef LR_JOBS_CHECKS_ADVICE_H
#define LR_JOBS_CHECKS_ADVICE_H

#include <leakrank/doubts.h>

#include <stdio.h>

/* Where scores say nothing of the key, one table in a thousand gains this by another reading. */
enum { LR_FAR_LOWER_BITS = 10 };

static inline lr_phrase lr_spell_option(lr_spelling spelling, const char *name, const char *value)
{
    lr_phrase option;
    snprintf(option.text, sizeof option.text, spelling == LR_AS_FLAGS ? "--%s %s" : "%s='%s'", name,
             value);
    return option;
}

/* lr_attack_sure_bits() of an attack without its profile, curve and timelines. */
lr_status lr_rank_under(const lr_set *set, const lr_target *target, lr_attack_options options,
                        const lr_resources *resources, double *bits, lr_error *error);

#endif
