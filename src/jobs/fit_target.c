#include "jobs/fit_target.h"

#include "base/error.h"
#include "base/sizes.h"

lr_status lr_orient_target(const lr_target *target, const lr_set *set, lr_text_order order,
                           bool may_turn, lr_target **oriented, lr_error *error)
{
    lr_direction direction = {target->info.decrypts, target->swapped};
    const lr_intermediate *row = target->intermediate;
    if (order.cipher) {
        direction.decrypts |= may_turn && order.swapped;
        direction.swapped = direction.decrypts && order.swapped;
        LR_TRY(lr_intermediate_find(target->info.name, direction.decrypts, &row, error));
    } else if (direction.decrypts && !set->plaintexts != !set->ciphertexts) {
        /* Either name is in use for a decrypting device's input, so the only text is meant. */
        direction.swapped = row->end->is_ciphertext == !set->ciphertexts;
    }
    return lr_target_vary(target, row, direction, oriented, error);
}

void lr_chain_to_key(lr_target *target, const lr_set *set, const lr_key *key, lr_range traces)
{
    if (!lr_target_is_chained(target)) {
        return;
    }
    lr_key master = *key;
    traces.end = lr_min(traces.end, set->traces->rows);
    /* If the set's key cannot be read, the job says why. */
    if (!key->size && set->keys && traces.begin < traces.end &&
        lr_source_fixed_key(set->keys, traces, &master, NULL) != LR_OK) {
        master.size = 0;
    }
    const lr_intermediate *row = target->intermediate;
    target->chain.given = lr_cipher_key_bits(row->cipher, master.size) > 0;
    if (target->chain.given) {
        row->end->split_key(row->end, &master, target->depth, target->chain.subkeys);
    }
}
