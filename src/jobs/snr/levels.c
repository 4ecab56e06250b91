#include "jobs/snr/levels.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <string.h>

enum { ROWS_AT_ONCE = 1024 };

static uint8_t level_of(const lr_target *target, size_t subkey, size_t guess, lr_label label)
{
    return target->info.value_bits
               ? target->level_of_value[lr_target_value(target, subkey, label, guess)]
               : lr_target_levels(target, subkey, label)[guess];
}

static lr_status read_subkeys(const lr_levels *self, lr_range rows,
                              uint8_t (*subkeys)[LR_MAX_KEY_BYTES], lr_error *error)
{
    uint8_t keys[ROWS_AT_ONCE * LR_MAX_KEY_BYTES];
    lr_key key = {.size = self->keys->columns};
    LR_TRY(lr_source_read_bytes(self->keys, rows, keys, error));
    for (size_t row = 0; row < lr_range_length(rows); row++) {
        size_t own[LR_MAX_SUBKEYS];
        memcpy(key.bytes, keys + row * key.size, key.size);
        lr_status status = lr_target_subkeys(self->target, &key, own, error);
        if (status != LR_OK) {
            lr_error_prefix(error, "%s: row %zu", self->keys->name, rows.begin + row);
            return status;
        }
        for (size_t subkey = 0; subkey < self->source.columns; subkey++) {
            subkeys[row][subkey] = (uint8_t)own[subkey];
        }
    }
    return LR_OK;
}

static lr_status read_some_levels(const lr_levels *self, lr_range rows, uint8_t *levels,
                                  lr_error *error)
{
    const lr_target *target = self->target;
    uint8_t bytes[ROWS_AT_ONCE * LR_MAX_KEY_BYTES], subkeys[ROWS_AT_ONCE][LR_MAX_KEY_BYTES] = {0};
    LR_TRY(lr_source_read_bytes(self->texts, rows, bytes, error));
    lr_matrix texts = lr_matrix_dense(bytes, LR_U8, lr_range_length(rows), self->texts->columns);
    lr_status status = lr_target_check_texts(target, texts, rows.begin, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", self->texts->name);
        return status;
    }
    if (self->keys) {
        LR_TRY(read_subkeys(self, rows, subkeys, error));
    }
    for (size_t subkey = 0, width = self->source.columns; subkey < width; subkey++) {
        lr_label labels[ROWS_AT_ONCE];
        lr_target_read_labels(target, subkey, texts, labels);
        if (self->keys || lr_target_is_distance(target)) {
            for (size_t row = 0; row < texts.rows; row++) {
                size_t guess = self->keys ? subkeys[row][subkey] : self->subkeys[subkey];
                levels[row * width + subkey] = level_of(target, subkey, guess, labels[row]);
            }
            continue;
        }
        const uint8_t *level_of_part = self->plain_levels[subkey];
#pragma GCC unroll 8
        for (size_t row = 0; row < texts.rows; row++) {
            levels[row * width + subkey] = level_of_part[labels[row]];
        }
    }
    return LR_OK;
}

/* A large table's pairs of bytes are checked as they are read. */
static lr_status read_large_levels(const lr_levels *self, lr_range rows, uint8_t *levels,
                                   lr_error *error)
{
    const lr_target *target = self->target;
    uint8_t texts[ROWS_AT_ONCE * LR_MAX_KEY_BYTES], keys[sizeof texts];
    size_t width = target->info.text_bytes;
    for (size_t row = rows.begin, step = sizeof texts / width; row < rows.end; row += step) {
        lr_range part = {row, lr_min(row + step, rows.end)};
        LR_TRY(lr_source_read_bytes(self->texts, part, texts, error));
        LR_TRY(self->keys ? lr_source_read_bytes(self->keys, part, keys, error) : LR_OK);
        for (size_t at = 0; at < lr_range_length(part) * width; at += width) {
            for (size_t subkey = 0; subkey < target->info.subkeys; subkey++) {
                size_t column = target->indices[subkey];
                size_t guess = self->keys ? lr_number_at(keys + at, column) : self->subkeys[subkey];
                lr_label text = (lr_label)lr_number_at(texts + at, column);
                unsigned level = self->wide_levels
                                     ? self->wide_levels[subkey * target->inputs + text]
                                     : level_of(target, subkey, guess, text);
                *levels++ = (uint8_t)level;
                if (self->source.columns > target->info.subkeys) {
                    *levels++ = (uint8_t)(level >> 8);
                }
            }
        }
    }
    return LR_OK;
}

/* Where each text has a level of its own, the texts make the same classes, and no level is needed.
 */
