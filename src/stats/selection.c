#include "stats/selection.h"

#include "base/error.h"
#include "base/range.h"
#include "base/rows.h"
#include "base/sizes.h"
#include "targets/target.h"

#include <string.h>

static lr_status check_texts(const lr_selection *selection, const lr_target_info *target,
                             lr_error *error)
{
    const char *what = target->uses_ciphertexts ? "ciphertexts" : "plaintexts";
    const lr_source *traces = selection->traces;
    const lr_source *texts = selection->texts;
    if (!texts) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: holds no %s, which the target %s needs; give them separately (--%s)%s",
                       traces->name, what, target->name, what,
                       target->uses_ciphertexts ? "" : ", or use a target of the last round");
    }
    LR_TRY(lr_check_row_count(texts, what, traces, error));
    if (texts->columns != target->text_bytes) {
        return LR_FAIL(
            error, LR_BAD_INPUT, "%s: its %s have %zu bytes, but the target %s needs %zu%s",
            texts->name, what, texts->columns, target->name, target->text_bytes,
            texts->columns == 1 ? "; if only that byte was recorded, give its place with --subkeys"
                                : "");
    }
    return LR_OK;
}

lr_status lr_select_block(lr_source *traces, lr_range rows, lr_range samples,
                          lr_selection *selection, lr_error *error)
{
    *selection = (lr_selection){traces, NULL, rows, samples};
    LR_TRY(lr_range_resolve(traces->name, "traces", traces->rows, &selection->rows, error));
    LR_TRY(lr_range_resolve(traces->name, "samples", traces->columns, &selection->samples, error));
    if (lr_range_length(selection->rows) > LR_MAX_TRACES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has more than the limit of %u traces",
                       traces->name, LR_MAX_TRACES);
    }
    return LR_OK;
}

lr_status lr_select(const lr_set *set, const lr_target *target, lr_range rows, lr_range samples,
                    lr_selection *selection, lr_error *error)
{
    LR_TRY(lr_select_block(set->traces, rows, samples, selection, error));
    selection->texts = target->info.uses_ciphertexts ? set->ciphertexts : set->plaintexts;
    return check_texts(selection, &target->info, error);
}

typedef struct {
    lr_source source;
    lr_source *pairs;
} number_source;

static lr_status read_numbers(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    lr_source *pairs = ((const number_source *)source)->pairs;
    return pairs->read(pairs, rows, (lr_range){2 * columns.begin, 2 * columns.end}, out, error);
}

lr_status lr_select_fixed_key(lr_source *keys, const lr_target *target, lr_range rows, lr_key *key,
                              lr_error *error)
{
    if (!target || !target->info.is_large) {
        return lr_source_fixed_key(keys, rows, key, error);
    }
    number_source numbers = {
        {keys->name, LR_U16, keys->rows, keys->columns / 2, .read = read_numbers}, keys};
    return lr_source_fixed_table_key(&numbers.source, rows, key, error);
}

lr_status lr_select_key(const lr_set *set, const lr_target *target, lr_range rows,
                        const lr_key *given, lr_true_key *key, lr_error *error)
{
    lr_key master = *given;
    *key = (lr_true_key){.origin = given->size ? LR_KEY_GIVEN : LR_KEY_NONE};
    if (!given->size && set->keys) {
        LR_TRY(lr_select_fixed_key(set->keys, target, rows, &master, error));
        key->origin = master.size ? LR_KEY_FROM_SET : LR_KEY_VARIES;
    }
    key->known = master.size != 0;
    memcpy(key->bytes, master.bytes, sizeof key->bytes);
    lr_status status = lr_target_key_bits(target, &master, &key->bits, error);
    if (status != LR_OK && !given->size && set->keys) {
        lr_error_prefix(error, "%s", set->keys->name);
    }
    return status == LR_OK && key->known ? lr_target_subkeys(target, &master, key->subkeys, error)
                                         : status;
}
