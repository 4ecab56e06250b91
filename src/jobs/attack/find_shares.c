/* Wide windows come first, as they are few and show wide or distant shares. Narrower ones follow
 * for the subkeys that are still missing, as far as the budget goes.
 *
 * The key picks each pair among many, so on noise too the attack on that pair would put the key
 * first. A pair is therefore handed on only if chance does not explain it. */
#include "jobs/attack/find_shares.h"

#include "attacks/distinguishers.h"
#include "attacks/pair_scan.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stats/chance.h"

#include <math.h>
#include <stdlib.h>

enum {
    PRODUCTS_IN_A_READING =
        256,             /* multiplications in the time that the search's budget counts as 1 */
    FEWEST_WINDOWS = 16, /* the widest window fits so many times into the trace */
    WIDEST_WINDOW = 1024,
    NARROWEST_TILE = 24,
    /* Rather than leave pairs out, a scan takes as few traces as this. They show a correlation of
     * 0.07, which is that of shares with a ratio of signal to noise of 1/4. */
    FEWEST_ROWS = 8192,
    /* Masking covers every subkey, so a few tell whether another target is worth a scan. */
    SAMPLED_SUBKEYS = 4,
    MOST_PROBES = LR_MAX_SUBKEYS + SAMPLED_SUBKEYS * LR_MOST_SETUPS,
    /* Evidence, in bits. */
    WORTH_A_LOOK = 1,
    ACCEPTED = 7, /* noise gives so much to one subkey in 128 */
    CERTAIN = 20, /* of a target's subkeys together: the budget is then raised, and is all for it */
    RAISE = 4,
};

typedef struct {
    const lr_key *key;
    const lr_look *look;
    size_t widths; /* that there are, each twice the next */
    size_t count;
    lr_pair_probe probes[MOST_PROBES];
    double evidence[MOST_PROBES]; /* 0 until the wrong guesses have confirmed it */
    const lr_target *certain;
} finding;

static lr_status add_probes(finding *self, const lr_target *target, size_t most, lr_error *error)
{
    const lr_view *view = self->look->view;
    lr_selection selection;
    lr_true_key key;
    LR_TRY(lr_select(&view->set, target, view->traces, view->samples, &selection, error));
    LR_TRY(lr_select_key(&view->set, target, view->traces, self->key, &key, error));
    size_t count = lr_min(most, target->info.subkeys);
    for (size_t i = 0; i < count; i++) {
        size_t subkey = lr_even_part(target->info.subkeys, count, i).end - 1;
        self->evidence[self->count] = 0;
        self->probes[self->count++] =
            (lr_pair_probe){target, selection.texts, subkey, .guess = key.subkeys[subkey]};
    }
    return LR_OK;
}

/* It counts all pairs of that width as tests, and every width. */
static double evidence_of(const finding *self, const lr_pair_probe *probe)
{
    double windows =
        (double)lr_window_count(self->look->view->samples, lr_range_length(probe->windows[0]));
    return lr_normal_evidence(sqrt(probe->z_squared),
                              windows * (windows + 1) * (double)self->widths);
}

/* All of a target's subkeys together, or its best alone. */
static double evidence_for(const finding *self, const lr_target *target)
{
    double sum = 0, greatest = 0;
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->probes[i].target == target) {
            sum += self->evidence[i];
            greatest = fmax(greatest, self->evidence[i]);
            count++;
        }
    }
    return count ? fmax(lr_combined_evidence(sum, count), greatest - log2((double)count)) - 1 : 0;
}

/* As many traces as the memory holds, and as a few readings of the budget allow. */
static void limit_rows(const finding *self, size_t probes, lr_pair_scan *scan)
{
    const lr_look *look = self->look;
    size_t held = lr_memory_limit(look->resources) / 2 / lr_pair_scan_row_bytes(scan, probes);
    double read =
        fmax(look->budget / 4 / (double)lr_range_length(look->view->samples), FEWEST_ROWS);
    scan->rows.end =
        scan->rows.begin + (size_t)fmin((double)lr_min(lr_range_length(scan->rows), held), read);
}

