#include "rank_checks.h"

#include "output.h"

#include <math.h>

/* Wide enough for probabilities that were printed to a few digits. */
static const double sum_tolerance = 0.01;

static const char *const kind_names[] = {
    [LR_PROBABILITIES] = "prob", [LR_LOG_PROBABILITIES] = "log", [LR_COSTS] = "cost"};

sentence name_table(const char *path, bool in_batch, size_t index)
{
    sentence name = {""};
    sentence_append(&name, in_batch ? "%.400s, table %zu" : "%.400s", path, index);
    return name;
}

typedef struct {
    double lowest, highest;
    bool rows_sum_to_one;
} score_range;

static score_range measure_scores(const lr_score_file *file)
{
    score_range range = {INFINITY, -INFINITY, true};
    for (size_t r = 0; r < file->count * file->tables->row_count; r++) {
        double sum = 0;
        for (size_t guess = 0; guess < file->rows[r].length; guess++) {
            double score = file->rows[r].scores[guess];
            range.lowest = score < range.lowest ? score : range.lowest;
            range.highest = score > range.highest ? score : range.highest;
            sum += score;
        }
        range.rows_sum_to_one &= fabs(sum - 1) <= sum_tolerance;
    }
    return range;
}

/* Costs between 0 and 1 are common; logarithms are not. */
static bool hides_probabilities(score_range range, lr_score_kind asked)
{
    bool fits = range.lowest >= 0 && range.highest <= 1 && range.lowest < range.highest;
    return fits && (asked == LR_LOG_PROBABILITIES || (asked == LR_COSTS && range.rows_sum_to_one));
}

static bool is_plausible(score_range range, lr_score_kind kind)
{
    return kind == LR_PROBABILITIES ? range.lowest >= 0
                                    : kind == LR_COSTS || !hides_probabilities(range, kind);
}

/* The product of the subkeys' ranks, which the key's rank is never below. */
static double log2_least_rank(const lr_score_table *table, const size_t *key, lr_score_kind kind)
{
    double sign = kind == LR_COSTS ? -1 : 1;
    double bits = 0;
    for (size_t r = 0; r < table->row_count; r++) {
        const double *scores = table->rows[r].scores;
        size_t rank = 0;
        for (size_t guess = 0; guess < table->rows[r].length; guess++) {
            rank += sign * scores[guess] >= sign * scores[key[r]];
        }
        bits += log2((double)rank);
    }
    return bits;
}

typedef struct {
    lr_score_kind kind;
    size_t table;
    lr_rank_bounds bounds;
    double gain; /* in bits, over the table's verdict; 0 unless the rank is far lower */
} reading;

/* A file has one kind, so only the table that stands to gain most is ranked again. */
static lr_status try_reading(const ranked_file *ranked, lr_score_kind kind,
                             const lr_resources *resources, reading *best, lr_error *error)
{
    const lr_score_file *file = ranked->file;
    double far = FAR_LOWER_BITS + log2((double)file->count);
    reading other = {.kind = kind};
    for (size_t t = 0; t < file->count; t++) {
        double most =
            ranked->bounds[t].log2_best_case - log2_least_rank(&file->tables[t], ranked->key, kind);
        if (most > other.gain) {
            other.table = t;
            other.gain = most;
        }
    }
    if (other.gain < far) {
        return LR_OK;
    }
    lr_score_table table = file->tables[other.table];
    table.kind = kind;
    lr_rank_options options = lr_rank_defaults();
    lr_status status = lr_rank(&table, ranked->key, &options, resources, &other.bounds, error);
    if (status != LR_OK) { /* a reading that is refused casts no doubt */
        return status == LR_INTERRUPTED ? status : LR_OK;
    }
    other.gain = ranked->bounds[other.table].log2_best_case - other.bounds.log2_upper;
    if (other.gain >= far && other.gain > best->gain) {
        *best = other;
    }
    return LR_OK;
}

static const char *describe_symptom(score_range range, lr_score_kind asked, const reading *best)
{
    if (best->gain > 0 && (asked == LR_COSTS) != (best->kind == LR_COSTS)) {
        return "the key ranks far worse than chance, as if the sign were flipped";
    }
    if (hides_probabilities(range, asked)) {
        return "the scores lie between 0 and 1, like probabilities (--scores prob)";
    }
    return best->gain > 0 ? "the scores fit another kind better" : NULL;
}

static lr_status check_kind(const ranked_file *ranked, const lr_resources *resources,
                            sentence *warning, lr_error *error)
{
    lr_score_kind asked = ranked->file->tables->kind;
    score_range range = measure_scores(ranked->file);
    reading best = {0};
    for (lr_score_kind kind = LR_PROBABILITIES; kind <= LR_COSTS; kind++) {
        if (kind != asked && is_plausible(range, kind)) {
            TRY(try_reading(ranked, kind, resources, &best, error));
        }
    }
    const char *symptom = describe_symptom(range, asked, &best);
    if (symptom) {
        sentence_append(warning, "--scores %s may be wrong for %.400s: %s", kind_names[asked],
                        ranked->path, symptom);
    }
    if (best.gain > 0) {
        sentence_append(warning, ". With --scores %s, %s has only %s bits left",
                        kind_names[best.kind],
                        name_table(ranked->path, ranked->file->is_batch, best.table).text,
                        format_down(best.bounds.log2_best_case).text);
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
    double sign = kind == LR_COSTS ? -1 : 1;
    double first = -INFINITY;
    double second = -INFINITY;
    for (size_t guess = 0; guess < row.length; guess++) {
        double score = sign * row.scores[guess];
        if (score > second) {
            second = fmin(score, first);
            first = fmax(score, first);
        }
    }
    if (sign * row.scores[truth] == first) {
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

static sentence check_key(const ranked_file *ranked)
{
    for (size_t t = 0; t < ranked->file->count; t++) {
        const lr_score_table *table = &ranked->file->tables[t];
        size_t rows[LR_RANK_MAX_ROWS];
        size_t count = 0;
        for (size_t r = 0; r < table->row_count; r++) {
            if (contradicts(table->kind, table->rows[r], ranked->key[r])) {
                rows[count++] = r;
            }
        }
        if (count > 0) {
            sentence places = name_indices("row", rows, count);
            sentence_append(&places, " of %s",
                            name_table(ranked->path, ranked->file->is_batch, t).text);
            return lr_contradiction_warning("the key or the order of the rows", places.text);
        }
    }
    return (sentence){""};
}

lr_status check_ranked_file(const ranked_file *ranked, const lr_resources *resources,
                            sentence *warning, lr_error *error)
{
    *warning = (sentence){""};
    TRY(check_kind(ranked, resources, warning, error));
    if (!*warning->text) { /* leaders mean nothing under the wrong kind */
        *warning = check_key(ranked);
    }
    return LR_OK;
}
