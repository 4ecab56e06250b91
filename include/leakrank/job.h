/* From settings to a result, as the command and the Python package get there. */
#ifndef LEAKRANK_JOB_H
#define LEAKRANK_JOB_H

#include <leakrank/options.h>

LR_BEGIN_API

/* What a job works on. Parts that it does not have are NULL. */
typedef struct {
    lr_set set, second; /* the second is a profile, or a t-test's other group */
    lr_target *target;
    lr_notes notes;           /* of both sets, to be shown before a long job */
    lr_set opened[2];         /* those of their sources that are not borrowed */
    lr_source *derived[2][2]; /* for each set, sources that are computed from its others */
    lr_source *keys[2];       /* of --key and --profile-key, if they differ between traces */
} lr_inputs;

/* Checks the settings and the outputs, opens the inputs, and puts the keys and the profile into the
 * job's own options. From then on neither struct may be moved. */
lr_status lr_inputs_open(lr_settings *settings, lr_inputs *inputs, lr_error *error);

void lr_inputs_close(lr_inputs *inputs);

/* `text_bytes` and `uses_ciphertexts` are for a table alone, as in lr_target_options. */
lr_status lr_target_open(const lr_target_input *input, size_t text_bytes, bool uses_ciphertexts,
                         const lr_resources *resources, lr_target **target, lr_error *error);

typedef struct {
    lr_job_id job; /* which says the member */
    union {
        lr_attack_result attack;
        lr_ttest_result ttest;
        lr_snr_result snr;
        lr_comparison comparison;
        lr_set_info info;
        lr_conversion conversion;
        lr_simulated simulated;
        lr_ranking ranking;
        lr_enumeration enumeration;
    };
} lr_job_result;

/* For any job but those on passwords and LR_JOB_OPEN_SET. `simulate`, `rank` and `enumerate` work
 * on files, and have nothing in `inputs`. The result may keep the settings' texts. */
lr_status lr_job_run(const lr_settings *settings, const lr_inputs *inputs, lr_job_result *result,
                     lr_error *error);

void lr_job_result_free(lr_job_result *result);

LR_END_API
#endif
