#include "io/set_files.h"

#include "base/sizes.h"
#include "io/file_name.h"
#include "io/notes.h"
#include "io/zarr/zarr.h"

#include <ctype.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef bool name_test(const lr_file_name *name, const char *wanted);

static bool is_only_role(const lr_file_name *name, const char *wanted)
{
    (void)wanted;
    return name->names_role && !*name->letters;
}

static bool has_letters(const lr_file_name *name, const char *wanted)
{
    return strcmp(name->letters, wanted) == 0;
}

static bool has_pattern(const lr_file_name *name, const char *wanted)
{
    return strcmp(name->pattern, wanted) == 0;
}

static bool passes(const char *path, name_test *test, const char *wanted)
{
    lr_file_name name;
    lr_file_name_parse(path, &name);
    return test(&name, wanted);
}

static bool any_passes(const lr_paths *paths, name_test *test, const char *wanted)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (passes(paths->items[i], test, wanted)) {
            return true;
        }
    }
    return false;
}

static lr_status keep_only(lr_paths *paths, name_test *test, const char *wanted, lr_paths *others,
                           lr_error *error)
{
    lr_status status = LR_OK;
    lr_paths kept = {0};
    for (size_t i = 0; i < paths->count && status == LR_OK; i++) {
        const char *path = paths->items[i];
        status = lr_paths_add(passes(path, test, wanted) ? &kept : others, path, error);
    }
    lr_paths_free(paths);
    *paths = kept;
    return status;
}

/* Natural order puts the files of a series side by side, or else interleaves them with another's.
 */
static bool find_series(const lr_paths *paths, lr_file_name *member)
{
    for (size_t i = 0; i + 1 < paths->count; i++) {
        lr_file_name_parse(paths->items[i], member);
        if (passes(paths->items[i + 1], has_pattern, member->pattern)) {
            return true;
        }
    }
    return false;
}

static const char *first_of(const lr_paths *paths)
{
    return paths->count ? paths->items[0] : "";
}

static lr_status ask_for_files(const char *folder, const char *one, const char *other,
                               lr_error *error)
{
    return LR_FAIL(error, LR_BAD_INPUT,
                   "%s: cannot tell whether %s and %s hold traces of one set; name the files that "
                   "do, with a pattern such as t*.npy",
                   folder, lr_path_name(one), lr_path_name(other));
}

/* Files such as monday.npz and tuesday.npz: of one kind, and without numbers to tell by. */
static lr_status check_alike(const char *folder, const lr_paths *paths, lr_error *error)
{
    const char *first = first_of(paths);
    const char *extension = strrchr(lr_path_name(first), '.');
    for (size_t i = 0; i < paths->count && paths->count > 1; i++) {
        lr_file_name name;
        lr_file_name_parse(paths->items[i], &name);
        if (!extension || !lr_path_has_extension(paths->items[i], extension) ||
            strchr(name.pattern, '#') || name.names_role) {
            return ask_for_files(folder, first, paths->items[i ? i : 1], error);
        }
    }
    return LR_OK;
}

static lr_status choose_traces(const char *folder, lr_paths *traces, lr_paths *others,
                               lr_error *error)
{
    if (any_passes(traces, is_only_role, NULL)) {
        LR_TRY(keep_only(traces, is_only_role, NULL, others, error));
    }
    lr_file_name member;
    if (!find_series(traces, &member)) {
        return check_alike(folder, traces, error);
    }
    lr_paths rest = {0};
    lr_status status = keep_only(traces, has_pattern, member.pattern, &rest, error);
    bool has_rival = find_series(&rest, &member);
    for (size_t i = 0; i < rest.count && status == LR_OK; i++) {
        lr_file_name name;
        lr_file_name_parse(rest.items[i], &name);
        status = name.names_role || (has_rival && has_pattern(&name, member.pattern))
                     ? ask_for_files(folder, first_of(traces), rest.items[i], error)
                     : lr_paths_add(others, rest.items[i], error);
    }
    lr_paths_free(&rest);
    return status;
}

/* With attack_traces.npy goes attack_key.npy, or else key.npy, but never key_masks.npy. */
static lr_status choose_beside(lr_set_files *files, lr_paths *others, lr_error *error)
{
    lr_file_name traces;
    lr_file_name_parse(first_of(&files->of[LR_TRACES]), &traces);
    for (lr_role role = LR_PLAINTEXTS; role <= LR_GROUPS; role++) {
        lr_paths *paths = &files->of[role];
        const char *letters = any_passes(paths, has_letters, traces.letters) ? traces.letters : "";
        LR_TRY(keep_only(paths, has_letters, letters, others, error));
    }
    return LR_OK;
}

