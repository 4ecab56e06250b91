/* Signs that scores were ranked as the wrong kind, or against the wrong key. A rank takes only
 * microseconds, so each check starts with a cheap test of whether it can matter. */
#include "jobs/checks/scores.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

/* Wide enough for probabilities that were printed to a few digits. */
static const double sum_tolerance = 0.01;

typedef struct {
    const lr_score_table *tables;
    const size_t *const *keys;
    const lr_ranked_table *results;
    size_t count;
} ranked_tables;

const char *lr_score_kind_name(lr_score_kind kind)
{
    return kind == LR_PROBABILITIES ? "prob" : kind == LR_COSTS ? "cost" : "log";
}

lr_sentence lr_name_table(const char *name, bool in_batch, size_t index)
{
    lr_sentence words = {""};
    lr_sentence_append(&words, in_batch ? "%.400s, table %zu" : "%.400s", name, index);
    return words;
}

static double sign_of(lr_score_kind kind)
{
    return kind == LR_COSTS ? -1 : 1;
}

/* How many have sign * score >= least. Compilers do not vectorise the plain loop for SSE2. */
static size_t count_at_least(lr_score_row row, double sign, double least)
{
    typedef double pair __attribute__((vector_size(16)));
    int64_t __attribute__((vector_size(16))) counts = {0};
    size_t guess = 0;
    for (; guess + 4 <= row.length; guess += 4) {
        pair low, high;
        memcpy(&low, row.scores + guess, sizeof low);
        memcpy(&high, row.scores + guess + 2, sizeof high);
        counts -= (sign * low >= least) + (sign * high >= least);
    }
    size_t count = (size_t)(counts[0] + counts[1]);
    for (; guess < row.length; guess++) {
        count += sign * row.scores[guess] >= least;
    }
    return count;
}

typedef bool row_test(lr_score_row row, double first_score);

static bool every_row(const ranked_tables *ranked, row_test *test)
{
    for (const lr_score_table *table = ranked->tables; table < ranked->tables + ranked->count;
         table++) {
        for (size_t r = 0; r < table->row_count; r++) {
            if (!test(table->rows[r], ranked->tables->rows->scores[0])) {
                return false;
            }
        }
    }
    return true;
}

static bool is_not_negative(lr_score_row row, double first_score)
{
    return first_score >= 0 && count_at_least(row, 1, 0) == row.length;
}

static bool is_at_most_one(lr_score_row row, double first_score)
{
    return first_score <= 1 && count_at_least(row, -1, -1) == row.length;
}

static bool is_constant(lr_score_row row, double first_score)
{
    return count_at_least(row, 1, first_score) == row.length &&
           count_at_least(row, -1, -first_score) == row.length;
}

static bool sums_to_one(lr_score_row row, double first_score)
{
    (void)first_score;
    double sum = 0;
    for (size_t guess = 0; guess < row.length; guess++) {
        sum += row.scores[guess];
    }
    return fabs(sum - 1) <= sum_tolerance;
}

/* Costs between 0 and 1 are common; logarithms are not. */
static bool hides_probabilities(const ranked_tables *ranked, lr_score_kind kind)
{
    return kind != LR_PROBABILITIES && every_row(ranked, is_at_most_one) &&
           (kind == LR_LOG_PROBABILITIES || every_row(ranked, sums_to_one)) &&
           (ranked->tables->kind == LR_PROBABILITIES || every_row(ranked, is_not_negative)) &&
           !every_row(ranked, is_constant);
}

static bool is_plausible(const ranked_tables *ranked, lr_score_kind kind)
{
    return kind == LR_PROBABILITIES ? every_row(ranked, is_not_negative)
                                    : kind == LR_COSTS || !hides_probabilities(ranked, kind);
}

/* The product of the subkeys' ranks, which the key's rank is never below. */
static double log2_least_rank(const lr_score_table *table, const size_t *key, double sign)
{
    double bits = 0;
    for (size_t r = 0; r < table->row_count; r++) {
        lr_score_row row = table->rows[r];
        bits += log2((double)count_at_least(row, sign, sign * row.scores[key[r]]));
    }
    return bits;
}

/* A flipped sign reverses the order of the keys, so it cannot help one in the better half. To or
 * from probabilities the reversal is not exact, and near chance the subkeys' ranks decide. */
static bool flip_may_help(const ranked_tables *ranked, size_t t, lr_score_kind kind)
{
    const lr_score_table *table = &ranked->tables[t];
    double key_bits = ranked->results[t].key_bits, upper = ranked->results[t].bounds.log2_upper;
    if (upper > key_bits - 1) {
        return true;
    }
    return (kind == LR_PROBABILITIES || table->kind == LR_PROBABILITIES) &&
           !lr_is_found(key_bits - upper, key_bits) &&
           log2_least_rank(table, ranked->keys[t], sign_of(kind)) <
               log2_least_rank(table, ranked->keys[t], -sign_of(kind));
}

typedef struct {
    lr_score_kind kind;
    size_t table;
    lr_rank_bounds bounds;
    double gain; /* in bits, over the table's verdict; 0 unless the rank is lower beyond chance */
} reading;

/* All have one kind, so only the table that stands to gain most is ranked again. */
static reading most_promising(const ranked_tables *ranked, lr_score_kind kind, double needed)
{
    bool flips = sign_of(kind) != sign_of(ranked->tables->kind);
    reading other = {.kind = kind};
    if (!flips && !is_plausible(ranked, kind)) {
        return other;
    }
    for (size_t t = 0; t < ranked->count; t++) {
        double most = ranked->results[t].bounds.log2_best_case;
        if (most < needed || (flips && !flip_may_help(ranked, t, kind))) {
            continue;
        }
        most -= log2_least_rank(&ranked->tables[t], ranked->keys[t], sign_of(kind));
        if (most > other.gain) {
            other.table = t;
            other.gain = most;
        }
    }
    return other;
}

