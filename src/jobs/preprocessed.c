#include "jobs/preprocessed.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/variances.h"
#include "stages/signal.h"
#include "stages/wild.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const lr_preprocessed_job *job;
    const lr_job_kind *kind;
    const lr_resources *resources;
    void *best, *latest; /* results */
    bool plain;          /* of the best */
    size_t wild, kept;   /* far traces that the first attempt dropped and kept, in either set */
    size_t far;          /* both kinds, without the profile's */
    lr_attempt attempt;
} contest;

/* Each signal takes at most half of what it is offered. */
static lr_resources left_by(const lr_signal *signal, const lr_resources *resources)
{
    lr_resources left = lr_copy_resources(resources);
    size_t limit = lr_memory_limit(resources);
    left.memory = limit - (signal ? lr_min(lr_signal_get(signal)->memory, limit - 1) : 0);
    return left;
}

static lr_resources left_for_job(const contest *self)
{
    lr_resources left = left_by(self->attempt.signal, self->resources);
    return left_by(self->attempt.profile, &left);
}

static void forget_variances(lr_attempt *attempt)
{
    free(attempt->variances);
    attempt->variances = NULL;
}

static void close_attempt(lr_attempt *attempt)
{
    forget_variances(attempt);
    lr_signal_close(attempt->profile);
    lr_signal_close(attempt->signal);
    *attempt = (lr_attempt){0};
}

static lr_status open_attempt(contest *self, lr_signal_options options, lr_error *error)
{
    const lr_preprocessed_job *job = self->job;
    lr_attempt *attempt = &self->attempt;
    close_attempt(attempt);
    LR_TRY(lr_signal_open(job->set, job->traces, job->samples, &options, NULL, self->resources,
                          &attempt->signal, error));
    lr_resources left = left_by(attempt->signal, self->resources);
    options.only_wild = false;
    return job->profile ? lr_signal_open(job->profile, job->profile_traces, job->samples, &options,
                                         attempt->signal, &left, &attempt->profile, error)
                        : LR_OK;
}

static lr_status drop_dead(contest *self, bool *changed, lr_error *error)
{
    bool profile_changed = false;
    LR_TRY(lr_signal_drop_dead(self->attempt.signal, self->resources, changed, error));
    if (self->attempt.profile) {
        LR_TRY(
            lr_signal_drop_dead(self->attempt.profile, self->resources, &profile_changed, error));
    }
    *changed |= profile_changed;
    return LR_OK;
}

static lr_signal_facts *facts_in(void *result, size_t offset)
{
    return (lr_signal_facts *)((char *)result + offset);
}

static void note_facts(const contest *self)
{
    *facts_in(self->latest, self->kind->facts_offset) = lr_signal_get(self->attempt.signal)->facts;
    if (self->attempt.profile) {
        *facts_in(self->latest, self->kind->profile_facts_offset) =
            lr_signal_get(self->attempt.profile)->facts;
    }
}

static lr_status run(contest *self, const void *best, lr_error *error)
{
    lr_resources left = left_for_job(self);
    self->kind->free(self->latest);
    return self->kind->run(self->job->job, &self->attempt, best, &left, self->latest, error);
}

/* The leader decides. Without a preference, the latest result is the first. */
static lr_status judge_latest(contest *self, lr_preference *prefers, lr_error *error)
{
    struct {
        bool wins, plain;
    } latest = {!prefers || prefers(self->latest, self->best), false};
    latest.plain = latest.wins && self->kind->is_plain(self->latest);
    LR_TRY(lr_team_broadcast(self->resources, &latest, sizeof latest, error));
    if (latest.wins) {
        self->kind->free(self->best);
        memcpy(self->best, self->latest, self->kind->result_size);
        memset(self->latest, 0, self->kind->result_size);
        self->plain = latest.plain;
    }
    self->kind->free(self->latest);
    return LR_OK;
}

static lr_status finish_run(contest *self, lr_preference *prefers, lr_error *error)
{
    note_facts(self);
    return judge_latest(self, prefers, error);
}

static lr_status challenge(contest *self, lr_preference *prefers, lr_error *error)
{
    forget_variances(&self->attempt);
    LR_TRY(run(self, self->best, error));
    return finish_run(self, prefers, error);
}

static lr_status measure_variances(const contest *self, const lr_signal *signal, double **variances,
                                   lr_error *error)
{
    lr_signal_view view = lr_signal_before_products(signal);
    lr_resources left = left_for_job(self);
    if (self->attempt.decisive_traces) {
        view.traces.end =
            lr_min(view.traces.end, view.traces.begin + self->attempt.decisive_traces);
    }
    return *variances ? LR_OK : lr_measure_variances(&view, &left, variances, error);
}

static lr_status replace_strays(contest *self, lr_signal *signal, const lr_resources *offered,
                                bool *any, lr_error *error)
{
    LR_TRY(measure_variances(self, signal, &self->attempt.variances, error));
    LR_TRY(lr_signal_replace_strays(signal, self->attempt.variances, offered, error));
    forget_variances(&self->attempt);
    *any |= lr_signal_get(signal)->facts.swollen.count > 0;
    return LR_OK;
}

