#ifndef LR_STAGES_OVERLAY_H
#define LR_STAGES_OVERLAY_H

#include <leakrank/overlay.h>

#include "stages/view.h"

/* Reads only the traces that it shows, and takes samples before they are multiplied. `*overlay` is
 * reused unless it is NULL. The caller frees it, even after a failure. */
lr_status lr_view_overlay(const lr_view *view, lr_overlay **overlay, lr_error *error);

#endif
