/* Wide windows come first, as they are few and show wide or distant shares. Narrower ones follow
 * for the subkeys that are still missing, as far as the budget goes.
 *
 * The key picks each pair among many, so on noise too the attack on that pair would put the key
 * first. A pair is therefore handed on only if chance does not explain it. */
#include "jobs/attack/find_shares.h"

#include "attacks/pair_scan.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "jobs/attack/confirm_pair.h"
#include "stages/copy.h"
#include "stages/repeats.h"
#include "stats/chance.h"
#include "stats/selection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PRODUCTS_IN_A_READING =
        256,             /* multiplications in the time that the search's budget counts as 1 */
    FEWEST_WINDOWS = 16, /* the widest window fits so many times into the trace */
    WIDEST_WINDOW = 1024,
    NARROWEST_TILE = LR_PAIR_BLOCK,
    /* Rather than leave pairs out, a scan takes as few traces as this. They show a correlation of
     * 0.07, which is that of shares with a ratio of signal to noise of 1/4. */
    FEWEST_ROWS = 8192,
    /* Masking covers every subkey, so a few tell whether another target is worth a scan. */
    SAMPLED_SUBKEYS = 4,
    MOST_PROBES = LR_SUBKEYS_AT_ONCE + (SAMPLED_SUBKEYS + LR_MAX_VALUE_BITS) * LR_MOST_SETUPS,
    /* Evidence, in bits. */
    WORTH_A_LOOK = 1,
    ACCEPTED = 7, /* noise gives so much to one subkey in 128 */
    CERTAIN = 20, /* of a target's subkeys together: the budget is then raised, and is all for it */
    RAISE = 4,
};
_Static_assert(LR_SUBKEYS_AT_ONCE *(1 + LR_MAX_VALUE_BITS) <= MOST_PROBES,
               "every bit of one target has room");

typedef struct {
    const lr_key *key;
    const lr_look *look;
    size_t widths; /* that there are, each twice the next */
    size_t count;
    lr_pair_probe probes[MOST_PROBES];
    double evidence[MOST_PROBES]; /* 0 until the wrong guesses have confirmed it */
    double multiplicity;          /* of the texts */
    const lr_target *certain;
    bool all_bits; /* of the certain target are among the probes */
} finding;

static lr_status add_probe(finding *self, const lr_target *target, unsigned bit_mask, size_t subkey,
                           lr_error *error)
{
    const lr_view *view = self->look->view;
    lr_selection selection;
    lr_true_key key;
    LR_TRY(lr_select(&view->set, target, view->traces, view->samples, &selection, error));
    LR_TRY(lr_select_key(&view->set, target, view->traces, self->key, &key, error));
    self->evidence[self->count] = 0;
    self->probes[self->count++] =
        (lr_pair_probe){target, selection.texts, subkey, key.subkeys[subkey], .bit_mask = bit_mask};
    return LR_OK;
}

static lr_status add_probes(finding *self, const lr_target *target, size_t most, lr_error *error)
{
    size_t count = lr_min(most, target->info.subkeys);
    for (size_t i = 0; i < count; i++) {
        LR_TRY(add_probe(self, target, 0, lr_even_part(target->info.subkeys, count, i).end - 1,
                         error));
    }
    return LR_OK;
}

/* Where the shares' bits leak with weights a and b, the product follows the value's bits with
 * weights ab, which may be far from equal and cancel in the model. So single bits are scanned too:
 * each in one subkey, or in `all`. A key addition's bits are the text's under any key. */
static lr_status add_bit_probes(finding *self, size_t setup, bool all, lr_error *error)
{
    const lr_target *target = self->look->setups[setup]->target;
    size_t subkeys = target->info.subkeys, bits = target->info.value_bits;
    if (bits < 2 || strcmp(target->model, "hw") != 0 || lr_target_is_key_addition(target)) {
        return LR_OK;
    }
    for (unsigned bit = 0; bit < bits; bit++) {
        size_t first = all ? 0 : bit * subkeys / bits, end = all ? subkeys : first + 1;
        for (size_t subkey = first; subkey < end; subkey++) {
            LR_TRY(add_probe(self, target, 1U << bit, subkey, error));
        }
    }
    return LR_OK;
}

