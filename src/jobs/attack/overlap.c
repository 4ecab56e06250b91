#include "jobs/attack/overlap.h"

#include "base/error.h"
#include "base/matrix.h"

#include <stdlib.h>
#include <string.h>

/* Texts shorter than this repeat by chance. */
enum { TELLING_TEXT_BYTES = 8, TEXTS_AT_ONCE = 1024 };

/* The rows in use of one set. */
typedef struct {
    lr_source *traces, *texts;
    lr_range rows;
} part;

static part part_of(const lr_set *set, const lr_target *target, lr_range rows)
{
    rows.end = rows.end < set->traces->rows ? rows.end : set->traces->rows;
    bool ciphertexts = lr_target_describe(target)->uses_ciphertexts;
    return (part){set->traces, ciphertexts ? set->ciphertexts : set->plaintexts, rows};
}

/* The attack itself refuses the others, with the reason. */
static bool is_usable(part one, const lr_target *target)
{
    return one.texts && one.texts->rows == one.traces->rows && one.rows.begin < one.rows.end &&
           one.texts->columns == lr_target_describe(target)->text_bytes;
}

static lr_status read_trace(lr_source *traces, size_t row, void *stored, double *values,
                            lr_error *error)
{
    LR_TRY(traces->read(traces, (lr_range){row, row + 1}, (lr_range){0, traces->columns}, stored,
                        error));
    lr_to_doubles(stored, traces->type, traces->columns, values);
    return LR_OK;
}

/* By value, as a copy may be of another type. */
static lr_status traces_are_equal(lr_source *a, size_t a_row, lr_source *b, size_t b_row,
                                  bool *equal, lr_error *error)
{
    size_t length = a->columns;
    double *both = calloc(length, 3 * sizeof *both);
    if (!both) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = read_trace(a, a_row, both + 2 * length, both, error);
    if (status == LR_OK) {
        status = read_trace(b, b_row, both + 2 * length, both + length, error);
    }
    *equal = status == LR_OK && memcmp(both, both + length, length * sizeof *both) == 0;
    free(both);
    return status;
}

/* Whether the first trace of `one` is also in `other`. */
static lr_status starts_within(part one, part other, bool *found, lr_error *error)
{
    uint8_t sought[2 * LR_MAX_SUBKEYS], texts[TEXTS_AT_ONCE * LR_MAX_KEY_BYTES];
    size_t size = one.texts->columns, start = one.rows.begin, step = sizeof texts / size;
    LR_TRY(lr_source_read_bytes(one.texts, (lr_range){start, start + 1}, sought, error));
    for (size_t row = other.rows.begin; row < other.rows.end && !*found; row++) {
        size_t at = (row - other.rows.begin) % step;
        if (at == 0) {
            size_t end = other.rows.end - row < step ? other.rows.end : row + step;
            LR_TRY(lr_source_read_bytes(other.texts, (lr_range){row, end}, texts, error));
        }
        bool telling =
            size >= TELLING_TEXT_BYTES || (row == start && one.traces->rows == other.traces->rows);
        if (telling && memcmp(texts + at * size, sought, size) == 0) {
            LR_TRY(traces_are_equal(one.traces, start, other.traces, row, found, error));
        }
    }
    return LR_OK;
}

/* Two stretches of one recording overlap if either starts within the other. */
lr_status lr_profile_check_apart(const lr_set *profile, lr_range profile_rows,
                                 const lr_set *attacked, lr_range attacked_rows,
                                 const lr_target *target, lr_error *error)
{
    part learnt = part_of(profile, target, profile_rows);
    part used = part_of(attacked, target, attacked_rows);
    bool found = false;
    if (is_usable(learnt, target) && is_usable(used, target) &&
        learnt.traces->columns == used.traces->columns) {
        LR_TRY(starts_within(learnt, used, &found, error));
        LR_TRY(starts_within(used, learnt, &found, error));
    }
    if (!found) {
        return LR_OK;
    }
    return LR_FAIL(
        error, LR_BAD_INPUT,
        "%s: the profile's traces %zu:%zu overlap the attacked traces %zu:%zu; keep them apart "
        "with --profile-traces and --traces",
        learnt.traces->name, learnt.rows.begin, learnt.rows.end, used.rows.begin, used.rows.end);
}
