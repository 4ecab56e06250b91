#include "stages/reach.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stages/rehearsal.h"
#include "stages/repeats.h"

#include <math.h>
#include <stdlib.h>

enum {
    FURTHER = 4,        /* how many windows or greatest shifts away a better match is sought */
    AROUND = 2,         /* how many windows on each side show where a match belongs */
    LEAST_AROUND = 512, /* in samples, as a loop repeats a short window many times */
    TO_WIDEN = 16,      /* one probe in so many */
    TO_REFUSE = 8,
    TO_DOUBT = 4,
    SAFE_PART = 3, /* a shift of this part of a period may have wrapped around */
    FITS = 3,      /* a match within so many deviations of another is as good */
};

/* The values are NULL if those samples cannot be used. */
static lr_status read_wider(const lr_alignment_reference *reference, lr_range window,
                            lr_alignment_reference *wider, lr_error *error)
{
    lr_status status =
        lr_alignment_reference_read(reference->traces, reference->row, window, wider, error);
    if (status == LR_BAD_INPUT) {
        free(wider->values);
        wider->values = NULL;
        return LR_OK;
    }
    return status;
}

lr_status lr_reach_read_context(const lr_alignment_reference *reference,
                                lr_alignment_reference *context, lr_error *error)
{
    lr_range own = reference->window;
    size_t side = lr_max(AROUND * lr_range_length(own), LEAST_AROUND);
    lr_range window = {own.begin - lr_min(side, own.begin),
                       lr_min(own.end + side, reference->traces->columns)};
    return read_wider(reference, window, context, error);
}

typedef struct {
    lr_alignment own, context;
    /* Within the greatest shift last tried: the window's matches, and the context's at those. */
    lr_probes near, around_near;
} trial;

static bool are_many(size_t count, const lr_probes *probes, size_t one_in)
{
    return count >= 2 && count * one_in >= probes->count;
}

/* Whether a probe has a good match in `far`, beside which that in `near` would be dropped. */
static bool is_far_better(const lr_probes *near, const lr_probes *far, size_t i)
{
    return far->z[i] >= far->norm.least && isfinite(near->z[i]) && near->z[i] < far->norm.least &&
           far->z[i] - near->z[i] > far->norm.much;
}

/* Looks as far as the memory allows; if not even at `max_shift`, it finds no match. */
static lr_status probe(const lr_alignment *job, size_t max_shift, size_t reach,
                       const int32_t *only_shifts, lr_probes *probes, lr_error *error)
{
    *probes = (lr_probes){0};
    if (!job->reference->values || job->reference->window.end > job->traces->columns) {
        return LR_OK;
    }
    lr_status status = lr_align_probes(job, reach, only_shifts, probes, error);
    while (status == LR_NO_MEMORY && reach > max_shift) {
        reach = lr_max(reach / 2, max_shift);
        status = lr_align_probes(job, reach, only_shifts, probes, error);
    }
    return status == LR_NO_MEMORY ? LR_OK : status;
}

static size_t reach_of(const trial *self, size_t max_shift)
{
    return FURTHER * lr_max(max_shift, lr_range_length(self->own.reference->window));
}

typedef struct {
    bool some, many_kept;
} shortfall;

static lr_status find_shortfall(trial *self, size_t max_shift, shortfall *found, lr_error *error)
{
    *found = (shortfall){0};
    max_shift = lr_min(max_shift, self->own.traces->columns);
    lr_probes *near = &self->near, far, around_far;
    LR_TRY(probe(&self->own, max_shift, max_shift, NULL, near, error));
    LR_TRY(probe(&self->context, max_shift, max_shift, near->shifts, &self->around_near, error));
    if (max_shift == self->own.traces->columns) {
        return LR_OK;
    }
    size_t reach = reach_of(self, max_shift);
    LR_TRY(probe(&self->own, max_shift, reach, NULL, &far, error));
    LR_TRY(probe(&self->context, reach, reach, far.shifts, &around_far, error));
    size_t beyond = 0, kept = 0;
    for (size_t i = 0; i < far.count && far.norm.beats_chance; i++) {
        bool beyond_luck = far.z[i] - fmax(near->z[i], far.norm.chance / 2) > far.norm.chance;
        /* A smooth trace that stops at the limit matches only a little worse. */
        bool stopped = (size_t)abs(near->shifts[i]) == max_shift && far.z[i] >= far.norm.least;
        /* A window that depends on the data can match another turn of a loop better. */
        bool belongs = !around_far.count || around_far.z[i] > self->around_near.z[i];
        if (beyond_luck && belongs && (stopped || is_far_better(near, &far, i))) {
            beyond++;
            kept += near->z[i] >= near->norm.least;
        }
    }
    *found = (shortfall){are_many(beyond, &far, TO_WIDEN), are_many(kept, &far, TO_REFUSE)};
    return LR_OK;
}

