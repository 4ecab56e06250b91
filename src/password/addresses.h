/* What most web and e-mail addresses have in common, such as www. and .com. */
#ifndef LR_PASSWORD_ADDRESSES_H
#define LR_PASSWORD_ADDRESSES_H

#include "password/phrase.h"

/* The length of such a part at `begin`, or 0. */
size_t lr_address_part(const lr_phrase *phrase, size_t begin);

#endif
