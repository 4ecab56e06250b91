/* The stage that undoes jitter. A window may fit in several places, or follow noise, and the right
 * shift may lie beyond the greatest one. So wider searches compete with the one that was asked for,
 * and so do the traces as they are. */
#include "base/chunks.h"
#include "base/error.h"
#include "base/findings.h"
#include "base/memory.h"
#include "base/range.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stages/pick.h"
#include "stages/shifts.h"
#include "stages/stage.h"

#include <stdio.h>
#include <stdlib.h>

enum { AS_ASKED, FURTHER, WITH_SURROUNDINGS, UNDONE, SETTINGS };

enum {
    SHORTEST_WINDOW = 4,
    REACH = 4,          /* a wider search goes so many windows, or greatest shifts, either way */
    AROUND = 2,         /* the surroundings are so many windows on each side */
    LEAST_AROUND = 512, /* in samples, for both, as a loop repeats a short window many times */
    TO_GROW = 16,       /* one pilot trace in so many must ask for a greater shift */
    TO_DISAGREE = 8,    /* and one in so many to leave the shifts unconfirmed */
    TOLERANCE = 32,     /* shifts agree to within this part of the window, and one sample */
};

typedef struct {
    lr_picked picked;
    int32_t *shifts; /* for each of the inner view's rows */
    float *matches;
    double *fill;
} alignment;

/* What the leader decides from the pilot traces. */
typedef struct {
    lr_range window;
    size_t max_shift;
    bool redundant, unconfirmed;
} plan;

static lr_status check_alignment(const lr_source *traces, lr_signal_facts *facts, lr_error *error)
{
    lr_signal_options *options = &facts->options;
    if (options->align.end == 0) {
        return options->max_shift == LR_AUTOMATIC || options->align_auto
                   ? LR_OK
                   : LR_FAIL(error, LR_BAD_ARGUMENT, "--max-shift needs --align");
    }
    if (options->align_auto) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--align takes a window or auto, not both");
    }
    LR_TRY(lr_range_resolve(traces->name, "samples", traces->columns, &options->align, error));
    if (lr_range_length(options->align) < SHORTEST_WINDOW) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--align needs a window of at least %d samples",
                       SHORTEST_WINDOW);
    }
    return LR_OK;
}

static lr_shift_search widened(lr_shift_search job, unsigned setting)
{
    lr_range *window = &job.reference.window;
    size_t length = lr_range_length(*window), side = lr_max(AROUND * length, LEAST_AROUND);
    size_t samples = lr_min(job.traces->columns, job.reference.traces->columns);
    if (setting != AS_ASKED) {
        job.max_shift =
            lr_max(REACH * lr_max(lr_min(job.max_shift, samples), length), LEAST_AROUND);
    }
    if (setting == WITH_SURROUNDINGS) {
        *window = (lr_range){window->begin - lr_min(side, window->begin),
                             lr_min(window->end + side, samples)};
    }
    return job;
}

/* A pilot may read samples that the job never needs, or need more memory. It is then empty. */
static lr_status try_pilot(lr_shift_search job, lr_pilot_shifts *pilot, lr_error *error)
{
    lr_status status = lr_find_pilot_shifts(&job, pilot, error);
    if (status == LR_BAD_INPUT || status == LR_NO_MEMORY ||
        (status == LR_OK && !pilot->norm.beats_chance)) {
        pilot->count = 0;
        return LR_OK;
    }
    return status;
}

/* Doubles the greatest shift while it keeps many traces from a match that lies further off. */
static lr_status grow_max_shift(lr_shift_search *job, lr_error *error)
{
    for (; job->max_shift < job->traces->columns; job->max_shift *= 2) {
        lr_pilot_shifts near, wide;
        LR_TRY(lr_find_pilot_shifts(job, &near, error));
        LR_TRY(try_pilot(widened(*job, FURTHER), &wide, error));
        size_t kept_short = 0;
        for (size_t i = 0; i < wide.count; i++) {
            kept_short += near.matches[i] < wide.norm.least && wide.matches[i] >= wide.norm.least;
        }
        if (kept_short < 2 || kept_short * TO_GROW < wide.count) {
            break;
        }
    }
    return LR_OK;
}