static lr_status widen(trial *self, bool chosen, size_t *max_shift, lr_error *error)
{
    shortfall found;
    LR_TRY(find_shortfall(self, *max_shift, &found, error));
    if (chosen && !found.many_kept) {
        return LR_OK;
    }
    while (found.some) {
        *max_shift = lr_max(1, 2 * *max_shift);
        LR_TRY(find_shortfall(self, *max_shift, &found, error));
    }
    return LR_OK;
}

/* How the probes match far beyond the greatest shift. */
typedef struct {
    lr_probes own, around; /* the best matches of the window and of its context */
    lr_probes own_at_around;
    lr_repeat own_repeats[LR_MOST_PROBES], around_repeats[LR_MOST_PROBES];
} survey;

/* `max_shift` is the one last tried. */
static lr_status take_survey(const trial *self, size_t max_shift, survey *far, lr_error *error)
{
    max_shift = lr_min(max_shift, self->own.traces->columns);
    size_t reach = lr_max(reach_of(self, max_shift), LEAST_AROUND);
    LR_TRY(probe(&self->own, max_shift, reach, NULL, &far->own, error));
    LR_TRY(probe(&self->context, max_shift, reach, NULL, &far->around, error));
    LR_TRY(probe(&self->own, max_shift, reach, far->around.shifts, &far->own_at_around, error));
    LR_TRY(lr_find_repeats(&self->own, &far->own, far->own_repeats, error));
    return lr_find_repeats(&self->context, &far->around, far->around_repeats, error);
}

/* Whether many probes fit the context far better at another shift. */
static bool misleads(const trial *self, const survey *far)
{
    const lr_probes *own = &self->near, *around = &self->around_near, *best = &far->around;
    size_t misplaced = 0;
    for (size_t i = 0; i < best->count && best->norm.beats_chance; i++) {
        /* Random delays also give the context another shift, but the window does not fit there. */
        float there = far->own_at_around.z[i];
        bool repeats = there > own->z[i] - 2 * own->norm.much && there > own->z[i] / 2;
        misplaced += repeats && own->z[i] >= own->norm.least && is_far_better(around, best, i) &&
                     best->z[i] - around->z[i] > best->norm.chance;
    }
    return are_many(misplaced, own, TO_REFUSE);
}

static bool often_ties(const lr_repeat *repeats, const lr_probes *probes)
{
    size_t count = 0;
    for (size_t i = 0; i < probes->count; i++) {
        count += repeats[i].tied;
    }
    return are_many(count, probes, TO_DOUBT);
}

/* Of the window; 0 if it does not repeat. One probe's may be that of a peak of noise. */
static size_t median_period(const survey *far)
{
    float periods[LR_MOST_PROBES];
    size_t count = 0;
    for (size_t i = 0; i < far->own.count; i++) {
        if (far->own_repeats[i].period) {
            periods[count++] = (float)far->own_repeats[i].period;
        }
    }
    return count && far->own.norm.beats_chance ? (size_t)lr_median_of(periods, count) : 0;
}

/* Whether half the probes have about this period, as a clock gives and peaks of noise do not. */
static bool is_steady(const survey *far, size_t period)
{
    size_t count = 0;
    for (size_t i = 0; i < far->own.count; i++) {
        size_t own = far->own_repeats[i].period;
        count += own && (size_t)labs((long)own - (long)period) <= 1 + period / 8;
    }
    return are_many(count, &far->own, 2);
}

/* Whether `guide` puts a probe on another repeat than the window does within the greatest shift. */
static bool is_another_repeat(const trial *self, const survey *far, const lr_probes *guide,
                              size_t i)
{
    size_t period = far->own_repeats[i].period;
    return period && 2 * (size_t)labs((long)guide->shifts[i] - self->near.shifts[i]) >= period;
}

