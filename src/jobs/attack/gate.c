#include <leakrank/formats.h>

#include "base/error.h"
#include "io/notes.h"
#include "jobs/attack/checks.h"

typedef struct {
    const lr_attack_options *options;
    const lr_attack_result *result;
    bool key_disagrees;
} attack_run;

/* An attack that finds a leak shows that its profile should have one too. */
static bool profile_is_silent(const lr_attack_result *attack)
{
    bool silent = false;
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_scores *scores = &attack->results[i].scores;
        silent |= scores->profile.silent_subkeys == scores->subkeys;
    }
    return silent;
}

/* Whether the default distance left pairs out, although the user chose nothing. */
static bool pairs_fall_short(const attack_run *run)
{
    const lr_signal_facts *facts = &run->result->signal;
    return facts->pairs && run->options->signal.pair_distance == LR_AUTOMATIC &&
           facts->options.pair_distance + 1 < facts->samples;
}

static lr_sentence rank_fault(const attack_run *run, double bits)
{
    const lr_attack_result *attack = run->result;
    if (!attack->ranked) {
        return (lr_sentence){"there is no rank without one known key"};
    }
    /* Unlike the verdict, the gate also counts an attack in which every guess ties. */
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    for (size_t i = 0; i < attack->result_count; i++) {
        strongest = attack->results[i].all_tie ? &attack->results[i] : strongest;
    }
    lr_sentence fault = {""};
    if (strongest->all_tie) {
        lr_sentence_append(&fault, "in %s every guess ties, so its rank proves nothing",
                           strongest->distinguisher);
    } else if (strongest->rank.log2_best_case < bits) {
        lr_sentence_append(&fault, "%s leaves %s bits, fewer than %g", strongest->distinguisher,
                           lr_format_down(strongest->rank.log2_best_case).text, bits);
    } else if (lr_attack_contradicted(attack).count > 0) {
        lr_sentence_append(&fault, "the traces contradict the key, so its rank proves nothing");
    } else if (*attack->table_warning.text) {
        lr_sentence_append(&fault, "the table may be misread, so the rank proves nothing");
    } else if (run->key_disagrees) {
        lr_sentence_append(&fault, "the key and the set disagree, so the rank proves nothing");
    }
    return fault;
}

/* A wrong set-up finds no leak, and neither does a sound device. */
static lr_sentence evidence_fault(const attack_run *run, bool allow_no_leak)
{
    const lr_attack_result *attack = run->result;
    bool leaks = lr_attack_sure_bits(attack) <= lr_rank_beyond_luck(attack->key_bits);
    if (!leaks && !allow_no_leak) {
        return (lr_sentence){
            "no clear leak was found, which a wrong key, target, samples or texts would also give. "
            "Check the set-up on a build that leaks, and then give --allow-no-leak"};
    }
    const lr_signal_facts *facts = &attack->signal;
    size_t far = facts->wild.count + facts->outlying.count;
    if (far > (attack->traces + facts->wild.count + facts->typical) / 10) {
        return (lr_sentence){
            "over a tenth of the traces lie far from the others, which weakens the "
            "attack with them and without. Find the cause, and measure again"};
    }
    if (!leaks && facts->saturated.count) {
        return (lr_sentence){"the saturated samples can show no leak. Lower the gain and measure "
                             "again, or leave them out"};
    }
    if (leaks && profile_is_silent(attack)) {
        return (lr_sentence){"the traces leak but the profile does not, so the templates prove "
                             "nothing. Check its key and texts"};
    }
    lr_sentence fault = {""};
    if (pairs_fall_short(run)) {
        lr_sentence_append(&fault,
                           "shares over %zu samples apart were not paired. Narrow --samples, or "
                           "choose a --pair-distance",
                           attack->signal.options.pair_distance);
    }
    return fault;
}

static void add_notes(lr_notes *notes, const lr_set *set, const lr_key *key, lr_range traces)
{
    lr_set copy = *set;
    lr_set_cross_check(&copy, key, traces);
    for (size_t i = 0; i < copy.notes.count; i++) {
        lr_notes_add(notes, copy.notes.items[i].is_warning, "%s", copy.notes.items[i].text);
    }
}

lr_status lr_attack(const lr_set *set, const lr_target *target, const lr_attack_options *given,
                    const lr_resources *resources, lr_attack_result *result, lr_error *error)
{
    *result = (lr_attack_result){0};
    lr_attack_options options = *given;
    if (options.allow_no_leak && options.require_bits < 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--allow-no-leak needs --require-bits");
    }
    lr_set profile;
    if (options.profile) {
        profile = *options.profile;
        *(lr_target_describe(target)->uses_ciphertexts ? &profile.plaintexts
                                                       : &profile.ciphertexts) = NULL;
        options.profile = &profile;
        LR_TRY(lr_profile_check_apart(&profile, options.profile_traces, set, options.traces, target,
                                      error));
    }
    LR_TRY(lr_attack_unchecked(set, target, &options, resources, result, error));
    result->target = lr_target_facts_of(target);
    add_notes(&result->notes, set, &options.key, options.traces);
    LR_TRY(
        lr_target_doubt(set, target, &options, result, resources, &result->table_warning, error));
    if (options.require_bits < 0) {
        return LR_OK;
    }
    lr_set checked = *set;
    checked.notes.count = 0;
    checked.ciphertexts = *result->target.table_name ? NULL : checked.ciphertexts;
    lr_set_cross_check(&checked, &options.key, options.traces);
    attack_run run = {&options, result, checked.notes.count > 0};
    lr_sentence fault = rank_fault(&run, options.require_bits);
    if (!*fault.text) {
        fault = evidence_fault(&run, options.allow_no_leak);
    }
    if (!*fault.text) {
        LR_TRY(
            lr_rival_doubt(set, target, &options, options.require_bits, resources, &fault, error));
    }
    result->gate = (lr_gate){"--require-bits", !*fault.text, *fault.text != 0, {fault}};
    return LR_OK;
}
