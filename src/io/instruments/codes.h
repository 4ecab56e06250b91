/* A scope's codes, as they are stored or as volts. */
#ifndef LR_IO_INSTRUMENTS_CODES_H
#define LR_IO_INSTRUMENTS_CODES_H

#include "base/scale.h"
#include "io/strided.h"

static inline lr_status lr_codes_open(const lr_file *file, lr_layout layout, bool as_volts,
                                      lr_source **source, lr_error *error)
{
    LR_TRY(lr_strided_open(file, layout, source, error));
    lr_status status = as_volts ? lr_source_rescale(source, LR_PLAIN_UNITS, error) : LR_OK;
    if (status != LR_OK) {
        lr_source_close(*source);
    }
    return status;
}

#endif