/* Whether neither the window nor its context tells a probe's repeats apart. */
static bool is_blind(const survey *far, size_t i)
{
    bool no_guide = often_ties(far->own_repeats, &far->own) &&
                    (!far->around.count || often_ties(far->around_repeats, &far->around));
    lr_repeat own = far->own_repeats[i];
    return far->own.z[i] >= far->own.norm.least &&
           (no_guide ? own.period : own.tied && far->around_repeats[i].tied);
}

/* Sets `*lost` unless the whole trace puts the blind probes on the repeats that they have. */
static lr_status ask_whole_trace(const trial *self, const survey *far, bool *lost, lr_error *error)
{
    lr_range all = {0, lr_min(self->own.reference->traces->columns, self->own.traces->columns)};
    lr_alignment_reference trace;
    lr_alignment job = self->own;
    job.reference = &trace;
    lr_probes whole = {0};
    lr_repeat repeats[LR_MOST_PROBES];
    lr_status status = read_wider(self->own.reference, all, &trace, error);
    if (status == LR_OK) {
        status = probe(&job, far->own.reach, far->own.reach, NULL, &whole, error);
    }
    if (status == LR_OK) {
        status = lr_find_repeats(&job, &whole, repeats, error);
    }
    free(trace.values);
    LR_TRY(status);
    size_t count = 0;
    for (size_t i = 0; i < far->own.count; i++) {
        bool confirmed = i < whole.count && isfinite(whole.z[i]) && !repeats[i].tied &&
                         !is_another_repeat(self, far, &whole, i);
        count += is_blind(far, i) && !confirmed;
    }
    *lost = are_many(count, &far->own, TO_REFUSE);
    return LR_OK;
}

/* A blind probe can only take the nearest repeat. That is wrong where the jitter nears half a
 * period and wraps around, and where a delay of whole periods looks like none. Gives the period if
 * many probes may be so; else 0. */
static lr_status find_blind_period(const trial *self, const survey *far, size_t *found,
                                   lr_error *error)
{
    size_t blind = 0, wrapped = 0, period = median_period(far);
    for (size_t i = 0; i < far->own.count; i++) {
        lr_repeat own = far->own_repeats[i];
        bool falls_short = self->near.z[i] < far->own.z[i] - LR_REPEATED * far->own.norm.deviation;
        size_t shift = falls_short ? own.nearest : (size_t)abs(self->near.shifts[i]);
        blind += is_blind(far, i);
        wrapped += is_blind(far, i) && SAFE_PART * shift >= lr_min(period, own.period);
    }
    bool lost = are_many(wrapped, &far->own, TO_REFUSE);
    if (!lost && are_many(blind, &far->own, TO_REFUSE) && is_steady(far, period)) {
        LR_TRY(ask_whole_trace(self, far, &lost, error));
    }
    *found = lost ? period : 0;
    return LR_OK;
}

/* Whether the context tells apart the repeats that the window may confuse. Even a few traces on the
 * wrong one can hide a key, so the probes need not show any. */
static bool context_guides(const trial *self, const survey *far, size_t max_shift)
{
    const lr_probes *own = &self->near, *best = &far->around;
    size_t at_risk = 0, mended = 0, harmed = 0;
    for (size_t i = 0; i < best->count && best->norm.beats_chance; i++) {
        if (own->z[i] < own->norm.least) {
            continue;
        }
        size_t period = far->own_repeats[i].period;
        bool fits = far->own_at_around.z[i] >= own->z[i] - FITS * own->norm.deviation;
        bool mends = fits && is_another_repeat(self, far, best, i);
        at_risk += mends || (period && period <= 2 * max_shift);
        mended += mends;
        /* With random delays, the context has other shifts than the window. */
        harmed += !mends && (!fits || labs((long)best->shifts[i] - own->shifts[i]) > 1);
    }
    return are_many(at_risk, own, TO_WIDEN) && harmed <= mended &&
           !often_ties(far->around_repeats, best);
}

/* Raises `max_shift` if one probe in `one_in` belongs on a repeat beyond it. That takes a guide,
 * the context or else the window, that seldom ties: a data-dependent one may favour any round. */