/* It counts all pairs of that width as tests, and every width. The bits together get half the
 * model's share of the false alarms. */
static double evidence_of(const finding *self, const lr_pair_probe *probe)
{
    double windows =
        (double)lr_window_count(self->look->view->samples, lr_range_length(probe->windows[0]));
    double models = probe->bit_mask ? 2 * probe->target->info.value_bits : 1;
    return lr_normal_evidence(sqrt(probe->z_squared),
                              windows * (windows + 1) * (double)self->widths * models);
}

/* The probe of this subkey that has most evidence, or SIZE_MAX if it has none. */
static size_t best_probe(const finding *self, const lr_target *target, size_t subkey)
{
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < self->count; i++) {
        if (self->probes[i].target == target && self->probes[i].subkey == subkey &&
            (best == SIZE_MAX || self->evidence[i] > self->evidence[best])) {
            best = i;
        }
    }
    return best;
}

static bool is_missing(const finding *self, size_t index)
{
    return self->evidence[best_probe(self, self->probes[index].target,
                                     self->probes[index].subkey)] < ACCEPTED;
}

/* All of a target's subkeys together, or its best alone. */
static double evidence_for(const finding *self, const lr_target *target)
{
    double sum = 0, greatest = 0;
    size_t count = 0;
    for (size_t subkey = 0; subkey < target->info.subkeys; subkey++) {
        size_t best = best_probe(self, target, subkey);
        if (best != SIZE_MAX) {
            sum += self->evidence[best];
            greatest = fmax(greatest, self->evidence[best]);
            count++;
        }
    }
    return count ? fmax(lr_combined_evidence(sum, count), greatest - log2((double)count)) - 1 : 0;
}

static size_t rows_held(const finding *self, size_t probes, const lr_pair_scan *scan)
{
    return lr_min(lr_range_length(scan->rows), lr_memory_limit(self->look->resources) / 2 /
                                                   lr_pair_scan_row_bytes(scan, probes));
}

/* As many traces as the memory holds, and as a few readings of the budget allow. */
static void limit_rows(const finding *self, size_t probes, lr_pair_scan *scan)
{
    const lr_look *look = self->look;
    double read =
        fmax(look->budget / 4 / (double)lr_range_length(look->view->samples), FEWEST_ROWS);
    scan->rows.end = scan->rows.begin + (size_t)fmin((double)rows_held(self, probes, scan), read);
}

/* Tries narrower windows within and around a probe's. */
static lr_status refine(const finding *self, lr_pair_probe *probe, lr_error *error)
{
    const lr_view *view = self->look->view;
    size_t widest = lr_range_length(probe->windows[0]);
    lr_pair_scan scan = {view->set.traces, .tile = LR_PAIR_TILE, .band = SIZE_MAX};
    for (scan.width = widest / 2; scan.width > 0; scan.width /= 2) {
        for (size_t side = 0; side < 2; side++) {
            lr_range window = probe->windows[side];
            scan.regions[side] =
                (lr_range){window.begin - lr_min(scan.width, window.begin - view->samples.begin),
                           lr_min(window.end + scan.width, view->samples.end)};
        }
        scan.rows = view->traces;
        limit_rows(self, 1, &scan);
        lr_pair_probe narrower = *probe;
        LR_TRY(lr_scan_pairs(&scan, &narrower, 1, self->look->resources, error));
        if (narrower.z_squared > probe->z_squared) {
            *probe = narrower;
        } else if (2 * scan.width < lr_range_length(probe->windows[0])) {
            break; /* two halvings have gained nothing */
        }
    }
    return LR_OK;
}

