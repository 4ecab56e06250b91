/* The classes that the signal-to-noise ratio sorts the traces into. */
#ifndef LR_JOBS_SNR_LEVELS_H
#define LR_JOBS_SNR_LEVELS_H

#include "stages/view.h"
#include "stats/selection.h"
#include "targets/target.h"

/* Each trace's level of predicted leakage, for each subkey, under its own key. */
typedef struct {
    lr_source source;
    const lr_target *target;
    lr_source *texts;
    lr_source *keys; /* NULL if all traces have `subkeys` */
    const size_t *subkeys;
    uint8_t plain_levels[LR_MAX_KEY_BYTES][LR_MAX_INPUTS]; /* under those, by input */
    lr_label *wide_levels; /* the same, where the table's own levels are too few; or NULL */
    lr_target labels;
    const lr_target *classes; /* the labels, or else the target itself */
} lr_levels;

/* `selection` gets the texts that a scan sorts the traces by. `key` is filled in, and must outlive
 * the levels. These start as zeros; free their `wide_levels` even if this fails. */
lr_status lr_levels_predict(lr_levels *levels, const lr_target *target, const lr_key *given,
                            const lr_view *view, lr_true_key *key, lr_selection *selection,
                            lr_error *error);

/* The same where the user gave the classes, as the set's groups. */
void lr_levels_take_labels(lr_levels *levels, const lr_target *target, const lr_view *view,
                           lr_selection *selection);

#endif
