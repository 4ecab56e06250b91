/* Chooses how to rank a key, and checks the gap before anything is returned. */
#include <leakrank/rank.h>

#include "base/error.h"
#include "rank/costs.h"
#include "rank/count.h"
#include "rank/esrank.h"
#include "rank/forecast.h"
#include "rank/histogram.h"
#include "rank/lumps.h"
#include "rank/tilted.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Ranks up to 2 to this power are counted exactly: no merge has more pairs than the rank. */
#define EXACT_BITS 12

/* Of the gap; the rest is kept for outward rounding. */
#define THINNING_SHARE 0.99

/* Here the two convolutions take about as long, for 256 to 4,096 columns. The direct one then grows
 * as the cube of the rows. */
#define LONG_KEY_ROWS 33

typedef struct {
    lr_count keys;
    double roundings;
} product;

static const product empty_product = {{1, 1, 0}, 0};

static void multiply(product *p, size_t length)
{
    p->keys = lr_count_multiply(p->keys, lr_count_of(length));
    p->roundings += (length & (length - 1)) != 0; /* a power of two rounds nothing */
}

static lr_rank_bounds bounds_of(product rank)
{
    return (lr_rank_bounds){.log2_lower = lr_count_log2_down(rank.keys, rank.roundings),
                            .log2_upper = lr_count_log2_up(rank.keys, rank.roundings),
                            .method = LR_RANK_EXACT};
}

static lr_rank_bounds whole_space(const lr_score_table *table)
{
    product all = empty_product;
    for (size_t r = 0; r < table->row_count; r++) {
        multiply(&all, table->rows[r].length);
    }
    return bounds_of(all);
}

static product keys_kept(const lr_costs *costs)
{
    product kept = empty_product;
    for (size_t r = 0; r < costs->row_count; r++) {
        if (costs->rows[r].length == 0) {
            return (product){lr_count_of(0), 0};
        }
        multiply(&kept, costs->rows[r].length);
    }
    return kept;
}

static lr_rank_bounds rank_impossible_key(const lr_score_table *table, const lr_costs *costs)
{
    lr_rank_bounds bounds = whole_space(table);
    product possible = keys_kept(costs);
    lr_count best_case = lr_count_add(possible.keys, lr_count_of(1));
    bounds.log2_best_case =
        fmin(lr_count_log2_down(best_case, possible.roundings + 1), bounds.log2_lower);
    return bounds;
}

/* One key's costs, and what is known of them so far. */
typedef struct {
    lr_costs *costs;
    lr_workspace *workspace;
    bool tried_tilting;
    lr_tilted_result tilted;
} ranker;

static lr_status try_tilting(ranker *r, double bits, bool patient, lr_rank_bounds *bounds,
                             bool *proved)
{
    lr_tilted_goal goal = {bits, EXACT_BITS, patient};
    r->tried_tilting = true;
    LR_TRY(lr_tilted_refine(r->costs, goal, r->workspace, &r->tilted));
    *bounds = r->tilted.bounds;
    *proved = r->tilted.proved;
    return LR_OK;
}

/* Cheapest first. Ties defeat a convolution, but leave ESrank few stairs. Costs that lie in lumps
 * defeat it only until the bins are fine enough. */
static lr_status estimate_by_any(ranker *r, double bits, lr_rank_bounds *bounds)
{
    const lr_costs *costs = r->costs;
    lr_workspace *workspace = r->workspace;
    bool proved = false;
    if (costs->row_count >= LONG_KEY_ROWS) {
        LR_TRY(try_tilting(r, bits, false, bounds, &proved));
    } else {
        LR_TRY(lr_histogram_refine(costs, bits, EXACT_BITS, workspace, bounds, &proved));
    }
    if (!proved) {
        LR_TRY(lr_esrank_briefly(costs, THINNING_SHARE * bits, workspace, bounds, &proved));
    }
    if (!proved && (!r->tried_tilting || r->tilted.stalled)) {
        lr_close_up_lumps(r->costs);
        LR_TRY(try_tilting(r, bits, true, bounds, &proved));
    }
    return proved ? LR_OK : lr_esrank_at_length(costs, THINNING_SHARE * bits, workspace, bounds);
}

static lr_status estimate(ranker *r, double bits, lr_rank_method method, lr_rank_bounds *bounds)
{
    /* ESrank counts two rows exactly, in less time than a histogram takes. */
    if (method == LR_RANK_AUTO && r->costs->row_count > 2) {
        return estimate_by_any(r, bits, bounds);
    }
    if (method != LR_RANK_HISTOGRAM) {
        return lr_esrank(r->costs, THINNING_SHARE * bits, r->workspace, bounds);
    }
    bool proved;
    LR_TRY(lr_histogram_refine(r->costs, bits, EXACT_BITS, r->workspace, bounds, &proved));
    return proved ? LR_OK
                  : LR_FAIL(r->workspace->error, LR_BAD_INPUT,
                            "too many keys tie or lie close for a histogram, or it is too large");
}

