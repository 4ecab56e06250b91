#include "attack_gate.h"

#include "attack_findings.h"
#include "monitor.h"
#include "output.h"

#include <leakrank/doubts.h>

/* The set's own key and ciphertexts can expose a wrong key where the traces are too few to. */
static bool set_contradicts_key(const set_subject *attacked, lr_range traces)
{
    lr_set set = attacked->set;
    set.notes.count = 0;
    if (attacked->options.table) {
        set.ciphertexts = NULL; /* of a cipher that we may not know */
    }
    lr_set_cross_check(&set, &attacked->key, traces);
    bool warned = false;
    for (size_t i = 0; i < set.notes.count; i++) {
        warned |= set.notes.items[i].is_warning;
    }
    return warned;
}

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
    } else if (*run->table_doubt->text) {
        lr_sentence_append(&fault, "the table may be misread, so the rank proves nothing");
    } else if (set_contradicts_key(run->subject, run->options->traces)) {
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

lr_status attack_gate_check(const invocation *call, gate_settings gate, const attack_run *run,
                            lr_error *error)
{
    if (gate.bits < 0) {
        return LR_OK;
    }
    lr_sentence fault = rank_fault(run, gate.bits);
    if (!*fault.text) {
        fault = evidence_fault(run, gate.allow_no_leak);
    }
    if (!*fault.text) { /* last, as each rival reads the traces again */
        TRY(lr_rival_doubt(&run->subject->set, run->subject->target, run->options, gate.bits,
                           LR_AS_FLAGS, &call->resources, &fault, error));
        monitor_clear();
    }
    if (*fault.text && delivers(call)) {
        gate_fail(call, "--require-bits", fault.text);
    }
    return LR_OK;
}
