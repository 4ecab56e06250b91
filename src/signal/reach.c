#include "signal/reach.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>

enum {
    FURTHER = 4,        /* how many windows or greatest shifts away a better match is sought */
    AROUND = 2,         /* how many windows on each side show where a match belongs */
    LEAST_AROUND = 512, /* in samples, as a loop repeats a short window many times */
    TO_WIDEN = 16,      /* one probe in so many */
    TO_REFUSE = 8,
};

lr_status lr_reach_read_context(lr_source *traces, const lr_alignment_reference *reference,
                                lr_alignment_reference *context, lr_error *error)
{
    lr_range own = reference->window;
    size_t side = lr_max(AROUND * lr_range_length(own), LEAST_AROUND);
    lr_range window = {own.begin - lr_min(side, own.begin),
                       lr_min(own.end + side, traces->columns)};
    lr_status status = lr_alignment_reference_read(traces, reference->row, window, context, error);
    if (status == LR_BAD_INPUT) {
        free(context->values);
        context->values = NULL;
        return LR_OK;
    }
    return status;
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

/* `max_shift` is the one last tried. */
static lr_status check_window(const trial *self, size_t max_shift, bool *misleads, lr_error *error)
{
    max_shift = lr_min(max_shift, self->own.traces->columns);
    size_t reach = lr_max(reach_of(self, max_shift), LEAST_AROUND);
    const lr_probes *own = &self->near, *around = &self->around_near;
    lr_probes best, own_at_best;
    LR_TRY(probe(&self->context, max_shift, reach, NULL, &best, error));
    LR_TRY(probe(&self->own, max_shift, reach, best.shifts, &own_at_best, error));
    size_t misplaced = 0;
    for (size_t i = 0; i < best.count && own->norm.beats_chance && best.norm.beats_chance; i++) {
        /* Random delays also give the context another shift, but the window does not fit there. */
        bool repeats =
            own_at_best.z[i] > own->z[i] - 2 * own->norm.much && own_at_best.z[i] > own->z[i] / 2;
        misplaced += repeats && own->z[i] >= own->norm.least && is_far_better(around, &best, i) &&
                     best.z[i] - around->z[i] > best.norm.chance;
    }
    *misleads = are_many(misplaced, own, TO_REFUSE);
    return LR_OK;
}

lr_status lr_reach_settle(const lr_alignment *job, const lr_alignment_reference *context,
                          bool chosen, size_t *max_shift, lr_error *error)
{
    trial self = {.own = *job, .context = *job};
    self.context.reference = context;
    size_t needed = *max_shift;
    bool misleads = false;
    if (lr_team_leads(job->resources)) {
        LR_TRY(widen(&self, chosen, &needed, error));
        LR_TRY(check_window(&self, needed, &misleads, error));
    }
    LR_TRY(lr_team_broadcast(job->resources, &needed, sizeof needed, error));
    LR_TRY(lr_team_broadcast(job->resources, &misleads, sizeof misleads, error));
    if (misleads) {
        lr_range window = job->reference->window;
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: the pattern in samples %zu:%zu repeats or is unclear, and many traces "
                       "would be misaligned; try --align %zu:%zu",
                       job->traces->name, window.begin, window.end, context->window.begin,
                       context->window.end);
    }
    if (chosen && needed > *max_shift) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: --max-shift %zu is too small: many traces match far better at greater "
                       "shifts, and would stay misaligned; try %zu, or leave it out",
                       job->traces->name, *max_shift, needed);
    }
    *max_shift = needed;
    return LR_OK;
}
