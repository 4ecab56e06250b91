/* leakrank simulate */
#include "groups.h"
#include "json.h"
#include "monitor.h"
#include "output.h"
#include "shell.h"

#include <leakrank/formats.h>
#include <leakrank/simulate.h>

#include <stdio.h>

typedef struct {
    lr_simulation simulation;
    const char *path;
} simulate_settings;

static const cli_option simulate_options[] = {
    {"output", "F.npz", "Where to write the traces, texts and key", parse_text,
     offsetof(simulate_settings, path), .letter = 'o', .required = true},
    {"traces", "N", "How many traces (default: 1000)", parse_count,
     .offset = offsetof(simulate_settings, simulation.traces)},
    {"samples", "S", "Samples in a trace (default: the scenario's own number)", parse_count,
     .offset = offsetof(simulate_settings, simulation.samples)},
    {"noise", "X", "The noise's scale; if Gaussian, its deviation (default: 2)", parse_non_negative,
     .offset = offsetof(simulate_settings, simulation.noise)},
    {"seed", "K", "Chooses the key, the texts and the noise (default: 1)", parse_seed,
     .offset = offsetof(simulate_settings, simulation.seed)},
    {0},
};

static void set_simulate_defaults(void *values)
{
    simulate_settings *settings = values;
    settings->simulation = lr_simulation_defaults();
}

static void print_attack(const char *path, const lr_simulation_info *info)
{
    printf("Attack them with:\n  leakrank attack --target %s --model %s", info->target,
           info->model);
    if (info->bins) {
        printf(" --bins %s", info->bins);
    }
    if (info->order > 1) {
        printf(" --order %u", info->order);
    }
    if (info->subkeys < info->all_subkeys) {
        printf(" --subkeys 0:%zu", info->subkeys);
    }
    fputs(*path == '-' ? " --" : "", stdout);
    shell_print_word(stdout, path);
    putchar('\n');
}

static lr_status write_set(const invocation *call, const lr_set *set,
                           const lr_simulation_info *info, const char *path, lr_error *error)
{
    const lr_source *traces = set->traces;
    lr_key key;
    TRY(lr_source_fixed_key(set->keys, (lr_range){0, traces->rows}, &key, error));
    TRY(lr_set_write(set, path, &call->resources, error));
    monitor_clear();
    if (call->json) {
        json_t *object = json_object();
        json_put(&object, "traces", json_of_count(traces->rows));
        json_put(&object, "samples", json_of_count(traces->columns));
        json_put(&object, "dtype", json_string(lr_type_name(traces->type)));
        json_put(&object, "key", json_of_hex(key.bytes, key.size));
        json_put(&object, "target", json_string(info->target));
        json_put(&object, "model", json_string(info->model));
        json_put(&object, "bins", json_string(info->bins ? info->bins : "auto"));
        json_put(&object, "order", json_of_count(info->order));
        return json_print(object, error);
    }
    if (!call->quiet) {
        printf("Wrote %zu trace%s of %zu %s sample%s to %s, with the key %s.\n", traces->rows,
               lr_plural(traces->rows), traces->columns, lr_type_name(traces->type),
               lr_plural(traces->columns), path, lr_format_hex(key.bytes, key.size).text);
        print_attack(path, info);
    }
    return LR_OK;
}

static lr_status run_simulate(const invocation *call, const void *values, lr_error *error)
{
    const simulate_settings *settings = values;
    TRY(check_output(settings->path, call, NULL, NULL, error));
    lr_simulation simulation = settings->simulation;
    simulation.scenario = call->operands[0];
    lr_simulation_info info;
    TRY(lr_simulation_describe(&simulation, &info, error));
    lr_set set;
    TRY(lr_simulate(&simulation, &set, error));
    /* With plaintexts, the default target would attack the first round and find it safe. */
    if (info.uses_ciphertexts) {
        lr_source_close(set.plaintexts);
        set.plaintexts = NULL;
    }
    lr_status status = write_set(call, &set, &info, settings->path, error);
    lr_set_close(&set);
    return status;
}

const cli_command simulate_command = {
    .name = "simulate",
    .summary = "Simulate hw, hardware, masked, two-level, bitslice, psi or psi-even",
    .example = "leakrank simulate hw --traces 200 --noise 2 -o demo.npz",
    .operand = "SCENARIO",
    .groups = (const option_group[]){{"Simulation:", simulate_options, 0}, {0}},
    .settings_size = sizeof(simulate_settings),
    .set_defaults = set_simulate_defaults,
    .run = run_simulate,
};
