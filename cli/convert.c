/* leakrank convert */
#include "groups.h"
#include "json.h"
#include "monitor.h"
#include "output.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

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

static lr_status print_written(const invocation *call, const lr_set *set, const char *path,
                               lr_error *error)
{
    const lr_source *traces = set->traces;
    monitor_clear();
    if (call->json) {
        json_t *object = json_object();
        json_put(&object, "traces", json_of_count(traces->rows));
        json_put(&object, "samples", json_of_count(traces->columns));
        json_put(&object, "dtype", json_string(lr_type_name(traces->type)));
        return json_print(object, error);
    }
    if (!call->quiet) {
        printf("Wrote traces (%zu x %zu, %s)%s%s%s%s to %s.\n", traces->rows, traces->columns,
               lr_type_name(traces->type), set->plaintexts ? ", plaintexts" : "",
               set->ciphertexts ? ", ciphertexts" : "", set->keys ? ", key" : "",
               set->groups ? ", groups" : "", path);
    }
    return LR_OK;
}

static lr_status check_usable(lr_source *source, const lr_set *set, lr_error *error)
{
    TRY(lr_set_check_rows(set, source, error));
    double value;
    return source->read(source, (lr_range){0, 1}, (lr_range){0, 1}, &value, error);
}

/* Only on request, as the original may be deleted once it is converted. */
static lr_status drop_unusable(lr_set *set, bool allowed, lr_error *error)
{
    lr_source **sources[] = {&set->plaintexts, &set->ciphertexts, &set->keys, &set->groups};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        lr_error cause;
        lr_status status = *sources[i] ? check_usable(*sources[i], set, &cause) : LR_OK;
        if (status == LR_OK) {
            continue;
        }
        if (status != LR_BAD_INPUT || !allowed) {
            return FAIL(error, status, "%s%s", cause.message,
                        status == LR_BAD_INPUT ? " (--skip-unusable leaves it out)" : "");
        }
        print_diagnostic("warning: left out: %s", cause.message);
        lr_source_close(*sources[i]);
        *sources[i] = NULL;
    }
    return LR_OK;
}

/* The output would be taken for more of the folder's traces. */
static lr_status refuse_input_folder(const invocation *call, const char *path, lr_error *error)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    struct stat home, input;
    if (stat(dirname(copy), &home) != 0) {
        return LR_OK;
    }
    for (size_t i = 0; i < call->operand_count; i++) {
        if (stat(call->operands[i], &input) == 0 && input.st_dev == home.st_dev &&
            input.st_ino == home.st_ino) {
            return FAIL(error, LR_BAD_INPUT,
                        "%s: is inside the set %s, whose traces would then count twice; write it "
                        "outside that folder",
                        path, call->operands[i]);
        }
    }
    return LR_OK;
}

static lr_status convert_set(const invocation *call, const convert_settings *settings,
                             const lr_key *key, lr_set *set, lr_error *error)
{
    TRY(refuse_input_folder(call, settings->path, error));
    if (key->size) {
        TRY(set_replace_key(set, key, "--key", error));
    }
    TRY(drop_unusable(set, settings->skip_unusable, error));
    TRY(lr_set_crop(set, settings->set.traces, settings->set.samples, error));
    TRY(lr_set_write(set, settings->path, &call->resources, error));
    return print_written(call, set, settings->path, error);
}

static lr_status run_convert(const invocation *call, const void *values, lr_error *error)
{
    const convert_settings *settings = values;
    TRY(check_output(settings->path, call, &settings->set, settings->key, error));
    lr_key key;
    TRY(key_read(settings->key, &key, error));
    lr_set set;
    TRY(set_open(call, &settings->set, (set_use){&key, settings->path}, &set, error));
    lr_status status = convert_set(call, settings, &key, &set, error);
    lr_set_close(&set);
    return status;
}

const cli_command convert_command = {
    .name = "convert",
    .summary = "Write a set, or a part of it, as .npz or HDF5",
    .example = "leakrank convert capture.trs --samples 1000:3000 -o part.npz",
    .operand = "TRACES",
    .many_operands = true,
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