/* Rank 0 decides, as libm may round otherwise on another node. */
static lr_status agreed_evidence(const finding *self, const lr_pair_probe *probe, double *evidence,
                                 lr_error *error)
{
    *evidence = evidence_of(self, probe);
    return lr_team_broadcast(self->look->resources, evidence, sizeof *evidence, error);
}

static lr_status follow_up(finding *self, size_t index, lr_pair_probe found, lr_error *error)
{
    double evidence;
    LR_TRY(agreed_evidence(self, &found, &evidence, error));
    if (evidence < WORTH_A_LOOK) {
        return LR_OK;
    }
    LR_TRY(refine(self, &found, error));
    LR_TRY(lr_confirm_pair(self->look->view, self->multiplicity, &found, self->look->resources,
                           error));
    LR_TRY(agreed_evidence(self, &found, &evidence, error));
    if (evidence > self->evidence[index]) {
        self->evidence[index] = evidence;
        self->probes[index] = found;
    }
    return LR_OK;
}

/* Fits the scan into the allowance: by fewer traces, and then by leaving out distant pairs. Returns
 * how far apart two windows may then be, in samples; or 0 if no scan fits. */
static size_t plan(const finding *self, size_t probes, double allowance, lr_pair_scan *scan)
{
    limit_rows(self, probes, scan);
    double rows = (double)lr_range_length(scan->rows), whole = lr_pair_scan_cost(scan, probes);
    if (rows < fmin((double)lr_range_length(self->look->view->traces), FEWEST_ROWS / 8.0)) {
        return 0; /* too little memory */
    }
    double affordable = floor(rows * allowance / whole);
    scan->rows.end = scan->rows.begin + (size_t)fmin(rows, fmax(affordable, FEWEST_ROWS));
    if (affordable >= (double)lr_range_length(scan->rows)) {
        return SIZE_MAX;
    }
    size_t windows = lr_window_count(scan->regions[0], scan->width);
    for (; scan->tile >= NARROWEST_TILE; scan->tile /= 2) {
        size_t tiles = lr_divide_up(windows, scan->tile);
        for (scan->band = 1; scan->band < tiles && lr_pair_scan_cost(scan, probes) <= allowance;) {
            scan->band++;
        }
        if (--scan->band > 0) {
            return scan->band * (windows / tiles) * lr_window_stride(scan->width);
        }
    }
    return 0;
}

/* Shares most often lie close together, so near pairs of single samples are scanned whatever the
 * budget: on all the traces that the memory holds, if the user asked for the second order. `done`
 * is the last scan of single samples, which reached so far. Returns false if that has covered them.
 */
static bool plan_near_pairs(const finding *self, size_t probes, lr_range done, size_t reached,
                            lr_pair_scan *scan)
{
    size_t distance = lr_default_pair_distance(lr_range_length(scan->regions[0]));
    scan->tile = NARROWEST_TILE;
    scan->band = lr_divide_up(distance, NARROWEST_TILE);
    size_t rows = rows_held(self, probes, scan);
    rows = self->look->setups[0]->role == LR_ASKED_FOR ? rows : lr_min(rows, FEWEST_ROWS);
    scan->rows.end = scan->rows.begin + rows;
    return self->look->only_repairs && rows > 1 &&
           (reached < distance || scan->rows.end > done.end);
}

/* What the scans of one round have left out. */
typedef struct {
    size_t width, distance; /* the widest windows of which not all pairs were scanned; or 0 */
    size_t traces;          /* the fewest that a scan took */
} gaps;

