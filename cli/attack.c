/* leakrank attack */
#include "attack_findings.h"
#include "attack_output.h"
#include "json.h"
#include "monitor.h"
#include "output.h"
#include "preprocessing.h"
#include "profile.h"
#include "report_commands.h"

#include <leakrank/doubts.h>
#include <leakrank/formats.h>

#include <stdlib.h>
#include <string.h>

typedef struct {
    set_settings set;
    target_settings target;
    profile_settings profile;
    lr_attack_options attack;
    const char *scores_path;
    attack_data_paths data;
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
     parse_text, .offset = offsetof(attack_settings, scores_path), .is_output = true},
    {0},
};

static void set_attack_defaults(void *values)
{
    attack_settings *settings = values;
    settings->set = set_defaults();
    settings->attack = lr_attack_defaults();
}

static lr_status save_scores(const lr_attack_result *attack, const char *path, lr_error *error)
{
    const lr_scores *first = &attack->results[0].scores;
    size_t shape[] = {attack->result_count, first->subkeys, first->guesses};
    size_t table_length = first->subkeys * first->guesses;
    double *tables = calloc(attack->result_count * table_length, sizeof *tables);
    if (!tables) {
        return OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < attack->result_count; i++) {
        memcpy(tables + i * table_length, attack->results[i].scores.log_likelihood,
               table_length * sizeof *tables);
    }
    lr_status status = lr_array_write(tables, LR_F64, shape, 3, path, error);
    free(tables);
    return status;
}

static lr_status save_outputs(const attack_settings *settings, const lr_attack_result *attack,
                              lr_error *error)
{
    if (settings->scores_path) {
        TRY(save_scores(attack, settings->scores_path, error));
    }
    return save_attack_data(attack, &settings->data, error);
}

static lr_status print_result(const invocation *call, const lr_attack_result *attack,
                              const set_subject *attacked, const lr_sentence *table_doubt,
                              lr_error *error)
{
    monitor_clear();
    lr_verdict verdict = lr_attack_verdict(attack);
    print_cautions(verdict.cautions);
    if (!call->json) {
        attack_print_summary(attack, attacked, &verdict);
        return LR_OK;
    }
    print_warning(&verdict.warning, true);
    return json_print(attack_json(attack, attacked, table_doubt), error);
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
    report_prepare_attack(call, &settings->data, attacked, &options);
    lr_attack_result result;
    TRY(lr_attack(&attacked->set, attacked->target, &options, &call->resources, &result, error));
    /* Neither output is lost to the other's failure. Saving is first, as a closed pipe kills. */
    lr_status saved = delivers(call) ? save_outputs(settings, &result, error) : LR_OK;
    lr_sentence doubt = result.table_warning;
    lr_status printed = LR_OK;
    if (printed == LR_OK && delivers(call)) {
        if (saved == LR_OK) {
            saved = report_attack(call, &settings->set, attacked, &options, &result, &doubt, error);
        }
        printed = print_result(call, &result, attacked, &doubt, error);
    }
    if (result.gate.reason_count && delivers(call)) {
        gate_fail(call, result.gate.option, result.gate.reasons[0].text);
    }
    lr_attack_result_free(&result);
    return printed != LR_OK ? printed : saved;
}

static lr_status run_attack(const invocation *call, const void *values, lr_error *error)
{
    const attack_settings *settings = values;
    set_subject attacked;
    TRY(subject_open(call, &settings->set, &settings->target, settings->scores_path, &attacked,
                     error));
    profile_set profile;
    lr_status status = profile_open(call, &settings->profile, &settings->set, &attacked,
                                    settings->scores_path, &profile, error);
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
            {"The data behind the plots:", attack_data_options, offsetof(attack_settings, data)},
            {0},
        },
    .settings_size = sizeof(attack_settings),
    .set_defaults = set_attack_defaults,
    .run = run_attack,
};
