/* Words in a well-known order, as in onetwothree or JanFebMar. */
#ifndef LR_PASSWORD_SERIES_H
#define LR_PASSWORD_SERIES_H

#include "password/findings.h"
#include "password/model.h"

/* Offers each series that starts with the word in `first`, whose hash is given: to `by_end`, and
 * to `cased` with the cost of capitals that follow its words. */
void lr_find_series(lr_lookup *lookup, const lr_phrase *phrase, lr_range first, uint64_t hash,
                    lr_route *by_end, lr_route *cased);

#endif
