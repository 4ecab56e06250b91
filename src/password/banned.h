/* The passwords that a policy rejects outright. */
#ifndef LR_PASSWORD_BANNED_H
#define LR_PASSWORD_BANNED_H

#include "password/phrase.h"

/* Hashes of the folded entries. They are sorted once the last is added. */
struct lr_password_banned {
    uint64_t *hashes;
    size_t count, room;
};

bool lr_is_banned(const lr_password_banned *banned, const lr_phrase *phrase);

#endif
