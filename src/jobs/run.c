/* Calls the job that the settings name. */
#include <leakrank/job.h>

#include "base/error.h"

lr_status lr_job_run(const lr_settings *settings, const lr_inputs *inputs, lr_job_result *result,
                     lr_error *error)
{
    const lr_resources *resources = &settings->resources;
    const lr_simulation *simulation = &settings->simulation;
    const lr_set *set = &inputs->set;
    result->job = settings->job;
    switch (settings->job) {
    case LR_JOB_ATTACK:
        return lr_attack(set, inputs->target, &settings->attack, resources, &result->attack, error);
    case LR_JOB_TTEST:
        return inputs->second.traces
                   ? lr_ttest_two_sets(set->traces, inputs->second.traces, &settings->ttest,
                                       resources, &result->ttest, error)
                   : lr_ttest(set->traces, set->groups, &settings->ttest, resources, &result->ttest,
                              error);
    case LR_JOB_SNR:
        return lr_snr(set, inputs->target, &settings->snr, resources, &result->snr, error);
    case LR_JOB_COMPARE:
        return simulation->scenario
                   ? lr_compare_scenario(simulation->scenario, simulation->noise,
                                         &settings->compare, resources, &result->comparison, error)
                   : lr_compare_set(set, inputs->target, &settings->compare, resources,
                                    &result->comparison, error);
    default: return LR_FAIL(error, LR_BAD_ARGUMENT, "%s has no result", lr_job_name(settings->job));
    }
}

void lr_job_result_free(lr_job_result *result)
{
    switch (result ? result->job : LR_JOB_COUNT) {
    case LR_JOB_ATTACK: lr_attack_result_free(&result->attack); break;
    case LR_JOB_TTEST: lr_ttest_result_free(&result->ttest); break;
    case LR_JOB_SNR: lr_snr_result_free(&result->snr); break;
    case LR_JOB_COMPARE: lr_comparison_free(&result->comparison); break;
    default: break;
    }
}
