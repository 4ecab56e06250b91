#ifndef LR_JOBS_OPTIONS_TABLE_H
#define LR_JOBS_OPTIONS_TABLE_H

#include <leakrank/options.h>

/* A row without a name is a heading, whose text is its `help`. The first row is one. */
extern const lr_option lr_options[];
extern const size_t lr_option_count;

/* `option` is one of the job's. That of a path, an array, a key, a table or a set starts with its
 * text. */
const void *lr_settings_member(const lr_settings *settings, const lr_option *option);

#endif
