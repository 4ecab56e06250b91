#include "io/set.h"

#include "io/file_texts.h"
#include "io/infinities.h"
#include "io/notes.h"
#include "io/series.h"
#include "io/set_files.h"
#include "io/sign.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    lr_request request;
    bool wanted[LR_SET_ROLES]; /* false for what was given separately, or is not needed */
    bool labels_given;         /* groups or masks */
    size_t kept;
    lr_file_texts file_texts;
    bool seeks_texts; /* they are needed, and none have been seen yet */
} opening;

/* The files of one folder, or of the command line. */
typedef struct {
    opening *set;
    const char *name;
    lr_set_files files;
    lr_pairing pairing[LR_SET_ROLES];
} file_group;

static lr_status open_group(file_group *group, lr_set_part *whole, lr_error *error);

static lr_status open_as(const opening *set, const char *path, lr_role role, lr_source **source,
                         lr_error *error)
{
    lr_request request = set->request;
    request.role = role;
    return lr_set_part_open_given(path, request, source, error);
}

/* Also texts and keys that this job does not read, as they still belong to the set. */
static lr_status guard_files(const file_group *group, lr_error *error)
{
    for (lr_role role = LR_TRACES; role <= LR_GROUPS; role++) {
        const lr_paths *paths = &group->files.of[role];
        for (size_t i = 0; i < paths->count; i++) {
            LR_TRY(lr_guard_check(group->set->request.guard, paths->items[i], error));
            LR_TRY(lr_announce_input(group->set->request.resources, paths->items[i], -1, error));
        }
    }
    return LR_OK;
}

/* One file of texts for many trace files is matched to them only by their order. */
static bool texts_span_files(const file_group *group)
{
    for (lr_role role = LR_PLAINTEXTS; role <= LR_CIPHERTEXTS; role++) {
        if (!group->set->wanted[role] || group->pairing[role] == LR_FILES_SHARED) {
            return true;
        }
    }
    return group->set->labels_given || group->pairing[LR_GROUPS] == LR_FILES_SHARED ||
           group->pairing[LR_MASKS] == LR_FILES_SHARED;
}

/* NOLINTBEGIN(misc-no-recursion): a folder's own folders are left out, so the depth is two. */
static lr_status open_folder(opening *set, const char *folder, lr_set_part *part, lr_error *error)
{
    file_group group = {set, .name = folder};
    lr_status status = lr_set_files_of_folder(folder, set->request.notes, &group.files, error);
    if (status == LR_OK) {
        status = lr_file_texts_enter(&set->file_texts, folder, error);
    }
    if (status == LR_OK) {
        status = open_group(&group, part, error);
    }
    lr_file_texts_leave(&set->file_texts);
    lr_set_files_free(&group.files);
    return status;
}

static lr_status add_unclear(const file_group *group, lr_role role, lr_set_part *part,
                             lr_error *error)
{
    lr_error cause;
    lr_error_set(&cause, "%s: cannot tell which of these hold the traces' %s: %s; give --%s",
                 group->name, lr_role_name(role), lr_paths_format(&group->files.of[role]).text,
                 lr_role_name(role));
    return lr_set_part_defer(part, role, LR_BAD_INPUT, &cause, error);
}

/* Adds texts, keys and groups that the traces' files lack, from files with this pairing. */
static lr_status add_beside(const file_group *group, lr_pairing pairing, size_t index,
                            lr_set_part *part, lr_error *error)
{
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        const lr_paths *paths = &group->files.of[role];
        if (group->pairing[role] != pairing || part->of[role]) {
            continue;
        }
        if (pairing == LR_FILES_UNCLEAR) {
            LR_TRY(add_unclear(group, role, part, error));
            continue;
        }
        lr_error cause;
        lr_status status = open_as(group->set, paths->items[index], role, &part->of[role], &cause);
        LR_TRY(lr_set_part_defer(part, role, status, &cause, error));
        if (index == 0) {
            lr_notes_add(group->set->request.notes, false, "%s: took the %s from %s", group->name,
                         lr_role_name(role), lr_paths_format(paths).text);
        }
    }
    return lr_set_part_orient(part, error);
}

