#include "targets/cipher.h"

#include "base/error.h"
#include "base/list.h"
#include "base/matrix.h"
#include "base/sizes.h"

#include <string.h>
#include <strings.h>

#define ADDRESS_OF(row) &(row),
static const lr_cipher *const ciphers[] = {LR_CIPHERS(ADDRESS_OF)};

const lr_cipher *lr_cipher_at(size_t index)
{
    return index < LR_COUNT_OF(ciphers) ? ciphers[index] : NULL;
}

const lr_intermediate *lr_intermediate_at(size_t index)
{
    for (size_t i = 0; i < LR_COUNT_OF(ciphers); i++) {
        if (index < ciphers[i]->intermediate_count) {
            return &ciphers[i]->intermediates[index];
        }
        index -= ciphers[i]->intermediate_count;
    }
    return NULL;
}

const char *lr_intermediate_name(size_t index)
{
    const lr_intermediate *row;
    for (size_t i = 0; (row = lr_intermediate_at(i)); i++) {
        if (row->names[0] && index-- == 0) {
            return row->names[0];
        }
    }
    return NULL;
}

lr_status lr_intermediate_find(const char *name, bool decrypts, const lr_intermediate **found,
                               lr_error *error)
{
    name = name ? name : lr_intermediate_name(0);
    for (size_t i = 0; (*found = lr_intermediate_at(i)); i++) {
        const char *own = (*found)->names[decrypts];
        if (own && strcasecmp(name, own) == 0) {
            return LR_OK;
        }
    }
    char known[512] = "";
    for (size_t i = 0; lr_intermediate_name(i); i++) {
        lr_list_append(known, sizeof known, ", ", "%s", lr_intermediate_name(i));
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown target '%s': use %s or table:FILE", name,
                   known);
}

const lr_intermediate *lr_intermediate_twin(const lr_intermediate *row)
{
    for (size_t i = 0; i < row->cipher->intermediate_count; i++) {
        const lr_intermediate *other = &row->cipher->intermediates[i];
        if (other->end != row->end && other->value == row->value &&
            other->read_labels == row->read_labels) {
            return other;
        }
    }
    return NULL;
}

unsigned lr_cipher_key_bits(const lr_cipher *cipher, size_t key_bytes)
{
    for (size_t i = 0; i < LR_MOST_KEY_SIZES; i++) {
        if (cipher->key_sizes[i].bytes == key_bytes) {
            return cipher->key_sizes[i].bits;
        }
    }
    return 0;
}

bool lr_cipher_encrypts(const lr_cipher *cipher, const lr_key *key, const uint8_t *plaintext,
                        const uint8_t *ciphertext)
{
    if (!lr_cipher_key_bits(cipher, key->size)) {
        return false;
    }
    uint8_t expected[LR_MAX_BLOCK];
    cipher->encrypt(key, plaintext, expected);
    return memcmp(expected, ciphertext, cipher->block_bytes) == 0;
}

void lr_label_bytes(lr_matrix texts, size_t subkey, lr_label *labels)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < texts.rows; row++) {
        labels[row] = ((const uint8_t *)lr_matrix_row(texts, row))[subkey];
    }
}