/* Faults that are too common or too mild to be far can hide a leak too. */
static lr_status try_without_strays(contest *self, lr_error *error)
{
    bool any = false;
    if (self->plain) {
        return LR_OK;
    }
    LR_TRY(replace_strays(self, self->attempt.signal, self->resources, &any, error));
    if (self->attempt.profile) {
        lr_resources offered = left_by(self->attempt.signal, self->resources);
        LR_TRY(replace_strays(self, self->attempt.profile, &offered, &any, error));
    }
    return any ? challenge(self, self->kind->leaks_more, error) : LR_OK;
}

static void count_far(contest *self, const lr_signal *signal)
{
    self->wild += signal ? lr_signal_get(signal)->facts.wild.count : 0;
    self->kept += signal ? lr_signal_get(signal)->facts.outlying.count : 0;
}

/* The job's own reading screens the traces, so that a clean set is read once. */
static lr_status try_as_asked(contest *self, lr_error *error)
{
    lr_attempt *attempt = &self->attempt;
    bool changed;
    LR_TRY(open_attempt(self, self->job->options, error));
    LR_TRY(self->kind->reads_part
               ? measure_variances(self, attempt->signal, &attempt->variances, error)
               : run(self, NULL, error));
    LR_TRY(drop_dead(self, &changed, error));
    if (changed) {
        forget_variances(attempt);
    }
    if (changed || self->kind->reads_part) {
        LR_TRY(run(self, NULL, error));
    }
    count_far(self, attempt->signal);
    self->far = self->wild + self->kept;
    count_far(self, attempt->profile);
    LR_TRY(finish_run(self, NULL, error));
    return try_without_strays(self, error);
}

static lr_status try_far_traces(contest *self, lr_signal_options options, lr_preference *prefers,
                                lr_error *error)
{
    bool changed;
    LR_TRY(open_attempt(self, options, error));
    LR_TRY(drop_dead(self, &changed, error));
    if (options.only_wild &&
        lr_range_length(lr_signal_get(self->attempt.signal)->traces) < LR_FEWEST_SCREENED) {
        return LR_OK; /* alignment has dropped the others */
    }
    LR_TRY(challenge(self, prefers, error));
    /* To put far traces back and then replace their values would gain nothing. */
    return options.keep_wild ? LR_OK : try_without_strays(self, error);
}

static lr_status try_all(contest *self, lr_error *error)
{
    const lr_job_kind *kind = self->kind;
    lr_signal_options without = self->job->options;
    without.drop_all_wild = without.keep_wild = without.only_wild = false;
    lr_signal_options with = without, alone = without;
    without.drop_all_wild = with.keep_wild = alone.only_wild = true;
    LR_TRY(try_as_asked(self, error));
    if (self->kept && kind->is_stronger) {
        LR_TRY(try_far_traces(self, without, kind->is_stronger, error));
    }
    if (self->wild && !self->plain && !kind->glitches_mislead) {
        LR_TRY(try_far_traces(self, with, kind->leaks_more, error));
    }
    /* A countermeasure that fails now and then can make a trace both leak and lie far off. */
    if (self->far >= LR_FEWEST_SCREENED && !self->plain && !kind->glitches_mislead) {
        LR_TRY(try_far_traces(self, alone, kind->leaks_more, error));
    }
    return LR_OK;
}

static void note_undone(const contest *self, size_t offset)
{
    const lr_signal_facts *aligned = facts_in(self->best, offset);
    lr_signal_facts *facts = facts_in(self->latest, offset);
    facts->options.align = aligned->options.align;
    facts->options.max_shift = aligned->options.max_shift;
    facts->match = aligned->match;
    facts->least_shift = aligned->least_shift;
    facts->greatest_shift = aligned->greatest_shift;
    facts->alignment_undone = true;
}

/* Shifts that follow noise, or jitter that the leak does not share, smear it. The rival is just
 * what the job gives without alignment, so that asking for it never costs a leak. */
static lr_status try_unaligned(contest *self, void *spare, lr_error *error)
{
    lr_preprocessed_job job = *self->job;
    job.options.align = (lr_range){0, 0};
    job.options.max_shift = LR_AUTOMATIC;
    close_attempt(&self->attempt);
    contest rival = {&job, self->kind, self->resources, self->latest, .latest = spare};
    lr_status status = try_all(&rival, error);
    close_attempt(&rival.attempt);
    self->kind->free(spare);
    LR_TRY(status);
    note_undone(self, self->kind->facts_offset);
    if (job.profile) {
        note_undone(self, self->kind->profile_facts_offset);
    }
    return judge_latest(self, self->kind->leaks_more, error);
}

lr_status lr_run_preprocessed(const lr_preprocessed_job *job, const lr_resources *resources,
                              void *result, lr_error *error)
{
    const lr_job_kind *kind = job->kind;
    contest self = {job, kind, resources, memset(result, 0, kind->result_size),
                    .latest = calloc(2, kind->result_size)};
    lr_status status = self.latest ? try_all(&self, error) : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK && job->options.align.end && !self.plain) {
        status = try_unaligned(&self, (char *)self.latest + kind->result_size, error);
    }
    close_attempt(&self.attempt);
    kind->free(self.latest);
    free(self.latest);
    if (status != LR_OK) {
        kind->free(result);
    }
    return status;
}

lr_status lr_refuse_products(const lr_signal_options *options, lr_error *error)
{
    return options->order == 1
               ? LR_OK
               : LR_FAIL(error, LR_BAD_ARGUMENT, "this job takes samples, and not their products");
}
