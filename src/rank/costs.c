#include "rank/costs.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "rank/score.h"

#include <float.h>
#include <math.h>

#define KEY_COST_BITS 61

/* A cost in floating point is within 2^-50 of its true value, relatively, so two keys' sums can
 * swap only within 2^-49. Half of this margin is the methods' slack. The rest keeps ties that the
 * caller's rounding parted, such as 0.1 + 0.2 and 0.3. */
#define TIE_BITS 44

/* A fixed-point cost is the real one times all three, each a power of two. */
typedef struct {
    double shrink;        /* applied before subtracting, where the key's cost would overflow */
    double first, second; /* two factors, as one cannot lift a subnormal cost to 2^60 */
} cost_scale;

static lr_status check_shape(const lr_score_table *table, const size_t *key, lr_error *error)
{
    LR_TRY(lr_check_kind_and_rows(table->kind, table->row_count, error));
    for (size_t r = 0; r < table->row_count; r++) {
        if (key[r] >= table->rows[r].length) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "the key is at row %zu, column %zu, but that row has %zu scores", r,
                           key[r], table->rows[r].length);
        }
    }
    return LR_OK;
}

static lr_status check_scores(const lr_score_table *table, size_t r, lr_error *error)
{
    for (size_t column = 0; column < table->rows[r].length; column++) {
        const char *fault = lr_score_fault(table->kind, table->rows[r].scores[column]);
        if (fault) {
            return LR_FAIL(error, LR_BAD_INPUT, "row %zu, column %zu is %s", r, column, fault);
        }
    }
    return LR_OK;
}

/* The likeliest score, or NaN if the row holds one. Separate lanes, so that no comparison waits for
 * the one before. */
static double best_score(lr_score_row row, double sign)
{
    enum { LANES = 4 };
    double least[LANES] = {INFINITY, INFINITY, INFINITY, INFINITY};
    size_t column = 0;
    for (; column + LANES <= row.length; column += LANES) {
        const double *scores = row.scores + column;
        if (isunordered(scores[0], scores[1]) || isunordered(scores[2], scores[3])) {
            return NAN;
        }
        for (size_t lane = 0; lane < LANES; lane++) {
            double value = sign * scores[lane];
            least[lane] = least[lane] < value ? least[lane] : value;
        }
    }
    for (; column < row.length; column++) {
        if (isnan(row.scores[column])) {
            return NAN;
        }
        least[0] = fmin(least[0], sign * row.scores[column]);
    }
    return sign * fmin(fmin(least[0], least[1]), fmin(least[2], least[3]));
}

static lr_status find_best_scores(const lr_score_table *table, double *best, lr_error *error)
{
    for (size_t r = 0; r < table->row_count; r++) {
        best[r] = best_score(table->rows[r], lr_score_direction(table->kind));
        if (table->kind == LR_PROBABILITIES || !isfinite(best[r])) {
            LR_TRY(check_scores(table, r, error));
        }
    }
    return LR_OK;
}

/* The error is small beside the cost itself, however close the score is to the best. */
static inline double real_cost(lr_score_kind kind, double score, double best, double shrink)
{
    if (kind != LR_PROBABILITIES) {
        return fabs(score * shrink - best * shrink);
    }
    double excess = (best - score) / fabs(score); /* a probability may be -0 */
    return excess < INFINITY ? log1p(excess) : log(best) - log(score);
}

static double real_key_cost(const lr_score_table *table, const size_t *key, const double *best,
                            double shrink)
{
    double sum = 0;
    for (size_t r = 0; r < table->row_count; r++) {
        sum += real_cost(table->kind, table->rows[r].scores[key[r]], best[r], shrink);
    }
    return sum;
}

static cost_scale scale_to_key(const lr_score_table *table, const size_t *key, const double *best)
{
    double shrink = real_key_cost(table, key, best, 1) < DBL_MAX / 2 ? 1 : 0x1p-32;
    int exponent; /* where the key costs 0, any cost above that must be out of reach */
    frexp(fmax(real_key_cost(table, key, best, shrink), DBL_TRUE_MIN), &exponent);
    int lift = KEY_COST_BITS - exponent;
    return (cost_scale){shrink, ldexp(1, lift / 2), ldexp(1, lift - lift / 2)};
}

static inline double scaled_cost(lr_score_kind kind, double score, double best, cost_scale scale)
{
    return real_cost(kind, score, best, scale.shrink) * scale.first * scale.second;
}

static void place_key(const lr_score_table *table, const size_t *key, const double *best,
                      cost_scale scale, lr_costs *costs)
{
    lr_cost sum = 0;
    for (size_t r = 0; r < table->row_count; r++) {
        costs->key[r] =
            (lr_cost)scaled_cost(table->kind, table->rows[r].scores[key[r]], best[r], scale);
        sum += costs->key[r];
    }
    /* Rounding down loses under one unit a row. */
    lr_cost margin = sum == 0 ? 0 : (sum >> TIE_BITS) + (lr_cost)table->row_count;
    costs->tied = sum + margin;
    costs->likelier = sum - margin - 1;
    costs->slack = sum >> (TIE_BITS + 1);
}

