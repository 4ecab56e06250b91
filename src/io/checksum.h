/* The CRC-32 of a file, as zip has it. */
#ifndef LR_IO_CHECKSUM_H
#define LR_IO_CHECKSUM_H

#include "io/file.h"

#include <leakrank/base.h>

lr_status lr_file_crc(const lr_file *file, const lr_resources *resources, uint32_t *crc,
                      lr_error *error);

#endif
