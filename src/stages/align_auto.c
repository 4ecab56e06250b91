/* The stage that undoes jitter and random delays, with no window. A pilot chooses the length of the
 * blocks (blocks.h), the reference and the shifts to try. */
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/sort.h"
#include "base/team.h"
#include "stages/blocks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { AS_ASKED, THE_OTHER_WAY, SETTINGS };

enum {
    FEWEST_BLOCKS = 4,
    SHORTEST_BLOCK = 8,
    COARSEST_BLOCKS = 32, /* so few that the band holds every shift */
    FEWEST_PROBES = 3,
    MOST_PROBES = 12,
    PROBED_SAMPLES = 1 << 17,
    SPARE_SHIFT = 16,
};

/* What the leader decides from the pilot. */
typedef struct {
    lr_block_shape shape;
    size_t reference; /* a row of the recorded set */
    double match;
    bool has_pattern, moves;
} decision;

typedef struct {
    lr_warp warp;
    decision chosen;
    float *pattern;
    lr_block_plan plan;
} auto_alignment;

/* The pilot, and how its traces last fitted `pattern`. */
typedef struct {
    lr_warp_pilot pilot;
    lr_resources resources;
    float *pattern;
    lr_warp_method method;
    char *scratch;
    int32_t *paths;
    size_t first; /* of the traces that were fitted; the arrays below count from it */
    lr_block_fit fits[LR_WARP_PILOT], unmoved[LR_WARP_PILOT];
    lr_shift_range shifts[LR_WARP_PILOT];
} trial;

static lr_runs *path_of(const trial *self, size_t index)
{
    return (lr_runs *)(self->paths + index * self->method.path_words);
}

static lr_status fit_one(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    trial *self = shared;
    const lr_warp_method *method = &self->method;
    const float *trace = lr_warp_pilot_trace(&self->pilot, self->first + index);
    lr_runs *path = path_of(self, index);
    path->count = 1;
    path->runs[0] = (lr_run){0, 0};
    self->unmoved[index] = lr_block_fit_of(method->plan, trace, path);
    self->shifts[index] = method->find(
        method->plan, trace, self->scratch + worker * method->scratch_bytes, &path->count);
    self->fits[index] = lr_block_fit_of(method->plan, trace, path);
    return LR_OK;
}

static lr_status fit_pilot(trial *self, lr_block_shape shape, lr_range traces, lr_error *error)
{
    lr_block_plan plan;
    lr_status status = lr_block_plan_create(shape, self->pattern, &plan, error);
    self->method = lr_block_method(&plan);
    self->first = traces.begin;
    size_t count = lr_range_length(traces);
    lr_resources resources = self->resources;
    resources.threads =
        lr_worker_count(&resources, lr_min(count, 1 + lr_memory_limit(&resources) / 2 /
                                                          self->method.scratch_bytes));
    free(self->paths);
    self->paths = lr_allocate(count * self->method.path_words, sizeof *self->paths);
    self->scratch = lr_allocate(resources.threads, self->method.scratch_bytes);
    if (status == LR_OK) {
        status = self->paths && self->scratch ? lr_parallel(&resources, count, fit_one, self, error)
                                              : LR_OUT_OF_MEMORY(error);
    }
    free(self->scratch);
    lr_block_plan_free(&plan);
    self->method.plan = NULL;
    return status;
}

static double mean_cost(lr_block_fit fit)
{
    return (fit.cost + fit.penalties) / fmax(fit.blocks, 1);
}

static lr_block_fit total_fit(const trial *self, size_t count)
{
    lr_block_fit total = {0};
    for (const lr_block_fit *fit = self->fits; fit < self->fits + count; fit++) {
        total.blocks += fit->blocks;
        total.cost += fit->cost;
        total.penalties += fit->penalties;
        total.squares += fit->squares;
    }
    return total;
}

typedef struct {
    lr_block_shape shape;
    double chance; /* the mean cost of a block with a pattern that the traces do not hold */
    double lead;   /* by how much the first trace, as the pattern, costs less */
    bool has_pattern, moves;
} probe;

/* A trace that is played backwards has the same spectrum, so it shows how well blocks match by
 * chance, or through a bare clock. */
