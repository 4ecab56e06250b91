/* The stage that keeps the first trace of each text. Where one text fills half a set, as in a
 * fixed-versus-random capture, any guess that sets that text apart gets a ghost peak.
 *
 * The traces of a text are not averaged: that would smear jitter before it is undone, and cancel
 * masks. The whole set competes in any case. */
#include "base/error.h"
#include "base/sizes.h"
#include "stages/pick.h"
#include "stages/repeats.h"
#include "stages/stage.h"

#include <stdio.h>
#include <stdlib.h>

enum { AS_ASKED, THE_OTHER_WAY, SETTINGS };

static lr_status keep_first(lr_view *view, const uint8_t *marks, const lr_resources *resources,
                            lr_error *error)
{
    lr_picked *picked = view->state;
    size_t count = lr_range_length(view->traces);
    LR_TRY(lr_pick_begin(view, resources, picked, error));
    for (uint32_t i = 0; i < count; i++) {
        if (!lr_is_marked(marks, i)) {
            picked->rows.kept[picked->rows.count++] = i;
        }
    }
    view->facts.repeated = count - picked->rows.count;
    if (view->facts.repeated) {
        lr_pick_apply(picked, NULL, view);
        snprintf(view->name.text, sizeof view->name.text, "distinct texts");
        snprintf(view->option.text, sizeof view->option.text, "--distinct-texts");
    }
    return LR_OK;
}

static lr_status open_distinct(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    bool *wanted = &view->facts.options.distinct_texts, searched = request->setting != AS_ASKED;
    if (searched) {
        view->redundant = *wanted && !(request->gated && request->first->repeated);
        *wanted = !*wanted;
    }
    if (!*wanted) {
        return LR_OK;
    }
    lr_repeats repeats;
    lr_status status = lr_repeats_estimate(&view->set, view->traces, &repeats, error);
    /* A t-test's labels stand in for its texts, and are only two. Faulty texts are for the job to
     * refuse, if it needs them. */
    if (searched && (status == LR_OK || status == LR_BAD_INPUT) &&
        (!repeats.beyond_chance || repeats.distinct < LR_FEWEST_SCREENED)) {
        view->redundant = true;
        return LR_OK;
    }
    LR_TRY(status);
    if (repeats.distinct == 0) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: --distinct-texts needs a plaintext or a ciphertext for each trace",
                       view->set.traces->name);
    }
    uint8_t *marks;
    status = lr_repeats_mark(&view->set, view->traces, request->resources, &marks, error);
    if (status == LR_OK) {
        status = keep_first(view, marks, request->resources, error);
    }
    free(marks);
    return status;
}

static void close_distinct(void *state)
{
    lr_pick_free(state);
}

const lr_stage lr_distinct_stage = {SETTINGS, sizeof(lr_picked), .open = open_distinct,
                                    .close = close_distinct};
