#include "attack_findings.h"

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

lr_sentence name_subkeys(const index_list *subkeys)
{
    return lr_name_indices("subkey", subkeys->indices, subkeys->count);
}
