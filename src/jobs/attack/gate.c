#include "jobs/attack/gate.h"

#include <leakrank/verdict.h>

#include "jobs/predictions.h"

static void judge_rank(const lr_attack_result *attack, const lr_setups *setups, double bits,
                       lr_gate *gate)
{
    const lr_distinguisher_result *strongest = &attack->results[attack->verdict];
    if (!strongest->all_tie && strongest->rank.log2_best_case < bits) {
        lr_gate_fail(gate, "%s leaves %s bits, fewer than %g", strongest->distinguisher,
                     lr_format_down(strongest->rank.log2_best_case).text, bits);
    }
    const lr_setup *check = lr_setups_strongest_check(setups);
    if (check && -check->strength < bits && -check->strength < strongest->rank.log2_best_case) {
        lr_gate_fail(
            gate,
            "with --target %s%s and --model %s, an attack of the %s order leaves only %s bits",
            check->target->info.name, check->target->info.decrypts ? " --decrypt" : "",
            check->target->model, check->order == 1 ? "first" : "second",
            lr_format_down(-check->strength).text);
    }
}

static void judge_setup(const lr_attack_result *attack, bool key_disagrees, lr_gate *gate)
{
    const char *tied = NULL;
    bool profile_is_silent = false;
    for (size_t i = 0; i < attack->result_count; i++) {
        const lr_distinguisher_result *result = &attack->results[i];
        tied = result->all_tie ? result->distinguisher : tied;
        profile_is_silent |= result->scores.profile.silent_subkeys == result->scores.subkeys;
    }
    if (tied) {
        lr_gate_fail(gate, "in %s every guess ties, so its rank proves nothing", tied);
    }
    if (lr_attack_contradicted(attack).count > 0) {
        lr_gate_fail(gate, "the traces contradict the key, so its rank proves nothing");
    }
    lr_index_list unscorable = lr_attack_unscorable(attack);
    if (unscorable.count) {
        lr_gate_fail(gate,
                     "the key predicts a constant in %s, whose bits are no security. Gate the "
                     "others with --subkeys",
                     lr_name_indices("subkey", unscorable.indices, unscorable.count).text);
    }
    lr_index_list fallen = lr_attack_fallen_alone(attack);
    if (fallen.count) {
        lr_gate_fail(
            gate,
            "%s fell while the rest are at chance, so these may be masked or leak in other samples",
            lr_name_indices("subkey", fallen.indices, fallen.count).text);
    }
    if (*attack->table_warning.text) {
        lr_gate_fail(gate, "the table may be misread, so the rank proves nothing");
    }
    if (key_disagrees) {
        lr_gate_fail(gate, "the key and the set disagree, so the rank proves nothing");
    }
    if (attack->search.found && profile_is_silent) {
        lr_gate_fail(gate, "the traces leak but the profile does not, so the templates prove "
                           "nothing. Check its key and texts");
    }
}

static void judge_traces(const lr_attack_result *attack, const lr_attack_options *options,
                         const lr_setups *setups, lr_gate *gate)
{
    const lr_signal_facts *facts = &attack->signal;
    if (lr_many_outliers(facts->wild.count + facts->outlying.count,
                         attack->traces + facts->wild.count + facts->inliers)) {
        lr_gate_fail(gate, "over a tenth of the traces are outliers, which weakens the attack with "
                           "them and without. Find the cause, and measure again");
    }
    if (!attack->search.found && facts->saturated.count) {
        lr_gate_fail(gate, "the saturated samples can show no leak. Lower the gain and measure "
                           "again, or leave them out");
    }
    if (facts->alignment_unconfirmed || attack->profile_signal.alignment_unconfirmed) {
        lr_gate_fail(gate, "%s", LR_UNCONFIRMED_ALIGNMENT);
    }
    if (attack->search.pairs_left_out && options->signal.order != 1) {
        lr_gate_fail(gate, "some samples were not paired, as `not_tried` says. Narrow --samples, "
                           "give --order 2 with a --pair-distance, or gate on --order 1 alone");
    } else if (facts->pairs && !setups->items->by_shares && !facts->shares &&
               options->signal.pair_distance == LR_AUTOMATIC &&
               facts->options.pair_distance + 1 < facts->samples) {
        lr_gate_fail(gate,
                     "shares over %zu samples apart were not paired. Narrow --samples, or choose a "
                     "--pair-distance",
                     facts->options.pair_distance);
    }
}

lr_gate lr_attack_gate(const lr_attack_result *attack, const lr_attack_options *options,
                       const lr_setups *setups, bool key_disagrees)
{
    lr_gate gate = {"--require-bits", .passed = true};
    if (!attack->ranked) {
        lr_gate_fail(&gate, "there is no rank without one known key");
        return gate;
    }
    judge_rank(attack, setups, options->require_bits, &gate);
    judge_setup(attack, key_disagrees, &gate);
    lr_predictions_judge(attack, &gate);
    /* A wrong set-up finds no leak, and neither does a sound device. */
    if (gate.passed && !attack->search.found && !options->allow_no_leak) {
        lr_gate_fail(&gate, "no clear leak was found, which a wrong key, target, samples or texts "
                            "would also give. Check the set-up on a build that leaks, and then "
                            "give --allow-no-leak");
    }
    judge_traces(attack, options, setups, &gate);
    return gate;
}
