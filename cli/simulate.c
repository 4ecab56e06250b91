/* leakrank simulate */
#include "deliver.h"
#include "groups.h"
#include "output.h"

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

static lr_status run_simulate(const invocation *call, const void *values, lr_error *error)
{
    const simulate_settings *settings = values;
    TRY(check_output(settings->path, call, NULL, NULL, error));
    lr_simulation simulation = settings->simulation;
    simulation.scenario = call->operands[0];
    lr_simulated result;
    TRY(lr_simulate_file(&simulation, settings->path, &call->resources, &result, error));
    lr_tree *tree;
    TRY(lr_simulate_tree(&result, &tree, error));
    return deliver(call, tree, NULL, error);
}

const cli_command simulate_command = {
    .name = "simulate",
    .summary = "Simulate hw, hardware, masked, two-level, bitslice, psi or psi-even",
    .example = "leakrank simulate hw --traces 200 --noise 2 -o demo.npz",
    .operand = "SCENARIO",
    .summary_is_note = true,
    .groups = (const option_group[]){{"Simulation:", simulate_options, 0}, {0}},
    .settings_size = sizeof(simulate_settings),
    .set_defaults = set_simulate_defaults,
    .run = run_simulate,
};
