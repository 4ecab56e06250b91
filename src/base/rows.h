#ifndef LR_BASE_ROWS_H
#define LR_BASE_ROWS_H

#include <leakrank/source.h>

/* Refuses `beside` unless it has a row for each trace. `what` names its rows, as "plaintexts". */
lr_status lr_check_row_count(const lr_source *beside, const char *what, const lr_source *traces,
                             lr_error *error);

/* Turns whole rows of bytes into those of `self`. */
typedef lr_status lr_row_mapper(const lr_source *self, lr_range rows, const uint8_t *in,
                                uint8_t *out, lr_error *error);

enum { LR_MAPPED_ROWS = 256 }; /* the most that a mapper gets at once */

/* The `read` of a source of bytes whose rows follow from those of `inner`. Neither has more than
 * LR_MAX_KEY_BYTES columns. */
lr_status lr_read_mapped(const lr_source *self, lr_source *inner, lr_row_mapper *map, lr_range rows,
                         lr_range columns, void *out, lr_error *error);

#endif
