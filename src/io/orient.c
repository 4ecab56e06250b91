#include "io/orient.h"

#include "base/join.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "io/transpose.h"

#include <stdlib.h>

static const lr_role counted_roles[] = {LR_PLAINTEXTS, LR_CIPHERTEXTS, LR_GROUPS};

/* No text is longer than the longest key. */
size_t lr_count_texts(const lr_source *texts)
{
    if (!texts || lr_source_is_deferred(texts)) {
        return 0;
    }
    bool in_columns = texts->columns > LR_MAX_KEY_BYTES && texts->rows <= LR_MAX_KEY_BYTES;
    return in_columns ? texts->columns : texts->rows;
}

size_t lr_set_part_count_texts(const lr_set_part *part)
{
    size_t count = 0;
    for (size_t i = 0; i < LR_COUNT_OF(counted_roles) && !count; i++) {
        count = lr_count_texts(part->of[counted_roles[i]]);
    }
    return count;
}

static void fit_deferred(lr_set_part *part)
{
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        if (part->of[role] && lr_source_is_deferred(part->of[role])) {
            part->of[role]->rows = part->of[LR_TRACES]->rows;
        }
    }
}

lr_status lr_set_part_transpose(lr_set_part *part, lr_error *error)
{
    LR_TRY(lr_source_transpose(&part->of[LR_TRACES], error));
    part->is_upright = true;
    fit_deferred(part);
    return LR_OK;
}

/* The counts may agree by chance, and wrongly transposed traces would look safe: so it warns. */
static lr_status orient_traces(lr_set_part *part, lr_error *error)
{
    const lr_source *traces = part->of[LR_TRACES];
    if (part->is_upright || part->planned_rows) {
        return LR_OK;
    }
    bool fits_columns = false;
    for (size_t i = 0; i < LR_COUNT_OF(counted_roles); i++) {
        const lr_source *texts = part->of[counted_roles[i]];
        size_t count = lr_count_texts(texts);
        if (count == traces->rows && count == traces->columns && count != texts->rows) {
            lr_notes_add(
                part->notes, true,
                "%s: is square, and its texts lie in columns; if each trace does too, give "
                "--transpose",
                traces->name);
        }
        /* A large table's texts may be longer than the traces are many. No cipher's block has
         * such a length, so as rows they match the traces by no accident. */
        if (count == traces->rows ||
            (count && texts->rows == traces->rows && texts->rows != 8 && texts->rows != 16)) {
            return LR_OK;
        }
        fits_columns |= count == traces->columns;
    }
    if (!fits_columns) {
        return LR_OK;
    }
    lr_notes_add(
        part->notes, true,
        "%s: is %zu x %zu, and has a text or label for each column, so each column is read "
        "as a trace; --transpose confirms that",
        traces->name, traces->rows, traces->columns);
    return lr_set_part_transpose(part, error);
}

lr_status lr_set_part_orient(lr_set_part *part, lr_error *error)
{
    LR_TRY(orient_traces(part, error));
    /* With as many traces as a text has bytes, the texts may be too few rather than transposed. */
    size_t traces = part->of[LR_TRACES]->rows;
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        const lr_source *source = part->of[role];
        const lr_source *texts = part->of[part->of[LR_PLAINTEXTS] ? LR_PLAINTEXTS : LR_CIPHERTEXTS];
        size_t longest = lr_max(texts ? texts->columns : 0, LR_MAX_KEY_BYTES);
        if (source && role == LR_KEYS && source->columns == 1 && source->rows == longest &&
            longest > LR_MAX_KEY_BYTES) {
            LR_TRY(lr_source_transpose(&part->of[role], error));
            continue;
        }
        if (!source || (role == LR_KEYS && source->rows == 1 && source->columns <= longest)) {
            continue;
        }
        if (source->rows != traces && source->columns == traces &&
            source->rows <= LR_MAX_KEY_BYTES && traces != 8 && traces != 16) {
            LR_TRY(lr_source_transpose(&part->of[role], error));
        } else if (source->rows > traces && source->rows <= part->planned_rows) {
            LR_TRY(lr_source_crop(&part->of[role], (lr_range){0, traces},
                                  (lr_range){0, source->columns}, error));
        }
    }
    return LR_OK;
}

lr_status lr_set_part_keep_captured(lr_set_part *part, size_t most, lr_error *error)
{
    lr_source *traces = part->of[LR_TRACES];
    lr_range rows = {0, lr_min(traces->rows, most)}, columns = {0, traces->columns};
    size_t size = traces->columns * lr_type_size(traces->type);
    char *row = lr_allocate(size, 1);
    lr_status status = row ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (; status == LR_OK && rows.end > 1; rows.end--) {
        status = traces->read(traces, (lr_range){rows.end - 1, rows.end}, columns, row, error);
        if (status != LR_OK || *row || memcmp(row, row + 1, size - 1) != 0) {
            break;
        }
    }
    free(row);
    LR_TRY(status);
    LR_TRY(lr_source_crop(&part->of[LR_TRACES], rows, columns, error));
    fit_deferred(part);
    return LR_OK;
}
