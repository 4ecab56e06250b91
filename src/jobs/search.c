#include "jobs/search.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/search_log.h"
#include "stages/copy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In samples of traces that the candidates may read before stages are no longer combined. The first
 * takes a few seconds on one core. It counts work and not time, so that a result repeats. */
static const double QUICK_BUDGET = 0x1p29, FULL_BUDGET = 0x1p34;

/* Scoring a sample costs an attack about as much as summing so many traces. */
enum { TRACES_IN_A_SCORE = 1024 };

/* A set-up on the chain in hand. */
typedef struct {
    lr_setup *setup;
    lr_views views;
    lr_prospect prospect;
    size_t entry; /* in the log; SIZE_MAX until it has one */
    bool refused;
} candidate;

typedef struct {
    const lr_search *search;
    const lr_resources *resources;
    lr_search_log log;
    lr_setup *setups[LR_MOST_SETUPS]; /* those of the order in hand */
    size_t setup_count;
    unsigned changes; /* of the chains in hand */
    size_t chains;    /* visited so far */
    /* Those of the first chain that show no promise. Their whole runs come last, as a stage will
     * often end the search before. */
    candidate put_off[LR_MOST_SETUPS];
    size_t put_off_count;
    double budget, spent;
    const lr_setup *chosen; /* NULL until there is a result */
    void *best, *latest;    /* results */
    lr_outcome best_outcome;
    double surest_evidence;   /* of any candidate that may give the result */
    lr_error refusal;         /* the first */
    bool options_are_refused; /* by a stage, in the first chain */
} searching;

/* Enough for a candidate to give the result. */
static bool suggests_leak(const searching *self, double evidence)
{
    return lr_is_found(evidence - log2((double)self->log.tried_count), self->search->key_bits);
}

/* Enough to say that there is one. A survey or the margins can give all the evidence, however
 * short the key. */
static bool shows_leak(const searching *self, double evidence)
{
    return self->search->survey && self->log.effort != LR_SEARCH_OFF
               ? lr_is_found(evidence - log2((double)self->log.tried_count), INFINITY)
               : suggests_leak(self, evidence);
}

static bool is_over(const searching *self)
{
    return self->best_outcome.conclusive;
}

static lr_resources left_by(const searching *self, lr_views views)
{
    lr_resources left = lr_copy_resources(self->resources);
    size_t limit = lr_memory_limit(self->resources);
    size_t taken = views.attacked->memory + (views.profile ? views.profile->memory : 0);
    left.memory = limit - lr_min(taken, limit - 1);
    return left;
}

static void spend(searching *self, const lr_view *view, size_t extra_traces)
{
    self->spent += (double)(lr_range_length(view->traces) + extra_traces) *
                   (double)lr_range_length(view->samples);
}

static void refuse(searching *self, candidate *one, const lr_error *refusal)
{
    one->refused = true;
    lr_log_refusal(&self->log, one->setup, one->views, refusal->message);
    if (!*self->refusal.message) {
        self->refusal = *refusal;
    }
}

static lr_status enter(searching *self, candidate *one, lr_error *error)
{
    if (one->entry == SIZE_MAX) {
        LR_TRY(lr_log_candidate(&self->log, one->setup, one->views, error));
        one->entry = self->log.tried_count - 1;
    }
    return LR_OK;
}

static void note_evidence(searching *self, const candidate *one, double evidence)
{
    lr_tried *tried = &self->log.tried[one->entry];
    tried->evidence_bits = fmax(tried->evidence_bits, evidence);
    if (one->setup->role != LR_CHECK && evidence > self->surest_evidence) {
        self->surest_evidence = evidence;
        self->log.surest = one->entry;
    }
}