static lr_status sort_entries(const lr_paths *entries, lr_set_files *files, lr_paths *others,
                              lr_error *error)
{
    for (size_t i = 0; i < entries->count; i++) {
        const char *path = entries->items[i];
        lr_file_name name;
        if (lr_name_is_index(path)) {
            continue;
        }
        lr_file_name_parse(path, &name);
        struct stat facts; /* A broken link stays, to be refused by name. */
        bool is_left_out =
            name.is_document || name.role == LR_SCORES ||
            (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !lr_path_is_zarr(path));
        LR_TRY(lr_paths_add(is_left_out ? others : &files->of[name.role], path, error));
    }
    return LR_OK;
}

static lr_status find_project(const char *folder, const lr_paths *entries, lr_paths *projects,
                              lr_error *error)
{
    for (size_t i = 0; i < entries->count; i++) {
        if (lr_path_has_extension(entries->items[i], ".cwp")) {
            LR_TRY(lr_paths_add(projects, entries->items[i], error));
        }
    }
    if (projects->count > 1) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: holds several projects; give one of: %s", folder,
                       lr_paths_format(projects).text);
    }
    return LR_OK;
}

/* ChipWhisperer pads a segment's arrays; only its config_*.cfg says how many rows are traces. */
static lr_status find_segments(const lr_paths *entries, lr_paths *segments, lr_error *error)
{
    bool has_arrays = false;
    for (size_t i = 0; i < entries->count && !has_arrays; i++) {
        has_arrays = fnmatch("*traces.npy", lr_path_name(entries->items[i]), 0) == 0;
    }
    for (size_t i = 0; i < entries->count && has_arrays; i++) {
        if (fnmatch("config_*.cfg", lr_path_name(entries->items[i]), 0) == 0) {
            LR_TRY(lr_paths_add(segments, entries->items[i], error));
        }
    }
    return LR_OK;
}

static bool has_stem(const lr_file_name *name, const char *wanted)
{
    return !name->is_document && !*name->numbers && has_letters(name, wanted);
}

static bool lacks_stem(const lr_file_name *name, const char *wanted)
{
    return !has_stem(name, wanted);
}

/* lascar saves a set as leakages.npy and values.npy. */
static lr_status find_values(lr_set_files *files, lr_paths *others, lr_error *error)
{
    lr_paths *traces = &files->of[LR_TRACES];
    if (!any_passes(traces, has_stem, "leakages") || !any_passes(traces, has_stem, "values")) {
        return LR_OK;
    }
    LR_TRY(keep_only(traces, lacks_stem, "values", &files->values, error));
    if (files->values.count > 1) {
        return LR_FAIL(error, LR_BAD_INPUT, "cannot tell which of these go with %s: %s",
                       first_of(traces), lr_paths_format(&files->values).text);
    }
    return others ? keep_only(traces, has_stem, "leakages", others, error) : LR_OK;
}

static bool names_traces(const lr_file_name *name, const char *wanted)
{
    (void)wanted;
    return name->names_role && name->role == LR_TRACES;
}

/* A folder such as traces/ holds the traces, unless files beside it claim to by their names. So
 * does a folder of any name, if an index has no files beside it to list. */
static lr_status find_subfolder(const lr_paths *entries, lr_paths *traces, lr_paths *others,
                                lr_error *error)
{
    bool is_indexed = false;
    if (traces->count == 0 ||
        (traces->count == 1 && lr_path_has_extension(*traces->items, ".txt"))) {
        size_t all_folders = 0;
        for (size_t i = 0; i < entries->count; i++) {
            is_indexed |= lr_name_is_index(entries->items[i]);
            all_folders += lr_path_is_folder(entries->items[i]);
        }
        is_indexed &= all_folders == 1;
    }
    lr_file_name member;
    if (any_passes(traces, names_traces, NULL) || find_series(traces, &member)) {
        return LR_OK;
    }
    lr_paths folders = {0}, rest = {0};
    lr_status status = LR_OK;
    for (size_t i = 0; i < others->count + traces->count && status == LR_OK; i++) {
        const char *path = i < others->count ? others->items[i] : traces->items[i - others->count];
        lr_file_name_parse(path, &member);
        bool holds = lr_path_is_folder(path) &&
                     (is_indexed || (names_traces(&member, NULL) && has_stem(&member, "")));
        status = lr_paths_add(holds ? &folders : &rest, path, error);
    }
    if (status == LR_OK && folders.count == 1) {
        const lr_paths old[] = {*traces, *others};
        *traces = folders;
        *others = rest;
        folders = old[0];
        rest = old[1];
    }
    lr_paths_free(&folders);
    lr_paths_free(&rest);
    return status;
}

