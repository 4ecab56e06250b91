#ifndef LR_BASE_ROWS_H
#define LR_BASE_ROWS_H

#include <leakrank/source.h>

/* Refuses `beside` unless it has a row for each trace. `what` names its rows, as "plaintexts". */
lr_status lr_check_row_count(const lr_source *beside, const char *what, const lr_source *traces,
                             lr_error *error);

#endif
