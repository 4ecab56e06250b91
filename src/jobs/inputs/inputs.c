/* Opens a job's sets, keys and target. */
#include <leakrank/job.h>

#include "base/error.h"
#include "base/scale.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "io/set_part.h"
#include "jobs/fit_target.h"
#include "jobs/inputs/groups.h"
#include "jobs/inputs/metadata.h"
#include "jobs/inputs/outputs.h"
#include "jobs/inputs/target.h"
#include "jobs/inputs/texts.h"
#include "targets/cipher.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *const *paths;
    size_t count;
} file_list;

static file_list files_of(const lr_set_input *input, file_list otherwise)
{
    return input->path ? (file_list){&input->path, 1} : otherwise;
}

static bool has_table(const lr_settings *settings)
{
    return settings->target.name.source || lr_table_path(settings->target.name.text);
}

static bool has_traces(const lr_set_input *input, file_list files)
{
    return input->open || files_of(input, files).count;
}

/* A source with a row for each trace is not one key, and so leaves the size 0. A key is data, so a
 * bad one is bad input, even when it is typed. */
static lr_status read_key(lr_input input, bool of_table, const char *option, lr_key *key,
                          lr_error *error)
{
    lr_status status = LR_OK;
    if (input.text) {
        status = (of_table ? lr_table_key_read : lr_key_read)(input.text, key, error) == LR_OK
                     ? LR_OK
                     : LR_BAD_INPUT;
    } else if (input.source && input.source->rows == 1) {
        status = (of_table ? lr_source_fixed_table_key
                           : lr_source_fixed_key)(input.source, (lr_range){0, 1}, key, error);
    }
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", option);
    }
    return status;
}

/* Keys may differ, a file that is not one key is tried as a key for each trace. */
static lr_status read_keys(const lr_settings *settings, lr_input input, const char *option,
                           lr_key *key, lr_source **rows, lr_error *error)
{
    lr_status status = read_key(input, has_table(settings), option, key, error);
    const lr_request request = {LR_KEYS, &settings->resources,
                                .options.for_table = has_table(settings)};
    bool has_rows = status != LR_OK && input.text &&
                    lr_set_part_open_given(input.text, request, rows, &(lr_error){""}) == LR_OK &&
                    (*rows)->rows > 1;
    return has_rows ? LR_OK : status;
}

/* The key that was given for this set; its size is 0 if there is none. */
static const lr_key *key_of(const lr_settings *settings, const lr_set_input *input)
{
    switch (settings->job) {
    case LR_JOB_ATTACK:
        return input == &settings->profile ? &settings->attack.profile_key : &settings->attack.key;
    case LR_JOB_SNR: return &settings->snr.key;
    case LR_JOB_COMPARE: return &settings->compare.key;
    case LR_JOB_CONVERT: return &settings->convert.key;
    default: return NULL;
    }
}

static bool needs_texts(const lr_settings *settings, const lr_set_input *input)
{
    bool has_target = settings->job == LR_JOB_ATTACK || settings->job == LR_JOB_COMPARE ||
                      (settings->job == LR_JOB_SNR && !input->groups.text && !input->groups.source);
    return has_target && !input->plaintexts.source && !input->ciphertexts.source;
}

static lr_read_options read_options_of(const lr_settings *settings)
{
    lr_read_options options = settings->read;
    if (settings->job == LR_JOB_ATTACK || settings->job == LR_JOB_COMPARE) {
        options.predictions = settings->job == LR_JOB_ATTACK ? settings->attack.predictions
                                                             : settings->compare.predictions;
    }
    return options;
}