static void note_gaps(const finding *self, gaps left)
{
    lr_search_log *log = self->look->log;
    const char *why = log->effort == LR_SEARCH_QUICK
                          ? "over the memory, or the budget of --search quick"
                          : "over the memory or the budget";
    lr_sentence line = {""};
    if (left.width) {
        lr_sentence_append(&line, "pairs of windows of %zu sample%s or fewer", left.width,
                           lr_plural(left.width));
        if (left.distance) {
            lr_sentence_append(
                &line, " that lie over %zu apart, and of the narrower ones nearer pairs too",
                left.distance);
        }
        lr_sentence_append(&line, ": %s. Narrow --samples", why);
        lr_search_not_tried(log, line.text);
    }
    if (left.traces < lr_range_length(self->look->view->traces)) {
        line = (lr_sentence){""};
        lr_sentence_append(&line, "some pairs on more than the first %zu traces: %s", left.traces,
                           why);
        lr_search_not_tried(log, line.text);
    }
    log->pairs_left_out |= *line.text != 0;
}

/* Whether a subkey of the certain target has been found by one bit, and not by the model. */
static bool needs_bits(const finding *self)
{
    bool needed = false;
    for (size_t i = 0; i < self->count; i++) {
        needed |= self->probes[i].target == self->certain && self->probes[i].bit_mask &&
                  !is_missing(self, i) &&
                  best_probe(self, self->certain, self->probes[i].subkey) == i;
    }
    return needed;
}

/* Whether the certain target lacks probes: for some of its subkeys, or for their bits. */
static bool needs_another_round(const finding *self)
{
    return self->certain &&
           (self->certain != self->probes->target || (!self->all_bits && needs_bits(self)));
}

/* The probes that a scan still has to look for. */
typedef struct {
    size_t count, indices[MOST_PROBES];
    lr_pair_probe probes[MOST_PROBES];
} wanted;

static bool list_wanted(const finding *self, wanted *list)
{
    list->count = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (is_missing(self, i) && (!self->certain || self->probes[i].target == self->certain)) {
            list->indices[list->count] = i;
            list->probes[list->count++] = self->probes[i];
        }
    }
    return list->count > 0;
}

/* `left` is the round's budget, in multiplications. */
static lr_status run_scan(finding *self, const lr_pair_scan *scan, wanted *list, double *left,
                          lr_error *error)
{
    const lr_look *look = self->look;
    double cost = lr_pair_scan_cost(scan, list->count);
    *left -= cost;
    *look->spent += cost / PRODUCTS_IN_A_READING;
    LR_TRY(lr_scan_pairs(scan, list->probes, list->count, look->resources, error));
    for (size_t i = 0; i < list->count; i++) {
        LR_TRY(follow_up(self, list->indices[i], list->probes[i], error));
    }
    for (size_t i = 0; i < self->count && !self->certain; i++) {
        bool certain = evidence_for(self, self->probes[i].target) >= CERTAIN;
        LR_TRY(lr_team_broadcast(look->resources, &certain, sizeof certain, error));
        self->certain = certain ? self->probes[i].target : NULL;
        *left += certain ? look->budget * PRODUCTS_IN_A_READING * (RAISE - 1) : 0;
    }
    return LR_OK;
}

/* One round over all widths. It ends early if another is needed. */
static lr_status scan_widths(finding *self, lr_error *error)
{
    const lr_view *view = self->look->view;
    double left = self->look->budget * PRODUCTS_IN_A_READING * (self->certain ? RAISE : 1);
    gaps missed = {.traces = SIZE_MAX};
    const lr_pair_scan whole = {view->set.traces, view->traces, {view->samples, view->samples}, 1,
                                LR_PAIR_TILE,     SIZE_MAX};
    lr_pair_scan scan = whole, near = whole;
    size_t distance = 0;
    wanted list;
    for (size_t width = (size_t)1 << (self->widths - 1); width > 0; width /= 2) {
        if (!list_wanted(self, &list)) {
            return LR_OK;
        }
        scan = whole;
        scan.width = width;
        distance = plan(self, list.count, width > 1 ? left / 2 : left, &scan);
        if (distance != SIZE_MAX && !missed.width) {
            missed = (gaps){width, distance, missed.traces};
        }
        if (distance == 0) {
            continue;
        }
        missed.traces = lr_min(missed.traces, lr_range_length(scan.rows));
        LR_TRY(run_scan(self, &scan, &list, &left, error));
        if (needs_another_round(self)) {
            return LR_OK;
        }
    }
    if (list_wanted(self, &list) && plan_near_pairs(self, list.count, scan.rows, distance, &near)) {
        LR_TRY(run_scan(self, &near, &list, &left, error));
    }
    if (!needs_another_round(self)) {
        note_gaps(self, missed);
    }
    return LR_OK;
}

