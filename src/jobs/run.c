/* Calls the job that the settings name. */
#include <leakrank/job.h>

#include "base/error.h"

static lr_status run(const lr_settings *settings, const lr_inputs *inputs, lr_job_result *result,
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
    case LR_JOB_INFO: return lr_info(set, &settings->info, resources, &result->info, error);
    case LR_JOB_CONVERT: {
        LR_TRY(lr_output_check(settings->output, &settings->set.key.text, 1, error));
        lr_convert_options options = settings->convert;
        options.path = settings->output;
        options.inputs = settings->operands;
        options.input_count = settings->operand_count;
        return lr_convert(set, &options, resources, &result->conversion, error);
    }
    case LR_JOB_SIMULATE: {
        lr_simulation named = *simulation;
        named.scenario = settings->operand_count ? *settings->operands : named.scenario;
        return lr_simulate_file(&named, settings->output, resources, &result->simulated, error);
    }
    case LR_JOB_RANK: {
        const lr_keyed_files files = {settings->operands, settings->operand_count,
                                      settings->score_kind, settings->set.key.text};
        return lr_rank_files(&files, &settings->rank, resources, &result->ranking, error);
    }
    case LR_JOB_ENUMERATE:
        return settings->operand_count == 1
                   ? lr_enumerate_file(*settings->operands, settings->score_kind,
                                       &settings->enumerate, resources, &result->enumeration, error)
                   : LR_FAIL(error, LR_BAD_ARGUMENT, "give one table");
    default: return LR_FAIL(error, LR_BAD_ARGUMENT, "%s has no result", lr_job_name(settings->job));
    }
}

lr_status lr_job_run(const lr_settings *settings, const lr_inputs *inputs, lr_job_result *result,
                     lr_error *error)
{
    LR_TRY(run(settings, inputs, result, error));
    lr_status status = lr_set_check_unchanged(&inputs->set, error);
    status = status == LR_OK ? lr_set_check_unchanged(&inputs->second, error) : status;
    if (status != LR_OK) {
        lr_job_result_free(result);
        result->job = LR_JOB_COUNT;
    }
    return status;
}

void lr_job_result_free(lr_job_result *result)
{
    switch (result ? result->job : LR_JOB_COUNT) {
    case LR_JOB_ATTACK: lr_attack_result_free(&result->attack); break;
    case LR_JOB_TTEST: lr_ttest_result_free(&result->ttest); break;
    case LR_JOB_SNR: lr_snr_result_free(&result->snr); break;
    case LR_JOB_COMPARE: lr_comparison_free(&result->comparison); break;
    case LR_JOB_INFO: lr_set_info_free(&result->info); break;
    case LR_JOB_RANK: lr_ranking_free(&result->ranking); break;
    default: break;
    }
}
