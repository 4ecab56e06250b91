#include "io/file_texts.h"

#include "base/sizes.h"
#include "io/file_name.h"
#include "io/notes.h"
#include "io/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define NAMES "names"

/* One text for all the traces of a file. */
typedef struct {
    lr_source source;
    lr_text text;
    char name[];
} repeated_text;

static lr_status read_repeated(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    (void)error;
    const repeated_text *self = (const repeated_text *)source;
    for (size_t row = rows.begin; row < rows.end; row++) {
        out = mempcpy(out, self->text.bytes + columns.begin, lr_range_length(columns));
    }
    return LR_OK;
}

static void close_repeated(lr_source *source)
{
    free(source);
}

static lr_status put_text(const lr_text *text, const char *name, lr_role role, lr_set_part *part,
                          lr_error *error)
{
    repeated_text *self = malloc(sizeof *self + strlen(name) + 1);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    stpcpy(self->name, name);
    self->text = *text;
    self->source = (lr_source){self->name,
                               LR_U8,
                               role == LR_KEYS ? 1 : part->of[LR_TRACES]->rows,
                               text->size,
                               .read = read_repeated,
                               .close = close_repeated};
    part->of[role] = &self->source;
    return LR_OK;
}

static void close_indexed(lr_indexed columns[LR_KEYS + 1])
{
    for (lr_role role = LR_PLAINTEXTS; role <= LR_KEYS; role++) {
        lr_index_close(&columns[role].index);
        lr_source_close(columns[role].source);
        columns[role].source = NULL;
    }
}

/* The columns of an index whose roles a header or a cipher shows, unless those are taken. */
static lr_status open_known_columns(lr_file_texts *self, const char *path,
                                    lr_indexed columns[LR_KEYS + 1], lr_error *error)
{
    lr_request request = self->request;
    request.role = LR_PLAINTEXTS;
    lr_container container;
    LR_TRY(lr_container_open(path, request, &container, error));
    lr_status status = LR_OK;
    for (size_t i = 0; i < container.array_count; i++) {
        const lr_array *array = &container.arrays[i];
        for (lr_role role = LR_PLAINTEXTS; role <= LR_KEYS && status == LR_OK; role++) {
            if (!columns[role].source && lr_name_is_usual(array->name, role)) {
                status = lr_role_open(&container, array, role, &columns[role].source, error);
                status = status == LR_OK
                             ? lr_index_open(path, request.resources, &columns[role].index, error)
                             : status;
            }
        }
    }
    if (!columns[LR_PLAINTEXTS].source && !columns[LR_CIPHERTEXTS].source) {
        lr_texts_ask(request.clues, path, path, container.array_count, &self->question);
    }
    lr_container_close(&container);
    return status;
}

lr_status lr_file_texts_open(lr_file_texts *self, lr_request request, bool several_files,
                             const char *paths[LR_SET_ROLES], lr_error *error)
{
    self->request = request;
    for (lr_role role = LR_PLAINTEXTS; role <= LR_CIPHERTEXTS; role++) {
        const char *path = paths[role];
        lr_indexed *given = &self->given[role];
        if (path && !strncmp(path, NAMES ":", sizeof NAMES) && !lr_path_exists(path)) {
            self->labels[role] = path + sizeof NAMES;
            paths[role] = NULL;
        } else if (path && several_files) {
            LR_TRY(lr_index_open(path, request.resources, &given->index, error));
        }
        if (given->index.count) {
            request.role = role;
            LR_TRY(lr_set_part_open_given(path, request, &given->source, error));
            paths[role] = NULL;
        }
    }
    const lr_indexed *given =
        &self->given[self->given[LR_PLAINTEXTS].source ? LR_PLAINTEXTS : LR_CIPHERTEXTS];
    return given->source ? open_known_columns(self, given->index.path, self->found, error) : LR_OK;
}

/* `*folders` counts those that stand beside the indexes. */
static lr_status list_indexes(const char *folder, lr_paths *indexes, size_t *folders,
                              lr_error *error)
{
    lr_paths entries = {0};
    lr_paths_add_folder(&entries, folder, NULL); /* the folder above may be closed to us */
    lr_status status = LR_OK;
    for (size_t i = 0; i < entries.count && status == LR_OK; i++) {
        status = lr_name_is_index(entries.items[i]) ? lr_paths_add(indexes, entries.items[i], error)
                                                    : LR_OK;
    }
    for (size_t i = 0; folders && indexes->count && i < entries.count; i++) {
        *folders += lr_path_is_folder(entries.items[i]);
    }
    lr_paths_free(&entries);
    return status;
}

static lr_status open_found(lr_file_texts *self, const char *path, lr_error *error)
{
    lr_index index;
    lr_error cause;
    close_indexed(self->found); /* that of a folder around this one */
    lr_status status = lr_index_open(path, self->request.resources, &index, &cause);
    if (status == LR_OK) {
        status = index.count ? open_known_columns(self, path, self->found, &cause)
                             : LR_FAIL(&cause, LR_BAD_INPUT,
                                       "%s: names no trace files; give it as --plaintexts if its "
                                       "rows are texts in the traces' order",
                                       path);
    }
    lr_index_close(&index);
    if (status == LR_BAD_INPUT) { /* It stops only a job that needs it. */
        close_indexed(self->found);
        self->question = cause;
        return LR_OK;
    }
    return status == LR_OK ? LR_OK : LR_FAIL(error, status, "%s", cause.message);
}

