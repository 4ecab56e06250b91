#include "io/text_roles.h"

#include "io/hex.h"

bool lr_text_from_hex(const char *digits, size_t length, lr_text *text)
{
    text->size = 0;
    return length / 2 >= LR_SHORTEST_TEXT && *digits != '-' &&
           lr_hex_parse(digits, length, text->bytes, sizeof text->bytes, &text->size, NULL) ==
               LR_OK &&
           text->size >= LR_SHORTEST_TEXT;
}

/* One trace is proof: each of the few hundred trials holds by chance once in 2^64 times at most. */
bool lr_texts_settle(const lr_text_clues *clues, const lr_text *texts, size_t count, lr_role *roles)
{
    for (size_t key = 0; clues && key <= count; key++) {
        for (size_t pair = 0; pair < count * count; pair++) {
            size_t in = pair / count, out = pair % count;
            if (in == out || key == in || key == out ||
                !clues->encrypts(key < count ? &texts[key] : &clues->key, &texts[in],
                                 &texts[out])) {
                continue;
            }
            for (size_t i = 0; i < count; i++) {
                roles[i] = i == in    ? LR_PLAINTEXTS
                           : i == out ? LR_CIPHERTEXTS
                           : i == key ? LR_KEYS
                                      : LR_NO_ROLE;
            }
            return true;
        }
    }
    return false;
}

lr_status lr_texts_ask(const lr_text_clues *clues, const char *where, const char *holder,
                       size_t count, lr_error *error)
{
    if (count == 1) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: cannot tell whether its text is the plaintext or the ciphertext; give "
                       "%s:" LR_UNNAMED_TEXT "1 as --plaintexts or as --ciphertexts",
                       where, holder);
    }
    return LR_FAIL(error, LR_BAD_INPUT,
                   "%s: cannot tell which of its %zu texts is which%s give --plaintexts or "
                   "--ciphertexts as one of %s:" LR_UNNAMED_TEXT "1 to %s:" LR_UNNAMED_TEXT "%zu",
                   where, count,
                   clues && clues->key.size
                       ? ", as no built-in cipher maps one to another under the key; check it, or"
                       : "; give --key to settle it, or",
                   holder, holder, count);
}
