#include "profile.h"

#include "output.h"

#include <stdlib.h>
#include <string.h>

/* Texts shorter than this repeat by chance. */
enum { TELLING_TEXT_BYTES = 8, TEXTS_AT_ONCE = 1024 };

const cli_option profile_options[] = {
    {"profile", "SET", "Other traces with known keys, for template to learn from", parse_text,
     .offset = offsetof(profile_settings, path)},
    {"profile-key", "HEX|FILE", "Their key (default: the profile's own, which may vary)",
     parse_text, .offset = offsetof(profile_settings, key), .is_key = true},
    {"profile-plaintexts", "F", "Their plaintexts, if the profile does not hold them", parse_text,
     .offset = offsetof(profile_settings, plaintexts)},
    {"profile-ciphertexts", "F", "Their ciphertexts, likewise", parse_text,
     .offset = offsetof(profile_settings, ciphertexts)},
    {"profile-traces", "A:B", "Learn from traces A to B-1 only", parse_range,
     .offset = offsetof(profile_settings, traces)},
    {"poi", "N", "Points of interest for each subkey (default: to suit the profile)", parse_count,
     .offset = offsetof(profile_settings, poi)},
    {0},
};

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

static lr_status traces_are_equal(lr_source *a, size_t a_row, lr_source *b, size_t b_row,
                                  bool *equal, lr_error *error)
{
    size_t size = a->columns * lr_type_size(a->type);
    lr_range all = {0, a->columns};
    char *both = calloc(2, size);
    lr_status status =
        both ? a->read(a, (lr_range){a_row, a_row + 1}, all, both, error) : OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        status = b->read(b, (lr_range){b_row, b_row + 1}, all, both + size, error);
    }
    *equal = status == LR_OK && memcmp(both, both + size, size) == 0;
    free(both);
    return status;
}

/* Whether the first trace of `one` is also in `other`. */
static lr_status starts_within(part one, part other, bool *found, lr_error *error)
{
    uint8_t sought[LR_MAX_KEY_BYTES], texts[TEXTS_AT_ONCE * LR_MAX_KEY_BYTES];
    size_t size = one.texts->columns, start = one.rows.begin;
    TRY(lr_source_read_bytes(one.texts, (lr_range){start, start + 1}, sought, error));
    for (size_t row = other.rows.begin; row < other.rows.end && !*found; row++) {
        size_t at = (row - other.rows.begin) % TEXTS_AT_ONCE;
        if (at == 0) {
            size_t end =
                other.rows.end - row < TEXTS_AT_ONCE ? other.rows.end : row + TEXTS_AT_ONCE;
            TRY(lr_source_read_bytes(other.texts, (lr_range){row, end}, texts, error));
        }
        bool telling =
            size >= TELLING_TEXT_BYTES || (row == start && one.traces->rows == other.traces->rows);
        if (telling && memcmp(texts + at * size, sought, size) == 0) {
            TRY(traces_are_equal(one.traces, start, other.traces, row, found, error));
        }
    }
    return LR_OK;
}

/* Two stretches of one recording overlap if either starts within the other. Going by content also
 * catches a link, a copy, and a file inside a folder. */
static lr_status refuse_overlap(part profile, part attacked, const lr_target *target,
                                lr_error *error)
{
    bool found = false;
    if (is_usable(profile, target) && is_usable(attacked, target) &&
        profile.traces->type == attacked.traces->type &&
        profile.traces->columns == attacked.traces->columns) {
        TRY(starts_within(profile, attacked, &found, error));
        TRY(starts_within(attacked, profile, &found, error));
    }
    return found
               ? FAIL(error, LR_BAD_INPUT,
                      "%s: the profile's traces %zu:%zu overlap the attacked traces %zu:%zu; keep "
                      "them apart with --profile-traces and --traces",
                      profile.traces->name, profile.rows.begin, profile.rows.end,
                      attacked.rows.begin, attacked.rows.end)
               : LR_OK;
}

static lr_status use_given_key(profile_set *self, lr_error *error)
{
    lr_source_close(self->set.keys);
    self->set.keys = NULL;
    lr_matrix row = {self->key.bytes, LR_U8, 1, self->key.size, self->key.size};
    return lr_source_from_memory(row, "--profile-key", &self->set.keys, error);
}

/* Texts that the target does not read must not stop the cropping. */
static void drop_unused_texts(lr_set *set, const lr_target *target)
{
    lr_source **unused =
        lr_target_describe(target)->uses_ciphertexts ? &set->plaintexts : &set->ciphertexts;
    lr_source_close(*unused);
    *unused = NULL;
}

lr_status profile_open(const invocation *call, const profile_settings *settings,
                       const set_settings *attack_settings, const set_subject *attacked,
                       const char *output, profile_set *opened, lr_error *error)
{
    *opened = (profile_set){0};
    bool narrowed = settings->traces.end != 0;
    if (!settings->path) {
        bool stray = settings->key || settings->plaintexts || settings->ciphertexts || narrowed;
        return stray || settings->poi ? FAIL(error, LR_BAD_ARGUMENT,
                                             "--poi and the --profile-... options need --profile")
                                      : LR_OK;
    }
    invocation own_call = *call;
    own_call.operands = &settings->path;
    own_call.operand_count = 1;
    set_settings own = *attack_settings;
    own.plaintexts = settings->plaintexts;
    own.ciphertexts = settings->ciphertexts;
    own.traces = narrowed ? settings->traces : set_defaults().traces;
    if (output) {
        TRY(check_output(output, &own_call, &own, settings->key, error));
    }
    lr_error cause;
    if (settings->key && lr_key_read(settings->key, &opened->key, &cause) != LR_OK) {
        return FAIL(error, LR_BAD_INPUT, "--profile-key: %s", cause.message);
    }
    TRY(set_open(&own_call, &own, (set_use){&opened->key, output}, &opened->set, error));
    if (settings->key) {
        TRY(use_given_key(opened, error));
    }
    const lr_target *target = attacked->target;
    TRY(refuse_overlap(part_of(&opened->set, target, own.traces),
                       part_of(&attacked->set, target, attack_settings->traces), target, error));
    drop_unused_texts(&opened->set, target);
    return narrowed ? lr_set_crop(&opened->set, own.traces, set_defaults().samples, error) : LR_OK;
}