static lr_status probe_blocks(trial *self, lr_block_shape shape, probe *found, lr_error *error)
{
    size_t length = shape.length;
    size_t count = lr_min(lr_min(self->pilot.count - 1, MOST_PROBES),
                          lr_max(FEWEST_PROBES, PROBED_SAMPLES / length));
    for (size_t i = 0; i < length; i++) {
        self->pattern[i] = self->pilot.traces[length - 1 - i];
    }
    LR_TRY(fit_pilot(self, shape, (lr_range){1, 1 + count}, error));
    lr_block_fit backwards = total_fit(self, count);
    memcpy(self->pattern, self->pilot.traces, length * sizeof(float));
    LR_TRY(fit_pilot(self, shape, (lr_range){1, 1 + count}, error));
    double chance = mean_cost(backwards), lead = chance - mean_cost(total_fit(self, count));
    double blocks = fmax(backwards.blocks, 1), mean = backwards.cost / blocks;
    double deviation = sqrt(fmax(backwards.squares / blocks - mean * mean, 0));
    /* The lead must be three standard errors. */
    *found = (probe){shape, chance, lead, .has_pattern = lead > 3 * deviation * sqrt(2 / blocks)};
    /* A move must take a tenth off a trace's mismatch, beyond three deviations of that mismatch's
     * own noise. Or it must give most of a weak pattern's match. */
    for (size_t i = 0; i < count; i++) {
        double cost = mean_cost(self->fits[i]), gain = mean_cost(self->unmoved[i]) - cost;
        found->moves |= (self->shifts[i].least || self->shifts[i].greatest) &&
                        gain > fmin(0.1 + 6 / sqrt((double)length), -cost / 2);
    }
    return LR_OK;
}

/* Long blocks tell a loop's repeats apart and see through noise, and short ones fit between dense
 * delays. The best have the greatest lead over chance. */
static lr_status choose_blocks(trial *self, size_t max_shift, probe *best, lr_error *error)
{
    size_t length = self->pilot.length, longest = length / FEWEST_BLOCKS;
    int32_t reach = (int32_t)(max_shift == LR_AUTOMATIC ? length / 3 : lr_min(max_shift, length));
    size_t coarsest = length / COARSEST_BLOCKS;
    size_t blocks[] = {coarsest >= 512 ? coarsest : SIZE_MAX, 256, 96, lr_min(32, longest)};
    *best = (probe){.lead = -INFINITY};
    for (size_t i = 0; i < LR_COUNT_OF(blocks); i++) {
        if (blocks[i] > longest) {
            continue;
        }
        probe next;
        lr_block_shape shape = {length, blocks[i], {-reach, reach}, length / blocks[i] + 1, 0};
        LR_TRY(probe_blocks(self, shape, &next, error));
        /* Short blocks take longer, and follow the leakage itself more, so they must earn it. */
        if (best->has_pattern && next.lead < 1.1 * best->lead) {
            break;
        }
        *best = next.has_pattern || next.lead > best->lead ? next : *best;
        if (next.has_pattern && !next.moves) {
            break;
        }
    }
    return LR_OK;
}

/* A block that the trace lacks must cost more than a true match, or paths would leave the trace,
 * and less than a false one. So it costs twice a true one's mismatch, or lies half way. */
static float outside_cost(const trial *self, size_t count, double chance)
{
    double costs[LR_WARP_PILOT];
    for (size_t i = 0; i < count; i++) {
        costs[i] = mean_cost(self->fits[i]);
    }
    double typical = lr_median(costs, count);
    return (float)fmin(0, typical + fmin(M_LN2, fmax(chance - typical, 0) / 2));
}

/* The reference hides all that comes after its end, so it is the trace that gets furthest. It must
 * fit as well as most do, or its shift may be false. */
static size_t least_delayed(const trial *self)
{
    double costs[LR_WARP_PILOT];
    for (size_t i = 0; i < self->pilot.count; i++) {
        costs[i] = mean_cost(self->fits[i]);
    }
    double worst = 0.8 * lr_median(costs, self->pilot.count);
    size_t best = 0;
    for (size_t i = 1; i < self->pilot.count; i++) {
        if (mean_cost(self->fits[i]) <= worst &&
            self->fits[i].last_shift < self->fits[best].last_shift) {
            best = i;
        }
    }
    return best;
}

