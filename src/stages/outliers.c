/* The stage that drops whole traces. Dead ones, with one value at every sample, always go. Outliers
 * may be glitches that drown a leak, or they may be the leak, so they are tried both ways. */
#include "base/error.h"
#include "base/findings.h"
#include "base/sizes.h"
#include "stages/noise.h"
#include "stages/pick.h"
#include "stages/stage.h"

#include <stdio.h>
#include <string.h>

enum {
    USUAL,
    WITHOUT_OUTLIERS,
    WITH_OUTLIERS,
    /* A countermeasure that fails now and then can make a trace both leak and stand out. */
    OUTLIERS_ALONE,
    SETTINGS,
};

typedef struct {
    bool of[LR_ROW_STATES]; /* whether a trace in that state is dropped; false if there is none */
} drops;

static drops choose(unsigned setting, const lr_screen *screen, bool noisy,
                    const lr_stage_request *request)
{
    const size_t *counts = screen->counts;
    size_t rows = lr_range_length(screen->rows);
    size_t outliers = counts[LR_ROW_WILD] + counts[LR_ROW_BURST];
    drops drop = {.of[LR_ROW_CONSTANT] = noisy};
    if (setting == USUAL) {
        drop.of[LR_ROW_WILD] = noisy && !lr_many_outliers(counts[LR_ROW_WILD], rows);
        drop.of[LR_ROW_BURST] = noisy && !lr_many_outliers(outliers, rows);
    } else if (setting == WITHOUT_OUTLIERS) {
        drop.of[LR_ROW_WILD] = counts[LR_ROW_SOUND] + counts[LR_ROW_BURST] > 0;
        /* Long traces may nearly all have a spike somewhere. */
        drop.of[LR_ROW_BURST] =
            counts[LR_ROW_SOUND] >= LR_FEWEST_SCREENED || !lr_many_outliers(outliers, rows);
    } else if (setting == OUTLIERS_ALONE && outliers >= LR_FEWEST_SCREENED && !request->attacked) {
        drop.of[LR_ROW_SOUND] = true;
    }
    for (size_t state = 0; state < LR_ROW_STATES; state++) {
        drop.of[state] &= counts[state] > 0;
    }
    return drop;
}

static void note_rows(const lr_screen *screen, drops drop, lr_signal_facts *facts)
{
    size_t rows = lr_range_length(screen->rows);
    for (size_t i = 0; i < rows; i++) {
        uint8_t state = screen->states[i];
        if (lr_row_is_outlier(state)) {
            lr_findings_add(drop.of[state] ? &facts->wild : &facts->outlying,
                            screen->rows.begin + i);
        } else if (state == LR_ROW_CONSTANT && screen->counts[state] < rows) {
            lr_findings_add(drop.of[state] ? &facts->dead : &facts->constant,
                            screen->rows.begin + i);
        }
    }
    facts->inliers = drop.of[LR_ROW_SOUND] ? screen->counts[LR_ROW_SOUND] : 0;
}

static lr_status open_outliers(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    const lr_screen *screen = view->screen;
    view->redundant = request->setting != USUAL;
    if (!screen || screen->counts[LR_ROW_SOUND] == lr_range_length(screen->rows)) {
        return LR_OK;
    }
    bool noisy;
    LR_TRY(lr_traces_are_noisy(screen, request->resources, &noisy, error));
    drops drop = choose(request->setting, screen, noisy, request);
    drops usual = choose(USUAL, screen, noisy, request);
    view->redundant &= request->setting == OUTLIERS_ALONE ? !drop.of[LR_ROW_SOUND]
                                                          : !memcmp(&drop, &usual, sizeof drop);
    note_rows(screen, drop, &view->facts);
    if (view->redundant || !lr_signal_dropped(&view->facts)) {
        return LR_OK;
    }
    lr_picked *picked = view->state;
    LR_TRY(lr_pick_begin(view, request->resources, picked, error));
    for (uint32_t i = 0; i < lr_range_length(screen->rows); i++) {
        if (!drop.of[screen->states[i]]) {
            picked->rows.kept[picked->rows.count++] = i;
        }
    }
    lr_pick_apply(picked, NULL, view);
    snprintf(view->name.text, sizeof view->name.text, "%s",
             view->facts.inliers      ? "outliers alone"
             : view->facts.wild.count ? "drop outliers"
                                      : "drop dead");
    return LR_OK;
}

static void close_outliers(void *state)
{
    lr_pick_free(state);
}

const lr_stage lr_outliers_stage = {SETTINGS,      sizeof(lr_picked), NULL,
                                    open_outliers, close_outliers,    .repairs = true};