/* Opens inputs->set if `index` is 0, and else inputs->second. */
static lr_status open_set(const lr_settings *settings, const lr_set_input *input, file_list files,
                          size_t index, lr_inputs *inputs, lr_error *error)
{
    files = files_of(input, files);
    lr_set_paths paths = {
        .traces = files.paths,
        .trace_file_count = files.count,
        .plaintexts = input->plaintexts.text,
        .ciphertexts = input->ciphertexts.text,
        .groups = input->groups.text,
        .wants_groups = input->wants_groups && !input->groups.source,
        .masks = input->masks.text,
        .wants_masks = (input == &settings->profile || settings->job == LR_JOB_CONVERT) &&
                       !input->masks.source,
        .options = read_options_of(settings),
        .output = settings->output,
        .key = key_of(settings, input),
        .needs_texts = needs_texts(settings, input),
    };
    paths.options.for_table = has_table(settings);
    const char *beside = paths.plaintexts    ? paths.plaintexts
                         : paths.ciphertexts ? paths.ciphertexts
                         : paths.masks       ? paths.masks
                                             : paths.groups;
    if (!input->open) {
        LR_TRY(lr_set_open(&paths, &settings->resources, &inputs->opened[index], error));
    } else if (beside) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s: a file is read only together with the traces' files; give an array",
                       beside);
    }
    lr_set *set = index ? &inputs->second : &inputs->set;
    *set = input->open ? *input->open : inputs->opened[index];
    lr_source *keys =
        input->key.source && input->key.source->rows != 1 ? input->key.source : inputs->keys[index];
    if (!index && inputs->keys[0] && keys->rows != set->traces->rows) {
        /* This says why it is not one key. */
        return read_key(input->key, has_table(settings), "--key", &(lr_key){0}, error);
    }
    set->plaintexts = input->plaintexts.source ? input->plaintexts.source : set->plaintexts;
    set->ciphertexts = input->ciphertexts.source ? input->ciphertexts.source : set->ciphertexts;
    set->groups = input->groups.source ? input->groups.source : set->groups;
    set->masks = input->masks.source ? input->masks.source : set->masks;
    set->keys = keys ? keys : set->keys;
    if (settings->job == LR_JOB_TTEST && !set->groups) {
        LR_TRY(lr_groups_of_fixed_value(set, &inputs->derived[index][0], error));
        set->groups = inputs->derived[index][0];
    }
    return LR_OK;
}

static lr_search_effort effort_of(const lr_settings *settings)
{
    return settings->job == LR_JOB_ATTACK    ? settings->attack.search
           : settings->job == LR_JOB_SNR     ? settings->snr.search
           : settings->job == LR_JOB_COMPARE ? settings->compare.search
                                             : LR_SEARCH_OFF;
}

/* The search finds the cipher by itself, unless a target is named. */
static bool seeks_cipher(const lr_settings *settings, const lr_target *target)
{
    return effort_of(settings) != LR_SEARCH_OFF && !lr_target_describe(target)->name_given;
}

static bool key_picks_cipher(const lr_settings *settings, const lr_target *target,
                             const lr_key *key)
{
    bool any = false;
    for (size_t i = 0; lr_cipher_at(i); i++) {
        any |= lr_cipher_key_bits(lr_cipher_at(i), key->size) > 0;
    }
    return any && seeks_cipher(settings, target);
}

/* A table meets the set's plaintexts if it has any, and takes its width from them. For a cipher,
 * the set is not open yet. */
static lr_status open_target(const lr_settings *settings, lr_inputs *inputs, lr_error *error)
{
    const lr_set *set = &inputs->set;
    lr_source *texts = set->plaintexts ? set->plaintexts : set->ciphertexts;
    if (set->traces && !texts) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: holds no texts, which a table needs; give them separately "
                       "(--plaintexts)",
                       set->traces->name);
    }
    /* Texts that cannot be used have no true width, and say why when they are read. */
    uint16_t first[LR_MAX_SUBKEYS];
    if (texts && texts->rows && texts->columns && texts->columns <= LR_MAX_SUBKEYS) {
        LR_TRY(lr_source_read_numbers(texts, (lr_range){0, 1}, first, error));
    }
    LR_TRY(lr_target_open(&settings->target, texts ? texts->columns : 0, !set->plaintexts,
                          &settings->resources, &inputs->target, error));
    return LR_OK;
}

