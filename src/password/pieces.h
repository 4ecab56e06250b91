/* The quickest way to guess a password piece by piece: words, patterns, repeats, and what is left.
 */
#ifndef LR_PASSWORD_PIECES_H
#define LR_PASSWORD_PIECES_H

#include "password/findings.h"
#include "password/model.h"

/* `context` may be NULL. Gives `most_bits` if no way is quicker, and spends no time beyond that. */
lr_route lr_guess_in_pieces(lr_lookup *lookup, const lr_password_context *context,
                            const lr_phrase *phrase, float most_bits);

#endif
