#ifndef LR_JOBS_OPTIONS_TABLE_H
#define LR_JOBS_OPTIONS_TABLE_H

#include <leakrank/options.h>

/* A row without a name is a heading, whose text is its `help`. The first row is one. */
extern const lr_option lr_options[];
extern const size_t lr_option_count;

#endif