static lr_status rank_costs(ranker *r, double bits, lr_rank_method method, lr_rank_bounds *bounds)
{
    const lr_costs *costs = r->costs;
    lr_rank_bounds kept = bounds_of(keys_kept(costs));
    if (costs->tied == 0) {
        *bounds = kept; /* all of them tie with the key, and none is likelier */
        return LR_OK;
    }
    if (method != LR_RANK_EXACT) {
        LR_TRY(estimate(r, bits, method, bounds));
        /* With a wide gap, the lower bound alone does not show that counting is cheap. */
        if (bounds->log2_lower <= EXACT_BITS && bounds->log2_upper > EXACT_BITS + 1) {
            LR_TRY(estimate(r, 1, LR_RANK_AUTO, bounds));
        }
    }
    if (method == LR_RANK_EXACT || bounds->log2_lower <= EXACT_BITS) {
        LR_TRY(lr_esrank(costs, 0, r->workspace, bounds));
    }
    bounds->log2_upper = fmin(bounds->log2_upper, kept.log2_upper);
    return LR_OK;
}

lr_rank_options lr_rank_defaults(void)
{
    return (lr_rank_options){.bits = 1};
}

const char *lr_rank_method_name(lr_rank_method method)
{
    static const char *const names[] = {"auto", "esrank", "histogram", "exact", "tilted"};
    return (unsigned)method <= LR_RANK_TILTED ? names[method] : "unknown";
}

static lr_rank_method method_of(const lr_rank_options *options)
{
    if (options->method != LR_RANK_AUTO) {
        return options->method;
    }
    return options->gamma != 0 ? LR_RANK_ESRANK : options->bins ? LR_RANK_HISTOGRAM : LR_RANK_AUTO;
}

lr_status lr_rank_check_options(const lr_rank_options *options, lr_error *error)
{
    lr_rank_method method = method_of(options);
    if ((unsigned)method > LR_RANK_EXACT) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%d is not a method of ranking", (int)method);
    }
    if (!isfinite(options->bits) || options->bits <= 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "bits is %g, but must be a finite number above 0",
                       options->bits);
    }
    if (options->gamma != 0 && !(isfinite(options->gamma) && options->gamma > 1)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "gamma is %g, but must be a finite number above 1",
                       options->gamma);
    }
    if (options->bins > LR_RANK_MAX_BINS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%zu bins are more than the limit of %zu",
                       options->bins, LR_RANK_MAX_BINS);
    }
    if (options->gamma != 0 && method != LR_RANK_ESRANK) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "gamma belongs to the method esrank, not to %s",
                       lr_rank_method_name(method));
    }
    if (options->bins && method != LR_RANK_HISTOGRAM) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "bins belong to the method histogram, not to %s",
                       lr_rank_method_name(method));
    }
    return LR_OK;
}

/* Infinite where no gap is promised, or where the count is exact. */
static double promised_gap(const lr_rank_options *options, size_t rows)
{
    if (options->bins || options->method == LR_RANK_EXACT || (options->gamma != 0 && rows == 1)) {
        return INFINITY;
    }
    return options->gamma != 0 ? (double)(2 * rows - 2) * log2(options->gamma) : options->bits;
}

static void explain_failure(const lr_rank_options *options, double bits, lr_error *error)
{
    if (options->bins) {
        lr_error_prefix(error, "cannot rank with %zu bins", options->bins);
    } else if (isinf(bits)) {
        lr_error_prefix(error, "cannot count the rank exactly");
    } else {
        lr_error_prefix(error, "cannot bound the rank to within %g bits", bits);
    }
}

/* Adds to a refusal the gap that `auto` can meet, if one is found. */
static void suggest_gap(ranker *r, lr_error *error)
{
    /* A method that fails here leaves its gap as it was. */
    lr_error ignored;
    lr_workspace quiet = *r->workspace;
    quiet.error = &ignored;
    double by_esrank = INFINITY;
    (void)lr_forecast_finest_gap(r->costs, &quiet, &by_esrank);
    if (!r->tried_tilting) {
        (void)lr_tilted_refine(r->costs, (lr_tilted_goal){0}, &quiet, &r->tilted);
    }
    /* Both are estimates, and one digit may round down by a third. */
    double gap = 2 * fmin(by_esrank, r->tilted.finest_gap);
    if (isfinite(gap)) {
        size_t length = strlen(error->message);
        snprintf(error->message + length, sizeof error->message - length,
                 gap < 9 ? "; the method auto can meet about %.1g bits"
                         : "; the method auto can meet about %.0f bits",
                 gap);
    }
}

lr_status lr_rank(const lr_score_table *table, const size_t *key, const lr_rank_options *options,
                  const lr_resources *resources, lr_rank_bounds *bounds, lr_error *error)
{
    LR_TRY(lr_rank_check_options(options, error));
    lr_workspace workspace = lr_workspace_open(resources, error);
    lr_costs costs;
    LR_TRY(lr_costs_from_scores(table, key, options->bins, &workspace, &costs));
    double bits = promised_gap(options, table->row_count);
    ranker r = {.costs = &costs, .workspace = &workspace, .tilted.finest_gap = INFINITY};
    lr_rank_bounds found;
    lr_status status = LR_OK;
    if (costs.impossible_key) {
        found = rank_impossible_key(table, &costs);
    } else if (options->bins) {
        status = lr_histogram_count(&costs, &workspace, &found);
    } else {
        status = rank_costs(&r, bits, method_of(options), &found);
    }

    if (status == LR_OK && found.log2_upper - found.log2_lower > bits) {
        status = LR_FAIL(error, LR_BAD_INPUT, "rounding alone is wider than that");
    }
    if (status == LR_OK) {
        *bounds = found;
    } else if (status != LR_INTERRUPTED) {
        explain_failure(options, bits, error);
        if (error && !options->bins && !costs.impossible_key && costs.tied > 0) {
            suggest_gap(&r, error);
        }
    }
    lr_costs_free(&costs, &workspace);
    return status;
}
