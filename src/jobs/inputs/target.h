#ifndef LR_JOBS_INPUTS_TARGET_H
#define LR_JOBS_INPUTS_TARGET_H

#include <leakrank/job.h>

/* What follows "table:" in an option's value; NULL for any other value, and for NULL. */
const char *lr_table_path(const char *text);

#endif
