#include "io/set.h"

#include "io/file_texts.h"
#include "io/infinities.h"
#include "io/notes.h"
#include "io/orient.h"
#include "io/series.h"
#include "io/set_files.h"
#include "io/sign.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    lr_request request;
    bool wanted[LR_SET_ROLES]; /* false for what was given separately, or is not needed */
    bool labels_given;         /* groups, masks, or texts in a folder further out */
    size_t given_count;        /* of the texts or groups that were given; 0 if none tell */
    size_t kept;
    lr_file_texts file_texts;
    bool relies_on_order; /* files were joined, and the user has not vouched for their order */
    bool seeks_texts;     /* they are needed, and none have been seen yet */
} opening;

/* The files of one folder, or of the command line. */
typedef struct {
    opening *set;
    const char *name;
    const char *chosen; /* the NAME of FOLDER:NAME, or NULL */
    lr_set_files files;
    enum { UNDECIDED, TRACE, SAMPLE } column_holds; /* in a file with a single column */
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

static lr_status check_row_order(const opening *set, const char *path, lr_error *error)
{
    return set->relies_on_order ? lr_index_check_order(path, set->request.resources, error) : LR_OK;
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
    const lr_paths *values = &group->files.values;
    return values->count ? lr_guard_check(group->set->request.guard, *values->items, error) : LR_OK;
}

/* One file of texts for many trace files is matched to them only by their order. */
static bool texts_span_files(const file_group *group)
{
    for (lr_role role = LR_PLAINTEXTS; role <= LR_CIPHERTEXTS; role++) {
        if (!group->set->wanted[role] || group->pairing[role] == LR_FILES_SHARED) {
            return true;
        }
    }
    return group->set->labels_given || group->files.values.count ||
           group->pairing[LR_GROUPS] == LR_FILES_SHARED ||
           group->pairing[LR_MASKS] == LR_FILES_SHARED;
}

/* NOLINTBEGIN(misc-no-recursion): only a folder such as traces/ is entered, as deep as a path may
 * be. */
static lr_status open_folder(opening *set, const char *folder, const char *chosen,
                             lr_set_part *part, lr_error *error)
{
    file_group group = {set, .name = folder, .chosen = chosen};
    lr_status status = lr_set_files_of_folder(folder, set->request.notes, &group.files, error);
    if (status == LR_OK && set->request.role == LR_TRACES) {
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
        const char *path = paths->items[index];
        lr_status status =
            pairing == LR_FILES_SHARED ? check_row_order(group->set, path, &cause) : LR_OK;
        status =
            status == LR_OK ? open_as(group->set, path, role, &part->of[role], &cause) : status;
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

/* Files of one column are a trace each, as scopes save them, unless there are texts enough for each
 * row to be a trace of one sample. */
static bool column_is_trace(const file_group *group, size_t index, const lr_set_part *part)
{
    size_t rows = part->of[LR_TRACES]->rows, files = group->files.of[LR_TRACES].count;
    size_t count = lr_set_part_count_texts(part), others = 0;
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS && !count; role++) {
        bool is_shared = group->pairing[role] == LR_FILES_SHARED;
        lr_source *texts = NULL;
        if (role != LR_KEYS && (is_shared || group->pairing[role] == LR_FILES_PAIRED) &&
            open_as(group->set, group->files.of[role].items[is_shared ? 0 : index], role, &texts,
                    &(lr_error){""}) == LR_OK) {
            count = lr_count_texts(texts);
            others = is_shared ? files - 1 : 0;
        }
        lr_source_close(texts);
    }
    return count ? count < rows + others : group->set->given_count < rows + files - 1;
}

static lr_status turn_upright(file_group *group, size_t index, lr_set_part *part, lr_error *error)
{
    const lr_request *request = &group->set->request;
    const lr_source *traces = part->of[LR_TRACES];
    bool is_column = traces->columns == 1 && traces->rows > 1;
    if (request->role == LR_PLAINTEXTS || request->role == LR_CIPHERTEXTS) { /* of FOLDER:NAME */
        bool is_block =
            traces->rows == LR_SHORTEST_TEXT || traces->rows == 2 * (size_t)LR_SHORTEST_TEXT;
        return is_column && is_block ? lr_set_part_transpose(part, error) : LR_OK;
    }
    if (request->role != LR_TRACES || (!is_column && !request->options.transpose)) {
        return LR_OK;
    }
    if (request->options.transpose || part->has_timebase) {
        return lr_set_part_transpose(part, error);
    }
    if (group->column_holds == UNDECIDED) {
        bool is_trace = group->files.of[LR_TRACES].count > 1 && column_is_trace(group, index, part);
        group->column_holds = is_trace ? TRACE : SAMPLE;
        if (is_trace) {
            lr_notes_add(request->notes, false, "%s: each file's column is read as one trace",
                         group->name);
        }
    }
    return group->column_holds == TRACE ? lr_set_part_transpose(part, error) : LR_OK;
}

static lr_status open_file(file_group *group, size_t index, lr_set_part *part, lr_error *error)
{
    const char *path = group->files.of[LR_TRACES].items[index];
    char *named = NULL;
    if (group->chosen && asprintf(&named, "%s:%s", path, group->chosen) < 0) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = lr_set_part_open(named ? named : path, group->set->request,
                                        group->set->wanted, part, error);
    free(named);
    LR_TRY(status);
    LR_TRY(turn_upright(group, index, part, error));
    return add_file_texts(group, path, part, error);
}

static lr_status open_part(void *user, size_t index, lr_set_part *part, lr_error *error)
{
    file_group *group = user;
    const char *chosen;
    char *path = lr_path_split(group->files.of[LR_TRACES].items[index], &chosen);
    if (!path) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status;
    if (lr_path_is_folder(path)) {
        group->set->labels_given = texts_span_files(group);
        status = open_folder(group->set, path, chosen ? chosen : group->chosen, part, error);
    } else {
        status = open_file(group, index, part, error);
    }
    free(path);
    LR_TRY(status);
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
    set->seeks_texts &= !group->files.values.count;
    const lr_paths *traces = &group->files.of[LR_TRACES];
    if (traces->count == 1) {
        LR_TRY(open_part(group, 0, whole, error));
    } else {
        lr_notes_add(set->request.notes, false, "joined %zu files in this order: %s", traces->count,
                     lr_paths_format(traces).text);
        if (!set->request.options.in_order) {
            set->relies_on_order = true;
            LR_TRY(lr_set_files_check_channels(&group->files, error));
            LR_TRY(texts_span_files(group) ? lr_set_files_check_order(&group->files, error)
                                           : LR_OK);
        }
        LR_TRY(lr_series_open(traces, group->name, set->request, open_part, group, &set->kept,
                              whole, error));
        whole->is_upright = true;
    }
    if (group->files.values.count) {
        LR_TRY(lr_set_part_add_named(*group->files.values.items, set->request, set->wanted, whole,
                                     error));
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

/* FOLDER:NAME joins that array of each file, as it would for the traces. */
static lr_status open_given(const opening *set, const char *path, lr_role role, lr_source **source,
                            lr_error *error)
{
    const char *chosen;
    char *folder = lr_path_split(path, &chosen);
    if (!folder) {
        return LR_OUT_OF_MEMORY(error);
    }
    opening own = {.request = set->request};
    own.request.role = role;
    lr_copies copies = {0}; /* texts may repeat, so these are not refused */
    own.request.copies = &copies;
    own.request.notes = NULL;
    own.request.options.in_order = true; /* the traces' files are checked */
    lr_set_part part = {0};
    lr_status status = chosen && lr_path_is_folder(folder)
                           ? open_folder(&own, folder, chosen, &part, error)
                           : open_as(set, path, role, &part.of[LR_TRACES], error);
    *source = part.of[LR_TRACES];
    lr_file_texts_close(&own.file_texts);
    lr_copies_free(&copies);
    free(folder);
    return status;
}

static lr_status open_whole(opening *set, const lr_set_paths *paths, lr_set_part *given,
                            lr_set_part *whole, lr_error *error)
{
    /* The small files first: checking the traces may take long. */
    const char *given_paths[LR_SET_ROLES] = {[LR_PLAINTEXTS] = paths->plaintexts,
                                             [LR_CIPHERTEXTS] = paths->ciphertexts,
                                             [LR_MASKS] = paths->masks,
                                             [LR_GROUPS] = paths->groups};
    const char *chosen;
    char *first = lr_path_split(*paths->traces, &chosen);
    bool several_files =
        paths->trace_file_count > 1 || !first || lr_path_is_folder(first) || !lr_path_exists(first);
    free(first);
    LR_TRY(lr_file_texts_open(&set->file_texts, set->request, several_files, given_paths, error));
    set->seeks_texts = paths->needs_texts && !paths->plaintexts && !paths->ciphertexts;
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        set->wanted[role] = !given_paths[role] && (role != LR_GROUPS || paths->wants_groups) &&
                            (role != LR_MASKS || paths->wants_masks);
        if (given_paths[role]) {
            LR_TRY(open_given(set, given_paths[role], role, &given->of[role], error));
        }
    }
    set->given_count = lr_set_part_count_texts(given);
    set->labels_given = paths->groups || paths->masks;
    LR_TRY(open_operands(set, paths, whole, error));
    LR_TRY(lr_copies_refuse(set->request.copies, error));
    if (paths->options.raw) {
        LR_TRY(check_raw_sign(paths->options, whole->of[LR_TRACES], error));
    }
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        if (given->of[role]) {
            LR_TRY(check_row_order(set, given_paths[role], error));
            whole->of[role] = given->of[role];
            given->of[role] = NULL;
        }
    }
    LR_TRY(lr_set_part_orient(whole, error));
    return paths->options.predictions
               ? LR_OK
               : lr_source_saturate(&whole->of[LR_TRACES], set->request.resources,
                                    set->request.notes, error);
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
