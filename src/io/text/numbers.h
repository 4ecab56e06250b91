/* The narrowest type for numbers that were read as doubles, and their spooling in it. */
#ifndef LR_IO_TEXT_NUMBERS_H
#define LR_IO_TEXT_NUMBERS_H

#include "io/file.h"

/* It starts as zeros. */
typedef struct {
    double lowest, highest;
    bool has_fraction, needs_double;
} lr_numbers_seen;

void lr_numbers_note(lr_matrix doubles, lr_numbers_seen *seen);

/* The smallest that holds every value exactly. A single trace gets 16 bits or more, so that the
 * files of one capture agree. */
lr_type lr_numbers_type(const lr_numbers_seen *seen, size_t traces);

/* Without gaps, in a type that holds them all. */
lr_status lr_numbers_append(lr_matrix numbers, lr_type type, lr_file *spool, lr_error *error);

#endif
