#include "jobs/attack/fold.h"

#include <leakrank/verdict.h>

#include "base/error.h"
#include "base/rows.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "jobs/search.h"
#include "targets/target.h"

#include <stddef.h>
#include <string.h>

static void split(const lr_folded_texts *self, const uint8_t *bytes, uint8_t *subkeys)
{
    lr_key key; /* not cleared, as this runs for each trace */
    key.size = self->keys->columns;
    memcpy(key.bytes, bytes, key.size);
    if (self->end) {
        self->end->split_key(self->end, &key, 0, subkeys);
    } else {
        memcpy(subkeys, bytes, key.size);
    }
}

static lr_status fold_rows(const lr_source *source, lr_range rows, const uint8_t *in, uint8_t *out,
                           lr_error *error)
{
    const lr_folded_texts *self = (const lr_folded_texts *)source;
    uint8_t keys[LR_MAPPED_ROWS * LR_MAX_KEY_BYTES], subkeys[LR_MAX_KEY_BYTES];
    LR_TRY(lr_source_read_bytes(self->keys, rows, keys, error));
    for (size_t i = 0; i < lr_range_length(rows); i++) {
        split(self, keys + i * self->keys->columns, subkeys);
        for (size_t j = 0; j < source->columns; j++) {
            *out++ = *in++ ^ subkeys[j] ^ self->first[j];
        }
    }
    return LR_OK;
}

static lr_status read_texts(lr_source *source, lr_range rows, lr_range columns, void *out,
                            lr_error *error)
{
    return lr_read_mapped(source, ((lr_folded_texts *)source)->texts, fold_rows, rows, columns, out,
                          error);
}

static lr_status read_key(lr_source *source, lr_range rows, lr_range columns, void *out,
                          lr_error *error)
{
    (void)rows;
    (void)error;
    const lr_folded_set *self = (const void *)((char *)source - offsetof(lr_folded_set, keys));
    memcpy(out, self->key.bytes + columns.begin, lr_range_length(columns));
    return LR_OK;
}

/* NULL if no target takes these texts byte by byte. */
static lr_source *fold_texts(const lr_set *set, const lr_target *target, bool ciphertexts,
                             bool swapped, const lr_key *first, lr_folded_texts *self)
{
    lr_source *texts = ciphertexts ? set->ciphertexts : set->plaintexts;
    if (!texts || texts->rows != set->keys->rows) {
        return NULL;
    }
    *self = (lr_folded_texts){{texts->name, LR_U8, texts->rows, texts->columns, .read = read_texts},
                              .texts = texts,
                              .keys = set->keys};
    bool is_table = !target->intermediate && target->info.uses_ciphertexts == ciphertexts;
    const lr_intermediate *row;
    for (size_t i = 0; !is_table && (row = lr_intermediate_at(i)); i++) {
        if (row->read_labels == lr_label_bytes &&
            row->end->is_ciphertext == (ciphertexts != swapped) &&
            row->cipher->block_bytes == texts->columns &&
            lr_cipher_key_bits(row->cipher, first->size)) {
            self->end = row->end;
        }
    }
    if (is_table ? first->size != texts->columns : !self->end) {
        return NULL;
    }
    split(self, first->bytes, self->first);
    return &self->source;
}

void lr_fold_keys(const lr_set *set, const lr_target *target, const lr_attack_options *options,
                  lr_folded_set *folded)
{
    *folded = (lr_folded_set){.set = *set};
    lr_range rows = {options->traces.begin, lr_min(options->traces.end, set->traces->rows)};
    lr_key first;
    /* If the keys cannot be read, the attack says why. */
    if (options->key.size || !set->keys || set->keys->rows != set->traces->rows ||
        (target->structure != LR_XOR && !lr_target_is_chained(target)) ||
        (target->intermediate && target->intermediate->read_labels != lr_label_bytes) ||
        lr_source_fixed_key(set->keys, rows, &first, NULL) != LR_OK || first.size ||
        lr_source_fixed_key(set->keys, (lr_range){rows.begin, rows.begin + 1}, &first, NULL) !=
            LR_OK) {
        return;
    }
    lr_source *plaintexts =
        fold_texts(set, target, false, target->swapped, &first, &folded->texts[0]);
    lr_source *ciphertexts =
        fold_texts(set, target, true, target->swapped, &first, &folded->texts[1]);
    if (target->info.uses_ciphertexts || !set->plaintexts ? !ciphertexts : !plaintexts) {
        return;
    }
    folded->key = first;
    folded->has_output = target->info.decrypts != target->swapped ? plaintexts : ciphertexts;
    folded->keys = (lr_source){set->keys->name, LR_U8, 1, first.size, .read = read_key};
    folded->set.plaintexts = plaintexts;
    folded->set.ciphertexts = ciphertexts;
    folded->set.keys = &folded->keys;
    bool only = !set->plaintexts; /* whether the only text is named as ciphertexts */
    folded->has_both_ways =
        options->require_bits >= 0 && options->search != LR_SEARCH_OFF && target->intermediate &&
        only != !set->ciphertexts &&
        fold_texts(set, target, only, !target->swapped, &first, &folded->texts[!only]);
}

lr_set lr_fold_searched(lr_folded_set *folded)
{
    lr_set set = folded->set;
    if (folded->has_both_ways) {
        set.plaintexts = &folded->texts[0].source;
        set.ciphertexts = &folded->texts[1].source;
    }
    return set;
}

void lr_fold_note(const lr_folded_set *folded, lr_notes *notes)
{
    if (folded->key.size) {
        lr_notes_add(
            notes, false,
            "%s: the key varies, so each trace's key is folded into its text; the rank is the "
            "one that the first trace's key would have if all the traces shared it",
            folded->keys.name);
    }
}

/* A distance also needs a ciphertext byte as it was recorded. */
void lr_fold_report(const lr_folded_set *folded, lr_attack_result *result)
{
    if (!folded->key.size) {
        return;
    }
    result->key_origin = LR_KEY_VARIES;
    lr_fold_note(folded, &result->notes);
    if (folded->has_both_ways) {
        result->target.uses_ciphertexts = !folded->set.plaintexts;
    }
    if (folded->has_output || folded->has_both_ways) {
        lr_search_not_tried(&result->search, "the last round's distance: it needs a fixed key");
    }
    if (folded->has_output && result->gate.passed) {
        lr_gate_fail(&result->gate, "the key varies, so the last round's distance was not tested");
    }
}