static lr_status check_key(const lr_settings *settings, const lr_key *key, const lr_inputs *inputs,
                           lr_error *error)
{
    size_t subkeys[LR_MAX_SUBKEYS];
    if (key->size && !key_picks_cipher(settings, inputs->target, key) &&
        lr_target_subkeys(inputs->target, key, subkeys, error) != LR_OK) {
        /* A file is named, but a typed key is not repeated. */
        const char *text = settings->set.key.text;
        bool is_file = text && (strpbrk(text, "./") || access(text, F_OK) == 0);
        lr_error_prefix(error, "%s", is_file ? text : "--key");
        return LR_BAD_INPUT;
    }
    return LR_OK;
}

static lr_status fit_target(const lr_settings *settings, const lr_key *key, lr_range traces,
                            lr_inputs *inputs, lr_error *error)
{
    lr_target *fitted = NULL;
    lr_status status = lr_orient_target(
        inputs->target, &inputs->set, lr_find_text_order(&inputs->set, key, traces),
        effort_of(settings) != LR_SEARCH_OFF && !read_options_of(settings).predictions, &fitted,
        error);
    lr_target_free(inputs->target);
    inputs->target = fitted;
    if (status == LR_OK) {
        lr_chain_to_key(fitted, &inputs->set, key, traces);
    }
    return status;
}

/* A cipher is checked before the set, which may be slow to open. */
static lr_status open_targeted(const lr_settings *settings, file_list files, lr_key *key,
                               lr_range *traces, lr_inputs *inputs, lr_error *error)
{
    bool is_table = has_table(settings);
    LR_TRY(read_keys(settings, settings->set.key, "--key", key, inputs->keys, error));
    LR_TRY(is_table ? LR_OK : open_target(settings, inputs, error));
    if (!is_table && !lr_is_byte_for_each_subkey(inputs->target, key->size)) {
        LR_TRY(check_key(settings, key, inputs, error));
    }
    LR_TRY(open_set(settings, &settings->set, files, 0, inputs, error));
    LR_TRY(is_table ? open_target(settings, inputs, error) : LR_OK);
    if (seeks_cipher(settings, inputs->target)) {
        LR_TRY(lr_set_check_cipher_is_clear(&inputs->set, inputs->target, error));
    }
    lr_set_skip_blank_end(&inputs->set, traces);
    LR_TRY(is_table ? LR_OK : fit_target(settings, key, *traces, inputs, error));
    LR_TRY(lr_set_widen_texts(&inputs->set, inputs->target, key, inputs->derived[0], error));
    return check_key(settings, key, inputs, error);
}

static lr_status open_profile(lr_settings *settings, lr_inputs *inputs, lr_error *error)
{
    if (!has_traces(&settings->profile, (file_list){0})) {
        return LR_OK;
    }
    LR_TRY(read_keys(settings, settings->profile.key, "--profile-key",
                     &settings->attack.profile_key, &inputs->keys[1], error));
    settings->attack.profile = &inputs->second;
    LR_TRY(open_set(settings, &settings->profile, (file_list){0}, 1, inputs, error));
    if (settings->profile.masks.text || settings->profile.masks.source) {
        settings->attack.profile_masks = inputs->second.masks;
    }
    lr_set_skip_blank_end(&inputs->second, &settings->attack.profile_traces);
    return lr_set_widen_texts(&inputs->second, inputs->target, &settings->attack.profile_key,
                              inputs->derived[1], error);
}

/* Whether the set's labels are those of a whole test: some 0, some 1, and nothing else. */
static bool holds_both_groups(const lr_set *set)
{
    enum { AT_ONCE = 4096 };
    lr_source *groups = set->groups;
    bool seen[2] = {false, false};
    for (size_t row = 0; groups && groups->columns == 1 && row < groups->rows; row += AT_ONCE) {
        uint8_t labels[AT_ONCE];
        size_t count = lr_min(groups->rows - row, AT_ONCE);
        if (lr_source_read_bytes(groups, (lr_range){row, row + count}, labels, NULL) != LR_OK) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            if (labels[i] > 1) {
                return false;
            }
            seen[labels[i]] = true;
        }
    }
    return seen[0] && seen[1];
}

