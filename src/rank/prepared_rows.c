#include "rank/prepared_rows.h"

#include "base/parallel.h"
#include "base/sizes.h"

#define ENTRIES_PER_POLL ((size_t)1 << 18)

typedef unsigned __int128 entry_count;

static lr_status name_fault(lr_score_kind kind, const double *scores, size_t r, lr_range block,
                            lr_error *error)
{
    double sign = lr_score_direction(kind);
    for (size_t i = block.begin; i < block.end; i++) {
        const char *fault = lr_score_fault(kind, scores[i]);
        if (fault) {
            return LR_FAIL(error, LR_BAD_INPUT, "row %zu, position %zu is %s", r, i, fault);
        }
        if (i > 0 && sign * scores[i] < sign * scores[i - 1]) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "row %zu is not sorted: position %zu is likelier than the one before", r,
                           i);
        }
    }
    return LR_OK;
}

/* NaN is in no order, and every other fault lies at one end of an ordered block. */
static bool is_sound(lr_score_kind kind, const double *scores, size_t first, size_t last)
{
    double sign = lr_score_direction(kind);
    size_t ordered = 0;
    for (size_t i = first; i < last; i++) {
        ordered += sign * scores[i] <= sign * scores[i + 1];
    }
    return ordered == last - first && !lr_score_fault(kind, scores[first]) &&
           !lr_score_fault(kind, scores[last]);
}

static lr_status check_row(lr_score_kind kind, lr_sorted_row row, size_t r, lr_workspace *workspace)
{
    for (size_t first = 0; first < row.length; first += ENTRIES_PER_POLL) {
        LR_TRY(lr_poll(workspace->resources, workspace->error));
        size_t last = lr_min(first + ENTRIES_PER_POLL, row.length - 1);
        if (!is_sound(kind, row.scores, first, last)) {
            return name_fault(kind, row.scores, r, (lr_range){first, last + 1}, workspace->error);
        }
    }
    return LR_OK;
}

/* The first position in `range` that holds `score`, if all from there on do; else its end. */
static size_t plateau_begin(const double *scores, lr_range range, double score)
{
    while (range.begin < range.end) {
        size_t middle = range.begin + lr_range_length(range) / 2;
        if (scores[middle] == score) {
            range.end = middle;
        } else {
            range.begin = middle + 1;
        }
    }
    return range.begin;
}

/* The first position in `range` that differs from its first. Gallops out, then halves back. */
static size_t plateau_end(const double *scores, lr_range range)
{
    size_t last = range.begin, jump = 1;
    for (; jump < range.end - last && scores[last + jump] == scores[last]; jump *= 2) {
        last += jump;
    }
    for (jump /= 2; jump > 0; jump /= 2) {
        if (jump < range.end - last && scores[last + jump] == scores[last]) {
            last += jump;
        }
    }
    return last + 1;
}

static void survey_array(lr_score_kind kind, lr_sampled_row *row)
{
    row->span = (lr_range){0, row->row.length};
    double last = row->row.scores[row->row.length - 1];
    if (lr_score_is_impossible(kind, last)) {
        row->span.end = plateau_begin(row->row.scores, row->span, last);
    }
    row->entries = (double)row->row.length;
    row->possible = (double)row->span.end;
}

static void survey_runs(lr_score_kind kind, lr_sampled_row *row)
{
    entry_count entries = 0, possible = 0;
    for (size_t i = 0; i < row->row.length; i++) {
        entries += row->row.counts[i];
        if (row->row.counts[i] > 0 && !lr_score_is_impossible(kind, row->row.scores[i])) {
            row->span = (lr_range){possible > 0 ? row->span.begin : i, i + 1};
            possible = entries;
        }
    }
    row->entries = (double)entries;
    row->possible = (double)possible;
}

/* Whether a trusted row can have these as its best and worst possible scores. */
static bool has_sound_ends(lr_score_kind kind, const lr_sampled_row *row)
{
    if (row->span.end == 0) {
        return true;
    }
    double ends[] = {row->row.scores[0], row->row.scores[row->span.end - 1]};
    return is_sound(kind, ends, 0, 1) && !lr_score_is_impossible(kind, ends[1]);
}

lr_status lr_row_survey(const lr_sorted_table *table, size_t r, bool trusted,
                        lr_workspace *workspace, lr_sampled_row *row)
{
    *row = (lr_sampled_row){.row = table->rows[r]};
    if (row->row.counts) {
        survey_runs(table->kind, row);
    } else if (row->row.length > 0) {
        survey_array(table->kind, row);
    }
    if (row->entries == 0) {
        return LR_FAIL(workspace->error, LR_BAD_INPUT, "row %zu has no entries", r);
    }
    bool unread = trusted && !row->row.counts && has_sound_ends(table->kind, row);
    return unread ? LR_OK : check_row(table->kind, row->row, r, workspace);
}

