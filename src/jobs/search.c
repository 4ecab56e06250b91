#include "jobs/search.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *lr_search_effort_name(lr_search_effort effort)
{
    static const char *const names[] = {NULL, "off", "quick", "full"};
    return names[effort];
}

bool lr_is_found(double evidence_bits, double key_bits)
{
    return evidence_bits >= fmin(LR_FOUND_BITS, key_bits / 2);
}

void lr_gate_fail(lr_gate *gate, const char *format, ...)
{
    gate->passed = false;
    if (gate->reason_count < LR_MAX_GATE_REASONS) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(gate->reasons[gate->reason_count++].text, sizeof(lr_sentence), format, arguments);
        va_end(arguments);
    }
}

typedef struct {
    const lr_search *search;
    const lr_resources *resources;
    lr_search_log log;
    lr_setup *setup;        /* that is being tried */
    const lr_setup *chosen; /* NULL until there is a result */
    void *best, *latest;    /* results */
    lr_outcome best_outcome;
    lr_error refusal;         /* the first */
    bool options_are_refused; /* by a stage, in the first chain */
} searching;

static bool shows_leak(const searching *self, double evidence)
{
    return lr_is_found(evidence - log2((double)self->log.tried_count), self->search->key_bits);
}

static lr_tried describe(const lr_setup *setup, lr_views views)
{
    lr_tried tried = {.order = setup->order};
    if (setup->target) {
        lr_target_facts facts = lr_target_facts_of(setup->target);
        tried.target = facts.name;
        snprintf(tried.model, sizeof tried.model, "%s", facts.model);
    }
    for (const lr_view *view = views.attacked; view; view = view->inner) {
        if (*view->name.text) {
            memmove(tried.stages + 1, tried.stages, tried.stage_count++ * sizeof *tried.stages);
            tried.stages[0] = view->name;
        }
    }
    /* Else two candidates that differ in the profile alone would read the same. */
    for (const lr_view *view = views.profile; view; view = view->inner) {
        if (*view->name.text && tried.stage_count < LR_MAX_STAGES) {
            snprintf(tried.stages[tried.stage_count++].text, sizeof(lr_stage_name), "profile: %.*s",
                     (int)(sizeof(lr_stage_name) - sizeof "profile: "), view->name.text);
        }
    }
    return tried;
}

static void note_not_tried(searching *self, const lr_tried *candidate, const char *why)
{
    lr_sentence line = {""};
    lr_sentence_append(&line, "%s", candidate->target ? candidate->target : "t-test");
    for (size_t i = 0; i < candidate->stage_count; i++) {
        lr_sentence_append(&line, ", %s", candidate->stages[i].text);
    }
    lr_sentence_append(&line, ": %s", why);
    if (self->log.not_tried_count < LR_MAX_NOT_TRIED) {
        self->log.not_tried[self->log.not_tried_count++] = line;
    }
}

static void note_refusal(searching *self, const lr_tried *candidate, const lr_error *refusal)
{
    note_not_tried(self, candidate, refusal->message);
    if (!*self->refusal.message) {
        self->refusal = *refusal;
    }
}

static void weigh(searching *self, lr_tried tried, lr_outcome outcome)
{
    const lr_search *search = self->search;
    lr_setup *setup = self->setup;
    tried.evidence_bits = outcome.evidence;
    self->log.tried[self->log.tried_count++] = tried;
    bool found = shows_leak(self, outcome.evidence);
    if (found && (!setup->found || outcome.strength > setup->strength)) {
        setup->found = true;
        setup->strength = outcome.strength;
    }
    if (self->chosen
            ? setup->role != LR_CHECK && found && outcome.strength > self->best_outcome.strength
            : setup->role == LR_ASKED_FOR) {
        search->free(self->best);
        memcpy(self->best, self->latest, search->result_bytes);
        memset(self->latest, 0, search->result_bytes);
        self->best_outcome = outcome;
        self->chosen = setup;
        self->log.chosen = self->log.tried_count - 1;
    }
}

static bool is_over(const searching *self)
{
    return self->log.effort == LR_SEARCH_OFF || self->best_outcome.conclusive;
}

