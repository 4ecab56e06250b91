/* leakrank ttest */
#include "data_file.h"
#include "groups.h"
#include "json.h"
#include "monitor.h"
#include "output.h"
#include "preprocessing.h"
#include "report_commands.h"
#include "ttest_output.h"

typedef struct {
    set_settings set;
    lr_ttest_options test;
    const char *data_path;
} ttest_settings;

static const cli_option ttest_options[] = {
    {"groups", "F", "Each trace's group, 0 or 1 (default: the set's, or one set each)", parse_text,
     .offset = offsetof(ttest_settings, set.groups)},
    {"order", "N", "Test the moments up to N: 1 (default), 2 or 3", parse_small_count,
     .offset = offsetof(ttest_settings, test.order)},
    {"search", "EFFORT", "off, quick (default) or full", parse_search,
     .offset = offsetof(ttest_settings, test.search)},
    {"threshold", "X", "A greater |t| is a leak (default: 4.5, or more for many samples)",
     parse_positive, .offset = offsetof(ttest_settings, test.threshold)},
    {"fail-on-leak", NULL, "Exit with status 3 if any order leaks", parse_flag,
     .offset = offsetof(ttest_settings, test.fail_on_leak)},
    {"save-data", "F", "Save each sample's mean and t, as .npy or .csv", parse_data_path,
     .offset = offsetof(ttest_settings, data_path), .is_output = true},
    {0},
};

static void set_ttest_defaults(void *values)
{
    ttest_settings *settings = values;
    settings->set = set_defaults();
    settings->set.wants_groups = true;
    settings->test = lr_ttest_defaults();
}

static lr_status save_data(const lr_ttest_result *result, const char *path, lr_error *error)
{
    const data_column columns[2 + LR_MAX_TTEST_ORDER] = {
        {"sample", .values = NULL},
        {"mean", .values = result->mean},
        {"t1", .values = result->orders[0].t},
        {"t2", .values = result->orders[1].t},
        {"t3", .values = result->orders[2].t},
    };
    return data_file_write(path, (data_table){columns, 2 + result->order, result->samples}, error);
}

static lr_status deliver(const invocation *call, const ttest_settings *settings,
                         const ttest_outcome *outcome, lr_error *error)
{
    const lr_ttest_result *result = &outcome->result;
    /* Neither output is lost to the other's failure. Saving is first, as a closed pipe kills. */
    lr_status saved = settings->data_path ? save_data(result, settings->data_path, error) : LR_OK;
    saved = saved != LR_OK ? saved : report_ttest(call, &settings->set, outcome, error);
    lr_sentence warning = lr_ttest_verdict(result).warning;
    monitor_clear();
    if (call->json) {
        print_warning(&warning, true);
        TRY(json_print(ttest_json(outcome), error));
    } else {
        ttest_print_summary(outcome);
    }
    if (result->gate.reason_count) {
        gate_fail(call, result->gate.option, result->gate.reasons[0].text);
    }
    return saved;
}

/* Whether the set's labels are those of a whole test: some 0, some 1, and nothing else. */
static bool holds_both_groups(const lr_set *set)
{
    enum { AT_ONCE = 4096 };
    lr_source *groups = set->groups;
    bool seen[2] = {false, false};
    for (size_t row = 0; groups && groups->columns == 1 && row < groups->rows; row += AT_ONCE) {
        uint8_t labels[AT_ONCE];
        size_t count = groups->rows - row < AT_ONCE ? groups->rows - row : AT_ONCE;
        if (lr_source_read_bytes(groups, (lr_range){row, row + count}, labels, NULL) != LR_OK) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            if (labels[i] > 1) {
                return false;
            }
            seen[labels[i]] = true;
        }
    }
    return seen[0] && seen[1];
}

/* Leaves the second set empty if the operands are one set. */
static lr_status open_sets(const invocation *call, const ttest_settings *settings, lr_set sets[2],
                           lr_error *error)
{
    set_use use = {.output = settings->data_path};
    if (call->operand_count == 2 && !settings->set.groups) {
        for (size_t i = 0; i < 2; i++) {
            invocation one = *call;
            one.operands += i;
            one.operand_count = 1;
            TRY(set_open(&one, &settings->set, use, &sets[i], error));
        }
        /* One day's capture against the next would find no leak, whatever their groups show. */
        if (!holds_both_groups(&sets[0]) && !holds_both_groups(&sets[1])) {
            return LR_OK;
        }
        lr_set_close(&sets[0]);
        lr_set_close(&sets[1]);
    }
    TRY(set_open(call, &settings->set, use, &sets[0], error));
    return sets[0].groups ? LR_OK
                          : FAIL(error, LR_BAD_INPUT,
                                 "%s: holds no groups; give them with --groups, or give two sets",
                                 sets[0].traces->name);
}

static lr_status test_sets(const invocation *call, const ttest_settings *settings,
                           const lr_set sets[2], lr_error *error)
{
    lr_ttest_options options = settings->test;
    options.traces = settings->set.traces;
    options.samples = settings->set.samples;
    ttest_outcome outcome = {.threshold_given = options.threshold > 0};
    if (sets[1].traces) {
        outcome.sets[0] = sets[0].traces->name;
        outcome.sets[1] = sets[1].traces->name;
        TRY(lr_ttest_two_sets(sets[0].traces, sets[1].traces, &options, &call->resources,
                              &outcome.result, error));
    } else {
        outcome.labels = sets[0].groups->name;
        TRY(lr_ttest(sets[0].traces, sets[0].groups, &options, &call->resources, &outcome.result,
                     error));
    }
    lr_status status = delivers(call) ? deliver(call, settings, &outcome, error) : LR_OK;
    lr_ttest_result_free(&outcome.result);
    return status;
}

static lr_status run_ttest(const invocation *call, const void *values, lr_error *error)
{
    const ttest_settings *settings = values;
    if (settings->data_path) {
        TRY(check_output(settings->data_path, call, &settings->set, NULL, error));
    }
    lr_set sets[2] = {0};
    lr_status status = open_sets(call, settings, sets, error);
    if (status == LR_OK) {
        status = test_sets(call, settings, sets, error);
    }
    lr_set_close(&sets[0]);
    lr_set_close(&sets[1]);
    return status;
}

const cli_command ttest_command = {
    .name = "ttest",
    .summary = "Test whether two groups of traces differ, and where",
    .example = "leakrank ttest traces.npy --groups groups.npy\n"
               "  leakrank ttest fixed.npy random.npy --order 2 --fail-on-leak",
    .operand = "TRACES",
    .many_operands = true,
    .reports = true,
    .groups =
        (const option_group[]){
            {"Trace set:", set_options, offsetof(ttest_settings, set)},
            {"Alignment:", alignment_options, offsetof(ttest_settings, test.signal)},
            {"Test:", ttest_options, 0},
            {0},
        },
    .settings_size = sizeof(ttest_settings),
    .set_defaults = set_ttest_defaults,
    .run = run_ttest,
};
