#include "jobs/search.h"

#include "base/error.h"
#include "base/team.h"
#include "jobs/search_chain.h"
#include "stages/copy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In samples of traces that the candidates may read before stages are no longer combined. The first
 * takes a few seconds on one core. It counts work and not time, so that a result repeats. */
static const double QUICK_BUDGET = 0x1p29, FULL_BUDGET = 0x1p34;

/* A node may hold an older copy, or see a folder while it is being filled. */
static lr_status check_team_agrees(const lr_source *traces, const lr_resources *resources,
                                   lr_error *error)
{
    size_t shape[] = {traces->rows, traces->columns, traces->type};
    LR_TRY(lr_team_broadcast(resources, shape, sizeof shape, error));
    if (shape[0] != traces->rows || shape[1] != traces->columns || shape[2] != traces->type) {
        return LR_FAIL(
            error, LR_BAD_INPUT, "%s: is %zu x %zu %s to process %u, but %zu x %zu %s to process 0",
            traces->name, traces->rows, traces->columns, lr_type_name(traces->type),
            lr_team_member(resources), shape[0], shape[1], lr_type_name((lr_type)shape[2]));
    }
    return LR_OK;
}

static lr_status open_recorded(const lr_searching *self, const lr_set *set, lr_range traces,
                               lr_view **view, lr_error *error)
{
    lr_signal_options options = self->search->signal;
    options.order = self->search->setups[0].order;
    LR_TRY(check_team_agrees(set->traces, self->resources, error));
    LR_TRY(lr_view_open(set, traces, self->search->samples, &options, view, error));
    return self->log.effort == LR_SEARCH_OFF ? LR_OK
                                             : lr_view_screen(*view, self->resources, error);
}

/* The orders share one screen. The chains end with products only as the options ask for them. */
static lr_status walk_chains(lr_searching *self, lr_view *const recorded[2], const lr_walk *walk,
                             lr_error *error)
{
    lr_view views[2];
    for (size_t i = 0; i < 2 && recorded[i]; i++) {
        views[i] = *recorded[i];
        if (self->setups[0]->order == 1 || self->setups[0]->by_shares) {
            views[i].facts.options.order = 1;
            views[i].facts.pairs = 0;
        }
    }
    self->changes = walk->changes;
    return lr_walk_chains((lr_views){views, .profile = recorded[1] ? &views[1] : NULL}, walk,
                          error);
}

/* Tries the set-ups of one order: on the chain that was asked for, then with one stage changed,
 * then with two, and so on. */
static lr_status try_order(lr_searching *self, unsigned order, lr_view *const recorded[2],
                           lr_error *error)
{
    const lr_search *search = self->search;
    self->setup_count = 0;
    for (size_t i = 0; i < search->setup_count; i++) {
        if (search->setups[i].order == order) {
            self->setups[self->setup_count++] = &search->setups[i];
        }
    }
    lr_walk walk = {{.textbook = self->log.effort == LR_SEARCH_OFF,
                     .gated = search->gated,
                     .resources = self->resources},
                    .only_repairs = search->only_repairs,
                    /* A scan for shares has windows of its own. */
                    .left_out =
                        self->setup_count && self->setups[0]->by_shares ? &lr_smooth_stage : NULL,
                    .visit = lr_search_chain,
                    .user = self};
    for (size_t before = SIZE_MAX;
         self->setup_count && self->chains != before && !lr_search_is_over(self); walk.changes++) {
        if (walk.changes > 1 && self->spent > self->budget) {
            lr_search_not_tried(
                &self->log, self->log.effort == LR_SEARCH_QUICK
                                ? "some combinations of stages: over the budget of --search quick"
                                : "some combinations of stages: over the budget");
            break;
        }
        LR_TRY(walk.changes == 1 ? lr_view_keep_copy(recorded[0], self->resources, error) : LR_OK);
        before = self->chains;
        LR_TRY(walk_chains(self, recorded, &walk, error));
        before = walk.request.textbook ? self->chains : before;
    }
    walk.changes = 0;
    walk.visit = lr_search_put_off;
    return self->put_off_count && !lr_search_is_over(self)
               ? walk_chains(self, recorded, &walk, error)
               : LR_OK;
}

static lr_status try_all(lr_searching *self, lr_view *recorded[2], lr_error *error)
{
    const lr_search *search = self->search;
    LR_TRY(open_recorded(self, search->set, search->traces, &recorded[0], error));
    if (search->profile) {
        LR_TRY(open_recorded(self, search->profile, search->profile_traces, &recorded[1], error));
    }
    for (unsigned later = 0; later < 2; later++) {
        self->spent = 0;
        LR_TRY(try_order(self, later ? 3 - search->setups->order : search->setups->order, recorded,
                         error));
    }
    lr_search_log *log = &self->log;
    log->found = self->chosen && lr_search_shows_leak(self, self->surest_evidence);
    /* A leak is a leak however it was found, but without one the user's options must have run. */
    if (!self->chosen || (self->options_are_refused && !log->found)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s", self->refusal.message);
    }
    const lr_tried *chosen = &log->tried[log->chosen];
    if (!log->found ||
        lr_search_shows_leak(self, fmax(chosen->evidence_bits, chosen->survey_bits))) {
        log->surest = log->chosen;
    }
    for (size_t i = 0; i < log->tried_count; i++) {
        double *evidence = &log->tried[i].evidence_bits;
        *evidence = fmax(*evidence - log2((double)log->tried_count), 0);
    }
    return LR_OK;
}

lr_status lr_search_run(const lr_search *search, const lr_resources *resources, void *result,
                        lr_search_log *log, const lr_setup **chosen, lr_error *error)
{
    memset(result, 0, search->result_bytes);
    if (search->effort > LR_SEARCH_FULL) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--search must be off, quick or full");
    }
    lr_searching *self = calloc(1, sizeof *self + search->result_bytes);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->search = search;
    self->resources = resources;
    self->best = result;
    self->latest = self + 1;
    lr_search_effort usual = search->gated ? LR_SEARCH_FULL : LR_SEARCH_QUICK;
    self->log.effort = search->effort == LR_SEARCH_DEFAULT ? usual : search->effort;
    self->budget = self->log.effort == LR_SEARCH_FULL ? FULL_BUDGET : QUICK_BUDGET;
    lr_view *recorded[2] = {NULL};
    lr_status status = try_all(self, recorded, error);
    lr_view_close(recorded[1]);
    lr_view_close(recorded[0]);
    search->free(self->latest);
    if (status == LR_OK) {
        *log = self->log;
    } else {
        lr_search_log_free(&self->log);
        search->free(result);
    }
    if (chosen) {
        *chosen = self->chosen;
    }
    free(self);
    return status;
}
