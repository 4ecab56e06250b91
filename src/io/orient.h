/* Makes the rows of a part's arrays agree: one for each trace. */
#ifndef LR_IO_ORIENT_H
#define LR_IO_ORIENT_H

#include "io/set_part.h"

/* For how many traces these texts or groups are, whichever way they lie; 0 if they do not tell. */
size_t lr_count_texts(const lr_source *texts);

/* The same for the first of a part's plaintexts, ciphertexts and groups that tells. */
size_t lr_set_part_count_texts(const lr_set_part *part);

lr_status lr_set_part_transpose(lr_set_part *part, lr_error *error);

/* Transposes arrays that have a column for each trace, as MATLAB's often do, and cuts those of a
 * stopped capture to its traces. */
lr_status lr_set_part_orient(lr_set_part *part, lr_error *error);

/* Leaves out the rows of zeros that fill the last chunk of a stopped capture, and any beyond
 * `most`. */
lr_status lr_set_part_keep_captured(lr_set_part *part, size_t most, lr_error *error);

#endif