/* Of the traces that `one` matches, how many `other` puts elsewhere. */
static size_t count_moved(const lr_pilot_shifts *one, const lr_pilot_shifts *other,
                          size_t tolerance)
{
    size_t moved = 0;
    for (size_t i = 0; i < one->count; i++) {
        moved +=
            one->matches[i] >= one->norm.least &&
            (!other->count || (size_t)labs((long)one->shifts[i] - other->shifts[i]) > tolerance);
    }
    return moved;
}

/* Whether a second reference gives the same shifts. Where noise decides between the repeats of a
 * clock, or is all that the window holds, it does not. */
static lr_status confirm(lr_shift_search job, size_t tolerance, bool *confirmed, lr_error *error)
{
    lr_pilot_shifts first, second;
    LR_TRY(try_pilot(job, &first, error));
    size_t best = 0; /* pilot trace 0 may be the first reference */
    for (size_t i = 1; i < first.count; i++) {
        best = best == 0 || first.matches[i] > first.matches[best] ? i : best;
    }
    if (best == 0) {
        return LR_OK;
    }
    long shift = first.shifts[best], begin = (long)job.reference.window.begin + shift;
    size_t end = (size_t)((long)job.reference.window.end + shift);
    job.reference =
        (lr_reference){job.traces,
                       first.rows[best],
                       {begin > 0 ? (size_t)begin : 0, lr_min(end, job.traces->columns)}};
    job.max_shift += (size_t)labs(shift);
    LR_TRY(try_pilot(job, &second, error));
    for (size_t i = 0; i < second.count; i++) {
        second.shifts[i] += (int32_t)shift;
    }
    *confirmed = count_moved(&first, &second, tolerance) * TO_DISAGREE <= first.count;
    return LR_OK;
}

static lr_status plan_as_asked(lr_shift_search job, bool textbook, plan *chosen, lr_error *error)
{
    size_t length = lr_range_length(job.reference.window);
    if (job.max_shift == LR_AUTOMATIC) {
        job.max_shift = length / 2;
        LR_TRY(grow_max_shift(&job, error));
    }
    bool confirmed = textbook;
    for (unsigned setting = FURTHER; setting < UNDONE && !confirmed; setting++) {
        LR_TRY(confirm(widened(job, setting), 1 + length / TOLERANCE, &confirmed, error));
    }
    *chosen = (plan){job.reference.window, job.max_shift, .unconfirmed = !confirmed};
    return LR_OK;
}

/* A wider search is worth a run if it moves any pilot trace, as a few misaligned traces can hide a
 * leak. */
static lr_status plan_wider(lr_shift_search job, unsigned setting, plan *chosen, lr_error *error)
{
    lr_shift_search wider = widened(job, setting);
    lr_pilot_shifts before, now;
    LR_TRY(try_pilot(widened(job, setting - 1), &before, error));
    LR_TRY(try_pilot(wider, &now, error));
    *chosen = (plan){wider.reference.window, wider.max_shift,
                     .redundant = count_moved(&now, &before, 0) == 0};
    return LR_OK;
}

static void keep_matched(lr_view *view, lr_match_norm norm, bool keep_all)
{
    alignment *self = view->state;
    lr_signal_facts *facts = &view->facts;
    lr_kept_rows *rows = &self->picked.rows;
    for (uint32_t i = 0; i < lr_range_length(view->traces); i++) {
        if (self->matches[i] < norm.least && !keep_all) {
            lr_findings_add(&facts->unmatched,
                            lr_view_recorded_row(view->inner, view->traces.begin + i));
            continue;
        }
        int32_t shift = self->shifts[i];
        facts->least_shift = shift < facts->least_shift ? shift : facts->least_shift;
        facts->greatest_shift = shift > facts->greatest_shift ? shift : facts->greatest_shift;
        rows->kept[rows->count++] = i;
    }
    lr_pick_apply(&self->picked, self->shifts, view);
}

/* A missing sample takes the mean of the traces that have it, which adds nothing to any covariance.
 */
