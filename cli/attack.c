/* leakrank attack */
#include "deliver.h"
#include "output.h"
#include "preprocessing.h"
#include "profile.h"

typedef struct {
    set_settings set;
    target_settings target;
    profile_settings profile;
    lr_attack_options attack;
    lr_result_files files;
} attack_settings;

static const cli_option attack_options[] = {
    {"with", "LIST",
     "Distinguishers, of cpa, mia, lra, window, joint and template (default: all that apply)",
     parse_text, .offset = offsetof(attack_settings, attack.distinguishers)},
    {"search", "EFFORT", "off, quick (default) or full", parse_search,
     .offset = offsetof(attack_settings, attack.search)},
    {"bins", "RULE", "MIA's bins: auto (default), distinct, a count, or width:W", parse_bins,
     .offset = offsetof(attack_settings, attack.bins)},
    {"lra-degree", "D", "LRA fits products of up to D bits: 1 (default) to 4", parse_small_count,
     .offset = offsetof(attack_settings, attack.lra_degree)},
    {"curve", "N", "Also rank at N growing numbers of traces", parse_count,
     .offset = offsetof(attack_settings, attack.curve_points)},
    {"window", "W", "The samples in a window: 2 to 16 (default: 4)", parse_small_count,
     .offset = offsetof(attack_settings, attack.window)},
    {"bits", "X", "The widest gap between the rank's bounds (default: 1)", parse_positive,
     .offset = offsetof(attack_settings, attack.bits)},
    {"require-bits", "X", "Exit with status 3 unless every attack leaves at least X bits",
     parse_non_negative, .offset = offsetof(attack_settings, attack.require_bits)},
    {"allow-no-leak", NULL,
     "Let that gate pass where nothing leaks: the set-up is known to be right", parse_flag,
     .offset = offsetof(attack_settings, attack.allow_no_leak)},
    {"save-scores", "F.npy", "Save the log-likelihoods: (distinguishers, subkeys, guesses)",
     parse_text, .offset = offsetof(attack_settings, files.scores), .is_output = true},
    {0},
};

static const cli_option attack_data_options[] = {
    {"save-data", "F", "Save each sample's mean and statistics, as .npy or .csv", parse_data_path,
     .offset = offsetof(lr_result_files, data), .is_output = true},
    {"save-curve", "F", "Save the rank at each number of traces, likewise", parse_data_path,
     .offset = offsetof(lr_result_files, curve), .is_output = true},
    {0},
};

static void set_attack_defaults(void *values)
{
    attack_settings *settings = values;
    settings->set = set_defaults();
    settings->attack = lr_attack_defaults();
}

static lr_status attack_set(const invocation *call, const attack_settings *settings,
                            const set_subject *attacked, const lr_set *profile, lr_error *error)
{
    lr_attack_options options = settings->attack;
    options.profile = profile->traces ? profile : NULL;
    options.profile_traces =
        settings->profile.traces.end ? settings->profile.traces : options.profile_traces;
    options.poi = settings->profile.poi;
    options.traces = settings->set.traces;
    options.samples = settings->set.samples;
    options.key = attacked->key;
    const lr_result_files files = files_to_write(call, &settings->files);
    lr_result_files_prepare(&files, &attacked->set, &options);
    lr_attack_result result;
    TRY(lr_attack(&attacked->set, attacked->target, &options, &call->resources, &result, error));
    lr_tree *tree;
    lr_status status = lr_attack_tree(&result, &options, &tree, error);
    status = status == LR_OK ? deliver(call, tree, &files, error) : status;
    lr_attack_result_free(&result);
    return status;
}

static lr_status run_attack(const invocation *call, const void *values, lr_error *error)
{
    const attack_settings *settings = values;
    set_subject attacked;
    TRY(subject_open(call, &settings->set, &settings->target, settings->files.scores, &attacked,
                     error));
    profile_set profile;
    lr_status status = profile_open(call, &settings->profile, &settings->set, &attacked,
                                    settings->files.scores, &profile, error);
    if (status == LR_OK) {
        status = attack_set(call, settings, &attacked, &profile.set, error);
    }
    lr_set_close(&profile.set);
    subject_close(&attacked);
    return status;
}

const cli_command attack_command = {
    .name = "attack",
    .summary = "Score each subkey from traces, and bound the key's rank",
    .example = "leakrank attack traces.npy --plaintexts textins.npy \\\n"
               "      --key 2b7e151628aed2a6abf7158809cf4f3c",
    .operand = "TRACES",
    .many_operands = true,
    .reports = true,
    .groups =
        (const option_group[]){
            {"Trace set:", set_options, offsetof(attack_settings, set)},
            {"Alignment:", alignment_options, offsetof(attack_settings, attack.signal)},
            {"Second order:", product_options, offsetof(attack_settings, attack.signal)},
            {"Target:", target_options, offsetof(attack_settings, target)},
            {"Attack:", attack_options, 0},
            {"Templates:", profile_options, offsetof(attack_settings, profile)},
            {"The data behind the plots:", attack_data_options, offsetof(attack_settings, files)},
            {0},
        },
    .settings_size = sizeof(attack_settings),
    .set_defaults = set_attack_defaults,
    .run = run_attack,
};
