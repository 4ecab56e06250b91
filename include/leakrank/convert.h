/* The job `convert`: writes a set, or a part of it, as .npz or HDF5. */
#ifndef LEAKRANK_CONVERT_H
#define LEAKRANK_CONVERT_H

#include <leakrank/signal.h>

LR_BEGIN_API

/* Start from lr_convert_defaults(). */
typedef struct {
    const char *path;         /* as for lr_set_write(); the result keeps it */
    lr_range traces, samples; /* may end with LR_TO_END */
    lr_key key;               /* to write in place of the set's, unless its size is 0 */
    /* Leave out texts, a key or groups that cannot be read. By default they are refused, as the
     * original may be deleted once it is converted. */
    bool skip_unusable;
    /* What the set was opened from, if files. The output must not lie in a folder among them. */
    const char *const *inputs;
    size_t input_count;
    /* The stages to apply, without products. Only distinct texts drop any trace. */
    lr_signal_options signal;
} lr_convert_options;

lr_convert_options lr_convert_defaults(void);

/* What was written. */
typedef struct {
    const char *path;
    size_t traces, samples;
    lr_type type;
    bool plaintexts, ciphertexts, key, groups;
    lr_notes notes; /* as in lr_attack_result, and what was left out */
    lr_signal_facts signal;
    bool masks;
    bool labels; /* in place of `groups`, as they are not all 0 or 1 */
} lr_conversion;

/* Refuses to replace a file that one of the sources is named after. */
lr_status lr_convert(const lr_set *set, const lr_convert_options *options,
                     const lr_resources *resources, lr_conversion *result, lr_error *error);

LR_END_API
#endif