/* Sets `*found` if the survey shows a leak, which the job's own result may be too weak to show. */
static lr_status ask_survey(searching *self, const candidate *one, bool *found, lr_error *error)
{
    enum { SPARE_BITS = 12 }; /* for up to 4,096 times as many candidates as so far */
    double evidence = one->prospect.evidence;
    if (one->setup->role == LR_CHECK || one->setup->by_shares || !one->prospect.surveyed ||
        !shows_leak(self, evidence)) {
        return LR_OK;
    }
    if (!shows_leak(self, self->surest_evidence - SPARE_BITS)) {
        lr_resources left = left_by(self, one->views);
        LR_TRY(self->search->confirm(self->search->job, one->setup, one->views.attacked, &left,
                                     &evidence, error));
        LR_TRY(lr_team_broadcast(self->resources, &evidence, sizeof evidence, error));
        note_evidence(self, one, evidence);
    }
    *found |= shows_leak(self, evidence);
    return LR_OK;
}

static lr_status weigh(searching *self, candidate *one, lr_outcome outcome, bool is_last,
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
    }
    return LR_OK;
}

/* Runs the job on the products of the candidate's shares. The key chose those, so the job's own
 * evidence is void, and the scan's stands for it. */
static lr_status run_on_shares(const searching *self, const candidate *one, lr_views views,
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

static lr_status run_candidate(searching *self, candidate *one, lr_job_runner *run, lr_error *error)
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
    /* A searched stage may leave too little memory. A gate must not pass over it, and the members
     * of a team might not agree. */
    if (status == LR_NO_MEMORY && !views.only_repairs && !search->gated &&
        lr_team_size(&left) == 1) {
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

static bool has_run(const searching *self, const candidate *one)
{
    return one->refused || (one->entry != SIZE_MAX && self->log.tried[one->entry].ran);
}

static lr_status glance_at(searching *self, candidate *one, lr_error *error)
{
    const lr_search *search = self->search;
    return has_run(self, one) || is_over(self)
               ? LR_OK
               : run_candidate(self, one, search->glance ? search->glance : search->run, error);
}

/* Gives each candidate its promise: by the survey or else, without a key, by a glance. */
static lr_status look_over(searching *self, candidate *all, lr_error *error)
{
    const lr_search *search = self->search;
    lr_prospect prospects[LR_MOST_SETUPS] = {0};
    if (search->survey) {
        lr_resources left = left_by(self, all->views);
        lr_look look = {self->setups, self->setup_count, all->views.attacked,
                        self->budget, &self->spent,      &self->log,
                        &left};
        LR_TRY(search->survey(search->job, &look, prospects, error));
        LR_TRY(lr_team_broadcast(self->resources, prospects, sizeof prospects, error));
    }
    for (size_t i = 0; i < self->setup_count; i++) {
        if (prospects[i].surveyed) {
            all[i].prospect = prospects[i];
            LR_TRY(enter(self, &all[i], error));
            self->log.tried[all[i].entry].survey_bits = fmax(prospects[i].promise, 0);
            self->log.tried[all[i].entry].survey_sample = prospects[i].sample;
        } else if (all[i].setup->role != LR_CHECK) {
            LR_TRY(glance_at(self, &all[i], error));
        }
    }
    return LR_OK;
}

/* Neither a survey nor a glance sees all that the strongest distinguishers can. */
static bool runs_in_any_case(const searching *self, const candidate *one)
{
    if (one->setup->by_shares) {
        return false;
    }
    return one->setup->role == LR_ASKED_FOR
               ? one->views.only_repairs
               : one->setup->role == LR_RIVAL && !one->prospect.surveyed && !self->changes;
}

static lr_status pursue(searching *self, candidate *one, lr_error *error)
{
    lr_setup *setup = one->setup;
    double promise = one->prospect.promise;
    double *before = &setup->promise[one->views.attacked->facts.repeated > 0];
    bool in_any_case = runs_in_any_case(self, one);
    /* Where there is no glance, only the most promising so far is worth a run. */
    double least = self->search->glance ? LR_FOUND_BITS : fmax(LR_FOUND_BITS, *before);
    if ((setup->found && setup->strength >= 0) || !(in_any_case || promise > least) ||
        (setup->by_shares && !shows_leak(self, promise))) {
        return LR_OK;
    }
    *before = self->search->glance ? *before : fmax(*before, promise);
    LR_TRY(glance_at(self, one, error));
    /* A whole run takes some twenty glances. Promise grows with the ratio of signal to noise, so
     * twice as much is worth twice the traces. */
    if (!self->search->glance || is_over(self) || one->refused ||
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
    const candidate *one = a, *other = b;
    double lead = other->prospect.promise - one->prospect.promise;
    return lead != 0 ? (lead > 0) - (lead < 0)
                     : (one->setup > other->setup) - (one->setup < other->setup);
}

static lr_status try_candidates(searching *self, candidate *all, lr_error *error)
{
    /* Before any shares are found, the nearest pairs give a first result. Templates find their own.
     */
    if (all->setup->role == LR_ASKED_FOR && all->setup->by_shares &&
        (!self->chosen || (all->views.profile && all->views.only_repairs))) {
        candidate nearest = *all;
        LR_TRY(glance_at(self, &nearest, error));
        if (self->search->glance && self->changes == 0) {
            self->put_off[self->put_off_count++] = nearest;
        }
    } else if (all->setup->role == LR_ASKED_FOR && !self->chosen) {
        LR_TRY(glance_at(self, all, error));
    }
    if (is_over(self) || !self->chosen || self->log.effort == LR_SEARCH_OFF) {
        return LR_OK;
    }
    LR_TRY(look_over(self, all, error));
    qsort(all, self->setup_count, sizeof *all, by_promise);
    for (candidate *one = all; one < all + self->setup_count && !is_over(self); one++) {
        LR_TRY(pursue(self, one, error));
    }
    return LR_OK;
}

static lr_status try_chain(void *user, lr_views views, bool *stop, lr_error *error)
{
    searching *self = user;
    candidate all[LR_MOST_SETUPS] = {0};
    for (size_t i = 0; i < self->setup_count; i++) {
        all[i] = (candidate){self->setups[i], views, .entry = SIZE_MAX};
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
    *stop = is_over(self) || (self->changes > 1 && self->spent > self->budget);
    return LR_OK;
}

static lr_status run_those_put_off(void *user, lr_views views, bool *stop, lr_error *error)
{
    searching *self = user;
    *stop = true;
    for (size_t i = 0; i < self->put_off_count && !is_over(self); i++) {
        self->put_off[i].views = views;
        LR_TRY(run_candidate(self, &self->put_off[i], self->search->run, error));
    }
    self->put_off_count = 0;
    return LR_OK;
}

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

static lr_status open_recorded(const searching *self, const lr_set *set, lr_range traces,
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
static lr_status walk_chains(searching *self, lr_view *const recorded[2], const lr_walk *walk,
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
static lr_status try_order(searching *self, unsigned order, lr_view *const recorded[2],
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
                    .visit = try_chain,
                    .user = self};
    for (size_t before = SIZE_MAX; self->setup_count && self->chains != before && !is_over(self);
         walk.changes++) {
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
    walk.visit = run_those_put_off;
    return self->put_off_count && !is_over(self) ? walk_chains(self, recorded, &walk, error)
                                                 : LR_OK;
}

static lr_status try_all(searching *self, lr_view *recorded[2], lr_error *error)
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
    log->found = self->chosen && shows_leak(self, self->surest_evidence);
    /* A leak is a leak however it was found, but without one the user's options must have run. */
    if (!self->chosen || (self->options_are_refused && !log->found)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s", self->refusal.message);
    }
    const lr_tried *chosen = &log->tried[log->chosen];
    if (!log->found || shows_leak(self, fmax(chosen->evidence_bits, chosen->survey_bits))) {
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
    searching *self = calloc(1, sizeof *self + search->result_bytes);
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