/* Texts by the file's name. If the first of many files has none, the others need not be read. */
static lr_status add_file_texts(const file_group *group, const char *path, lr_set_part *part,
                                lr_error *error)
{
    opening *set = group->set;
    bool vacant[LR_SET_ROLES];
    for (lr_role role = LR_TRACES; role <= LR_GROUPS; role++) {
        vacant[role] = set->wanted[role] && group->pairing[role] == LR_FILES_NONE;
    }
    LR_TRY(lr_file_texts_add(&set->file_texts, path, vacant, part, error));
    const char *question = set->file_texts.question.message;
    set->seeks_texts &= !part->of[LR_PLAINTEXTS] && !part->of[LR_CIPHERTEXTS];
    if (set->seeks_texts && *question) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s", question);
    }
    return set->seeks_texts && group->files.of[LR_TRACES].count > 1
               ? LR_FAIL(error, LR_BAD_INPUT,
                         "%s: holds no plaintexts or ciphertexts for %s; give them separately "
                         "(--plaintexts or --ciphertexts)",
                         group->name, lr_path_name(path))
               : LR_OK;
}

static lr_status open_part(void *user, size_t index, lr_set_part *part, lr_error *error)
{
    const file_group *group = user;
    opening *set = group->set;
    const char *path = group->files.of[LR_TRACES].items[index];
    LR_TRY(lr_path_is_folder(path)
               ? open_folder(set, path, part, error)
               : lr_set_part_open(path, set->request, set->wanted, part, error));
    LR_TRY(lr_path_is_folder(path) ? LR_OK : add_file_texts(group, path, part, error));
    return add_beside(group, LR_FILES_PAIRED, index, part, error);
}

static lr_status open_group(file_group *group, lr_set_part *whole, lr_error *error)
{
    opening *set = group->set;
    LR_TRY(guard_files(group, error));
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        group->pairing[role] =
            set->wanted[role] ? lr_set_files_pairing(&group->files, role) : LR_FILES_NONE;
        set->seeks_texts &= role > LR_CIPHERTEXTS || group->pairing[role] == LR_FILES_NONE;
    }
    const lr_paths *traces = &group->files.of[LR_TRACES];
    if (traces->count == 1) {
        LR_TRY(open_part(group, 0, whole, error));
    } else {
        lr_notes_add(set->request.notes, false, "joined %zu files in this order: %s", traces->count,
                     lr_paths_format(traces).text);
        if (texts_span_files(group) && !set->request.options.in_order) {
            LR_TRY(lr_set_files_check_order(&group->files, error));
        }
        LR_TRY(lr_series_open(traces, group->name, set->request, open_part, group, &set->kept,
                              whole, error));
    }
    LR_TRY(add_beside(group, LR_FILES_SHARED, 0, whole, error));
    return add_beside(group, LR_FILES_UNCLEAR, 0, whole, error);
}
/* NOLINTEND(misc-no-recursion) */

static lr_status open_operands(opening *set, const lr_set_paths *paths, lr_set_part *whole,
                               lr_error *error)
{
    char name[sizeof error->message / 2];
    file_group group = {set, .name = name};
    lr_status status =
        lr_set_files_of_list(paths->traces, paths->trace_file_count, &group.files, error);
    if (status == LR_OK) {
        const lr_paths *traces = &group.files.of[LR_TRACES];
        snprintf(name, sizeof name, "%s%s%s", traces->items[0], traces->count > 1 ? " to " : "",
                 traces->count > 1 ? traces->items[traces->count - 1] : "");
        status = open_group(&group, whole, error);
    }
    lr_set_files_free(&group.files);
    return status;
}

/* Of the whole set, since each file may hold only one trace. */
static lr_status check_raw_sign(lr_read_options options, lr_source *traces, lr_error *error)
{
    bool is_unsigned = *lr_type_name(traces->type) == 'u', wraps = false;
    if (options.sign == LR_SIGN_OF_FORMAT) {
        LR_TRY(lr_sign_seems_wrong(traces, &wraps, error));
    } else if (is_unsigned != (options.sign == LR_UNSIGNED)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "--raw %s contradicts --%s",
                       lr_type_name(traces->type), is_unsigned ? "signed" : "unsigned");
    }
    if (wraps) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: as %s its samples wrap around, which hides leakage; try --raw %c%zu, or "
            "add --%s if the type is right",
            traces->name, lr_type_name(traces->type), is_unsigned ? 'i' : 'u',
            8 * lr_type_size(traces->type), is_unsigned ? "unsigned" : "signed");
    }
    return LR_OK;
}

