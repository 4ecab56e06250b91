#include "stages/stage.h"

#include "base/error.h"
#include "base/sizes.h"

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
    (*view)->close = stage->close;
    LR_TRY(stage->open(*view, request, error));
    if ((*view)->set.traces != inner->set.traces) {
        (*view)->screen = NULL;
    }
    return LR_OK;
}

enum { ATTACKED, PROFILE, SETS };

typedef struct {
    lr_stage_request request;
    lr_chain_visitor *visit;
    void *user;
    bool stop;
} walker;

/* Opens one setting for both sets. If it is redundant for only one of them, that takes setting 0.
 * `first` holds the facts of setting 0. */
static lr_status open_both(const walker *self, const lr_stage *stage, unsigned setting,
                           lr_views inner, lr_signal_facts first[SETS], lr_view *opened[SETS],
                           lr_error *error)
{
    const lr_view *inputs[SETS] = {inner.attacked, inner.profile};
    lr_stage_request requests[SETS];
    bool any_new = false;
    for (size_t i = 0; i < SETS && inputs[i]; i++) {
        requests[i] = self->request;
        requests[i].setting = setting;
        requests[i].first = setting ? &first[i] : NULL;
        requests[i].attacked = i == PROFILE ? lr_view_recorded(inner.attacked) : NULL;
        LR_TRY(lr_stage_open(stage, inputs[i], &requests[i], &opened[i], error));
        any_new |= !opened[i]->redundant;
        if (setting == 0) {
            first[i] = opened[i]->facts;
        }
    }
    for (size_t i = 0; i < SETS && inputs[i] && any_new; i++) {
        if (opened[i]->redundant) {
            lr_view_close(opened[i]);
            requests[i].setting = 0;
            LR_TRY(lr_stage_open(stage, inputs[i], &requests[i], &opened[i], error));
        }
    }
    return LR_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each row of the table */
static lr_status walk(walker *self, size_t depth, lr_views inner, lr_error *error)
{
    const lr_stage *stage = lr_stage_at(depth);
    if (!stage || *inner.attacked->refusal.message ||
        (inner.profile && *inner.profile->refusal.message)) {
        return self->visit(self->user, inner, &self->stop, error);
    }
    lr_signal_facts first[SETS];
    lr_status status = LR_OK;
    for (unsigned setting = 0; setting < stage->settings && !self->stop && status == LR_OK;
         setting++) {
        lr_view *opened[SETS] = {NULL};
        status = open_both(self, stage, setting, inner, first, opened, error);
        if (status == LR_OK && !opened[ATTACKED]->redundant) {
            status = walk(self, depth + 1, (lr_views){opened[ATTACKED], .profile = opened[PROFILE]},
                          error);
        }
        lr_view_close(opened[PROFILE]);
        lr_view_close(opened[ATTACKED]);
    }
    return status;
}

lr_status lr_walk_chains(lr_views recorded, lr_stage_request request, lr_chain_visitor *visit,
                         void *user, lr_error *error)
{
    return walk(&(walker){request, visit, user, false}, 0, recorded, error);
}
