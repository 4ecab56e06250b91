#include "jobs/large.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

enum { NUMBERS_AT_ONCE = 16 * LR_MAX_SUBKEYS };

static lr_status check_row(const lr_paired_source *self, const uint16_t *numbers, size_t row,
                           lr_error *error)
{
    const lr_target *target = self->target;
    size_t end = self->is_key ? target->info.guesses : target->inputs;
    for (size_t i = 0; i < target->info.subkeys; i++) {
        size_t column = target->indices[i];
        if (numbers[column] >= end) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: row %zu, column %zu is %u, but %s has %s 0 to %zu",
                           self->source.name, row, column, numbers[column], target->table_name,
                           self->is_key ? "rows for guesses" : "columns for texts", end - 1);
        }
    }
    return LR_OK;
}

static lr_status read_pairs(lr_source *source, lr_range rows, lr_range columns, void *out,
                            lr_error *error)
{
    const lr_paired_source *self = (const lr_paired_source *)source;
    size_t width = self->numbers->columns, wanted = self->target->info.all_subkeys;
    if (width != wanted) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: has %zu numbers a row, but the target has %zu subkeys", source->name,
                       width, wanted);
    }
    for (size_t row = rows.begin, step = NUMBERS_AT_ONCE / width; row < rows.end; row += step) {
        uint16_t block[NUMBERS_AT_ONCE];
        size_t count = lr_min(step, rows.end - row);
        LR_TRY(lr_source_read_numbers(self->numbers, (lr_range){row, row + count}, block, error));
        for (size_t i = 0; i < count; i++) {
            LR_TRY(check_row(self, block + i * width, row + i, error));
            out = mempcpy(out, (const char *)(block + i * width) + columns.begin,
                          lr_range_length(columns));
        }
    }
    return LR_OK;
}

/* It has the target's width in any case, so that a wrong one is refused in the user's terms. */
static lr_source *pair(lr_source *numbers, const lr_target *target, bool is_key,
                       lr_paired_source *self)
{
    if (!numbers) {
        return NULL;
    }
    *self = (lr_paired_source){
        {numbers->name, LR_U8, numbers->rows, target->info.text_bytes, .read = read_pairs},
        numbers,
        target,
        is_key};
    return &self->source;
}

const lr_set *lr_pair_numbers(const lr_set *set, const lr_target *target, lr_paired_set *paired)
{
    if (!set || !target || !target->info.is_large) {
        return set;
    }
    bool ciphertexts = target->info.uses_ciphertexts;
    lr_source *texts =
        pair(ciphertexts ? set->ciphertexts : set->plaintexts, target, false, &paired->texts);
    paired->set = *set;
    paired->set.plaintexts = ciphertexts ? NULL : texts;
    paired->set.ciphertexts = ciphertexts ? texts : NULL;
    paired->set.keys = pair(set->keys, target, true, &paired->keys);
    return &paired->set;
}
