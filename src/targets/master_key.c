#include "targets/master_key.h"

#include <string.h>

enum { MOST_SEARCHED_BITS = 16 }; /* what one round leaves of PRESENT-80 */

lr_text_pair lr_read_text_pair(const lr_set *set, const lr_target *target, size_t row)
{
    lr_source *sources[] = {set->plaintexts, set->ciphertexts};
    lr_text_pair pair = {.present = target->intermediate != NULL};
    for (size_t i = 0; i < 2 && pair.present; i++) {
        pair.present = sources[i] && sources[i]->columns == target->info.text_bytes &&
                       row < sources[i]->rows &&
                       lr_source_read_bytes(sources[i], (lr_range){row, row + 1}, pair.texts[i],
                                            NULL) == LR_OK;
    }
    return pair;
}

static bool has_subkeys(const lr_intermediate *row, const lr_key *key, const lr_known_rounds *known)
{
    bool has = true;
    for (size_t depth = 0; has && depth < known->count; depth++) {
        uint8_t subkeys[LR_ROUND_SUBKEYS];
        row->end->split_key(row->end, key, depth, subkeys);
        has = memcmp(subkeys, known->subkeys[depth], row->subkeys) == 0;
    }
    return has;
}

/* False if there is no such key. A wrong one passes the pair once in 2^48 times at most. */
static bool join(const lr_known_rounds *known, const lr_key_size *size, const lr_text_pair *pair,
                 bool swapped, lr_master_key *found)
{
    const lr_intermediate *row = found->row;
    unsigned open = size->open_bits[known->count - 1];
    if (open > (pair->present ? MOST_SEARCHED_BITS : 0)) {
        return false;
    }
    found->key.size = size->bytes;
    found->searched = open > 0;
    for (uint32_t rest = 0; rest < 1U << open && !found->verified; rest++) {
        row->end->join_key(row->end, known, rest, &found->key);
        found->verified =
            pair->present && lr_cipher_encrypts(row->cipher, &found->key, pair->texts[swapped],
                                                pair->texts[!swapped]);
    }
    return found->verified || (open == 0 && has_subkeys(row, &found->key, known));
}

lr_master_key lr_find_master_key(const lr_target *target, const lr_known_rounds *known,
                                 unsigned bits, const lr_text_pair *pair)
{
    const lr_intermediate *own = target->intermediate;
    const lr_intermediate *rows[] = {own, bits ? NULL : lr_intermediate_twin(own)};
    lr_master_key shortest = {.row = own};
    for (size_t i = 0; i < LR_MOST_KEY_SIZES; i++) {
        const lr_key_size *size = &own->cipher->key_sizes[i];
        for (size_t twin = 0; twin < 2 && rows[twin] && size->bytes; twin++) {
            lr_master_key found = {.row = rows[twin]};
            if ((bits && bits != size->bits) ||
                !join(known, size, pair, target->swapped != (twin == 1), &found)) {
                continue;
            }
            if (found.verified) {
                return found;
            }
            shortest = shortest.key.size ? shortest : found;
        }
    }
    return shortest;
}

size_t lr_rounds_of_key(const lr_cipher *cipher, unsigned bits)
{
    size_t rounds = 1;
    for (size_t i = 0; i < LR_MOST_KEY_SIZES; i++) {
        const lr_key_size *size = &cipher->key_sizes[i];
        while ((!bits || bits == size->bits) && size->open_bits[rounds - 1]) {
            rounds++;
        }
    }
    return rounds;
}
