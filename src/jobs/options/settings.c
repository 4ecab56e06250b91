/* Looks options up in the table, and sets them. */
#include "base/error.h"
#include "jobs/options/table.h"
#include "jobs/options/types.h"

#include <string.h>

const char *lr_job_name(lr_job_id job)
{
    static const char *const names[LR_JOB_COUNT] = {
        [LR_JOB_ATTACK] = "attack",
        [LR_JOB_TTEST] = "ttest",
        [LR_JOB_SNR] = "snr",
        [LR_JOB_COMPARE] = "compare",
        [LR_JOB_INFO] = "info",
        [LR_JOB_CONVERT] = "convert",
        [LR_JOB_OPEN_SET] = "open_set",
        [LR_JOB_SIMULATE] = "simulate",
        [LR_JOB_RANK] = "rank",
        [LR_JOB_ENUMERATE] = "enumerate",
        [LR_JOB_PASSWORD_CHECK] = "password check",
        [LR_JOB_PASSWORD_TRAIN] = "password train",
    };
    return names[job];
}

/* NULL if the job does not take the option. */
static const lr_option_place *place_of(const lr_option *option, lr_job_id job)
{
    for (size_t i = 0; i < LR_MAX_PLACES && option->places[i].jobs; i++) {
        if (option->places[i].jobs >> job & 1) {
            return &option->places[i];
        }
    }
    return NULL;
}

const lr_option *lr_option_next(lr_job_id job, const lr_option *option)
{
    for (option = option ? option + 1 : lr_options; option < lr_options + lr_option_count;
         option++) {
        if (place_of(option, job)) {
            return option;
        }
    }
    return NULL;
}

const lr_option *lr_option_find(lr_job_id job, const char *name)
{
    const lr_option *option = lr_option_next(job, NULL);
    while (option && strcmp(option->name, name) != 0) {
        option = lr_option_next(job, option);
    }
    return option;
}

static const lr_option *heading_of(const lr_option *option)
{
    while (option->name) {
        option--;
    }
    return option;
}

const char *lr_option_heading(const lr_option *option)
{
    return heading_of(option)->help;
}

lr_sentence lr_option_help(const lr_option *option)
{
    lr_sentence help = {""};
    const char *gap = strstr(option->help, "%s");
    if (gap) {
        lr_sentence_append(&help, "%.*s%s", (int)(gap - option->help), option->help,
                           lr_option_type_names(option->type, " or ").text);
    }
    lr_sentence_append(&help, "%s", gap ? gap + strlen("%s") : option->help);
    return help;
}

void lr_settings_init(lr_settings *settings, lr_job_id job)
{
    const lr_range all = {0, LR_TO_END};
    memset(settings, 0, sizeof *settings);
    settings->job = job;
    settings->set.wants_groups = job == LR_JOB_TTEST || job == LR_JOB_CONVERT;
    settings->against.wants_groups = true;
    settings->attack = lr_attack_defaults();
    settings->ttest = lr_ttest_defaults();
    settings->snr = lr_snr_defaults();
    settings->compare = lr_compare_defaults();
    settings->info.traces = settings->info.samples = all;
    settings->convert = lr_convert_defaults();
    settings->simulation = lr_simulation_defaults();
    settings->simulation.scenario = NULL;
    settings->rank = lr_rank_defaults();
    settings->enumerate = lr_enumerate_defaults();
}

const void *lr_settings_member(const lr_settings *settings, const lr_option *option)
{
    return (const char *)settings + place_of(option, settings->job)->offset;
}

void *lr_settings_give(lr_settings *settings, const lr_option *option)
{
    settings->given[option - lr_options] = "";
    return (void *)lr_settings_member(settings, option);
}

const char *lr_settings_given(const lr_settings *settings, const lr_option *option)
{
    return settings->given[option - lr_options];
}

lr_status lr_settings_set(lr_settings *settings, const lr_option *option, const char *text,
                          lr_error *error)
{
    const lr_option_type *type = option->type;
    if (type->form != LR_FORM_FLAG) {
        /* If the last one won, `--with cpa --with mia` would silently leave an attack out. */
        if (lr_settings_given(settings, option) && !type->repeatable) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "--%s is given twice", option->name);
        }
        if (!text || !*text) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "--%s needs a value that is not empty",
                           option->name);
        }
    }
    lr_status status = type->parse(type, text, lr_settings_give(settings, option), error);
    settings->given[option - lr_options] = text ? text : "";
    if (status != LR_OK) {
        lr_error_prefix(error, "--%s", option->name);
    }
    return status;
}

lr_sentence lr_settings_describe(const lr_settings *settings)
{
    lr_sentence words = {""};
    for (const lr_option *option = lr_options; option < lr_options + lr_option_count; option++) {
        const char *text = lr_settings_given(settings, option);
        if (text && !option->is_output && option->type != &lr_as_remark) {
            bool is_flag = option->type->form == LR_FORM_FLAG;
            const char *value = option->type->form == LR_FORM_KEY ? "KEY"
                                : *text || is_flag                ? text
                                                                  : "ARRAY";
            lr_sentence_append(&words, "%s--%s%s%s", *words.text ? " " : "", option->name,
                               *value ? " " : "", value);
        }
    }
    return words;
}

/* `absent` is the answer for a job that has no such option. */
static bool is_given(const lr_settings *settings, const char *name, bool absent)
{
    const lr_option *option = lr_option_find(settings->job, name);
    return option ? lr_settings_given(settings, option) != NULL : absent;
}

lr_status lr_settings_check(const lr_settings *settings, lr_error *error)
{
    for (const lr_option *option = lr_options; option < lr_options + lr_option_count; option++) {
        const char *name = option->name;
        if (!lr_settings_given(settings, option)) {
            continue;
        }
        if (option->needs && !is_given(settings, option->needs, true)) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "--%s needs --%s", name, option->needs);
        }
        if (option->replaces && is_given(settings, option->replaces, false)) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "--%s replaces --%s; give only one of them",
                           name, option->replaces);
        }
        if (settings->simulation.scenario && heading_of(option)->needs_set) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "--%s does not apply to a scenario", name);
        }
    }
    return LR_OK;
}