static lr_prospect prospect_of(const finding *self, const lr_target *target)
{
    lr_prospect prospect = {.surveyed = true};
    for (size_t subkey = 0; subkey < target->info.subkeys; subkey++) {
        size_t best = best_probe(self, target, subkey);
        if (best != SIZE_MAX && self->evidence[best] >= ACCEPTED) {
            const lr_pair_probe *probe = &self->probes[best];
            lr_range *windows = prospect.shares.windows[prospect.shares.count++];
            windows[0] = probe->windows[0];
            windows[1] = probe->windows[1];
            prospect.sample = lr_view_recorded_samples(self->look->view, windows[1].begin).first;
        }
    }
    prospect.promise = prospect.evidence = prospect.shares.count ? evidence_for(self, target) : 0;
    return prospect;
}

static lr_status find(finding *self, lr_prospect *prospects, lr_error *error)
{
    const lr_look *look = self->look;
    lr_repeats repeats;
    LR_TRY(lr_repeats_estimate(&look->view->set, look->view->traces, &repeats, error));
    self->multiplicity = repeats.multiplicity;
    for (size_t i = 0; i < look->count; i++) {
        if (i == 0 || look->setups[i]->target != look->setups[i - 1]->target) {
            LR_TRY(add_probes(self, look->setups[i]->target,
                              i ? SAMPLED_SUBKEYS : LR_SUBKEYS_AT_ONCE, error));
            bool affordable = i == 0 || look->log->effort == LR_SEARCH_FULL;
            LR_TRY(affordable ? add_bit_probes(self, i, false, error) : LR_OK);
        }
    }
    LR_TRY(scan_widths(self, error));
    while (needs_another_round(self)) {
        size_t setup = 0;
        while (look->setups[setup]->target != self->certain) {
            setup++;
        }
        self->all_bits = needs_bits(self);
        self->count = 0;
        LR_TRY(add_probes(self, self->certain, LR_SUBKEYS_AT_ONCE, error));
        LR_TRY(add_bit_probes(self, setup, self->all_bits, error));
        LR_TRY(scan_widths(self, error));
    }
    for (size_t i = 0; i < look->count; i++) {
        prospects[i] = prospect_of(self, look->setups[i]->target);
    }
    return LR_OK;
}

lr_status lr_find_shares(const lr_key *key, const lr_look *look, lr_prospect *prospects,
                         lr_error *error)
{
    size_t widest = lr_min(lr_range_length(look->view->samples) / FEWEST_WINDOWS, WIDEST_WINDOW);
    /* Following up a pair reads a few samples of every trace, a dozen times over. From a file, each
     * such reading costs nearly as much as the whole traces. */
    lr_view held = *look->view;
    lr_look at_held = *look;
    held.copy = NULL;
    at_held.view = &held;
    /* The memory decides which scans run, and a team must run the same ones. */
    lr_resources agreed = lr_copy_resources(look->resources);
    agreed.memory = lr_memory_limit(look->resources);
    LR_TRY(lr_team_least(look->resources, &agreed.memory, error));
    at_held.resources = &agreed;
    finding self = {key, &at_held, .widths = lr_max(1, lr_bit_length(widest))};
    lr_status status = lr_view_keep_copy(&held, look->resources, error);
    if (status == LR_OK) {
        status = find(&self, prospects, error);
    }
    free(held.copy);
    return status;
}