static lr_status open_whole(opening *set, const lr_set_paths *paths, lr_set_part *given,
                            lr_set_part *whole, lr_error *error)
{
    /* The small files first: checking the traces may take long. */
    const char *given_paths[LR_SET_ROLES] = {[LR_PLAINTEXTS] = paths->plaintexts,
                                             [LR_CIPHERTEXTS] = paths->ciphertexts,
                                             [LR_MASKS] = paths->masks,
                                             [LR_GROUPS] = paths->groups};
    bool several_files = paths->trace_file_count > 1 || lr_path_is_folder(*paths->traces);
    LR_TRY(lr_file_texts_open(&set->file_texts, set->request, several_files, given_paths, error));
    set->seeks_texts = paths->needs_texts && !paths->plaintexts && !paths->ciphertexts;
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        set->wanted[role] = !given_paths[role] && (role != LR_GROUPS || paths->wants_groups) &&
                            (role != LR_MASKS || paths->wants_masks);
        if (given_paths[role]) {
            LR_TRY(open_as(set, given_paths[role], role, &given->of[role], error));
        }
    }
    set->labels_given = paths->groups || paths->masks;
    LR_TRY(open_operands(set, paths, whole, error));
    LR_TRY(lr_copies_refuse(set->request.copies, error));
    if (paths->options.raw) {
        LR_TRY(check_raw_sign(paths->options, whole->of[LR_TRACES], error));
    }
    LR_TRY(lr_source_saturate(&whole->of[LR_TRACES], set->request.resources, set->request.notes,
                              error));
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        if (given->of[role]) {
            whole->of[role] = given->of[role];
            given->of[role] = NULL;
        }
    }
    return lr_set_part_orient(whole, error);
}

lr_status lr_set_assemble(const lr_set_paths *paths, lr_cipher_test *encrypts,
                          const lr_resources *resources, lr_set *set, lr_error *error)
{
    *set = (lr_set){0};
    if (paths->trace_file_count == 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "a set needs at least one trace file");
    }
    lr_output_guard guard = {.output = paths->output};
    bool replaces = paths->output && access(paths->output, F_OK) == 0;
    lr_copies copies = {0};
    lr_helper helper = {0};
    lr_watch watch = {0};
    const lr_text_clues clues = {encrypts, .key = paths->key ? *paths->key : (lr_key){.size = 0}};
    opening self = {.request = {LR_TRACES,
                                resources,
                                paths->options,
                                &set->notes,
                                replaces ? &guard : NULL,
                                &copies,
                                {paths->plaintexts, paths->ciphertexts},
                                &helper,
                                .watch = &watch,
                                .clues = &clues}};
    lr_set_part given = {0}, whole = {0};
    lr_status status = open_whole(&self, paths, &given, &whole, error);
    if (*self.file_texts.question.message && !whole.of[LR_PLAINTEXTS] &&
        !whole.of[LR_CIPHERTEXTS]) {
        lr_notes_add(&set->notes, false, "%s", self.file_texts.question.message);
    }
    lr_file_texts_close(&self.file_texts);
    lr_helper_stop(&helper);
    if (status == LR_OK) {
        status = lr_watch_attach(&watch, &whole.of[LR_TRACES], error);
    }
    lr_watch_free(&watch);
    lr_copies_free(&copies);
    if (guard.status != LR_OK) {
        status = LR_FAIL(error, guard.status, "%s", guard.refusal.message);
    }
    lr_set_part_close(&given);
    set->traces = whole.of[LR_TRACES];
    set->plaintexts = whole.of[LR_PLAINTEXTS];
    set->ciphertexts = whole.of[LR_CIPHERTEXTS];
    set->keys = whole.of[LR_KEYS];
    set->masks = whole.of[LR_MASKS];
    set->groups = whole.of[LR_GROUPS];
    if (status != LR_OK) {
        lr_set_close(set);
    }
    return status;
}
