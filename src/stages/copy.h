/* A small view's traces are kept in memory, as the search reads them again and again. */
#ifndef LR_STAGES_COPY_H
#define LR_STAGES_COPY_H

#include "stages/view.h"

/* Changes no value. It does nothing if the traces are too many, or are in memory already. */
lr_status lr_view_keep_copy(lr_view *view, const lr_resources *resources, lr_error *error);

#endif