/* Two operands are the two groups, unless either is a whole test: one day's capture against the
 * next would find no leak, whatever their groups show. They are then joined into one set. */
static lr_status open_groups(const lr_settings *settings, file_list files, lr_inputs *inputs,
                             lr_error *error)
{
    const lr_set_input *first = &settings->set;
    bool against = has_traces(&settings->against, (file_list){0});
    if (against || (files.count == 2 && !first->groups.text && !first->groups.source)) {
        LR_TRY(open_set(settings, first, against ? files : (file_list){files.paths, 1}, 0, inputs,
                        error));
        LR_TRY(open_set(settings, against ? &settings->against : first,
                        against ? (file_list){0} : (file_list){files.paths + 1, 1}, 1, inputs,
                        error));
        const lr_set *whole = holds_both_groups(&inputs->set)      ? &inputs->set
                              : holds_both_groups(&inputs->second) ? &inputs->second
                                                                   : NULL;
        if (!whole) {
            return LR_OK;
        }
        if (against) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: has both groups, so a test against another set would hide its "
                           "leak; test it by its groups, or give its traces alone",
                           whole->groups->name);
        }
        lr_inputs_close(inputs);
    }
    LR_TRY(open_set(settings, first, files, 0, inputs, error));
    return inputs->set.groups
               ? LR_OK
               : LR_FAIL(error, LR_BAD_INPUT,
                         "%s: holds no groups; give them with --groups, or give two sets",
                         inputs->set.traces->name);
}

/* The labels are opened as the set's groups. */
static lr_status open_labelled(const lr_settings *settings, file_list files, lr_inputs *inputs,
                               lr_error *error)
{
    static const char *const replaced[] = {"key", "target", "decrypt", "model", "subkeys"};
    for (size_t i = 0; i < LR_COUNT_OF(replaced); i++) {
        if (lr_settings_given(settings, lr_option_find(settings->job, replaced[i]))) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "--labels replaces --%s; give only one of them",
                           replaced[i]);
        }
    }
    return open_set(settings, &settings->set, files, 0, inputs, error);
}

static lr_status open_parts(lr_settings *settings, lr_inputs *inputs, lr_error *error)
{
    const file_list files = {settings->operands, settings->operand_count};
    LR_TRY(lr_settings_check(settings, error));
    LR_TRY(lr_outputs_check(settings, error));
    const lr_read_options *read = &settings->read;
    if ((read->raw || read->sign || read->in_order || read->transpose) && settings->set.open &&
        !settings->profile.path && !settings->against.path) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "--raw, --signed, --in-order and --transpose apply to files, but the set is "
                       "open already");
    }
    switch (settings->job) {
    case LR_JOB_ATTACK:
        LR_TRY(open_targeted(settings, files, &settings->attack.key, &settings->attack.traces,
                             inputs, error));
        return open_profile(settings, inputs, error);
    case LR_JOB_TTEST:
        LR_TRY(open_groups(settings, files, inputs, error));
        /* The other jobs do this themselves, but lr_ttest() sees no key or texts. */
        lr_set_cross_check(&inputs->set, NULL, settings->ttest.traces);
        if (inputs->second.traces) {
            lr_set_cross_check(&inputs->second, NULL, settings->ttest.traces);
        }
        return LR_OK;
    case LR_JOB_SNR:
        return settings->set.groups.text || settings->set.groups.source
                   ? open_labelled(settings, files, inputs, error)
                   : open_targeted(settings, files, &settings->snr.key, &settings->snr.traces,
                                   inputs, error);
    case LR_JOB_COMPARE:
        if (has_traces(&settings->set, files) == (settings->simulation.scenario != NULL)) {
            return LR_FAIL(error, LR_BAD_ARGUMENT, "give either a trace set or --scenario");
        }
        return settings->simulation.scenario
                   ? LR_OK
                   : open_targeted(settings, files, &settings->compare.key,
                                   &settings->compare.traces, inputs, error);
    case LR_JOB_CONVERT:
        LR_TRY(read_keys(settings, settings->set.key, "--key", &settings->convert.key, inputs->keys,
                         error));
        return open_set(settings, &settings->set, files, 0, inputs, error);
    case LR_JOB_INFO:
        LR_TRY(open_set(settings, &settings->set, files, 0, inputs, error));
        lr_set_skip_blank_end(&inputs->set, NULL);
        return LR_OK;
    case LR_JOB_OPEN_SET: return open_set(settings, &settings->set, files, 0, inputs, error);
    default: return LR_OK;
    }
}

