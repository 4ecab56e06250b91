#ifndef LR_IO_SIGN_H
#define LR_IO_SIGN_H

#include <leakrank/source.h>

/* Whether samples, of at least one row and column, look like integers of up to 32 bits that have
 * the other sign. */
lr_status lr_sign_seems_wrong(lr_source *samples, bool *wrong, lr_error *error);

#endif
