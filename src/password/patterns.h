/* Pieces of a password that follow a rule: sequences and constants. */
#ifndef LR_PASSWORD_PATTERNS_H
#define LR_PASSWORD_PATTERNS_H

#include "password/findings.h"
#include "password/phrase.h"

/* Offers each such piece that starts at `begin` to by_end[its end]. */
void lr_find_patterns(const lr_phrase *phrase, size_t begin, lr_route *by_end);

#endif
