/* leakrank ttest */
#include "deliver.h"
#include "groups.h"
#include "output.h"
#include "preprocessing.h"

typedef struct {
    set_settings set;
    lr_ttest_options test;
    lr_result_files files;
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
     .offset = offsetof(ttest_settings, files.data), .is_output = true},
    {0},
};

static void set_ttest_defaults(void *values)
{
    ttest_settings *settings = values;
    settings->set = set_defaults();
    settings->set.wants_groups = true;
    settings->test = lr_ttest_defaults();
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
    set_use use = {.output = settings->files.data};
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
    lr_ttest_result result;
    TRY(sets[1].traces
            ? lr_ttest_two_sets(sets[0].traces, sets[1].traces, &options, &call->resources, &result,
                                error)
            : lr_ttest(sets[0].traces, sets[0].groups, &options, &call->resources, &result, error));
    lr_tree *tree;
    lr_status status = lr_ttest_tree(&result, &options, &tree, error);
    status = status == LR_OK ? deliver(call, tree, &settings->files, error) : status;
    lr_ttest_result_free(&result);
    return status;
}

static lr_status run_ttest(const invocation *call, const void *values, lr_error *error)
{
    const ttest_settings *settings = values;
    if (settings->files.data) {
        TRY(check_output(settings->files.data, call, &settings->set, NULL, error));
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