/* Tries narrower windows within and around a probe's. */
static lr_status refine(const finding *self, lr_pair_probe *probe, lr_error *error)
{
    const lr_view *view = self->look->view;
    size_t widest = lr_range_length(probe->windows[0]);
    lr_pair_scan scan = {view->set.traces, .tile = LR_WIDEST_PAIR_TILE, .band = SIZE_MAX};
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

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A text that leaks or repeats raises every guess. So the true one is measured against the others'
 * median, or by how far it lies above the best of them. */
static double against_wrong_guesses(const double *correlations, size_t guesses, size_t truth,
                                    size_t traces)
{
    static const double MEDIAN_OF_A_SQUARE = 0.455; /* of a standard normal */
    double others[LR_MAX_GUESSES] = {0};
    for (size_t guess = 0, count = 0; guess < guesses; guess++) {
        if (guess != truth) {
            others[count++] = correlations[guess] * correlations[guess] * (double)traces;
        }
    }
    qsort(others, guesses - 1, sizeof *others, compare_doubles);
    double own = correlations[truth] * correlations[truth] * (double)traces;
    double inflation = others[(guesses - 1) / 2] / MEDIAN_OF_A_SQUARE;
    return fmax(own / fmax(inflation, 1), own - others[guesses - 2]);
}

/* Scores every guess on the probe's one product, over all the traces. */
static lr_status confirm(const finding *self, lr_pair_probe *probe, lr_error *error)
{
    const lr_resources *resources = self->look->resources;
    lr_shares one = {1, {{probe->windows[0], probe->windows[1]}}};
    size_t traces = lr_range_length(self->look->view->traces),
           guesses = probe->target->info.guesses;
    lr_scores scores = {0};
    lr_view *product;
    lr_status status = lr_view_of_shares(self->look->view, &one, resources, &product, error);
    if (status == LR_OK) {
        lr_scoring_job job = {
            {product->set.traces, probe->texts, product->traces, product->samples},
            probe->target,
            .scoring = {.lra_degree = 1, .window = LR_DEFAULT_WINDOW},
            .points = &traces,
            .point_count = 1,
            .resources = resources};
        status = lr_score_choice(&job, &(lr_choice){{&lr_cpa}, 1}, &scores, error);
    }
    if (status == LR_OK) {
        probe->z_squared = against_wrong_guesses(scores.statistic + probe->subkey * guesses,
                                                 guesses, probe->guess, traces);
    }
    lr_scores_free(&scores);
    lr_view_close(product);
    return status;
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
    LR_TRY(confirm(self, &found, error));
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

/* One round over all widths. It ends early if a target that has only some of its subkeys among the
 * probes becomes certain. */
static lr_status scan_widths(finding *self, lr_error *error)
{
    const lr_look *look = self->look;
    const lr_view *view = look->view;
    double left = look->budget * PRODUCTS_IN_A_READING * (self->certain ? RAISE : 1);
    gaps missed = {.traces = SIZE_MAX};
    for (size_t width = (size_t)1 << (self->widths - 1); width > 0; width /= 2) {
        lr_pair_probe missing[MOST_PROBES];
        size_t indices[MOST_PROBES], count = 0;
        for (size_t i = 0; i < self->count; i++) {
            if (self->evidence[i] < ACCEPTED &&
                (!self->certain || self->probes[i].target == self->certain)) {
                indices[count] = i;
                missing[count++] = self->probes[i];
            }
        }
        if (count == 0) {
            return LR_OK;
        }
        lr_pair_scan scan = {
            view->set.traces,    view->traces, {view->samples, view->samples}, width,
            LR_WIDEST_PAIR_TILE, SIZE_MAX};
        size_t distance = plan(self, count, width > 1 ? left / 2 : left, &scan);
        if (distance != SIZE_MAX && !missed.width) {
            missed = (gaps){width, distance, missed.traces};
        }
        if (distance == 0) {
            continue;
        }
        missed.traces = lr_min(missed.traces, lr_range_length(scan.rows));
        double cost = lr_pair_scan_cost(&scan, count);
        left -= cost;
        *look->spent += cost / PRODUCTS_IN_A_READING;
        LR_TRY(lr_scan_pairs(&scan, missing, count, look->resources, error));
        for (size_t i = 0; i < count; i++) {
            LR_TRY(follow_up(self, indices[i], missing[i], error));
        }
        for (size_t i = 0; i < self->count && !self->certain; i++) {
            bool certain = evidence_for(self, self->probes[i].target) >= CERTAIN;
            LR_TRY(lr_team_broadcast(look->resources, &certain, sizeof certain, error));
            self->certain = certain ? self->probes[i].target : NULL;
            left += certain ? look->budget * PRODUCTS_IN_A_READING * (RAISE - 1) : 0;
        }
        if (self->certain && self->certain != self->probes->target) {
            return LR_OK;
        }
    }
    note_gaps(self, missed);
    return LR_OK;
}

static lr_prospect prospect_of(const finding *self, const lr_target *target)
{
    lr_prospect prospect = {.surveyed = true};
    for (size_t i = 0; i < self->count; i++) {
        const lr_pair_probe *probe = &self->probes[i];
        if (probe->target == target && self->evidence[i] >= ACCEPTED) {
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
    for (size_t i = 0; i < look->count; i++) {
        if (i == 0 || look->setups[i]->target != look->setups[i - 1]->target) {
            LR_TRY(add_probes(self, look->setups[i]->target, i ? SAMPLED_SUBKEYS : LR_MAX_SUBKEYS,
                              error));
        }
    }
    LR_TRY(scan_widths(self, error));
    if (self->certain && self->certain != self->probes->target) {
        self->count = 0;
        LR_TRY(add_probes(self, self->certain, LR_MAX_SUBKEYS, error));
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
    finding self = {key, look, .widths = lr_max(1, lr_bit_length(widest))};
    return find(&self, prospects, error);
}