static inline size_t convert_row(lr_score_kind kind, lr_score_row row, double best,
                                 cost_scale scale, lr_cost limit, lr_cost *kept)
{
    enum { BLOCK = 256 };
    double scaled[BLOCK], cap = 2 * (double)limit + 1; /* out of reach, yet below 2^63 */
    size_t length = 0;
    for (size_t begin = 0; begin < row.length; begin += BLOCK) {
        size_t count = lr_min(BLOCK, row.length - begin);
        /* Two loops, so that the compiler can vectorise the first. */
        for (size_t i = 0; i < count; i++) {
            double cost = scaled_cost(kind, row.scores[begin + i], best, scale);
            scaled[i] = cost < cap ? cost : cap;
        }
        for (size_t i = 0; i < count; i++) {
            lr_cost cost = (lr_cost)scaled[i];
            kept[length] = cost;
            length += cost <= limit;
        }
    }
    return length;
}

static lr_status convert_rows(const lr_score_table *table, const size_t *key, const double *best,
                              lr_workspace *workspace, lr_cost *kept, lr_costs *costs)
{
    cost_scale scale = scale_to_key(table, key, best);
    place_key(table, key, best, scale, costs);
    for (size_t r = 0; r < table->row_count; r++) {
        LR_TRY(lr_poll(workspace->resources, workspace->error));
        /* A constant kind gives each its own loop. Logarithms and costs convert alike. */
        size_t length =
            table->kind == LR_PROBABILITIES
                ? convert_row(LR_PROBABILITIES, table->rows[r], best[r], scale, costs->tied, kept)
                : convert_row(LR_COSTS, table->rows[r], best[r], scale, costs->tied, kept);
        costs->rows[r] = (lr_cost_row){kept, length};
        kept += length;
    }
    return LR_OK;
}

static double largest_cost(const lr_score_table *table, const double *best, double shrink)
{
    double largest = 0;
    for (size_t r = 0; r < table->row_count; r++) {
        for (size_t column = 0; column < table->rows[r].length; column++) {
            double score = table->rows[r].scores[column];
            if (!lr_score_is_impossible(table->kind, score)) {
                largest = fmax(largest, real_cost(table->kind, score, best[r], shrink));
            }
        }
    }
    return largest;
}

/* Algorithm 9 of the paper, corrected: a key whose d bins sum to s costs from s to s + d bins. */
static void bin_rows(const lr_score_table *table, const size_t *key, const double *best,
                     double bins, lr_cost *kept, lr_costs *costs)
{
    double shrink = largest_cost(table, best, 1) < DBL_MAX / LR_RANK_MAX_ROWS ? 1 : 0x1p-32;
    double range = fmax(largest_cost(table, best, shrink), DBL_TRUE_MIN);
    double key_cost = real_key_cost(table, key, best, shrink) / range * bins;
    double margin = ldexp(key_cost, -TIE_BITS) * (double)table->row_count; /* covers its own sum */
    costs->tied = (lr_cost)(key_cost + margin);
    costs->likelier = (lr_cost)(key_cost - margin) - (lr_cost)table->row_count;
    for (size_t r = 0; r < table->row_count; r++) {
        size_t length = 0;
        for (size_t column = 0; column < table->rows[r].length; column++) {
            double score = table->rows[r].scores[column];
            kept[length] = (lr_cost)fmin(
                real_cost(table->kind, score, best[r], shrink) / range * bins, bins - 1);
            length += !lr_score_is_impossible(table->kind, score) && kept[length] <= costs->tied;
        }
        costs->rows[r] = (lr_cost_row){kept, length};
        kept += length;
    }
}

static void keep_possible_entries(const lr_score_table *table, lr_cost *kept, lr_costs *costs)
{
    for (size_t r = 0; r < table->row_count; r++) {
        size_t length = 0;
        for (size_t column = 0; column < table->rows[r].length; column++) {
            kept[length] = 0;
            length += !lr_score_is_impossible(table->kind, table->rows[r].scores[column]);
        }
        costs->rows[r] = (lr_cost_row){kept, length};
        kept += length;
    }
}

lr_status lr_costs_from_scores(const lr_score_table *table, const size_t *key, size_t bins,
                               lr_workspace *workspace, lr_costs *costs)
{
    LR_TRY(check_shape(table, key, workspace->error));
    *costs = (lr_costs){.row_count = table->row_count};
    size_t bytes = table->row_count * (sizeof(lr_cost_row) + sizeof(double) + sizeof(lr_cost));
    for (size_t r = 0; r < table->row_count; r++) {
        bytes = lr_size_add(bytes, lr_size_multiply(table->rows[r].length, sizeof(lr_cost)));
        costs->impossible_key |= lr_score_is_impossible(table->kind, table->rows[r].scores[key[r]]);
    }
    costs->rows = lr_workspace_take(workspace, bytes, 1);
    if (!costs->rows) {
        lr_error_prefix(workspace->error, "the table's costs need %zu bytes", bytes);
        return LR_NO_MEMORY;
    }
    double *best = (double *)(costs->rows + table->row_count);
    costs->key = (lr_cost *)(best + table->row_count);
    lr_cost *kept = costs->key + table->row_count;

    lr_status status = find_best_scores(table, best, workspace->error);
    if (status == LR_OK && costs->impossible_key) {
        keep_possible_entries(table, kept, costs);
    } else if (status == LR_OK && bins) {
        bin_rows(table, key, best, (double)bins, kept, costs);
    } else if (status == LR_OK) {
        status = convert_rows(table, key, best, workspace, kept, costs);
    }
    if (status != LR_OK) {
        lr_costs_free(costs, workspace);
    }
    return status;
}

void lr_costs_free(lr_costs *costs, lr_workspace *workspace)
{
    lr_workspace_release(workspace, costs->rows);
    costs->rows = NULL;
}