static lr_status choose_files(const char *folder, const lr_paths *entries, lr_set_files *files,
                              lr_paths *others, lr_error *error)
{
    lr_paths *traces = &files->of[LR_TRACES];
    LR_TRY(find_project(folder, entries, traces, error));
    if (traces->count == 0) {
        LR_TRY(find_segments(entries, traces, error));
    }
    if (traces->count) {
        return LR_OK;
    }
    LR_TRY(sort_entries(entries, files, others, error));
    LR_TRY(find_values(files, others, error));
    LR_TRY(files->values.count ? LR_OK : find_subfolder(entries, traces, others, error));
    if (traces->count == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: the folder has no trace files%s%s", folder,
                       entries->count ? ", only " : "", lr_paths_format(entries).text);
    }
    LR_TRY(lr_paths_sort_as_hex(traces, &files->in_hex, error));
    if (!files->in_hex) {
        LR_TRY(choose_traces(folder, traces, others, error));
    }
    return choose_beside(files, others, error);
}

/* Whether files that are left out may hold traces. That is worth a warning, as fewer traces make a
 * device look safer. */
static bool may_be_traces(const lr_paths *others, const char *trace_file)
{
    const char *extension = strrchr(lr_path_name(trace_file), '.');
    for (size_t i = 0; i < others->count; i++) {
        const char *path = others->items[i];
        lr_file_name name;
        lr_file_name_parse(path, &name);
        if (!name.is_document && name.role == LR_TRACES &&
            (lr_path_is_folder(path) || (extension && lr_path_has_extension(path, extension)))) {
            return true;
        }
    }
    return false;
}

lr_status lr_set_files_of_folder(const char *folder, lr_notes *notes, lr_set_files *files,
                                 lr_error *error)
{
    lr_paths entries = {0}, others = {0};
    lr_status status = lr_paths_add_folder(&entries, folder, error);
    if (status == LR_OK) {
        lr_paths_sort(&entries);
        status = choose_files(folder, &entries, files, &others, error);
    }
    if (status == LR_OK && others.count) {
        lr_paths_sort(&others);
        lr_notes_add(notes, may_be_traces(&others, first_of(&files->of[LR_TRACES])),
                     "%s: left out %s", folder, lr_paths_format(&others).text);
    }
    lr_paths_free(&entries);
    lr_paths_free(&others);
    return status;
}

/* A shell leaves a pattern as it is when :NAME follows it. */
static lr_status add_matches(lr_paths *paths, const char *operand, lr_error *error)
{
    const char *wildcard = strpbrk(operand, "*?["), *name = wildcard ? strchr(wildcard, ':') : NULL;
    char path[2 * PATH_MAX];
    if (!name || lr_path_exists(operand)) {
        return lr_paths_add(paths, operand, error);
    }
    snprintf(path, sizeof path, "%.*s", (int)(name - operand), operand);
    glob_t matches;
    lr_status status = glob(path, 0, NULL, &matches) == 0
                           ? LR_OK
                           : LR_FAIL(error, LR_BAD_INPUT, "%.900s: matches no file", path);
    for (size_t i = 0; status == LR_OK && i < matches.gl_pathc; i++) {
        snprintf(path, sizeof path, "%s%s", matches.gl_pathv[i], name);
        status = lr_paths_add(paths, path, error);
    }
    globfree(&matches);
    return status;
}

static lr_status sort_list(char *const *paths, size_t count, lr_set_files *files, lr_error *error)
{
    /* A pattern such as *.npy also brings textins.npy and key.npy. */
    for (size_t i = 0; i < count; i++) {
        lr_file_name name;
        lr_file_name_parse(paths[i], &name);
        bool is_beside =
            is_only_role(&name, NULL) && name.role != LR_SCORES && !lr_path_is_folder(paths[i]);
        LR_TRY(lr_paths_add(&files->of[is_beside ? name.role : LR_TRACES], paths[i], error));
    }
    if (files->of[LR_TRACES].count == 0) { /* as key1.npz and key2.npz */
        lr_set_files_free(files);
        for (size_t i = 0; i < count; i++) {
            LR_TRY(lr_paths_add(&files->of[LR_TRACES], paths[i], error));
        }
    }
    LR_TRY(find_values(files, NULL, error));
    files->as_given = !lr_paths_differ_in_numbers(&files->of[LR_TRACES]);
    for (lr_role role = files->as_given ? LR_PLAINTEXTS : LR_TRACES; role <= LR_GROUPS; role++) {
        lr_paths_sort(&files->of[role]);
    }
    if (!files->as_given) {
        LR_TRY(lr_paths_sort_as_hex(&files->of[LR_TRACES], &files->in_hex, error));
    }
    return lr_paths_check_distinct(&files->of[LR_TRACES], error);
}