/* What a job asks of its sets. */
typedef struct {
    bool is_searched;
    lr_range traces, samples;
    const lr_windows *windows;
} set_use;

#define USE_OF(job) \
    ((set_use){(job).search != LR_SEARCH_OFF, (job).traces, (job).samples, &(job).signal.windows})

static set_use use_of(const lr_settings *settings)
{
    switch (settings->job) {
    case LR_JOB_ATTACK: return USE_OF(settings->attack);
    case LR_JOB_TTEST: return USE_OF(settings->ttest);
    case LR_JOB_SNR: return USE_OF(settings->snr);
    case LR_JOB_COMPARE: return USE_OF(settings->compare);
    default: return (set_use){0};
    }
}

/* `info` reports faults, and refuses none. */
static lr_status check_columns(const lr_settings *settings, lr_inputs *inputs, lr_error *error)
{
    lr_error fault;
    if (settings->job == LR_JOB_INFO &&
        lr_refuse_metadata(&inputs->set, settings->info.traces, settings->info.samples, NULL,
                           &fault) == LR_BAD_INPUT) {
        lr_notes_add(&inputs->set.notes, true, "%s", fault.message);
    }
    set_use use = use_of(settings);
    if (!use.is_searched || read_options_of(settings).predictions) {
        return LR_OK;
    }
    LR_TRY(lr_refuse_metadata(&inputs->set, use.traces, use.samples, use.windows, error));
    lr_range second = settings->job == LR_JOB_ATTACK ? settings->attack.profile_traces : use.traces;
    return lr_refuse_metadata(&inputs->second, second, use.samples, use.windows, error);
}

static void warn_of_unstated_scale(const lr_source *one, const lr_source *other, lr_notes *notes)
{
    if (!lr_scale_is_plain(one->scale) && other->scale.gain == 0) {
        lr_notes_add(notes, true, LR_UNSTATED_SCALE, one->name, other->name);
    }
}

lr_status lr_inputs_open(lr_settings *settings, lr_inputs *inputs, lr_error *error)
{
    memset(inputs, 0, sizeof *inputs);
    lr_status status = open_parts(settings, inputs, error);
    status = status == LR_OK ? check_columns(settings, inputs, error) : status;
    if (status != LR_OK) {
        lr_inputs_close(inputs);
        return status;
    }
    inputs->notes = inputs->set.notes;
    const lr_notes *more = &inputs->second.notes;
    for (const lr_note *note = more->items; note < more->items + more->count; note++) {
        lr_notes_add(&inputs->notes, note->is_warning, "%s", note->text);
    }
    if (inputs->second.traces) {
        warn_of_unstated_scale(inputs->set.traces, inputs->second.traces, &inputs->notes);
        warn_of_unstated_scale(inputs->second.traces, inputs->set.traces, &inputs->notes);
    }
    return LR_OK;
}

void lr_inputs_close(lr_inputs *inputs)
{
    if (inputs) {
        for (size_t i = 0; i < LR_COUNT_OF(inputs->derived); i++) {
            lr_source_close(inputs->derived[i][0]);
            lr_source_close(inputs->derived[i][1]);
            lr_source_close(inputs->keys[i]);
            inputs->keys[i] = NULL;
        }
        memset(inputs->derived, 0, sizeof inputs->derived);
        lr_set_close(&inputs->opened[0]);
        lr_set_close(&inputs->opened[1]);
        lr_target_free(inputs->target);
        inputs->target = NULL;
        inputs->set.traces = inputs->second.traces = NULL;
    }
}
