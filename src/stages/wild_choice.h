/* Decides whether the traces that lie far from the others are faults, or may be the leak. */
#ifndef LR_STAGES_WILD_CHOICE_H
#define LR_STAGES_WILD_CHOICE_H

#include "stages/watch.h"

#include <leakrank/signal.h>

/* Which are to be dropped. */
typedef struct {
    bool wild, bursts;
    bool typical; /* all the others */
} lr_wild_choice;

/* Settles the screen, once the watch is settled. `groups` may be NULL. */
lr_status lr_choose_wild(lr_watch *watch, const lr_signal_options *options, lr_source *groups,
                         const lr_resources *resources, lr_wild_choice *drop, lr_error *error);

#endif
