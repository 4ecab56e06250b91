#include "jobs/search_chain.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/search_log.h"
#include "stages/overlay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Scoring a sample costs an attack about as much as summing so many traces. */
enum { TRACES_IN_A_SCORE = 1024 };

/* Enough for a candidate to give the result. */
static bool suggests_leak(const lr_searching *self, double evidence)
{
    return lr_is_found(evidence - log2((double)self->log.tried_count), self->search->key_bits);
}

/* A survey or the margins can give all the evidence, however short the key. */
bool lr_search_shows_leak(const lr_searching *self, double evidence)
{
    return self->search->survey && self->log.effort != LR_SEARCH_OFF
               ? lr_is_found(evidence - log2((double)self->log.tried_count), INFINITY)
               : suggests_leak(self, evidence);
}

bool lr_search_is_over(const lr_searching *self)
{
    return self->best_outcome.conclusive;
}

static lr_resources left_by(const lr_searching *self, lr_views views)
{
    lr_resources left = lr_copy_resources(self->resources);
    size_t limit = lr_memory_limit(self->resources);
    size_t taken = views.attacked->memory + (views.profile ? views.profile->memory : 0);
    left.memory = limit - lr_min(taken, limit - 1);
    return left;
}

static void spend(lr_searching *self, const lr_view *view, size_t extra_traces)
{
    self->spent += (double)(lr_range_length(view->traces) + extra_traces) *
                   (double)lr_range_length(view->samples);
}

static void refuse(lr_searching *self, lr_candidate *one, const lr_error *refusal)
{
    one->refused = true;
    lr_log_refusal(&self->log, one->setup, one->views, refusal->message);
    if (!*self->refusal.message) {
        self->refusal = *refusal;
    }
}

static lr_status enter(lr_searching *self, lr_candidate *one, lr_error *error)
{
    if (one->entry == SIZE_MAX) {
        LR_TRY(lr_log_candidate(&self->log, one->setup, one->views, error));
        one->entry = self->log.tried_count - 1;
    }
    return LR_OK;
}

static void note_evidence(lr_searching *self, const lr_candidate *one, double evidence)
{
    lr_tried *tried = &self->log.tried[one->entry];
    tried->evidence_bits = fmax(tried->evidence_bits, evidence);
    if (one->setup->role != LR_CHECK && evidence > self->surest_evidence) {
        self->surest_evidence = evidence;
        self->log.surest = one->entry;
    }
}

/* Sets `*found` if the survey shows a leak, which the job's own result may be too weak to show. */
static lr_status ask_survey(lr_searching *self, const lr_candidate *one, bool *found,
                            lr_error *error)
{
    enum { SPARE_BITS = 12 }; /* for up to 4,096 times as many candidates as so far */
    double evidence = one->prospect.evidence;
    if (one->setup->role == LR_CHECK || one->setup->by_shares || !one->prospect.surveyed ||
        !lr_search_shows_leak(self, evidence)) {
        return LR_OK;
    }
    if (!lr_search_shows_leak(self, self->surest_evidence - SPARE_BITS)) {
        lr_resources left = left_by(self, one->views);
        LR_TRY(self->search->confirm(self->search->job, one->setup, one->views.attacked, &left,
                                     &evidence, error));
        LR_TRY(lr_team_broadcast(self->resources, &evidence, sizeof evidence, error));
        note_evidence(self, one, evidence);
    }
    *found |= lr_search_shows_leak(self, evidence);
    return LR_OK;
}

static lr_status weigh(lr_searching *self, lr_candidate *one, lr_outcome outcome, bool is_last,
                       lr_error *error)
{
    const lr_search *search = self->search;
    lr_setup *setup = one->setup;
    LR_TRY(enter(self, one, error));
    self->log.tried[one->entry].ran = true;
    note_evidence(self, one, outcome.evidence);
    bool found = suggests_leak(self, outcome.evidence);
    LR_TRY(is_last ? ask_survey(self, one, &found, error) : LR_OK);
    if (found && (!setup->found || outcome.strength > setup->strength)) {
        setup->found = true;
        setup->strength = outcome.strength;
    }
    /* A whole run takes the place of its own glance. */
    if (self->chosen
            ? self->log.chosen == one->entry || (setup->role != LR_CHECK && found &&
                                                 outcome.strength > self->best_outcome.strength)
            : setup->role == LR_ASKED_FOR) {
        search->free(self->best);
        memcpy(self->best, self->latest, search->result_bytes);
        memset(self->latest, 0, search->result_bytes);
        self->best_outcome = outcome;
        self->chosen = setup;
        self->log.chosen = one->entry;
        self->log.repeat = lr_options_that_pin(setup, one->views.attacked);
        if (search->keep_overlay) {
            LR_TRY(lr_view_overlay(one->views.attacked, &self->log.overlay, error));
        }
    }
    return LR_OK;
}

/* Runs the job on the products of the candidate's shares. The key chose those, so the job's own
 * evidence is void, and the scan's stands for it. */