static lr_status try_reading(const ranked_tables *ranked, lr_score_kind kind,
                             const lr_resources *resources, reading *best, lr_error *error)
{
    /* Where scores say nothing of the key, one batch in a thousand gains this by another reading.
     */
    double needed = LR_FOUND_BITS + log2((double)ranked->count);
    reading other = most_promising(ranked, kind, needed);
    if (other.gain < needed || !is_plausible(ranked, kind)) {
        return LR_OK;
    }
    lr_score_table table = ranked->tables[other.table];
    table.kind = kind;
    lr_rank_options options = lr_rank_defaults();
    lr_status status =
        lr_rank(&table, ranked->keys[other.table], &options, resources, &other.bounds, error);
    if (status != LR_OK) { /* a reading that is refused shows nothing */
        return status == LR_INTERRUPTED ? status : LR_OK;
    }
    other.gain = ranked->results[other.table].bounds.log2_best_case - other.bounds.log2_upper;
    if (other.gain >= needed && other.gain > best->gain) {
        *best = other;
    }
    return LR_OK;
}

static lr_status check_kind(const ranked_tables *ranked, const lr_resources *resources,
                            lr_sentence *warning, lr_error *error)
{
    lr_score_kind asked = ranked->tables->kind;
    reading best = {0};
    for (lr_score_kind kind = LR_PROBABILITIES; kind <= LR_COSTS; kind++) {
        if (kind != asked) {
            LR_TRY(try_reading(ranked, kind, resources, &best, error));
        }
    }
    bool hidden = hides_probabilities(ranked, asked);
    if (!hidden && best.gain == 0) {
        return LR_OK;
    }
    lr_sentence_append(warning, "--scores %s may be wrong for %.400s: ", lr_score_kind_name(asked),
                       ranked->results->name);
    if (best.gain > 0 && sign_of(asked) != sign_of(best.kind)) {
        lr_sentence_append(warning,
                           "the key ranks far worse than chance, as if the sign were flipped");
    } else if (hidden) {
        lr_sentence_append(warning,
                           "the scores lie between 0 and 1, like probabilities (--scores prob)");
    } else {
        lr_sentence_append(warning, "the scores fit another kind better");
    }
    if (best.gain > 0) {
        lr_sentence_append(
            warning, ". With --scores %s, %s has only %s bits left", lr_score_kind_name(best.kind),
            lr_name_table(ranked->results->name, ranked->results->in_batch, best.table).text,
            lr_format_down(best.bounds.log2_best_case).text);
    }
    return LR_OK;
}

/* Logarithms and costs are taken to be natural ones. */
static double log2_likelihood(lr_score_kind kind, double score)
{
    return kind == LR_PROBABILITIES ? log2(score) : (kind == LR_COSTS ? -score : score) / M_LN2;
}

/* A table's scale is unknown, and any lead is decisive on some scale. So the leader must also stand
 * further from the runner-up than that does from the row's median. */
static bool contradicts(lr_score_kind kind, lr_score_row row, size_t truth)
{
    double sign = sign_of(kind), own = sign * row.scores[truth];
    double decisive = kind == LR_PROBABILITIES ? own * (1 << LR_DECISIVE_MARGIN_BITS)
                                               : own + LR_DECISIVE_MARGIN_BITS * M_LN2;
    if (count_at_least(row, sign, decisive) == 0) {
        return false;
    }
    double first = -INFINITY;
    double second = -INFINITY;
    for (size_t guess = 0; guess < row.length; guess++) {
        double score = sign * row.scores[guess];
        if (score > second) {
            second = fmin(score, first);
            first = fmax(score, first);
        }
    }
    if (own == first) {
        return false;
    }
    double runner_up = log2_likelihood(kind, sign * second);
    double lead = log2_likelihood(kind, sign * first) - runner_up;
    size_t near = 0;
    for (size_t guess = 0; lead >= LR_DECISIVE_MARGIN_BITS && guess < row.length; guess++) {
        near += log2_likelihood(kind, row.scores[guess]) >= runner_up - lead;
    }
    return 2 * near > row.length;
}

static void check_key(const ranked_tables *ranked, lr_sentence *warning)
{
    for (size_t t = 0; t < ranked->count; t++) {
        const lr_score_table *table = &ranked->tables[t];
        size_t rows[LR_RANK_MAX_ROWS];
        size_t count = 0;
        for (size_t r = 0; r < table->row_count; r++) {
            if (contradicts(table->kind, table->rows[r], ranked->keys[t][r])) {
                rows[count++] = r;
            }
        }
        if (count > 0) {
            lr_sentence places = lr_name_indices("row", rows, count);
            lr_sentence_append(
                &places, " of %s",
                lr_name_table(ranked->results->name, ranked->results->in_batch, t).text);
            *warning = lr_contradiction_warning("the key or the order of the rows", places.text);
            return;
        }
    }
}

lr_status lr_check_scores(const lr_keyed_tables *tables, const lr_ranked_table *results,
                          const lr_resources *resources, lr_sentence *warning, lr_error *error)
{
    const ranked_tables *ranked =
        &(ranked_tables){tables->tables, tables->keys, results, tables->count};
    *warning->text = '\0';
    LR_TRY(check_kind(ranked, resources, warning, error));
    if (!*warning->text) { /* leaders mean nothing under the wrong kind */
        check_key(ranked, warning);
    }
    return LR_OK;
}
