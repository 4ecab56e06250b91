/* The table of options, and a job run from settings as a C program would. */
#include "check.h"

#include <leakrank/job.h>

#include <string.h>

/* Declares `job` and `option`. */
#define FOR_EACH_OPTION                                \
    for (lr_job_id job = 0; job < LR_JOB_COUNT; job++) \
        for (const lr_option *option = NULL; (option = lr_option_next(job, option));)

static lr_status set(lr_settings *settings, const char *name, const char *text, lr_error *error)
{
    const lr_option *option = lr_option_find(settings->job, name);
    assert_non_null(option);
    return lr_settings_set(settings, option, text, error);
}

static void each_type_fits_its_members(void **state)
{
    (void)state;
    FOR_EACH_OPTION
    {
        unsigned jobs = 0;
        for (size_t i = 0; i < LR_MAX_PLACES && option->places[i].jobs; i++) {
            if (option->places[i].size != option->type->size || jobs & option->places[i].jobs) {
                fail_msg("--%s has a member of another size, or two for one job", option->name);
            }
            jobs |= option->places[i].jobs;
        }
    }
}

static bool is_an_option(const char *name)
{
    bool found = false;
    for (lr_job_id job = 0; job < LR_JOB_COUNT; job++) {
        found |= lr_option_find(job, name) != NULL;
    }
    return found;
}

static void rows_are_consistent(void **state)
{
    (void)state;
    FOR_EACH_OPTION
    {
        assert_ptr_equal(lr_option_find(job, option->name), option); /* no name is there twice */
        assert_int_equal(!option->placeholder, option->type->form == LR_FORM_FLAG);
        assert_true(!option->needs || is_an_option(option->needs));
        assert_true(!option->replaces || lr_option_find(job, option->replaces));
        assert_null(strchr(lr_option_help(option).text, '%'));
    }
}

static void values_reach_their_members(void **state)
{
    (void)state;
    lr_error error;
    lr_settings settings;
    lr_settings_init(&settings, LR_JOB_ATTACK);
    assert_ok(set(&settings, "traces", "5:", &error));
    assert_ok(set(&settings, "order", "2", &error));
    assert_ok(set(&settings, "search", "Full", &error));
    assert_ok(set(&settings, "memory", "1.5kB", &error));
    assert_ok(set(&settings, "require-bits", "6.45e1", &error));
    assert_ok(set(&settings, "signed", "false", &error));
    assert_ok(set(&settings, "key", "00ff", &error));
    assert_true(settings.attack.traces.begin == 5 && settings.attack.traces.end == LR_TO_END);
    assert_int_equal(settings.attack.signal.order, 2);
    assert_int_equal(settings.attack.search, LR_SEARCH_FULL);
    assert_int_equal(settings.resources.memory, 1536);
    assert_close(settings.attack.require_bits, 64.5, 0);
    assert_int_equal(settings.read.sign, LR_UNSIGNED);
    assert_string_equal(lr_settings_describe(&settings).text,
                        "--traces 5: --signed false --key KEY --search Full --require-bits 6.45e1 "
                        "--order 2 --memory 1.5kB");
    assert_refused(set(&settings, "order", "1", &error), LR_BAD_ARGUMENT, "given twice");

    /* The same name is another member in another job. */
    lr_settings_init(&settings, LR_JOB_TTEST);
    assert_ok(set(&settings, "order", "3", &error));
    assert_true(settings.ttest.order == 3 && settings.ttest.signal.order == 1);
}

static void options_that_do_nothing_are_refused(void **state)
{
    (void)state;
    lr_error error;
    lr_settings settings;
    lr_settings_init(&settings, LR_JOB_COMPARE);
    assert_ok(set(&settings, "noise", "1", &error));
    assert_refused(lr_settings_check(&settings, &error), LR_BAD_ARGUMENT, "needs --scenario");
    assert_ok(set(&settings, "scenario", "hw", &error));
    assert_ok(lr_settings_check(&settings, &error));
    assert_ok(set(&settings, "model", "hw", &error));
    assert_refused(lr_settings_check(&settings, &error), LR_BAD_ARGUMENT, "--model does not apply");
}

static void a_job_runs_on_an_open_set(void **state)
{
    (void)state;
    lr_error error;
    lr_set device;
    assert_ok(lr_simulate(&(lr_simulation){"hw", 300, 32, 0.5, 1}, &device, &error));
    lr_settings settings;
    lr_settings_init(&settings, LR_JOB_ATTACK);
    settings.set.open = &device;
    settings.attack.distinguishers = "cpa";
    lr_inputs inputs;
    lr_job_result result;
    assert_ok(lr_inputs_open(&settings, &inputs, &error));
    assert_ok(lr_job_run(&settings, &inputs, &result, &error));
    assert_true(lr_attack_recovered(&result.attack, result.attack.results));
    assert_false(lr_target_describe(inputs.target)->name_given);
    lr_job_result_free(&result);
    lr_inputs_close(&inputs);

    /* Members that are set directly are checked too. */
    settings.files.report = settings.files.scores = "twice.npy";
    assert_refused(lr_inputs_open(&settings, &inputs, &error), LR_BAD_ARGUMENT, "two outputs");
    lr_set_close(&device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_fits_its_members),
        cmocka_unit_test(rows_are_consistent),
        cmocka_unit_test(values_reach_their_members),
        cmocka_unit_test(options_that_do_nothing_are_refused),
        cmocka_unit_test(a_job_runs_on_an_open_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
