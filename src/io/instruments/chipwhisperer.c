/* A ChipWhisperer project: each array is the .npy files of its segments, one under another. */
#include "base/join.h"
#include "base/sizes.h"
#include "io/containers/npy_header.h"
#include "io/instruments/cw_project.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Later segments are reopened when they are read, as a process may hold only so many files. */
enum { OPEN_SEGMENTS = 32 };

/* knownkey.npy is left alone: it is usually a pickle, and gives one key even if the keys vary. */
static const char *const array_names[] = {"traces", "textin", "textout", "keylist"};

typedef struct {
    lr_cw_project *project;
    size_t array;
} project_array;

typedef struct {
    char text[PATH_MAX];
} array_path;

static bool recognises(const char *magic, const char *path)
{
    (void)magic;
    return lr_path_has_extension(path, ".cwp") || lr_path_has_extension(path, ".cfg");
}

static array_path path_of(project_array from, size_t segment)
{
    array_path path;
    snprintf(path.text, sizeof path.text, "%s%s.npy", from.project->segments[segment].prefix,
             array_names[from.array]);
    return path;
}

/* Unpacks no more of an archive's member than its header. */
static lr_status read_header(project_array from, const lr_container *container, size_t segment,
                             lr_npy_header *header, lr_error *error)
{
    array_path path = path_of(from, segment);
    lr_archive *archive = from.project->archive;
    if (archive) {
        lr_member member;
        LR_TRY(lr_archive_find(archive, path.text, &member, error));
        return lr_npy_read_member_header(archive, &member, path.text, header, error);
    }
    lr_file file;
    LR_TRY(lr_cw_project_open(from.project, container, path.text, &file, error));
    lr_status status = lr_npy_read_header(&file, header, error);
    lr_file_close(&file);
    return status;
}

/* A capture without a key or texts saves a pickled list of None. It is told by its last opcodes,
 * without loading it: None (N), append (a or e), tuple (t), a memo of 1 or 2 bytes, and "b.". */
static bool holds_none(project_array from, const lr_container *container, size_t segment)
{
    lr_file file;
    char tail[sizeof "Netq?b." - 1];
    if (lr_cw_project_open(from.project, container, path_of(from, segment).text, &file, NULL) !=
        LR_OK) {
        return false;
    }
    bool ends_so = file.size > sizeof tail &&
                   lr_file_read(&file, file.size - sizeof tail, sizeof tail, tail, NULL) == LR_OK &&
                   memcmp(tail + sizeof tail - 2, "b.", 2) == 0;
    lr_file_close(&file);
    return ends_so && (memmem(tail, 4, "Net", 3) || memmem(tail, 4, "Nat", 3));
}

static lr_status list_array(lr_container *container, project_array from, lr_error *error)
{
    lr_shape shape = {.dimensions = 2};
    bool present = from.array == 0, readable = true;
    size_t surplus = 0, empty = 0;
    for (size_t i = 0; i < from.project->segment_count; i++) {
        size_t traces = from.project->segments[i].traces;
        present = present || lr_cw_project_has(from.project, path_of(from, i).text);
        lr_npy_header header;
        lr_status status = read_header(from, container, i, &header, error);
        if (status != LR_OK && status != LR_BAD_INPUT) {
            return status;
        }
        if (status != LR_OK) {
            readable = false;
            empty += from.array > 0 && holds_none(from, container, i);
            continue;
        }
        shape.lengths[0] += traces;
        shape.lengths[1] = header.layout.columns;
        surplus += header.layout.rows - lr_min(header.layout.rows, traces);
    }
    if (empty == from.project->segment_count) {
        lr_container_note(container, "was saved without its %s", array_names[from.array]);
        return LR_OK;
    }
    /* The traces are padded as a rule, but the texts have a row for each trace that was taken. */
    if (surplus > 0 && from.array > 0) {
        lr_container_note(container, "%zu rows of %s lie beyond numTraces and are left out",
                          surplus, array_names[from.array]);
    }
    return present ? lr_container_add(container, array_names[from.array],
                                      readable ? shape : (lr_shape){0}, from.array, error)
                   : LR_OK;
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_cw_project *project;
    lr_status status = lr_cw_project_read(container, &project, error);
    container->state = project;
    LR_TRY(status);
    if (project->segment_count == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: lists no segment with traces (%zu are disabled)",
                       container->file.name, project->disabled_count);
    }
    if (project->disabled_count > 0) {
        lr_container_note(container, "segments that are disabled and left out: %zu",
                          project->disabled_count);
    }
    for (size_t i = 0; i < LR_COUNT_OF(array_names); i++) {
        LR_TRY(list_array(container, (project_array){project, i}, error));
    }
    return LR_OK;
}

static lr_status open_first_rows(const lr_file *file, size_t rows, lr_source **source,
                                 lr_error *error)
{
    lr_npy_header header;
    LR_TRY(lr_npy_read_header(file, &header, error));
    lr_layout layout = header.layout;
    if (header.shape.dimensions != 2 || layout.rows < rows || layout.columns == 0) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: its shape is %s, but its segment has numTraces = %zu", file->name,
                       lr_shape_format(header.shape, " x ").text, rows);
    }
    layout.stride = layout.column_major ? layout.rows * lr_type_size(layout.type) : 0;
    layout.rows = rows;
    return lr_strided_open(file, layout, source, error);
}

static lr_status open_segment(project_array from, const lr_container *container, size_t segment,
                              lr_source **source, lr_error *error)
{
    array_path path = path_of(from, segment);
    lr_file file;
    LR_TRY(lr_cw_project_open(from.project, container, path.text, &file, error));
    lr_status status =
        open_first_rows(&file, from.project->segments[segment].traces, source, error);
    lr_file_close(&file);
    return status;
}

static lr_status reopen_segment(void *user, size_t index, lr_source **part, lr_error *error)
{
    return open_segment(*(const project_array *)user, NULL, index, part, error);
}

static void release_array(void *user)
{
    lr_cw_project_release(((project_array *)user)->project);
    free(user);
}

static lr_status add_segments(project_array from, const lr_container *container, lr_source *joined,
                              lr_error *error)
{
    for (size_t i = 0; i < from.project->segment_count; i++) {
        lr_source *part;
        LR_TRY(open_segment(from, container, i, &part, error));
        if (container->copies && container->role == LR_TRACES && from.array == 0) {
            lr_status status = lr_copies_add(container->copies, part, part->name, error);
            if (status != LR_OK) {
                lr_source_close(part);
                return status;
            }
        }
        LR_TRY(lr_join_add(joined, part, i < OPEN_SEGMENTS, error));
    }
    return LR_OK;
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    project_array *from = malloc(sizeof *from);
    if (!from) {
        return LR_OUT_OF_MEMORY(error);
    }
    *from = (project_array){container->state, array->handle};
    from->project->references++;
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", container->file.name, array->name);
    lr_source *joined;
    lr_status status =
        lr_join_begin(from->project->segment_count, name,
                      (lr_reopener){reopen_segment, release_array, from}, &joined, error);
    if (status != LR_OK) {
        release_array(from);
        return status;
    }
    status = add_segments(*from, container, joined, error);
    if (status != LR_OK) {
        lr_source_close(joined);
        return status;
    }
    *source = joined;
    return LR_OK;
}

static void close_project(void *state)
{
    lr_cw_project_release(state);
}

const lr_format lr_chipwhisperer_format = {
    .name = ".cwp", recognises, list, open_array, close_project};
