#include "attack_findings.h"

#include "output.h"

#include <stdio.h>

/* Odds of 30 million to 1 over the runner-up, which noise does not give to a wrong guess. */
enum { DECISIVE_MARGIN_BITS = 25 };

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

sentence name_subkeys(const index_list *subkeys)
{
    sentence names;
    size_t length = snprintf(names.text, sizeof names.text, "subkey%s", plural(subkeys->count));
    for (size_t i = 0; i < subkeys->count && length < sizeof names.text; i++) {
        length += snprintf(names.text + length, sizeof names.text - length, "%s %zu", i ? "," : "",
                           subkeys->indices[i]);
    }
    return names;
}

sentence wrong_key_warning(const lr_attack_result *attack)
{
    sentence warning = {""};
    index_list subkeys = contradicted_subkeys(attack);
    if (subkeys.count > 0) {
        snprintf(warning.text, sizeof warning.text,
                 "the key, target or model is probably wrong, and the device weaker than this "
                 "rank says: a guess that differs from the key leads by %d bits or more in %.300s",
                 DECISIVE_MARGIN_BITS, name_subkeys(&subkeys).text);
    }
    return warning;
}
