/* Checks a set's key, plaintexts and ciphertexts against each other. */
#include "jobs/cross_check.h"

#include <leakrank/formats.h>

#include "base/sizes.h"
#include "io/notes.h"
#include "stats/selection.h"
#include "targets/cipher.h"

#include <stdio.h>
#include <string.h>

enum { CHECKED_ROWS = 64, MAX_SHIFT = 2 };

typedef struct {
    const lr_cipher *cipher;
    lr_source *in, *out, *keys;
    lr_key key; /* in place of `keys`, unless its size is 0 */
    lr_range rows;
    int shift; /* from a row of `in` to its row of `out` */
} trial;

typedef struct {
    size_t checked, wrong, first_wrong;
} tally;

/* False if the row cannot be checked. A job that needs what cannot be read will say why. */
static bool check_row(const trial *self, size_t row, bool *agrees)
{
    size_t other = row + (size_t)self->shift; /* wraps to a huge row before the first */
    uint8_t in[LR_MAX_BLOCK], out[LR_MAX_BLOCK];
    lr_key key = self->key;
    if (row >= self->in->rows || other >= self->out->rows ||
        (!key.size && lr_source_fixed_key(self->keys, (lr_range){row, row + 1}, &key, NULL)) ||
        lr_source_read_bytes(self->in, (lr_range){row, row + 1}, in, NULL) != LR_OK ||
        lr_source_read_bytes(self->out, (lr_range){other, other + 1}, out, NULL) != LR_OK ||
        !lr_cipher_key_bits(self->cipher, key.size)) {
        return false;
    }
    /* A .trs field of a text and the key passes for two texts. */
    if (key.size == self->cipher->block_bytes && memcmp(out, key.bytes, key.size) == 0) {
        return false;
    }
    *agrees = lr_cipher_encrypts(self->cipher, &key, in, out);
    return true;
}

/* Spreads the rows evenly from the first to the last. */
static tally run_trial(trial self)
{
    size_t length = lr_range_length(self.rows), count = lr_min(length, CHECKED_ROWS);
    tally result = {0};
    for (size_t i = 0; i < count; i++) {
        size_t row = self.rows.begin + (i ? lr_even_part(length - 1, count - 1, i - 1).end : 0);
        bool agrees;
        if (check_row(&self, row, &agrees)) {
            result.checked++;
            if (!agrees && result.wrong++ == 0) {
                result.first_wrong = row;
            }
        }
    }
    return result;
}

static bool holds(trial self)
{
    tally result = run_trial(self);
    return result.checked && !result.wrong;
}

static trial trial_of(const lr_set *set, const lr_key *key, lr_range rows, bool swapped)
{
    return (trial){NULL,
                   swapped ? set->ciphertexts : set->plaintexts,
                   swapped ? set->plaintexts : set->ciphertexts,
                   set->keys,
                   *key,
                   .rows = rows};
}

static bool fits_texts(const trial *self)
{
    size_t bytes = self->cipher->block_bytes;
    return self->in->columns == bytes && self->out->columns == bytes;
}

static bool can_check_texts(const lr_set *set, const lr_key *key, lr_range rows)
{
    return set->plaintexts && set->ciphertexts && (key->size || set->keys) && rows.begin < rows.end;
}

lr_text_order lr_find_text_order(const lr_set *set, const lr_key *key, lr_range traces)
{
    traces.end = lr_min(traces.end, set->traces->rows);
    for (size_t swapped = 0; swapped < 2 && can_check_texts(set, key, traces); swapped++) {
        trial self = trial_of(set, key, traces, swapped);
        for (size_t i = 0; (self.cipher = lr_cipher_at(i)); i++) {
            tally result = fits_texts(&self) ? run_trial(self) : (tally){0};
            if (result.wrong < result.checked) {
                return (lr_text_order){self.cipher, swapped};
            }
        }
    }
    return (lr_text_order){0};
}

static void find_hint(trial self, tally result, char *hint, size_t size)
{
    trial swapped = self;
    swapped.in = self.out;
    swapped.out = self.in;
    if (holds(swapped)) {
        snprintf(hint, size,
                 "they agree if plaintexts and ciphertexts are swapped; if the device decrypts, "
                 "give --decrypt");
        return;
    }
    /* The rows whose ciphertexts were lost agree with nothing. */
    self.rows.begin = lr_min(result.first_wrong + MAX_SHIFT, self.rows.end);
    for (self.shift = -MAX_SHIFT; self.shift <= MAX_SHIFT; self.shift++) {
        if (self.shift && holds(self)) {
            snprintf(hint, size,
                     "from there the texts are shifted: plaintext i gives ciphertext i%+d",
                     self.shift);
            return;
        }
    }
    snprintf(hint, size, "%s",
             result.wrong < result.checked
                 ? "the others agree, so those rows are damaged or have another key"
                 : "unless the cipher is another, the key or the texts are wrong, which would make "
                   "the device look safer than it is");
}

