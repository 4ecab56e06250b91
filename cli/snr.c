/* leakrank snr */
#include "data_file.h"
#include "json.h"
#include "monitor.h"
#include "output.h"
#include "preprocessing.h"
#include "report_commands.h"
#include "snr_output.h"
#include "verdict_output.h"

typedef struct {
    set_settings set;
    target_settings target;
    lr_snr_options snr;
    const char *data_path;
} snr_settings;

static const cli_option snr_options[] = {
    {"search", "EFFORT", "off, quick (default) or full", parse_search,
     .offset = offsetof(snr_settings, snr.search)},
    {"save-data", "F", "Save each sample's mean and ratios, as .npy or .csv", parse_data_path,
     .offset = offsetof(snr_settings, data_path), .is_output = true},
    {0},
};

static void set_snr_defaults(void *values)
{
    snr_settings *settings = values;
    settings->set = set_defaults();
    settings->snr = lr_snr_defaults();
}

static lr_status save_data(const lr_snr_result *result, const char *path, lr_error *error)
{
    data_column columns[2 + LR_MAX_SUBKEYS] = {{"sample", .values = NULL},
                                               {"mean", .values = result->mean}};
    for (size_t i = 0; i < result->subkey_count; i++) {
        data_column *column = &columns[2 + i];
        snprintf(column->name, sizeof column->name, "snr%zu", result->subkeys[i].index);
        column->values = result->subkeys[i].snr;
    }
    return data_file_write(path, (data_table){columns, 2 + result->subkey_count, result->samples},
                           error);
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
    if (!delivers(call)) {
        lr_snr_result_free(&result);
        return LR_OK;
    }
    lr_status saved = settings->data_path ? save_data(&result, settings->data_path, error) : LR_OK;
    saved = saved != LR_OK ? saved : report_snr(call, &settings->set, measured, &result, error);
    lr_status printed = LR_OK;
    monitor_clear();
    if (call->json) {
        lr_sentence warning = lr_snr_verdict(&result).warning;
        print_warning(&warning, true);
        printed = json_print(snr_json(&result, measured), error);
    } else {
        snr_print_summary(&result, measured);
    }
    lr_snr_result_free(&result);
    return printed != LR_OK ? printed : saved;
}

static lr_status run_snr(const invocation *call, const void *values, lr_error *error)
{
    const snr_settings *settings = values;
    set_subject measured;
    TRY(subject_open(call, &settings->set, &settings->target, settings->data_path, &measured,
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
