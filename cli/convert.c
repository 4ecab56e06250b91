/* leakrank convert */
#include "deliver.h"
#include "groups.h"
#include "output.h"

typedef struct {
    set_settings set;
    const char *key, *path;
    bool skip_unusable;
} convert_settings;

static const cli_option convert_options[] = {
    {"output", "F.npz|F.h5", "Where to write the traces, texts, key and groups", parse_text,
     offsetof(convert_settings, path), .letter = 'o', .required = true},
    {"key", "HEX|FILE", "The key to write (default: the set's, if it has one)", parse_text,
     .offset = offsetof(convert_settings, key)},
    {"skip-unusable", NULL, "Leave out texts, a key or groups that cannot be used", parse_flag,
     .offset = offsetof(convert_settings, skip_unusable)},
    {0},
};

static void set_convert_defaults(void *values)
{
    convert_settings *settings = values;
    settings->set = set_defaults();
    settings->set.wants_groups = true;
}

static lr_status run_convert(const invocation *call, const void *values, lr_error *error)
{
    const convert_settings *settings = values;
    lr_convert_options options = {
        settings->path,           settings->set.traces,
        settings->set.samples,    .skip_unusable = settings->skip_unusable,
        .inputs = call->operands, .input_count = call->operand_count};
    TRY(check_output(settings->path, call, &settings->set, settings->key, error));
    TRY(key_read(settings->key, &options.key, error));
    lr_set set;
    TRY(set_open(call, &settings->set, (set_use){&options.key, settings->path}, &set, error));
    lr_conversion result;
    lr_status status = lr_convert(&set, &options, &call->resources, &result, error);
    lr_set_close(&set);
    TRY(status);
    lr_tree *tree;
    TRY(lr_convert_tree(&result, &tree, error));
    return deliver(call, tree, NULL, error);
}

const cli_command convert_command = {
    .name = "convert",
    .summary = "Write a set, or a part of it, as .npz or HDF5",
    .example = "leakrank convert capture.trs --samples 1000:3000 -o part.npz",
    .operand = "TRACES",
    .many_operands = true,
    .summary_is_note = true,
    .groups =
        (const option_group[]){
            {"Output:", convert_options, 0},
            {"Trace set:", set_options, offsetof(convert_settings, set)},
            {0},
        },
    .settings_size = sizeof(convert_settings),
    .set_defaults = set_convert_defaults,
    .run = run_convert,
};
