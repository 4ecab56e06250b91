/* leakrank compare */
#include "deliver.h"
#include "output.h"
#include "preprocessing.h"
#include "subject.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    set_settings set;
    target_settings target;
    lr_simulation simulation;
    lr_compare_options compare;
    lr_result_files files;
} compare_settings;

/* Reads items between commas into an array of `most` values of `size` bytes. */
static lr_status parse_list(const char *text, value_parser *parse, void *values, size_t size,
                            size_t most, size_t *count, lr_error *error)
{
    char *items = strdup(text);
    lr_status status = items ? LR_OK : OUT_OF_MEMORY(error);
    *count = 0;
    for (char *rest = items; rest && status == LR_OK; ++*count) {
        rest += strspn(rest, " ");
        status = *count < most ? parse(strsep(&rest, ", "), (char *)values + *count * size, error)
                               : FAIL(error, LR_BAD_ARGUMENT, "lists more than %zu", most);
    }
    free(items);
    return status;
}

static int by_size(const void *a, const void *b)
{
    size_t left = *(const size_t *)a;
    size_t right = *(const size_t *)b;
    return (left > right) - (left < right);
}

/* In any order; a number that is repeated counts once. */
static lr_status parse_points(const char *text, void *value, lr_error *error)
{
    lr_compare_options *options = value;
    size_t *points = options->points;
    size_t listed;
    TRY(parse_list(text, parse_count, points, sizeof *points, LR_MAX_COMPARE_POINTS, &listed,
                   error));
    qsort(points, listed, sizeof *points, by_size);
    for (size_t i = 0; i < listed; i++) {
        if (i == 0 || points[i] != points[options->point_count - 1]) {
            points[options->point_count++] = points[i];
        }
    }
    return LR_OK;
}

static lr_status parse_bins_list(const char *text, void *value, lr_error *error)
{
    lr_compare_options *options = value;
    return parse_list(text, parse_bins, options->bins, sizeof *options->bins, LR_MAX_COMPARE_BINS,
                      &options->bins_count, error);
}

static lr_status parse_degree_list(const char *text, void *value, lr_error *error)
{
    lr_compare_options *options = value;
    return parse_list(text, parse_small_count, options->lra_degrees, sizeof *options->lra_degrees,
                      LR_MAX_LRA_DEGREE, &options->lra_degree_count, error);
}

static const cli_option scenario_options[] = {
    {"scenario", "NAME",
     "In place of a set: hw, hardware, masked, two-level, bitslice, psi or psi-even", parse_text,
     .offset = offsetof(lr_simulation, scenario)},
    {"noise", "X", "The noise's scale; if Gaussian, its deviation (default: 2)", parse_non_negative,
     .offset = offsetof(lr_simulation, noise)},
    {0},
};

static const cli_option compare_options[] = {
    {"at", "LIST", "The numbers of traces, such as 20,40,100", parse_points, 0, .required = true},
    {"with", "LIST",
     "Distinguishers: attack's, and ml on one subkey of a scenario (default: all that apply)",
     parse_text, .offset = offsetof(lr_compare_options, distinguishers)},
    {"bins", "LIST", "MIA's bins, each auto (default), distinct, a count, or width:W",
     parse_bins_list, .offset = 0},
    {"lra-degree", "LIST", "LRA's degrees, each from 1 (default) to 4", parse_degree_list,
     .offset = 0},
    {"experiments", "N", "How many (default: 1000 on one subkey, else 10 to 100)", parse_count,
     .offset = offsetof(lr_compare_options, experiments)},
    {"seed", "K", "Chooses the simulated traces, or the resampled subsets (default: 1)", parse_seed,
     .offset = offsetof(lr_compare_options, seed)},
    {0},
};

static const cli_option data_options[] = {
    {"save-data", "F", "Save every curve's points, as .npy or .csv", parse_data_path,
     .offset = offsetof(compare_settings, files.data), .is_output = true},
    {0},
};

static void set_compare_defaults(void *values)
{
    compare_settings *settings = values;
    settings->set = set_defaults();
    settings->simulation.noise = lr_simulation_defaults().noise;
    settings->compare = lr_compare_defaults();
}