static lr_status measure_fill(lr_view *view, const lr_resources *resources, lr_error *error)
{
    alignment *self = view->state;
    size_t columns = view->set.traces->columns, head = (size_t)-view->facts.least_shift;
    size_t tail = lr_max(head, columns - (size_t)view->facts.greatest_shift);
    lr_range ends[] = {{0, head}, {tail, columns}};
    lr_windows windows = lr_view_windows(view);
    for (const lr_range *window = windows.items; window < windows.items + windows.count; window++) {
        for (size_t i = 0; i < LR_COUNT_OF(ends); i++) {
            size_t begin = lr_max(ends[i].begin, window->begin);
            lr_range used = {begin, lr_max(begin, lr_min(ends[i].end, window->end))};
            LR_TRY(lr_column_means(view->set.traces, view->traces, used, false, resources,
                                   self->fill + begin, error));
        }
    }
    view->fill = self->picked.traces.fill = self->fill;
    return LR_OK;
}

static lr_status shift_traces(lr_view *view, const lr_shift_search *job, bool textbook,
                              lr_error *error)
{
    alignment *self = view->state;
    size_t count = lr_range_length(job->rows), columns = job->traces->columns;
    /* For a row: its shift, its match, a copy of that and the room to sort it. For a column: its
     * fill, the three sums that give it, and a row of doubles. */
    LR_TRY(lr_view_reserve(view, 4 * count * sizeof(float) + 5 * columns * sizeof(double),
                           job->resources, error));
    LR_TRY(lr_pick_begin(view, job->resources, &self->picked, error));
    self->shifts = lr_allocate(count, sizeof *self->shifts);
    self->matches = lr_allocate(count, 2 * sizeof *self->matches);
    self->fill = lr_allocate_zeroed(columns, sizeof *self->fill);
    if (!self->shifts || !self->matches || !self->fill) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_match_norm norm;
    LR_TRY(lr_find_shifts(job, self->shifts, self->matches, &norm, error));
    view->facts.match = norm.median;
    if (!norm.beats_chance) {
        lr_error_set(&view->refusal,
                     "%s: most traces match samples %zu:%zu of trace %zu of %s no better than by "
                     "chance (correlation %.2f): align on a clearer or longer window, allow a "
                     "greater shift, or start at another trace",
                     job->traces->name, job->reference.window.begin, job->reference.window.end,
                     job->reference.row, job->reference.traces->name, norm.median);
        return LR_OK;
    }
    keep_matched(view, norm, textbook);
    return measure_fill(view, job->resources, error);
}

static lr_status open_alignment(lr_view *view, const lr_stage_request *request, lr_error *error)
{
    lr_signal_options *options = &view->facts.options;
    unsigned setting = request->setting;
    if (!options->align.end) {
        view->redundant = setting != AS_ASKED;
        return LR_OK;
    }
    if (setting != AS_ASKED) {
        view->facts.alignment_unconfirmed = request->first->alignment_unconfirmed;
        options->max_shift = request->first->options.max_shift;
    }
    if (setting == UNDONE) {
        lr_undo_alignment(request->first, &view->facts);
        return LR_OK;
    }
    const lr_view *home = request->attacked ? request->attacked : lr_view_recorded(view);
    lr_shift_search job = {view->set.traces,
                           view->traces,
                           {home->set.traces, home->traces.begin, home->facts.options.align},
                           options->max_shift,
                           request->resources};
    plan chosen = {0};
    if (lr_team_leads(job.resources)) {
        LR_TRY(setting == AS_ASKED ? plan_as_asked(job, request->textbook, &chosen, error)
                                   : plan_wider(job, setting, &chosen, error));
    }
    LR_TRY(lr_team_broadcast(job.resources, &chosen, sizeof chosen, error));
    options->align = job.reference.window = chosen.window;
    options->max_shift = job.max_shift = chosen.max_shift;
    view->facts.alignment_unconfirmed |= chosen.unconfirmed;
    view->redundant = chosen.redundant;
    snprintf(view->name.text, sizeof view->name.text, "align %zu:%zu within %zu",
             chosen.window.begin, chosen.window.end, chosen.max_shift);
    snprintf(view->option.text, sizeof view->option.text, "--align %zu:%zu --max-shift %zu",
             chosen.window.begin, chosen.window.end, chosen.max_shift);
    return view->redundant ? LR_OK : shift_traces(view, &job, request->textbook, error);
}

static void close_alignment(void *state)
{
    alignment *self = state;
    lr_pick_free(&self->picked);
    free(self->shifts);
    free(self->matches);
    free(self->fill);
}

const lr_stage lr_align_stage = {SETTINGS,       sizeof(alignment), check_alignment,
                                 open_alignment, close_alignment,   .repairs = true};