lr_status lr_set_files_of_list(const char *const *paths, size_t count, lr_set_files *files,
                               lr_error *error)
{
    lr_paths all = {0};
    lr_status status = LR_OK;
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        status = add_matches(&all, paths[i], error);
    }
    if (status == LR_OK) {
        status = sort_list(all.items, all.count, files, error);
    }
    lr_paths_free(&all);
    return status;
}

/* Cuts the last number off a name's numbers. */
static size_t take_last_number(lr_file_name *name)
{
    char *last = name->numbers + strlen(name->numbers);
    last -= last > name->numbers;
    while (last > name->numbers && last[-1] != '.') {
        last--;
    }
    size_t number = strtoul(last, NULL, 10);
    *last = '\0';
    return number;
}

/* As in t_3fa9c107.bin, where a text or a hash names the file and sorting means nothing. */
static bool differ_in_hex_field(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at]) {
        at++;
    }
    size_t begin = at,
           length = lr_min(strspn(a + at, LR_HEX_DIGITS), strspn(b + at, LR_HEX_DIGITS));
    while (begin > 0 && isxdigit((unsigned char)a[begin - 1])) {
        begin--;
    }
    bool by_letter = false;
    for (size_t i = at; i < at + length; i++) {
        by_letter |= a[i] != b[i] && (isalpha((unsigned char)a[i]) || isalpha((unsigned char)b[i]));
    }
    return by_letter && at + length - begin >= LR_SHORTEST_HEX_FIELD;
}

lr_status lr_set_files_check_order(const lr_set_files *files, lr_error *error)
{
    const lr_paths *traces = &files->of[LR_TRACES];
    size_t misfit = 0, gap = 0, consecutive = 0;
    for (size_t i = 1; i < traces->count && !files->as_given && !files->in_hex && !misfit; i++) {
        lr_file_name before, name;
        lr_file_name_parse(traces->items[i - 1], &before);
        lr_file_name_parse(traces->items[i], &name);
        size_t distance = take_last_number(&name) - take_last_number(&before);
        if (!has_pattern(&name, before.pattern) ||
            differ_in_hex_field(traces->items[i - 1], traces->items[i])) {
            misfit = i;
        } else if (strcmp(name.numbers, before.numbers) == 0) {
            consecutive += distance == 1;
            gap = distance > 1 && !gap ? i : gap;
        }
    }
    size_t at = misfit ? misfit : 2 * consecutive >= traces->count - 1 ? gap : 0;
    if (at) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s comes after %s, %s, so the texts may meet the wrong traces; if they do "
                       "follow this order, give --in-order",
                       traces->items[at], traces->items[at - 1],
                       misfit ? "though they are not of one numbered series"
                              : "with a gap in the numbers");
    }
    return LR_OK;
}

lr_status lr_set_files_check_channels(const lr_set_files *files, lr_error *error)
{
    const lr_paths *traces = &files->of[LR_TRACES];
    const char *first = *traces->items;
    lr_file_name name;
    lr_file_name_parse(first, &name);
    size_t at = (size_t)(lr_path_name(first) - first) + name.channel;
    for (size_t i = 1; name.channel && i < traces->count; i++) {
        const char *other = traces->items[i];
        if (strncmp(first, other, at) == 0 &&
            strcmp(first + at + strspn(first + at, "0123456789"),
                   other + at + strspn(other + at, "0123456789")) == 0) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s and %s seem to be two channels of one capture; name the files of "
                           "one channel, or give --in-order to join them as they are",
                           first, other);
        }
    }
    return LR_OK;
}

lr_pairing lr_set_files_pairing(const lr_set_files *files, lr_role role)
{
    const lr_paths *traces = &files->of[LR_TRACES], *beside = &files->of[role];
    if (beside->count == 0) {
        return LR_FILES_NONE;
    }
    lr_file_name own, other;
    lr_file_name_parse(beside->items[0], &own);
    if (beside->count == 1 && !*own.numbers) {
        return LR_FILES_SHARED;
    }
    if (beside->count != traces->count) {
        return LR_FILES_UNCLEAR;
    }
    for (size_t i = 0; i < beside->count; i++) {
        lr_file_name_parse(beside->items[i], &own);
        lr_file_name_parse(traces->items[i], &other);
        if (!*own.numbers || strcmp(own.numbers, other.numbers) != 0) {
            return LR_FILES_UNCLEAR;
        }
    }
    return LR_FILES_PAIRED;
}

void lr_set_files_free(lr_set_files *files)
{
    lr_paths_free(&files->values);
    for (lr_role role = LR_TRACES; role <= LR_GROUPS; role++) {
        lr_paths_free(&files->of[role]);
    }
}