/* An option that did nothing would leave the user believing that it had. */
static lr_status refuse_group(const invocation *call, const cli_option *options,
                              const char *subject, lr_error *error)
{
    for (const char *const *word = call->words; *word && strcmp(*word, "--") != 0; word++) {
        for (const cli_option *option = options; option->name; option++) {
            size_t length = strlen(option->name);
            if (strncmp(*word, "--", 2) == 0 && strcspn(*word + 2, "=") == length &&
                strncmp(*word + 2, option->name, length) == 0) {
                return FAIL(error, LR_BAD_ARGUMENT, "--%s does not apply to %s", option->name,
                            subject);
            }
        }
    }
    return LR_OK;
}

static lr_status deliver_and_free(const invocation *call, const compare_settings *settings,
                                  const lr_compare_options *options, lr_comparison *result,
                                  lr_error *error)
{
    lr_tree *tree;
    lr_status status = lr_compare_tree(result, options, &tree, error);
    status = status == LR_OK ? deliver(call, tree, &settings->files, error) : status;
    lr_comparison_free(result);
    return status;
}

static lr_status run_on_scenario(const invocation *call, const compare_settings *settings,
                                 lr_error *error)
{
    TRY(refuse_group(call, set_options, "a scenario", error));
    TRY(refuse_group(call, target_options, "a scenario", error));
    lr_comparison result;
    TRY(lr_compare_scenario(settings->simulation.scenario, settings->simulation.noise,
                            &settings->compare, &call->resources, &result, error));
    return deliver_and_free(call, settings, &settings->compare, &result, error);
}

static lr_status compare_set(const invocation *call, const compare_settings *settings,
                             const set_subject *attacked, lr_error *error)
{
    lr_compare_options options = settings->compare;
    options.traces = settings->set.traces;
    options.samples = settings->set.samples;
    options.key = attacked->key;
    lr_comparison result;
    TRY(lr_compare_set(&attacked->set, attacked->target, &options, &call->resources, &result,
                       error));
    return deliver_and_free(call, settings, &options, &result, error);
}

static lr_status run_on_set(const invocation *call, const compare_settings *settings,
                            lr_error *error)
{
    TRY(refuse_group(call, scenario_options, "a trace set", error));
    set_subject attacked;
    TRY(subject_open(call, &settings->set, &settings->target, NULL, &attacked, error));
    lr_status status = compare_set(call, settings, &attacked, error);
    subject_close(&attacked);
    return status;
}

static lr_status run_compare(const invocation *call, const void *values, lr_error *error)
{
    const compare_settings *settings = values;
    if (call->operand_count > 0) {
        return run_on_set(call, settings, error);
    }
    return settings->simulation.scenario
               ? run_on_scenario(call, settings, error)
               : FAIL(error, LR_BAD_ARGUMENT, "give a trace set, or --scenario");
}

const cli_command compare_command = {
    .name = "compare",
    .summary = "Compare distinguishers' success rates, on a trace set or a scenario",
    .example = "leakrank compare --scenario psi --noise 2 --with mia,cpa,ml \\\n"
               "      --bins auto,width:1,width:5 --at 20,40 --experiments 1000\n"
               "  leakrank compare set.npz --with cpa,mia --at 20,50,100",
    .many_operands = true,
    .reports = true,
    .groups =
        (const option_group[]){
            {"Comparison:", compare_options, offsetof(compare_settings, compare)},
            {"Scenario:", scenario_options, offsetof(compare_settings, simulation)},
            {"Trace set:", set_options, offsetof(compare_settings, set)},
            {"Alignment:", alignment_options, offsetof(compare_settings, compare.signal)},
            {"Second order:", product_options, offsetof(compare_settings, compare.signal)},
            {"Target, for a trace set:", target_options, offsetof(compare_settings, target)},
            {"The data behind the plots:", data_options, 0},
            {0},
        },
    .settings_size = sizeof(compare_settings),
    .set_defaults = set_compare_defaults,
    .run = run_compare,
};