static size_t reach_repeats(const trial *self, const survey *far, bool by_context, size_t one_in,
                            size_t max_shift)
{
    const lr_probes *guide = by_context ? &far->around : &far->own;
    const lr_probes *near = by_context ? &self->around_near : &self->near;
    if (often_ties(by_context ? far->around_repeats : far->own_repeats, guide)) {
        return max_shift;
    }
    size_t beyond = 0, greatest = 0;
    for (size_t i = 0; i < guide->count; i++) {
        size_t shift = (size_t)abs(guide->shifts[i]);
        bool kept = self->near.z[i] >= self->near.norm.least;
        bool better = guide->z[i] > near->z[i] + FITS * guide->norm.deviation;
        bool confirmed = far->around.count && !is_another_repeat(self, far, &far->around, i);
        if (shift > max_shift && kept && better && !confirmed &&
            is_another_repeat(self, far, guide, i)) {
            beyond++;
            greatest = lr_max(greatest, shift);
        }
    }
    return are_many(beyond, guide, one_in) ? lr_min(greatest + greatest / 2, guide->reach)
                                           : max_shift;
}

/* Whether the window seldom fits as well at another shift than those of `near`. */
static bool is_unique(const survey *far, const lr_probes *near)
{
    size_t count = 0;
    for (size_t i = 0; i < lr_min(far->own.count, near->count); i++) {
        count += far->own_repeats[i].tied || far->own.shifts[i] != near->shifts[i];
    }
    return !are_many(count, near, TO_DOUBT);
}

typedef struct {
    size_t max_shift; /* that the traces need */
    size_t blind_period;
    bool misleads, by_context, by_noise;
} verdict;

static lr_status judge(trial *self, bool chosen, verdict *found, lr_error *error)
{
    LR_TRY(widen(self, chosen, &found->max_shift, error));
    if (!self->near.norm.beats_chance) {
        return LR_OK; /* lr_align() refuses that */
    }
    survey far;
    LR_TRY(take_survey(self, found->max_shift, &far, error));
    found->misleads = misleads(self, &far);
    if (!found->misleads) {
        LR_TRY(find_blind_period(self, &far, &found->blind_period, error));
    }
    if (found->misleads || found->blind_period) {
        return LR_OK;
    }
    found->by_context = context_guides(self, &far, found->max_shift);
    found->max_shift = reach_repeats(self, &far, found->by_context, chosen ? TO_REFUSE : TO_WIDEN,
                                     found->max_shift);
    const lr_alignment *job = found->by_context ? &self->context : &self->own;
    lr_probes last;
    LR_TRY(probe(job, found->max_shift, found->max_shift, NULL, &last, error));
    bool unique = found->by_context || is_unique(&far, &last);
    return lr_rehearse(job, &last, unique, &found->by_noise, error);
}

lr_status lr_reach_settle(lr_alignment *job, const lr_alignment_reference *context, bool chosen,
                          size_t *max_shift, lr_error *error)
{
    trial self = {.own = *job, .context = *job};
    self.context.reference = context;
    verdict found = {.max_shift = *max_shift};
    if (lr_team_leads(job->resources)) {
        LR_TRY(judge(&self, chosen, &found, error));
    }
    LR_TRY(lr_team_broadcast(job->resources, &found, sizeof found, error));
    lr_range window = job->reference->window;
    if (found.misleads) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: the pattern in samples %zu:%zu repeats or is unclear, and many traces "
                       "would be misaligned; try --align %zu:%zu",
                       job->traces->name, window.begin, window.end, context->window.begin,
                       context->window.end);
    }
    if (found.blind_period) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: the pattern in and around samples %zu:%zu repeats after %zu samples, or "
            "is noise, so traces could be aligned on different repeats, which hides "
            "leaks; align on something that happens once, such as the start of the cipher",
            job->traces->name, window.begin, window.end, found.blind_period);
    }
    if (found.by_noise) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: samples %zu:%zu have no pattern that stands clear of their noise, so "
            "traces would be shifted at random, which hides leaks; align on a sharper or "
            "longer pattern or, if the traces have no jitter, leave out --align",
            job->traces->name, window.begin, window.end);
    }
    if (chosen && found.max_shift > *max_shift) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: --max-shift %zu is too small: many traces match far better at greater "
                       "shifts, and would stay misaligned; try %zu, or leave it out",
                       job->traces->name, *max_shift, found.max_shift);
    }
    *max_shift = found.max_shift;
    job->reference = found.by_context ? context : job->reference;
    return LR_OK;
}
