/* leakrank snr */
#include "deliver.h"
#include "output.h"
#include "preprocessing.h"
#include "subject.h"

typedef struct {
    set_settings set;
    target_settings target;
    lr_snr_options snr;
    lr_result_files files;
} snr_settings;

static const cli_option snr_options[] = {
    {"search", "EFFORT", "off, quick (default) or full", parse_search,
     .offset = offsetof(snr_settings, snr.search)},
    {"save-data", "F", "Save each sample's mean and ratios, as .npy or .csv", parse_data_path,
     .offset = offsetof(snr_settings, files.data), .is_output = true},
    {0},
};

static void set_snr_defaults(void *values)
{
    snr_settings *settings = values;
    settings->set = set_defaults();
    settings->snr = lr_snr_defaults();
}

static lr_status measure_set(const invocation *call, const snr_settings *settings,
                             const set_subject *measured, lr_error *error)
{
    lr_snr_options options = settings->snr;
    options.traces = settings->set.traces;
    options.samples = settings->set.samples;
    options.key = measured->key;
    lr_snr_result result;
    TRY(lr_snr(&measured->set, measured->target, &options, &call->resources, &result, error));
    lr_tree *tree;
    lr_status status = lr_snr_tree(&result, &options, &tree, error);
    status = status == LR_OK ? deliver(call, tree, &settings->files, error) : status;
    lr_snr_result_free(&result);
    return status;
}

static lr_status run_snr(const invocation *call, const void *values, lr_error *error)
{
    const snr_settings *settings = values;
    set_subject measured;
    TRY(subject_open(call, &settings->set, &settings->target, settings->files.data, &measured,
                     error));
    lr_status status = measure_set(call, settings, &measured, error);
    subject_close(&measured);
    return status;
}

const cli_command snr_command = {
    .name = "snr",
    .summary = "Show where each subkey leaks, as a signal-to-noise ratio",
    .example = "leakrank snr traces.npy --plaintexts textins.npy \\\n"
               "      --key 2b7e151628aed2a6abf7158809cf4f3c",
    .operand = "TRACES",
    .many_operands = true,
    .reports = true,
    .groups =
        (const option_group[]){
            {"Trace set:", set_options, offsetof(snr_settings, set)},
            {"Alignment:", alignment_options, offsetof(snr_settings, snr.signal)},
            {"Target:", target_options, offsetof(snr_settings, target)},
            {"Output:", snr_options, 0},
            {0},
        },
    .settings_size = sizeof(snr_settings),
    .set_defaults = set_snr_defaults,
    .run = run_snr,
};
