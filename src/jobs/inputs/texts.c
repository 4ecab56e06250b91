#include "jobs/inputs/texts.h"

#include "base/error.h"
#include "base/rows.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "targets/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool lr_is_byte_for_each_subkey(const lr_target *target, size_t bytes)
{
    return target->intermediate && target->intermediate->read_labels == lr_label_bytes &&
           !lr_target_is_chained(target) && bytes == target->info.subkeys &&
           bytes < target->info.text_bytes;
}

lr_status lr_set_check_cipher_is_clear(const lr_set *set, const lr_target *target, lr_error *error)
{
    const lr_source *texts = set->plaintexts ? set->plaintexts : set->ciphertexts;
    for (size_t i = 0; texts && lr_cipher_at(i); i++) {
        if (texts->columns == lr_cipher_at(i)->block_bytes &&
            lr_is_byte_for_each_subkey(target, texts->columns)) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: its %zu bytes may be those of AES that --subkeys lists, or another "
                           "cipher's whole block; say which, as with --target %s",
                           texts->name, texts->columns,
                           set->plaintexts ? "aes-sbox" : "aes-last-round");
        }
    }
    return LR_OK;
}

typedef struct {
    lr_source source;
    lr_source *narrow;
    const lr_target *target;
    bool is_key;
} widened;

/* A key's bytes are those of the attacked round key. */
static lr_key widen(const lr_target *target, const uint8_t *bytes, bool is_key)
{
    lr_key block = {.size = target->info.text_bytes}, key;
    for (size_t i = 0; i < target->info.subkeys; i++) {
        block.bytes[target->indices[i]] = bytes[i];
    }
    if (!is_key) {
        return block;
    }
    const lr_cipher_end *end = target->intermediate->end;
    lr_known_rounds known = {.count = 1};
    memcpy(known.subkeys[0], block.bytes, block.size);
    key.size = target->intermediate->cipher->key_sizes[0].bytes;
    end->join_key(end, &known, 0, &key);
    return key;
}

static lr_status widen_rows(const lr_source *source, lr_range rows, const uint8_t *in, uint8_t *out,
                            lr_error *error)
{
    (void)error;
    const widened *self = (const widened *)source;
    for (size_t i = 0; i < lr_range_length(rows); i++) {
        lr_key wide = widen(self->target, in + i * self->narrow->columns, self->is_key);
        out = mempcpy(out, wide.bytes, source->columns);
    }
    return LR_OK;
}

static lr_status read_widened(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    return lr_read_mapped(source, ((widened *)source)->narrow, widen_rows, rows, columns, out,
                          error);
}

static void close_widened(lr_source *source)
{
    free(source);
}

static lr_status widen_source(lr_source **source, const lr_target *target, bool is_key,
                              lr_source **made, lr_error *error)
{
    widened *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (widened){{(*source)->name, LR_U8, (*source)->rows, target->info.text_bytes,
                       .read = read_widened, .close = close_widened},
                      *source,
                      target,
                      is_key};
    *made = *source = &self->source;
    return LR_OK;
}

lr_status lr_set_widen_texts(lr_set *set, const lr_target *target, lr_key *key, lr_source *made[2],
                             lr_error *error)
{
    bool is_last_round = target->info.uses_ciphertexts;
    lr_source **texts = is_last_round ? &set->ciphertexts : &set->plaintexts;
    if (!*texts || !lr_is_byte_for_each_subkey(target, (*texts)->columns)) {
        return LR_OK;
    }
    lr_notes_add(&set->notes, false,
                 "%s: has only the bytes of the listed subkeys; the other bytes are taken as zeros",
                 (*texts)->name);
    LR_TRY(widen_source(texts, target, false, &made[0], error));
    /* No cipher turns such a text into the other. */
    *(is_last_round ? &set->plaintexts : &set->ciphertexts) = NULL;
    if (key->size == target->info.subkeys) {
        *key = widen(target, key->bytes, true);
    }
    return set->keys && set->keys->columns == target->info.subkeys
               ? widen_source(&set->keys, target, true, &made[1], error)
               : LR_OK;
}

static bool is_blank(lr_source *source, size_t row)
{
    uint8_t bytes[LR_MAX_KEY_BYTES] = {0};
    return !source ||
           (row < source->rows && source->columns <= sizeof bytes &&
            lr_source_read_bytes(source, (lr_range){row, row + 1}, bytes, NULL) == LR_OK &&
            memcmp(bytes, (uint8_t[sizeof bytes]){0}, sizeof bytes) == 0);
}

void lr_set_skip_blank_end(lr_set *set, lr_range *traces)
{
    size_t rows = set->traces->rows, end = rows;
    if (!set->keys || set->keys->rows != rows || (!set->plaintexts && !set->ciphertexts)) {
        return;
    }
    while (end > 0 && is_blank(set->keys, end - 1) && is_blank(set->plaintexts, end - 1) &&
           is_blank(set->ciphertexts, end - 1)) {
        end--;
    }
    lr_key key;
    if (end == rows || end == 0 || is_blank(set->keys, 0) ||
        lr_source_fixed_key(set->keys, (lr_range){0, end}, &key, NULL) != LR_OK || !key.size) {
        return;
    }
    bool skips = traces && traces->begin < end && traces->end > end &&
                 (traces->end <= rows || traces->end == LR_TO_END);
    char which[64];
    snprintf(which, sizeof which, end + 1 == rows ? "row %zu" : "rows %zu:%zu", end, rows);
    lr_notes_add(&set->notes, false,
                 "%s: the key and the texts are all zeros in %s, as if never recorded%s",
                 set->keys->name, which, skips ? "; left out" : "");
    if (skips) {
        traces->end = end;
    }
}
