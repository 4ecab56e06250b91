/* The job `info`: a set's inspection, and the attack that fits it. */
#ifndef LEAKRANK_INFO_H
#define LEAKRANK_INFO_H

#include <leakrank/inspect.h>

LR_BEGIN_API

typedef struct {
    lr_range traces, samples; /* may end with LR_TO_END */
    /* The command's words that name the set and these ranges, up to a NULL. The suggested command
     * repeats them. */
    const char *const *words;
} lr_info_options;

typedef struct {
    lr_inspection found;
    lr_type type;
    lr_notes notes;     /* as in lr_attack_result */
    const char *target; /* static, like the next; NULL if a built-in one fits */
    const char *remark; /* why that target; NULL without one */
    char *command;      /* `leakrank attack ...`, quoted for a shell */
} lr_set_info;

lr_status lr_info(const lr_set *set, const lr_info_options *options, const lr_resources *resources,
                  lr_set_info *result, lr_error *error);

void lr_set_info_free(lr_set_info *result);

LR_END_API
#endif