/* `meant` is the target's cipher, which is named where two fail alike. A job without one passes the
 * texts on by their names, so swapped ones are worth a warning. */
static void check_texts(lr_set *set, const lr_cipher *meant, const lr_key *key, lr_range rows,
                        bool swapped)
{
    trial self = trial_of(set, key, rows, swapped);
    trial failed = self;
    tally failure = {0};
    for (size_t i = 0; (self.cipher = lr_cipher_at(i)); i++) {
        if (!fits_texts(&self)) {
            continue;
        }
        tally result = run_trial(self);
        if (result.checked && !result.wrong) {
            if (swapped) {
                lr_notes_add(&set->notes, !meant,
                             "%s: the key decrypts the plaintexts into the ciphertexts, so these "
                             "are taken as the input and output of a device that decrypts. If it "
                             "encrypts, they were swapped",
                             set->traces->name);
            }
            return;
        }
        if (result.checked &&
            (!failure.checked || result.wrong < failure.wrong + (self.cipher == meant))) {
            failed = self;
            failure = result;
        }
    }
    if (failed.cipher) {
        char hint[160];
        find_hint(failed, failure, hint, sizeof hint);
        lr_notes_add(&set->notes, true,
                     "%s: %s and the texts disagree: %s does not give the ciphertext in %zu of %zu "
                     "rows checked, first in row %zu; %s",
                     set->traces->name, key->size ? "the given key" : "the set's key",
                     failed.cipher->name, failure.wrong, failure.checked, failure.first_wrong,
                     hint);
    }
}

static bool are_equal(const lr_key *one, const lr_key *other)
{
    if (one->size != LR_KEY_OF_NUMBERS || other->size != LR_KEY_OF_NUMBERS) {
        return one->size == other->size && memcmp(one->bytes, other->bytes, one->size) == 0;
    }
    return one->count == other->count &&
           memcmp(one->numbers, other->numbers, one->count * sizeof *one->numbers) == 0;
}

static void compare_keys(lr_set *set, const lr_target *target, const lr_key *given, lr_range rows)
{
    lr_key own;
    if (lr_select_fixed_key(set->keys, target, rows, &own, NULL) != LR_OK) {
        return;
    }
    if (!are_equal(&own, given)) {
        lr_notes_add(&set->notes, true,
                     "%s: the given key differs from the set's%s; a wrong key makes a device look "
                     "safer than it is",
                     set->keys->name, own.size ? "" : ", which varies between the traces");
    }
}

static void cross_check(lr_set *set, const lr_target *target, const lr_key *given, lr_range traces,
                        bool swapped)
{
    traces.end = lr_min(traces.end, set->traces->rows);
    if (given->size && set->keys && traces.begin < traces.end) {
        compare_keys(set, target, given, traces);
    }
    if (can_check_texts(set, given, traces)) {
        const lr_intermediate *row = target ? target->intermediate : NULL;
        check_texts(set, row ? row->cipher : NULL, given, traces, swapped);
    }
}

void lr_set_cross_check(lr_set *set, const lr_key *key, lr_range traces)
{
    lr_key given = key ? *key : (lr_key){0};
    cross_check(set, NULL, &given, traces, lr_find_text_order(set, &given, traces).swapped);
}

static void copy_notes(const lr_notes *from, lr_notes *into)
{
    for (size_t i = 0; i < from->count; i++) {
        lr_notes_add(into, from->items[i].is_warning, "%s", from->items[i].text);
    }
}

bool lr_note_cross_check(const lr_set *set, const lr_target *target, const lr_key *key,
                         lr_range traces, lr_notes *notes)
{
    lr_set checked = *set;
    checked.notes.count = 0;
    checked.ciphertexts = lr_target_describe(target)->round_key ? set->ciphertexts : NULL;
    cross_check(&checked, target, key, traces, target->swapped);
    copy_notes(&set->notes, notes);
    copy_notes(&checked.notes, notes);
    bool disagree = false;
    for (size_t i = 0; i < checked.notes.count; i++) {
        disagree |= checked.notes.items[i].is_warning;
    }
    return disagree;
}
