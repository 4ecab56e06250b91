#ifndef LR_FORMATS_SIGN_H
#define LR_FORMATS_SIGN_H

#include <leakrank/source.h>

/* Whether 8-bit samples, of at least one row and column, look as if they had the other sign. */
lr_status lr_sign_seems_wrong(lr_source *samples, bool *wrong, lr_error *error);

#endif
