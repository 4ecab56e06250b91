/* Dates and times: in digits, with marks between their fields, or with the month's name. */
#ifndef LR_PASSWORD_DATES_H
#define LR_PASSWORD_DATES_H

#include "password/findings.h"
#include "password/model.h"

/* Offers each date that starts with the digit at `begin` to by_end[its end]. */
void lr_find_dates(lr_lookup *lookup, const lr_phrase *phrase, size_t begin, lr_route *by_end);

/* Likewise, those that start with a listed word: a month, or else a word of a series, which is
 * taken for a day of the week. `flags` are its slot's. */
void lr_find_named_dates(lr_lookup *lookup, const lr_phrase *phrase, lr_range word, unsigned flags,
                         lr_route *by_end);

#endif
