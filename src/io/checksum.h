/* The CRC-32 of a file, as zip has it. */
#ifndef LR_IO_CHECKSUM_H
#define LR_IO_CHECKSUM_H

#include "io/strided.h"

#include <leakrank/base.h>

/* An array that ends a file. */
typedef struct {
    lr_layout layout;
    void *envelope; /* starts as NULL; see lr_envelope_end() */
} lr_checked_array;

/* Unless `array` is NULL, the same reading may give its envelope. Free that even if this fails. */
lr_status lr_file_crc(const lr_file *file, lr_checked_array *array, const lr_resources *resources,
                      uint32_t *crc, lr_error *error);

#endif