/* Sets the best level and the magnitude, and returns a bound on every level and cost. */
static double add_up_levels(const lr_sampled_row *rows, size_t count, lr_score_scale *scale)
{
    long double best = 0; /* so that 4,096 terms lose no more than two roundings of a double */
    double reach = 0;
    scale->magnitude = 0;
    for (const lr_sampled_row *row = rows; row < rows + count; row++) {
        if (row->possible > 0) {
            double level = lr_score_level(scale, row->row.scores[row->span.begin]);
            best += level;
            scale->magnitude += fabs(level);
            reach += fabs(level) + fabs(lr_score_level(scale, row->row.scores[row->span.end - 1]));
        }
    }
    scale->best = (double)best;
    return reach;
}

/* In whatever order the factors are taken. */
static bool may_underflow(const lr_sampled_row *rows, size_t count)
{
    double least = 1;
    for (const lr_sampled_row *row = rows; row < rows + count; row++) {
        least *= row->possible > 0 ? fmin(row->row.scores[row->span.end - 1], 1) : 1;
    }
    return least < 2 * DBL_MIN;
}

lr_score_scale lr_rows_scale(lr_score_kind kind, const lr_sampled_row *rows, size_t count)
{
    /* The caller's sum or product is rounded once a row. */
    lr_score_scale scale = {
        .kind = kind, .shrink = 1, .tolerance = LR_PREPARED_TOLERANCE + (double)count * 0x1p-53};
    double reach = add_up_levels(rows, count, &scale);
    if (kind == LR_PROBABILITIES) {
        scale.magnitude += 1; /* a product's rounding does not shrink with its logarithm */
        scale.may_leave_range = may_underflow(rows, count);
    } else if (reach >= DBL_MAX / 8) {
        scale.shrink = 0x1p-17;
        scale.may_leave_range = reach >= DBL_MAX / 2;
        add_up_levels(rows, count, &scale);
        scale.magnitude += 0x1p-1010; /* shrinking rounds the smallest scores */
    }
    return scale;
}

static lr_cost packed_cost(const lr_score_scale *scale, double best_level, double score)
{
    return lr_cost_pack(fabs(lr_score_level(scale, score) - best_level));
}

static lr_status sample_runs(const lr_score_scale *scale, lr_workspace *workspace,
                             lr_sampled_row *row)
{
    double best_level = lr_score_level(scale, row->row.scores[row->span.begin]);
    entry_count entries = 0;
    for (size_t i = row->span.begin; i < row->span.end; i++) {
        if (i % ENTRIES_PER_POLL == 0) {
            LR_TRY(lr_poll(workspace->resources, workspace->error));
        }
        entries += row->row.counts[i];
        LR_TRY(lr_staircase_append(&row->samples,
                                   packed_cost(scale, best_level, row->row.scores[i]),
                                   (lr_count){(double)entries, (double)entries, 0}, workspace));
    }
    return LR_OK;
}

/* A stair starts with a whole plateau, and ends before the plateau that would break its ratio. */
static lr_status sample_array(const lr_score_scale *scale, size_t r, lr_workspace *workspace,
                              lr_sampled_row *row)
{
    const double *scores = row->row.scores;
    size_t length = row->span.end;
    double best_level = lr_score_level(scale, scores[0]), before = scores[0];
    for (size_t begin = 0; begin < length;) {
        double seen[] = {before, scores[begin], scores[length - 1]};
        if (!is_sound(scale->kind, seen, 0, 2)) {
            return check_row(scale->kind, row->row, r,
                             workspace); /* the caller vouched for a bad row */
        }
        before = scores[begin];
        size_t end = plateau_end(scores, (lr_range){begin, length});
        size_t most = (size_t)fmin(row->samples.ratio * (double)end, (double)length);
        begin = most < length ? plateau_begin(scores, (lr_range){end, most}, scores[most]) : length;
        LR_TRY(lr_staircase_append(&row->samples, packed_cost(scale, best_level, before),
                                   (lr_count){(double)end, (double)begin, 0}, workspace));
    }
    return LR_OK;
}

lr_status lr_row_sample(const lr_score_scale *scale, size_t r, lr_workspace *workspace,
                        lr_sampled_row *row)
{
    if (row->possible == 0) {
        return LR_OK;
    }
    return row->row.counts ? sample_runs(scale, workspace, row)
                           : sample_array(scale, r, workspace, row);
}