static lr_status run_on_shares(const lr_searching *self, const lr_candidate *one, lr_views views,
                               lr_job_runner *run, lr_outcome *outcome, lr_error *error)
{
    const lr_shares *shares = &one->prospect.shares;
    lr_view *attacked = NULL, *profile = NULL;
    lr_status status = lr_view_of_shares(views.attacked, shares, self->resources, &attacked, error);
    if (status == LR_OK && views.profile) {
        status = lr_view_of_shares(views.profile, shares, self->resources, &profile, error);
    }
    if (status == LR_OK) {
        views.attacked = attacked;
        views.profile = profile;
        lr_resources left = left_by(self, views);
        status = run(self->search->job, one->setup, views, &left, self->latest, outcome, error);
    }
    outcome->evidence = shares->count ? one->prospect.evidence : outcome->evidence;
    lr_view_close(profile);
    lr_view_close(attacked);
    return status;
}

static lr_status run_candidate(lr_searching *self, lr_candidate *one, lr_job_runner *run,
                               lr_error *error)
{
    const lr_search *search = self->search;
    lr_resources left = left_by(self, one->views);
    lr_views views = one->views;
    views.profile = one->setup->role == LR_CHECK ? NULL : views.profile;
    views.earlier = self->log.tried_count;
    lr_outcome outcome = {0};
    spend(self, views.attacked, one->setup->target ? TRACES_IN_A_SCORE : 0);
    lr_error failure;
    lr_status status =
        one->setup->by_shares
            ? run_on_shares(self, one, views, run, &outcome, &failure)
            : run(search->job, one->setup, views, &left, self->latest, &outcome, &failure);
    /* A searched stage or target may need too much memory. A gate must not pass over it, and the
     * members of a team might not agree. */
    bool is_searched = !views.only_repairs || one->setup->role == LR_RIVAL;
    if (status == LR_NO_MEMORY && is_searched && !search->gated && lr_team_size(&left) == 1) {
        outcome.refusal = failure;
    } else if (status != LR_OK) {
        return LR_FAIL(error, status, "%s", failure.message);
    }
    /* Under MPI, rank 0 makes every decision that could differ between nodes. Otherwise they could
     * deadlock. */
    LR_TRY(lr_team_broadcast(self->resources, &outcome, sizeof outcome, error));
    if (*outcome.refusal.message) {
        refuse(self, one, &outcome.refusal);
    } else {
        LR_TRY(weigh(self, one, outcome, run == search->run, error));
    }
    search->free(self->latest);
    if (!one->prospect.surveyed) {
        one->prospect.promise = outcome.evidence;
    }
    return LR_OK;
}

static bool has_run(const lr_searching *self, const lr_candidate *one)
{
    return one->refused || (one->entry != SIZE_MAX && self->log.tried[one->entry].ran);
}

/* A whole run of this size takes about a tenth of a second, which nobody waits for. */
static bool is_cheap(const lr_candidate *one)
{
    const lr_view *view = one->views.attacked;
    return !lr_target_describe(one->setup->target)->is_large &&
           (double)(lr_range_length(view->traces) + TRACES_IN_A_SCORE) *
                   (double)lr_range_length(view->samples) <=
               0x1p21;
}

/* If a glance ends the search, the user still gets every result where that is cheap. */
static lr_status glance_at(lr_searching *self, lr_candidate *one, lr_error *error)
{
    const lr_search *search = self->search;
    if (has_run(self, one) || lr_search_is_over(self)) {
        return LR_OK;
    }
    LR_TRY(run_candidate(self, one, search->glance ? search->glance : search->run, error));
    return search->glance && lr_search_is_over(self) && is_cheap(one)
               ? run_candidate(self, one, search->run, error)
               : LR_OK;
}

/* A large table has no survey, so its other readings get a glance on the first chain. */
static bool needs_glance(const lr_searching *self, const lr_setup *setup)
{
    return setup->role != LR_CHECK ||
           (lr_target_describe(setup->target)->is_large && !self->changes);
}

/* Gives each candidate its promise: by the survey or else, without a key, by a glance. */
static lr_status look_over(lr_searching *self, lr_candidate *all, lr_error *error)
{
    const lr_search *search = self->search;
    lr_prospect prospects[LR_MOST_SETUPS] = {0};
    if (search->survey) {
        lr_resources left = left_by(self, all->views);
        lr_look look = {self->setups, self->setup_count,      all->views.attacked,
                        self->budget, &self->spent,           &self->log,
                        &left,        all->views.only_repairs};
        LR_TRY(search->survey(search->job, &look, prospects, error));
        LR_TRY(lr_team_broadcast(self->resources, prospects, sizeof prospects, error));
    }
    for (size_t i = 0; i < self->setup_count; i++) {
        if (prospects[i].surveyed) {
            all[i].prospect = prospects[i];
            LR_TRY(enter(self, &all[i], error));
            self->log.tried[all[i].entry].survey_bits = fmax(prospects[i].promise, 0);
            self->log.tried[all[i].entry].survey_sample = prospects[i].sample;
        } else if (needs_glance(self, all[i].setup) && !(all[i].setup->remote && self->changes)) {
            LR_TRY(glance_at(self, &all[i], error));
        }
    }
    return LR_OK;
}

