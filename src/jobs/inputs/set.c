/* Opens a set, with the ciphers that tell its texts apart. */
#include "io/set.h"

#include "targets/cipher.h"

static bool encrypts(const lr_key *key, const lr_text *in, const lr_text *out)
{
    const lr_cipher *cipher;
    for (size_t i = 0; (cipher = lr_cipher_at(i)); i++) {
        if (in->size == cipher->block_bytes && out->size == in->size &&
            lr_cipher_encrypts(cipher, key, in->bytes, out->bytes)) {
            return true;
        }
    }
    return false;
}

lr_status lr_set_open(const lr_set_paths *paths, const lr_resources *resources, lr_set *set,
                      lr_error *error)
{
    return lr_set_assemble(paths, encrypts, resources, set, error);
}