static lr_status try_candidate(void *user, lr_views views, bool *stop, lr_error *error)
{
    searching *self = user;
    const lr_search *search = self->search;
    views.earlier = self->log.tried_count;
    lr_tried tried = describe(self->setup, views);
    const lr_view *last =
        views.profile && *views.profile->refusal.message ? views.profile : views.attacked;
    lr_outcome outcome = {.refusal = last->refusal};
    if (*outcome.refusal.message) {
        self->options_are_refused |= !self->log.tried_count && !self->log.not_tried_count;
    } else if (self->log.tried_count == LR_MAX_CANDIDATES) {
        return LR_FAIL(error, LR_BAD_INPUT, "the search has more than the limit of %d candidates",
                       LR_MAX_CANDIDATES);
    } else {
        lr_resources left = lr_copy_resources(self->resources);
        size_t limit = lr_memory_limit(self->resources);
        size_t taken = views.attacked->memory + (views.profile ? views.profile->memory : 0);
        left.memory = limit - lr_min(taken, limit - 1);
        LR_TRY(search->run(search->job, self->setup, views, &left, self->latest, &outcome, error));
        /* Under MPI, rank 0 makes every decision that could differ between nodes. Otherwise they
         * could deadlock. */
        LR_TRY(lr_team_broadcast(self->resources, &outcome, sizeof outcome, error));
    }
    if (*outcome.refusal.message) {
        note_refusal(self, &tried, &outcome.refusal);
    } else {
        weigh(self, tried, outcome);
    }
    search->free(self->latest);
    *stop = is_over(self) || (self->setup->role == LR_CHECK && outcome.conclusive);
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

static lr_status try_setup(searching *self, lr_setup *setup, lr_views recorded, lr_error *error)
{
    if (setup->role == LR_RIVAL && self->log.effort == LR_SEARCH_QUICK && !self->search->gated &&
        shows_leak(self, self->best_outcome.evidence)) {
        lr_tried rival = describe(setup, (lr_views){0});
        note_not_tried(self, &rival, "a leak was found without it");
        return LR_OK;
    }
    /* The set-ups share one screen. None has a higher order than the first. */
    lr_view attacked = *recorded.attacked;
    if (setup->order == 1) {
        attacked.facts.options.order = 1;
        attacked.facts.pairs = 0;
    }
    self->setup = setup;
    lr_stage_request request = {.textbook = self->log.effort == LR_SEARCH_OFF,
                                .gated = self->search->gated,
                                .glitches_mislead = self->search->glitches_mislead,
                                .resources = self->resources};
    return lr_walk_chains(
        (lr_views){&attacked, .profile = setup->role == LR_CHECK ? NULL : recorded.profile},
        request, try_candidate, self, error);
}

static lr_status try_all(searching *self, lr_view *recorded[2], lr_error *error)
{
    const lr_search *search = self->search;
    LR_TRY(open_recorded(self, search->set, search->traces, &recorded[0], error));
    if (search->profile) {
        LR_TRY(open_recorded(self, search->profile, search->profile_traces, &recorded[1], error));
    }
    for (size_t i = 0; i == 0 || (i < search->setup_count && self->chosen && !is_over(self)); i++) {
        LR_TRY(try_setup(self, &search->setups[i], (lr_views){recorded[0], .profile = recorded[1]},
                         error));
    }
    self->log.found = self->chosen && shows_leak(self, self->best_outcome.evidence);
    /* A leak is a leak however it was found, but without one the user's options must have run. */
    if (!self->chosen || (self->options_are_refused && !self->log.found)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s", self->refusal.message);
    }
    for (size_t i = 0; i < self->log.tried_count; i++) {
        double *evidence = &self->log.tried[i].evidence_bits;
        *evidence = fmax(*evidence - log2((double)self->log.tried_count), 0);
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
    lr_view *recorded[2] = {NULL};
    lr_status status = try_all(self, recorded, error);
    lr_view_close(recorded[1]);
    lr_view_close(recorded[0]);
    search->free(self->latest);
    if (status == LR_OK) {
        *log = self->log;
    } else {
        search->free(result);
    }
    if (chosen) {
        *chosen = self->chosen;
    }
    free(self);
    return status;
}
