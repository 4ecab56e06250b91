/* What the search writes down about its candidates. */
#ifndef LR_JOBS_SEARCH_LOG_H
#define LR_JOBS_SEARCH_LOG_H

#include "jobs/search.h"

lr_status lr_log_candidate(lr_search_log *log, const lr_setup *setup, lr_views views,
                           lr_error *error);

void lr_log_refusal(lr_search_log *log, const lr_setup *setup, lr_views views, const char *why);

/* Such as "--target aes-sbox --denoise --smooth 4". */
lr_sentence lr_options_that_pin(const lr_setup *setup, const lr_view *view);

/* Puts an earlier search's candidates before the log's own. */
lr_status lr_log_prepend(lr_search_log *log, const lr_search_log *earlier, lr_error *error);

#endif
