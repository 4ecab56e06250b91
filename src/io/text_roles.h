/* Tells texts without names apart: a cipher maps the plaintext to the ciphertext under the key. */
#ifndef LR_IO_TEXT_ROLES_H
#define LR_IO_TEXT_ROLES_H

#include "io/container.h"

/* The shortest block of a cipher has 8 bytes. DPA contest 4.2 has 6 such values for each trace. */
enum { LR_SHORTEST_TEXT = 8, LR_MAX_UNNAMED_TEXTS = 8 };

/* The role of a text that has none yet. Such texts go by LR_UNNAMED_TEXT and their place from 1. */
#define LR_NO_ROLE LR_TRACES
#define LR_UNNAMED_TEXT "text"

typedef lr_key lr_text;

/* Whether a built-in cipher maps `in` to `out`. The ciphers lie in a later layer. */
typedef bool lr_cipher_test(const lr_key *key, const lr_text *in, const lr_text *out);

struct lr_text_clues {
    lr_cipher_test *encrypts;
    lr_key key; /* the user's, if its size is not 0 */
};

/* Whether these are the hex digits of 8 to 32 bytes, in any form that lr_hex_parse() takes. */
bool lr_text_from_hex(const char *digits, size_t length, lr_text *text);

/* Of one trace's texts, of which one may be the key. Writes all `roles`, or else none and returns
 * false. `clues` may be NULL. */
bool lr_texts_settle(const lr_text_clues *clues, const lr_text *texts, size_t count,
                     lr_role *roles);

/* Fails with the question that is left. `holder` is the FILE of FILE:text1. */
lr_status lr_texts_ask(const lr_text_clues *clues, const char *where, const char *holder,
                       size_t count, lr_error *error);

#endif