/* The mean of the aligned pilot has less noise than any one trace. */
static lr_status average_pilot(trial *self, lr_block_shape shape, lr_error *error)
{
    size_t length = shape.length;
    double *trace = lr_allocate_zeroed(4 * length, sizeof *trace);
    if (!trace) {
        return LR_OUT_OF_MEMORY(error);
    }
    double *aligned = trace + length, *sums = aligned + length, *counts = sums + length;
    for (size_t index = 0; index < self->pilot.count; index++) {
        for (size_t i = 0; i < length; i++) {
            trace[i] = lr_warp_pilot_trace(&self->pilot, index)[i];
        }
        self->method.apply(&(lr_block_plan){.shape = shape}, &path_of(self, index)->count, trace,
                           (lr_range){0, length}, aligned);
        for (size_t i = 0; i < length; i++) {
            sums[i] += isnan(aligned[i]) ? 0 : aligned[i];
            counts[i] += !isnan(aligned[i]);
        }
    }
    for (size_t i = 0; i < length; i++) {
        self->pattern[i] = (float)(sums[i] / fmax(counts[i], 1));
    }
    free(trace);
    return LR_OK;
}

/* Time grows with the shifts that are tried, so they are those of the pilot and half their range
 * more on each side. Of delays with an exponential tail, that covers all but 1 in 400. */
static lr_shift_range pilot_shifts(const trial *self, lr_shift_range limits)
{
    double least = 0, greatest = 0;
    for (size_t i = 0; i < self->pilot.count; i++) {
        /* GCC 12 for Arm crashes on fmin() and fmax() here. */
        least = self->shifts[i].least < least ? self->shifts[i].least : least;
        greatest = self->shifts[i].greatest > greatest ? self->shifts[i].greatest : greatest;
    }
    double spare = (greatest - least) / 2 + SPARE_SHIFT;
    return (lr_shift_range){(int32_t)fmax(least - spare, limits.least),
                            (int32_t)fmin(greatest + spare, limits.greatest)};
}

static lr_status decide(trial *self, const lr_view *view, bool pinned, decision *chosen,
                        lr_error *error)
{
    LR_TRY(lr_warp_pilot_read(view, &self->pilot, error));
    size_t count = self->pilot.count, length = self->pilot.length;
    probe best;
    LR_TRY(choose_blocks(self, view->facts.options.max_shift, &best, error));
    *chosen = (decision){.has_pattern = best.has_pattern, .moves = best.moves};
    if (!best.has_pattern || !(best.moves || pinned)) {
        return LR_OK;
    }
    lr_block_shape shape = best.shape;
    lr_range all = {0, count};
    shape.outside_cost = (float)(best.chance - best.lead + fmin(M_LN2, best.lead / 2));
    LR_TRY(fit_pilot(self, shape, all, error));

    size_t reference = least_delayed(self);
    memcpy(self->pattern, lr_warp_pilot_trace(&self->pilot, reference), length * sizeof(float));
    shape.outside_cost = outside_cost(self, count, best.chance);
    if (view->facts.options.max_shift == LR_AUTOMATIC) {
        shape.allowed.greatest *= 2; /* as nearly all traces are later than this one */
    }
    lr_shift_range limits = shape.allowed;
    LR_TRY(fit_pilot(self, shape, all, error));

    LR_TRY(average_pilot(self, shape, error));
    shape.allowed = pilot_shifts(self, limits);
    LR_TRY(fit_pilot(self, shape, all, error));

    double matches[LR_WARP_PILOT];
    size_t runs = 0;
    for (size_t i = 0; i < count; i++) {
        matches[i] = self->fits[i].match / fmax(self->fits[i].blocks, 1);
        runs = lr_max(runs, (size_t)path_of(self, i)->count);
    }
    shape.allowed = pilot_shifts(self, limits);
    shape.outside_cost = outside_cost(self, count, best.chance);
    shape.most_runs = lr_min(shape.most_runs, 2 * runs + 1);
    chosen->shape = shape;
    chosen->reference =
        lr_view_recorded_row(view, lr_warp_pilot_row(view, &self->pilot, reference));
    chosen->match = lr_median(matches, count);
    return LR_OK;
}

