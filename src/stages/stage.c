#include "stages/stage.h"

#include "base/error.h"
#include "base/sizes.h"
#include "stages/copy.h"

#include <stdlib.h>

#define ADDRESS_OF(row) &(row),
static const lr_stage *const table[] = {LR_STAGES(ADDRESS_OF)};
_Static_assert(LR_COUNT_OF(table) <= LR_MAX_STAGES, "the search's log can name them all");

const lr_stage *lr_stage_at(size_t index)
{
    return index < LR_COUNT_OF(table) ? table[index] : NULL;
}

lr_status lr_stage_open(const lr_stage *stage, const lr_view *inner,
                        const lr_stage_request *request, lr_view **view, lr_error *error)
{
    *view = malloc(sizeof **view);
    if (!*view) {
        return LR_OUT_OF_MEMORY(error);
    }
    **view = (lr_view){inner->set,   inner->traces, inner->samples,
                       inner->facts, inner->memory, inner->screen,
                       inner->fill,  inner,         .state = calloc(1, stage->state_bytes)};
    if (!(*view)->state) {
        return LR_OUT_OF_MEMORY(error);
    }
    (*view)->windows = inner->windows;
    (*view)->close = stage->close;
    lr_error cause;
    lr_status status = stage->open(*view, request, &cause);
    if (status == LR_NO_MEMORY && request->setting && !stage->repairs && !request->gated) {
        (*view)->refusal = cause; /* nobody asked for it, so the search goes on */
    } else if (status != LR_OK) {
        return LR_FAIL(error, status, "%s", cause.message);
    }
    if ((*view)->set.traces != inner->set.traces) {
        (*view)->screen = NULL;
    }
    return LR_OK;
}

enum { ATTACKED, PROFILE, SETS };

/* One setting of one stage, for both sets. */
typedef struct {
    lr_view *of[SETS];
} opened;

static void close_both(opened *views)
{
    lr_view_close(views->of[PROFILE]);
    lr_view_close(views->of[ATTACKED]);
}

/* If the setting is redundant for only one of the sets, that takes setting 0. `first` is of setting
 * 0, or NULL while that is opened. */
static lr_status open_both(const lr_walk *walk, const lr_stage *stage, unsigned setting,
                           lr_views inner, const opened *first, opened *views, lr_error *error)
{
    const lr_view *inputs[SETS] = {inner.attacked, inner.profile};
    lr_stage_request requests[SETS];
    size_t sets = inner.profile ? SETS : 1;
    bool any_new = false;
    for (size_t i = 0; i < sets; i++) {
        requests[i] = walk->request;
        requests[i].setting = setting;
        requests[i].first = first ? &first->of[i]->facts : NULL;
        requests[i].attacked = i == PROFILE ? lr_view_recorded(inner.attacked) : NULL;
        requests[i].counterpart = i == PROFILE ? views->of[ATTACKED] : NULL;
        LR_TRY(lr_stage_open(stage, inputs[i], &requests[i], &views->of[i], error));
        any_new |= !views->of[i]->redundant;
    }
    for (size_t i = 0; i < sets && any_new; i++) {
        if (views->of[i]->redundant) {
            lr_view_close(views->of[i]);
            requests[i].setting = 0;
            LR_TRY(lr_stage_open(stage, inputs[i], &requests[i], &views->of[i], error));
        }
    }
    return LR_OK;
}

static bool may_change(const lr_walk *walk, const lr_stage *stage)
{
    return stage->settings > 1 && stage != walk->left_out &&
           (stage->repairs || !walk->only_repairs);
}

static bool can_make(const lr_walk *walk, size_t depth, unsigned changes)
{
    for (; lr_stage_at(depth) && changes; depth++) {
        changes -= may_change(walk, lr_stage_at(depth));
    }
    return changes == 0;
}

static bool is_refused(lr_views views)
{
    return *views.attacked->refusal.message || (views.profile && *views.profile->refusal.message);
}

/* NOLINTBEGIN(misc-no-recursion): once for each row of the table */
static lr_status walk_from(const lr_walk *walk, size_t depth, unsigned changes, lr_views inner,
                           bool *stop, lr_error *error);

static lr_status walk_on(const lr_walk *walk, size_t depth, unsigned changes, const opened *views,
                         bool only_repairs, bool *stop, lr_error *error)
{
    lr_views next = {views->of[ATTACKED], views->of[PROFILE], .only_repairs = only_repairs};
    if (is_refused(next)) {
        return changes ? LR_OK : walk->visit(walk->user, next, stop, error);
    }
    if (walk->changes && lr_stage_at(depth + 1)) {
        LR_TRY(lr_view_keep_copy(views->of[ATTACKED], walk->request.resources, error));
    }
    return walk_from(walk, depth + 1, changes, next, stop, error);
}

static lr_status walk_from(const lr_walk *walk, size_t depth, unsigned changes, lr_views inner,
                           bool *stop, lr_error *error)
{
    const lr_stage *stage = lr_stage_at(depth);
    if (!stage) {
        return walk->visit(walk->user, inner, stop, error);
    }
    opened first = {{NULL}};
    lr_status status = open_both(walk, stage, 0, inner, NULL, &first, error);
    bool changing = changes && may_change(walk, stage) && can_make(walk, depth + 1, changes - 1);
    for (unsigned setting = 1; changing && setting < stage->settings && !*stop && status == LR_OK;
         setting++) {
        opened other = {{NULL}};
        status = open_both(walk, stage, setting, inner, &first, &other, error);
        if (status == LR_OK && !other.of[ATTACKED]->redundant) {
            status = walk_on(walk, depth, changes - 1, &other, inner.only_repairs && stage->repairs,
                             stop, error);
        }
        close_both(&other);
    }
    if (status == LR_OK && !*stop && can_make(walk, depth + 1, changes)) {
        status = walk_on(walk, depth, changes, &first, inner.only_repairs, stop, error);
    }
    close_both(&first);
    return status;
}
/* NOLINTEND(misc-no-recursion) */

lr_status lr_walk_chains(lr_views recorded, const lr_walk *walk, lr_error *error)
{
    bool stop = false;
    recorded.only_repairs = true;
    return can_make(walk, 0, walk->changes)
               ? walk_from(walk, 0, walk->changes, recorded, &stop, error)
               : LR_OK;
}