static bool has_given_index(const lr_file_texts *self)
{
    return self->given[LR_PLAINTEXTS].source || self->given[LR_CIPHERTEXTS].source;
}

lr_status lr_file_texts_enter(lr_file_texts *self, const char *folder, lr_error *error)
{
    if (has_given_index(self)) {
        return LR_OK;
    }
    lr_paths indexes = {0};
    size_t folders = 0;
    lr_status status = list_indexes(folder, &indexes, NULL, error);
    if (status == LR_OK && indexes.count == 0) {
        char above[PATH_MAX];
        snprintf(above, sizeof above, "%s/..", folder);
        status = list_indexes(above, &indexes, &folders, error);
    }
    if (status == LR_OK && indexes.count == 1 && folders <= 1) {
        status = open_found(self, *indexes.items, error);
    } else if (indexes.count) {
        lr_error_set(&self->question,
                     "%s: cannot tell whether %s is the index of these traces; give the index as "
                     "--plaintexts",
                     folder, *indexes.items);
    }
    lr_paths_free(&indexes);
    return status;
}

void lr_file_texts_leave(lr_file_texts *self)
{
    if (!has_given_index(self)) {
        close_indexed(self->found);
    }
}

static lr_status read_indexed(lr_indexed *column, const char *path, lr_text *text, lr_error *error)
{
    size_t row;
    lr_source *source = column->source;
    LR_TRY(lr_index_take(&column->index, path, &row, error));
    if (source->columns > sizeof text->bytes || source->rows != column->index.count) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: must have up to %zu bytes for each file",
                       source->name, sizeof text->bytes);
    }
    text->size = source->columns;
    return lr_source_read_bytes(source, (lr_range){row, row + 1}, text->bytes, error);
}

static lr_status read_labelled(const lr_name_texts *named, const char *path, const char *label,
                               lr_text *text, lr_error *error)
{
    size_t matches = 0;
    for (size_t i = 0; i < named->count; i++) {
        char place[32];
        snprintf(place, sizeof place, LR_UNNAMED_TEXT "%zu", i + 1);
        if (!strcasecmp(label, place) || !strcasecmp(label, named->labels[i])) {
            *text = named->texts[i];
            matches++;
        }
    }
    return matches == 1 ? LR_OK
                        : LR_FAIL(error, LR_BAD_INPUT, "%s: its name has %s text \"%s\"", path,
                                  matches ? "more than one" : "no", label);
}

/* Leaves the size 0 if there is none. `*origin` is NULL for the file's name. */
static lr_status find_text(lr_file_texts *self, const lr_name_texts *named, const char *path,
                           lr_role role, lr_text *text, const char **origin, lr_error *error)
{
    if (self->labels[role]) {
        return read_labelled(named, path, self->labels[role], text, error);
    }
    lr_indexed *column = self->given[role].source ? &self->given[role] : &self->found[role];
    if (column->source) {
        *origin = column->source->name;
        return read_indexed(column, path, text, error);
    }
    for (size_t i = 0; i < named->count; i++) {
        *text = named->roles[i] == role ? named->texts[i] : *text;
    }
    return LR_OK;
}

lr_status lr_file_texts_add(lr_file_texts *self, const char *path, const bool vacant[LR_SET_ROLES],
                            lr_set_part *part, lr_error *error)
{
    lr_name_texts named;
    lr_file_name_texts(path, self->request.clues, &named);
    for (lr_role role = LR_PLAINTEXTS; role <= LR_KEYS; role++) {
        bool is_given = self->labels[role] || self->given[role].source;
        if (!is_given && (!vacant[role] || part->of[role])) {
            continue;
        }
        lr_source_close(part->of[role]);
        part->of[role] = NULL;
        lr_text text = {0};
        const char *origin = NULL;
        lr_error cause;
        lr_status status = find_text(self, &named, path, role, &text, &origin, &cause);
        if (status != LR_OK) {
            LR_TRY(is_given ? LR_FAIL(error, status, "%s", cause.message)
                            : lr_set_part_defer(part, role, status, &cause, error));
        } else if (text.size) {
            LR_TRY(put_text(&text, origin ? origin : path, role, part, error));
            if (!self->noted[role]) {
                lr_notes_add(self->request.notes, false, "took the %s from %s", lr_role_name(role),
                             origin ? origin : "the files' names");
            }
            self->noted[role] = true;
        }
    }
    if (named.unsettled && !*self->question.message) {
        lr_texts_ask(self->request.clues, path, NAMES, named.count, &self->question);
    }
    return LR_OK;
}

void lr_file_texts_close(lr_file_texts *self)
{
    close_indexed(self->given);
    close_indexed(self->found);
}