static lr_status run_pilot(const lr_view *view, bool pinned, const lr_resources *resources,
                           lr_error *error)
{
    auto_alignment *self = view->state;
    size_t length = view->set.traces->columns;
    if (length < (size_t)FEWEST_BLOCKS * SHORTEST_BLOCK || lr_range_length(view->traces) < 2) {
        return LR_OK;
    }
    if (lr_team_leads(resources)) {
        trial pilot = {.resources = lr_team_apart(resources), .pattern = self->pattern};
        lr_status status = decide(&pilot, view, pinned, &self->chosen, error);
        free(pilot.pilot.traces);
        free(pilot.paths);
        LR_TRY(status);
    }
    LR_TRY(lr_team_broadcast(resources, &self->chosen, sizeof self->chosen, error));
    return lr_team_broadcast(resources, self->pattern, length * sizeof(float), error);
}

static lr_status align_traces(lr_view *view, const lr_resources *resources, lr_error *error)
{
    auto_alignment *self = view->state;
    lr_block_shape shape = self->chosen.shape;
    LR_TRY(lr_block_plan_create(shape, self->pattern, &self->plan, error));
    LR_TRY(lr_view_reserve(
        view, shape.length * sizeof(float) + 4 * self->plan.transform.size * sizeof(double),
        resources, error));
    LR_TRY(lr_warp_open(&self->warp, lr_block_method(&self->plan), view, resources, error));
    lr_signal_facts *facts = &view->facts;
    facts->options.align_auto = true;
    facts->options.max_shift = lr_max((size_t)-shape.allowed.least, (size_t)shape.allowed.greatest);
    facts->align_block = shape.block;
    facts->reference = self->chosen.reference;
    facts->match = self->chosen.match;
    facts->least_shift = self->warp.shifts.least;
    facts->greatest_shift = self->warp.shifts.greatest;
    return LR_OK;
}

static lr_status open_auto_alignment(lr_view *view, const lr_stage_request *request,
                                     lr_error *error)
{
    auto_alignment *self = view->state;
    const lr_signal_options *options = &view->facts.options;
    bool pinned = options->align_auto;
    if (pinned != (request->setting == AS_ASKED) || options->align.end) {
        view->redundant = request->setting != AS_ASKED && !pinned;
        if (pinned) {
            lr_undo_alignment(request->first, &view->facts);
        }
        return LR_OK;
    }
    const auto_alignment *attacked = request->counterpart ? request->counterpart->state : NULL;
    if (attacked && !attacked->warp.inner) {
        view->redundant = !pinned;
        return LR_OK;
    }
    view->name = (lr_stage_name){"align auto"};
    view->option = (lr_stage_name){"--align auto"};
    LR_TRY(lr_warp_check_memory(view, request->resources, error));
    const lr_source *traces = view->set.traces;
    self->pattern = lr_allocate_zeroed(traces->columns, sizeof(float));
    if (!self->pattern) {
        return LR_OUT_OF_MEMORY(error);
    }
    if (!attacked) {
        LR_TRY(run_pilot(view, pinned, request->resources, error));
    } else if (traces->columns == attacked->chosen.shape.length) {
        /* The profile may lie anywhere against the set under attack. */
        int32_t reach = (int32_t)lr_min(options->max_shift == LR_AUTOMATIC ? traces->columns / 3
                                                                           : options->max_shift,
                                        traces->columns);
        self->chosen = attacked->chosen;
        self->chosen.shape.allowed = (lr_shift_range){-reach, reach};
        memcpy(self->pattern, attacked->pattern, traces->columns * sizeof(float));
    } else {
        lr_error_set(&view->refusal,
                     "%s: --align auto needs a profile of %zu samples, as the set has",
                     traces->name, attacked->chosen.shape.length);
        return LR_OK;
    }
    if (self->chosen.shape.block) {
        return align_traces(view, request->resources, error);
    }
    if (pinned) {
        lr_error_set(&view->refusal,
                     "%s: --align auto finds no pattern that the traces share: leave it out, or "
                     "give a window (--align A:B)",
                     traces->name);
    }
    view->redundant = !pinned;
    return LR_OK;
}

static void close_auto_alignment(void *state)
{
    auto_alignment *self = state;
    lr_warp_free(&self->warp);
    lr_block_plan_free(&self->plan);
    free(self->pattern);
}

const lr_stage lr_align_auto_stage = {SETTINGS, sizeof(auto_alignment), .open = open_auto_alignment,
                                      .close = close_auto_alignment};
