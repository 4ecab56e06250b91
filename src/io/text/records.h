/* The rows of a text file, parsed once into a spool of records of one size. */
#ifndef LR_IO_TEXT_RECORDS_H
#define LR_IO_TEXT_RECORDS_H

#include "io/text/bytes.h"
#include "io/text/layout.h"

/* What one part is in a record: doubles, or its bytes in each base, one after the other. */
typedef struct {
    size_t offset, count;
    /* Of samples: */
    double lowest, highest;
    bool has_fraction, needs_double;
    lr_number_style number_style;
    /* Of bytes. Their fault stops only a job that needs them. */
    lr_byte_style byte_style;
    bool failed;
    lr_error fault;
} lr_text_field;

typedef struct {
    lr_text_layout layout;
    lr_text_field fields[LR_MAX_TEXT_PARTS];
    lr_file spool;
    size_t count, size;
} lr_text_records;

/* `records` must be all zeros. The caller closes its spool. */
lr_status lr_text_records_read(const lr_container *container, lr_text_records *records,
                               lr_error *error);

#endif