static bool levels_are_texts(const lr_levels *self)
{
    bool distinct = !lr_target_is_distance(self->target);
    for (size_t subkey = 0; subkey < self->source.columns; subkey++) {
        bool seen[LR_MAX_VALUES] = {false};
        for (size_t part = 0; part < self->target->inputs; part++) {
            distinct &= !seen[self->plain_levels[subkey][part]];
            seen[self->plain_levels[subkey][part]] = true;
        }
    }
    return distinct;
}

/* A scan asks for whole rows. */
static lr_status read_levels(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    (void)columns;
    if (((const lr_levels *)source)->target->info.is_large) {
        return read_large_levels((const lr_levels *)source, rows, out, error);
    }
    for (size_t row = rows.begin; row < rows.end; row += ROWS_AT_ONCE) {
        LR_TRY(read_some_levels((const lr_levels *)source,
                                (lr_range){row, lr_min(row + ROWS_AT_ONCE, rows.end)},
                                (uint8_t *)out + (row - rows.begin) * source->columns, error));
    }
    return LR_OK;
}

static lr_status read_given_levels(lr_source *source, lr_range rows, lr_range columns, void *out,
                                   lr_error *error)
{
    (void)columns;
    return lr_source_read_bytes(((const lr_levels *)source)->texts, rows, out, error);
}

static lr_status check_key(const lr_set *set, const lr_target *target, const lr_true_key *key,
                           lr_error *error)
{
    if (key->origin == LR_KEY_NONE) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: holds no key, which the signal-to-noise ratio needs; give it separately (--key)",
            set->traces->name);
    }
    if (!key->known && target->wide.shares_levels) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: keys that vary need a table with at most %d distinct leakages",
                       set->keys->name, LR_MAX_VALUES);
    }
    bool levels_are_shared = target->info.value_bits || lr_target_is_wide(target);
    if (!key->known && (!levels_are_shared || set->keys->rows != set->traces->rows)) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: keys that vary need a row for each trace, and a target whose values are bytes",
            set->keys->name);
    }
    return LR_OK;
}

/* Raises `*most` to the levels of any one subkey. */
static lr_status number_wide_levels(lr_levels *self, size_t *most, lr_error *error)
{
    const lr_target *target = self->target;
    self->wide_levels = lr_allocate(target->info.subkeys * target->inputs, sizeof(lr_label));
    for (size_t i = 0; self->wide_levels && i < target->info.subkeys; i++) {
        *most = lr_max(*most, lr_wide_number_levels(target, self->subkeys[i],
                                                    self->wide_levels + i * target->inputs));
    }
    return self->wide_levels ? LR_OK : LR_OUT_OF_MEMORY(error);
}

lr_status lr_levels_predict(lr_levels *levels, const lr_target *target, const lr_key *given,
                            const lr_view *view, lr_true_key *key, lr_selection *selection,
                            lr_error *error)
{
    const lr_set *set = &view->set;
    LR_TRY(lr_select(set, target, view->traces, view->samples, selection, error));
    LR_TRY(lr_select_key(set, target, selection->rows, given, key, error));
    LR_TRY(check_key(set, target, key, error));
    size_t subkeys = target->info.subkeys;
    *levels = (lr_levels){{.name = selection->texts->name,
                           .type = LR_U8,
                           .rows = selection->texts->rows,
                           .columns = subkeys,
                           .read = read_levels},
                          target,
                          selection->texts,
                          key->known ? NULL : set->keys,
                          .subkeys = key->subkeys};
    bool is_plain = key->known && !target->info.is_large;
    for (size_t subkey = 0; is_plain && subkey < subkeys; subkey++) {
        for (size_t part = 0; part < target->inputs; part++) {
            levels->plain_levels[subkey][part] =
                level_of(target, subkey, key->subkeys[subkey], (lr_label)part);
        }
    }
    bool by_text = is_plain && levels_are_texts(levels);
    levels->classes = by_text ? target : &levels->labels;
    selection->texts = by_text ? selection->texts : &levels->source;
    size_t classes =
        target->info.value_bits && !target->intermediate ? LR_MAX_VALUES : target->levels;
    LR_TRY(target->wide.shares_levels ? number_wide_levels(levels, &classes, error) : LR_OK);
    lr_target_for_labels(subkeys, classes, &levels->labels);
    levels->source.columns = levels->labels.info.text_bytes;
    return LR_OK;
}

void lr_levels_take_labels(lr_levels *levels, const lr_target *target, const lr_view *view,
                           lr_selection *selection)
{
    lr_source *labels = view->set.groups;
    *levels =
        (lr_levels){{labels->name, LR_U8, labels->rows, labels->columns, .read = read_given_levels},
                    .texts = labels};
    levels->classes = target;
    *selection = (lr_selection){view->set.traces, &levels->source, view->traces, view->samples};
}
