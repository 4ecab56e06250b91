/* Experiments on a simulated device, with a new key each time. As in the MIA paper, they attack one
 * subkey at the one sample where it leaks; where there is no such sample, the whole key. */
#include "jobs/simulate/scenario.h"
#include "base/error.h"
#include "jobs/compare/lab.h"
#include "jobs/search_log.h"

#include <math.h>

enum { USUAL_ON_A_SUBKEY = 1000, USUAL_ON_A_KEY = 20 };

static lr_status simulate_experiment(const lr_lab *lab, size_t index, lr_random random,
                                     const lr_resources *resources, lr_experiment *experiment,
                                     lr_error *error)
{
    (void)index;
    lr_simulation simulation = *(const lr_simulation *)lab->supplier;
    simulation.seed = random.state;
    const lr_range all = {0, LR_TO_END};
    LR_TRY(lr_simulate(&simulation, &experiment->set, error));
    const lr_set *set = &experiment->set;
    lr_signal_options options = lab->options->signal;
    options.order = lab->result->signal.options.order;
    if (options.order > 1) {
        LR_TRY(lr_view_open(set, all, all, &options, &experiment->recorded, error));
        LR_TRY(lr_stage_open(&lr_products_stage, experiment->recorded,
                             &(lr_stage_request){.resources = resources}, &experiment->products,
                             error));
        set = &experiment->products->set;
    }
    LR_TRY(lr_select(set, lab->target, all, all, &experiment->selection, error));
    return lr_select_key(set, lab->target, experiment->selection.rows, &(lr_key){0},
                         &experiment->key, error);
}

static lr_status choose_order(const lr_scenario *scenario, const lr_signal_options *signal,
                              unsigned *order, lr_error *error)
{
    if (scenario->leak == lr_leak_delayed) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s needs alignment, which a scenario does not get; simulate a set, and "
                       "compare on that",
                       scenario->name);
    }
    *order = signal->order ? signal->order : scenario->order;
    if (signal->align.end || signal->align_auto || signal->clock ||
        signal->max_shift != LR_AUTOMATIC) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "--clock, --align and --max-shift do not apply to a scenario");
    }
    if (signal->distinct_texts || signal->denoise || signal->smooth) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "--distinct-texts, --denoise and --smooth do not apply to a scenario");
    }
    if (*order > 1 && !scenario->whole_key_samples) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "--order does not apply to %s, which is attacked at one sample",
                       scenario->name);
    }
    return *order == 1 && signal->pair_distance != LR_AUTOMATIC
               ? LR_FAIL(error, LR_BAD_ARGUMENT, "--pair-distance needs --order 2")
               : LR_OK;
}

static lr_status log_scenario(const lr_target *target, lr_comparison *result, lr_error *error)
{
    lr_search_log *log = &result->search;
    lr_setup setup = {.target = target, .order = result->signal.options.order};
    LR_TRY(lr_log_candidate(log, &setup, (lr_views){0}, error));
    log->effort = LR_SEARCH_OFF;
    log->tried->ran = true;
    log->tried->evidence_bits = fmax(lr_comparison_outcome(result).evidence, 0);
    log->found = lr_is_found(log->tried->evidence_bits, lr_target_describe(target)->key_bits);
    return LR_OK;
}

lr_status lr_compare_scenario(const char *scenario, double noise, const lr_compare_options *options,
                              const lr_resources *resources, lr_comparison *result, lr_error *error)
{
    *result = (lr_comparison){.sampling = LR_SIMULATED};
    const lr_scenario *found;
    LR_TRY(lr_compare_check(options, error));
    if (options->predictions) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--predictions does not apply to a scenario");
    }
    LR_TRY(lr_scenario_find(scenario, &found, error));
    LR_TRY(choose_order(found, &options->signal, &result->signal.options.order, error));
    bool whole_key = found->whole_key_samples > 0;
    size_t usual = whole_key ? USUAL_ON_A_KEY : USUAL_ON_A_SUBKEY;
    result->experiments = options->experiments ? options->experiments : usual;
    lr_target_options attacked = {.name = found->target, .model = found->model};
    lr_simulation simulation = {
        .scenario = scenario, .traces = lr_most_traces(options), .noise = noise};
    const size_t first = 0;
    if (!whole_key) {
        attacked.subkeys = &first;
        attacked.subkey_count = simulation.samples = 1;
    }
    lr_target *target;
    LR_TRY(lr_target_create(&attacked, &target, error));
    result->target = lr_target_facts_of(target);
    result->scenario = found->name;
    result->noise = noise;
    lr_law law = found->law(noise);
    lr_lab lab = {options,     target,          whole_key ? NULL : &law, simulate_experiment,
                  &simulation, .result = result};
    lr_status status = lr_lab_run(&lab, resources, error);
    status = status == LR_OK ? log_scenario(target, result, error) : status;
    lr_target_free(target);
    if (status != LR_OK) {
        lr_comparison_free(result);
    }
    return status;
}
