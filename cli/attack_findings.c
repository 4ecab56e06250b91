#include "attack_findings.h"

/* On a dozen coarsely quantised traces, a wrong guess can fit exactly and lead by any margin. */
enum { DECISIVE_TRACES = 20 };

index_list tied_subkeys(const lr_distinguisher_result *result)
{
    index_list tied = {0};
    for (size_t i = 0; i < result->scores.subkeys; i++) {
        if (result->subkeys[i].tied > 1) {
            tied.indices[tied.count++] = result->subkeys[i].index;
        }
    }
    return tied;
}

bool is_recovered(const lr_attack_result *attack, const lr_distinguisher_result *result)
{
    bool recovered = attack->ranked;
    for (size_t i = 0; recovered && i < result->scores.subkeys; i++) {
        recovered = result->subkeys[i].rank == 1;
    }
    return recovered;
}

/* Distinguishers may disagree where a model fits badly; the one with the widest lead is heard. */
static const lr_subkey_result *surest_result(const lr_attack_result *attack, size_t row)
{
    const lr_subkey_result *surest = &attack->results[0].subkeys[row];
    for (size_t i = 1; i < attack->result_count; i++) {
        if (attack->results[i].subkeys[row].margin > surest->margin) {
            surest = &attack->results[i].subkeys[row];
        }
    }
    return surest;
}

index_list contradicted_subkeys(const lr_attack_result *attack)
{
    index_list contradicted = {0};
    if (!attack->ranked || attack->traces < DECISIVE_TRACES) {
        return contradicted;
    }
    for (size_t row = 0; row < attack->results[0].scores.subkeys; row++) {
        const lr_subkey_result *subkey = surest_result(attack, row);
        if (subkey->margin >= DECISIVE_MARGIN_BITS && subkey->best != subkey->truth) {
            contradicted.indices[contradicted.count++] = subkey->index;
        }
    }
    return contradicted;
}

bool found_nothing(const lr_attack_result *attack)
{
    bool nothing = attack->ranked && contradicted_subkeys(attack).count == 0;
    for (size_t i = 0; nothing && i < attack->result_count; i++) {
        nothing = !beats_chance(attack->results[i].rank.log2_lower, attack->key_bits);
    }
    return nothing;
}

sentence name_subkeys(const index_list *subkeys)
{
    return name_indices("subkey", subkeys->indices, subkeys->count);
}

sentence attack_warning(const lr_attack_result *attack)
{
    index_list subkeys = contradicted_subkeys(attack);
    if (subkeys.count > 0) {
        return contradiction_warning("the key, target or model", name_subkeys(&subkeys).text);
    }
    if (found_nothing(attack)) {
        return (sentence){"nothing was found: no attack does better than chance. A wrong key, "
                          "target or window of samples, texts paired with the wrong traces, and "
                          "misaligned or too few traces all look like this too. Check the set with "
                          "`leakrank info`. AES in hardware mostly needs --target "
                          "aes-last-round-hd, and a masked cipher --order 2"};
    }
    return (sentence){""};
}
