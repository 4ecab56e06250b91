/* leakrank info */
#include "deliver.h"
#include "groups.h"
#include "output.h"

static void set_info_defaults(void *values)
{
    *(set_settings *)values = set_defaults();
}

static lr_status run_info(const invocation *call, const void *values, lr_error *error)
{
    const set_settings *settings = values;
    const lr_info_options options = {settings->traces, settings->samples, call->words};
    lr_set set;
    TRY(set_open(call, settings, (set_use){0}, &set, error));
    lr_set_info result;
    lr_status status = lr_info(&set, &options, &call->resources, &result, error);
    lr_set_close(&set);
    TRY(status);
    lr_tree *tree;
    status = lr_info_tree(&result, &tree, error);
    status = status == LR_OK ? deliver(call, tree, NULL, error) : status;
    lr_set_info_free(&result);
    return status;
}

const cli_command info_command = {
    .name = "info",
    .summary = "Describe a trace set, and point out the faults of its measurement",
    .example = "leakrank info traces.npy --plaintexts textins.npy",
    .operand = "TRACES",
    .many_operands = true,
    .groups = (const option_group[]){{"Trace set:", set_options, 0}, {0}},
    .settings_size = sizeof(set_settings),
    .set_defaults = set_info_defaults,
    .run = run_info,
};
