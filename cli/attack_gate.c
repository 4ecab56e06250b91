#include "attack_gate.h"

#include "attack_findings.h"
#include "output.h"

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

lr_sentence attack_gate_fault(const lr_attack_result *attack, const set_subject *attacked,
                              lr_range traces, const lr_sentence *table_doubt, double bits)
{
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
    } else if (*table_doubt->text) {
        lr_sentence_append(&fault, "the table may be misread, so the rank proves nothing");
    } else if (set_contradicts_key(attacked, traces)) {
        lr_sentence_append(&fault, "the key and the set disagree, so the rank proves nothing");
    }
    return fault;
}
