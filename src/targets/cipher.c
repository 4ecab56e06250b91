#include "targets/cipher.h"

#include "base/error.h"
#include "base/list.h"
#include "base/matrix.h"
#include "base/sizes.h"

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

lr_status lr_intermediate_find(const char *name, const lr_intermediate **found, lr_error *error)
{
    char known[512] = "";
    for (size_t i = 0; (*found = lr_intermediate_at(i)); i++) {
        if (!name || strcasecmp(name, (*found)->name) == 0) {
            return LR_OK;
        }
        lr_list_append(known, sizeof known, ", ", "%s", (*found)->name);
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown target '%s': use %s or table:FILE", name,
                   known);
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

void lr_label_bytes(lr_matrix texts, size_t subkey, lr_label *labels)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < texts.rows; row++) {
        labels[row] = ((const uint8_t *)lr_matrix_row(texts, row))[subkey];
    }
}
