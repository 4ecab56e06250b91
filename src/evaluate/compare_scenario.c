/* Experiments on a simulated device: as in the MIA paper, one subkey at the one sample where it
 * leaks, with a new key each time. */
#include "base/error.h"
#include "evaluate/compare_lab.h"
#include "simulate/scenario.h"

enum { USUAL_EXPERIMENTS = 1000 };

static lr_status simulate_experiment(const lr_lab *lab, size_t index, lr_random random,
                                     lr_experiment *experiment, lr_error *error)
{
    (void)index;
    lr_simulation simulation = *(const lr_simulation *)lab->supplier;
    simulation.seed = random.state;
    const lr_range all = {0, LR_TO_END};
    LR_TRY(lr_simulate(&simulation, &experiment->set, error));
    LR_TRY(lr_select(&experiment->set, lab->target, all, all, &experiment->selection, error));
    return lr_select_key(&experiment->set, lab->target, experiment->selection.rows, &(lr_key){0},
                         &experiment->key, error);
}

lr_status lr_compare_scenario(const char *scenario, double noise, const lr_compare_options *options,
                              const lr_resources *resources, lr_comparison *result, lr_error *error)
{
    *result = (lr_comparison){.sampling = LR_SIMULATED,
                              .experiments =
                                  options->experiments ? options->experiments : USUAL_EXPERIMENTS};
    const lr_scenario *found;
    LR_TRY(lr_compare_check(options, error));
    LR_TRY(lr_scenario_find(scenario, &found, error));
    lr_target *target;
    lr_target_options first_subkey = {
        .name = found->target, .model = found->model, .subkeys = &(size_t){0}, .subkey_count = 1};
    LR_TRY(lr_target_create(&first_subkey, &target, error));
    lr_simulation simulation = {
        .scenario = scenario, .traces = lr_most_traces(options), .samples = 1, .noise = noise};
    lr_law law = found->law(noise);
    lr_lab lab = {options, target, &law, simulate_experiment, &simulation, .result = result};
    lr_status status = lr_lab_run(&lab, resources, error);
    lr_target_free(target);
    if (status != LR_OK) {
        lr_comparison_free(result);
    }
    return status;
}