/* Neither a survey nor a glance sees all that the strongest distinguishers can. */
static bool runs_in_any_case(const lr_searching *self, const lr_candidate *one)
{
    if (one->setup->by_shares || one->setup->unlikely) {
        return false;
    }
    return one->setup->role == LR_ASKED_FOR
               ? one->views.only_repairs
               : one->setup->role == LR_RIVAL && !one->prospect.surveyed && !self->changes;
}

static lr_status pursue(lr_searching *self, lr_candidate *one, lr_error *error)
{
    lr_setup *setup = one->setup;
    double promise = one->prospect.promise;
    double *before = &setup->promise[one->views.attacked->facts.repeated > 0];
    bool in_any_case = runs_in_any_case(self, one);
    /* Where there is no glance, only the most promising so far is worth a run. */
    double least = self->search->glance ? LR_FOUND_BITS : fmax(LR_FOUND_BITS, *before);
    if ((setup->found && setup->strength >= 0) || !(in_any_case || promise > least) ||
        (setup->by_shares && !lr_search_shows_leak(self, promise))) {
        return LR_OK;
    }
    *before = self->search->glance ? *before : fmax(*before, promise);
    LR_TRY(glance_at(self, one, error));
    /* A whole run takes some twenty glances. Promise grows with the ratio of signal to noise, so
     * twice as much is worth twice the traces. */
    if (!self->search->glance || lr_search_is_over(self) || one->refused ||
        !(in_any_case || promise > 2 * *before || self->log.chosen == one->entry)) {
        return LR_OK;
    }
    if (self->changes == 0 && promise <= LR_FOUND_BITS) {
        self->put_off[self->put_off_count++] = *one;
        return LR_OK;
    }
    *before = fmax(*before, promise);
    return run_candidate(self, one, self->search->run, error);
}

static int by_promise(const void *a, const void *b)
{
    const lr_candidate *one = a, *other = b;
    double lead = other->prospect.promise - one->prospect.promise;
    return lead != 0 ? (lead > 0) - (lead < 0)
                     : (one->setup > other->setup) - (one->setup < other->setup);
}

static lr_status try_candidates(lr_searching *self, lr_candidate *all, lr_error *error)
{
    /* Before any shares are found, the nearest pairs give a first result. Templates find their own.
     */
    if (all->setup->role == LR_ASKED_FOR && all->setup->by_shares &&
        (!self->chosen || (all->views.profile && all->views.only_repairs))) {
        lr_candidate nearest = *all;
        LR_TRY(glance_at(self, &nearest, error));
        if (self->search->glance && self->changes == 0) {
            self->put_off[self->put_off_count++] = nearest;
        }
    } else if (all->setup->role == LR_ASKED_FOR && !self->chosen) {
        LR_TRY(glance_at(self, all, error));
    }
    if (lr_search_is_over(self) || !self->chosen || self->log.effort == LR_SEARCH_OFF) {
        return LR_OK;
    }
    LR_TRY(look_over(self, all, error));
    qsort(all, self->setup_count, sizeof *all, by_promise);
    for (lr_candidate *one = all; one < all + self->setup_count && !lr_search_is_over(self);
         one++) {
        LR_TRY(pursue(self, one, error));
    }
    return LR_OK;
}

lr_status lr_search_chain(void *user, lr_views views, bool *stop, lr_error *error)
{
    lr_searching *self = user;
    lr_candidate all[LR_MOST_SETUPS] = {0};
    for (size_t i = 0; i == 0 || i < self->setup_count; i++) { /* there is at least one */
        all[i] = (lr_candidate){self->setups[i], views, .entry = SIZE_MAX};
    }
    const lr_view *last =
        views.profile && *views.profile->refusal.message ? views.profile : views.attacked;
    if (*last->refusal.message) {
        self->options_are_refused |= self->chains == 0;
        refuse(self, all, &last->refusal);
    } else {
        spend(self, lr_view_recorded(views.attacked), 0);
        spend(self, views.attacked, 0);
        LR_TRY(try_candidates(self, all, error));
    }
    self->chains++;
    *stop = lr_search_is_over(self) || (self->changes > 1 && self->spent > self->budget);
    return LR_OK;
}

lr_status lr_search_put_off(void *user, lr_views views, bool *stop, lr_error *error)
{
    lr_searching *self = user;
    *stop = true;
    for (size_t i = 0; i < self->put_off_count && !lr_search_is_over(self); i++) {
        self->put_off[i].views = views;
        LR_TRY(run_candidate(self, &self->put_off[i], self->search->run, error));
    }
    self->put_off_count = 0;
    return LR_OK;
}
