/* The search's log, as a report shows it. */
#ifndef LR_OUTPUT_HTML_SEARCH_SECTION_H
#define LR_OUTPUT_HTML_SEARCH_SECTION_H

#include "output/html/page.h"

/* A section on what the search found, tried and left out. `found` is the verdict's word. */
void lr_page_search(const lr_page *page, const lr_search_log *search, bool found);

/* What a candidate showed, from the least to the most. A sign is from the survey alone. */
typedef enum { LR_SHOWED_NOTHING, LR_SHOWED_SIGN, LR_SHOWED_LEAK } lr_showing;
lr_showing lr_showing_of(const lr_search_log *search, const lr_tried *candidate);

/* The first candidate of each value stands for it. This gives the one that showed most, for the
 * first, and NULL for the others. */
const lr_tried *lr_best_of_value(const lr_search_log *search, const lr_tried *candidate);

/* Such as "aes-sbox (hw)". */
lr_phrase lr_value_name(const char *target, const char *model, bool decrypts);

#endif
