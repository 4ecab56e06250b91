/* zarr 2 and 3, and so also ChipWhisperer 7's projects and SCARR's sets: which arrays a store
 * holds, and which of their rows were written. */
#include "io/zarr/zarr.h"

#include "base/join.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "io/paths.h"
#include "io/roles.h"
#include "io/spool.h"
#include "io/strided.h"
#include "io/zarr/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 32,            /* of groups, which links may join in a circle */
    MAX_JSON_BYTES = 16 << 20, /* a group may repeat the metadata of 10,000 arrays */
};

/* Above any number of rows, and below SIZE_MAX: the handles of arrays. */
#define FIRST_KEY (SIZE_MAX / 2)

static const char *const metadata_names[] = {"zarr.json", ".zarray", ".zgroup"};

typedef struct {
    lr_zarr_store store;
    size_t nodes;
    lr_file keys; /* those in attributes, each at its array's handle less FIRST_KEY */
    char *group;  /* the last whose rows in use were read */
    size_t rows_in_use;
    size_t planned_rows, written_rows; /* of a stopped capture's traces, which are opened first */
} zarr;

bool lr_zarr_is_metadata(const char *path)
{
    for (size_t i = 0; i < LR_COUNT_OF(metadata_names); i++) {
        if (strcmp(lr_path_name(path), metadata_names[i]) == 0) {
            return true;
        }
    }
    return false;
}

bool lr_zarr_find_metadata(const char *path, char metadata[PATH_MAX])
{
    for (size_t i = 0; i < LR_COUNT_OF(metadata_names) && *path; i++) {
        snprintf(metadata, PATH_MAX, "%s", lr_zarr_path_of(path, false, metadata_names[i]).text);
        if (access(metadata, F_OK) == 0) {
            return true;
        }
        if (errno == ENOTDIR) { /* a set may have a million such files */
            break;
        }
    }
    return false;
}

bool lr_path_is_zarr(const char *path)
{
    char metadata[PATH_MAX];
    return lr_zarr_find_metadata(path, metadata);
}

static bool recognises(const char *magic, const char *path)
{
    (void)magic;
    return lr_zarr_is_metadata(path);
}

static lr_zarr_path key_in(const char *node, const char *leaf)
{
    lr_zarr_path key;
    snprintf(key.text, sizeof key.text, "%s%s%s", node, *node ? "/" : "", leaf);
    return key;
}

/* `*document` is NULL if there is none. */
static lr_status read_document(const lr_container *container, const char *node, const char *leaf,
                               json_t **document, lr_error *error)
{
    const zarr *self = container->state;
    lr_file file;
    *document = NULL;
    LR_TRY(lr_zarr_store_open(&self->store, container, key_in(node, leaf).text, MAX_JSON_BYTES,
                              NULL, &file, error));
    lr_status status = file.name ? lr_zarr_read_json(&file, document, error) : LR_OK;
    lr_file_close(&file);
    return status;
}

static lr_status read_node(const lr_container *container, const char *node, json_t **document,
                           lr_error *error)
{
    LR_TRY(read_document(container, node, "zarr.json", document, error));
    return *document ? LR_OK : read_document(container, node, ".zarray", document, error);
}

/* An array that was given by its own folder is still part of the project around it. */
static lr_status find_rows_in_use(const lr_container *container, const char *node, lr_error *error)
{
    zarr *self = container->state;
    const char *slash = strrchr(node, '/');
    char *group = *node ? strndup(node, slash ? (size_t)(slash - node) : 0) : strdup("..");
    if (!group) {
        return LR_OUT_OF_MEMORY(error);
    }
    bool is_known = self->group && strcmp(group, self->group) == 0;
    free(self->group);
    self->group = group;
    json_t *document = NULL;
    if (!is_known) {
        LR_TRY(read_document(container, group, "zarr.json", &document, error));
        self->rows_in_use = lr_zarr_rows_in_use(document);
    }
    json_decref(document);
    return LR_OK;
}

static lr_status list_key(lr_container *container, const char *node, const char *name, lr_key key,
                          lr_error *error)
{
    lr_file *keys = &((zarr *)container->state)->keys;
    char leaf[NAME_MAX];
    snprintf(leaf, sizeof leaf, "@%s", name);
    LR_TRY(keys->name ? LR_OK : lr_spool_create(container->file.name, keys, error));
    LR_TRY(lr_container_add(container, key_in(node, leaf).text,
                            (lr_shape){key.size ? 2 : 0, {1, key.size}}, FIRST_KEY + keys->size,
                            error));
    return lr_spool_append(keys, key.bytes, key.size, error);
}

/* zarr 2 keeps attributes in a document of their own. */
static lr_status list_keys(lr_container *container, const char *node, json_t *document,
                           lr_error *error)
{
    json_t *own = NULL, *value;
    LR_TRY(json_object_get(document, "node_type")
               ? LR_OK
               : read_document(container, node, ".zattrs", &own, error));
    json_t *attributes = own ? own : json_object_get(document, "attributes");
    lr_status status = LR_OK;
    const char *name;
    json_object_foreach(attributes, name, value)
    {
        if (status == LR_OK && !strchr(name, '/') && lr_name_is_usual(name, LR_KEYS)) {
            status = list_key(container, node, name, lr_zarr_key_of(value), error);
        }
    }
    json_decref(own);
    return status;
}

static lr_status open_key(const lr_container *container, const lr_array *listed, lr_source **source,
                          lr_error *error)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s:%s", container->file.name, listed->name);
    if (!listed->shape.dimensions) {
        return LR_FAIL(error, LR_BAD_INPUT, "%.900s: is neither hex nor a list of bytes", name);
    }
    lr_file file = ((const zarr *)container->state)->keys;
    file.name = name;
    lr_layout layout = {LR_U8, 1, listed->shape.lengths[1], .offset = listed->handle - FIRST_KEY};
    return lr_strided_open(&file, layout, source, error);
}

/* An array that cannot be used is listed too, so that asking for it says why. Its handle is the
 * number of rows that its group claims. */
static lr_status list_node(lr_container *container, const char *node, bool *is_group,
                           lr_error *error)
{
    zarr *self = container->state;
    if (++self->nodes > LR_MAX_ARRAYS) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: holds more than %d arrays and groups",
                       container->file.name, LR_MAX_ARRAYS);
    }
    json_t *document;
    LR_TRY(lr_poll(container->resources, error));
    LR_TRY(read_node(container, node, &document, error));
    *is_group = !document || lr_zarr_is_group(document);
    lr_zarr_array array;
    bool is_usable = !*is_group && lr_zarr_parse_array(document, &array, NULL) == LR_OK;
    lr_status status = list_keys(container, node, document, error);
    json_decref(document);
    if (*is_group || status != LR_OK) {
        return status;
    }
    LR_TRY(find_rows_in_use(container, node, error));
    lr_shape shape = is_usable ? array.shape : (lr_shape){0};
    size_t claimed = shape.dimensions == 2 ? self->rows_in_use : SIZE_MAX;
    shape.lengths[0] = lr_min(shape.lengths[0], claimed);
    return lr_container_add(container, node, shape, claimed, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static lr_status list_folder(lr_container *container, const char *node, size_t depth,
                             lr_error *error)
{
    bool is_group;
    LR_TRY(list_node(container, node, &is_group, error));
    if (!is_group) {
        return LR_OK;
    }
    if (depth == MAX_DEPTH) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: its groups are nested over %d deep",
                       container->file.name, MAX_DEPTH);
    }
    lr_paths entries = {0};
    lr_status status = lr_paths_add_folder(
        &entries, lr_zarr_path_of(container->file.name, false, node).text, error);
    lr_paths_sort(&entries);
    for (size_t i = 0; i < entries.count && status == LR_OK; i++) {
        if (lr_path_is_zarr(entries.items[i])) {
            status = list_folder(container, key_in(node, lr_path_name(entries.items[i])).text,
                                 depth + 1, error);
        }
    }
    lr_paths_free(&entries);
    return status;
}

static lr_status list_zip(lr_container *container, lr_error *error)
{
    lr_zarr_store *store = &((zarr *)container->state)->store;
    lr_archive *archive;
    LR_TRY(lr_archive_open(&container->file, &archive, error));
    LR_TRY(lr_zarr_store_of_zip(archive, store, error));
    for (size_t i = 0; i < store->member_count; i++) {
        const char *key = store->members[i].name, *slash = strrchr(key, '/');
        if (lr_zarr_is_metadata(key)) {
            char node[PATH_MAX];
            snprintf(node, sizeof node, "%.*s", slash ? (int)(slash - key) : 0, key);
            LR_TRY(list_node(container, node, &(bool){false}, error));
        }
    }
    return LR_OK;
}

static lr_status list(lr_container *container, lr_error *error)
{
    container->state = calloc(1, sizeof(zarr));
    if (!container->state) {
        return LR_OUT_OF_MEMORY(error);
    }
    char *name = container->file.name, *slash = strrchr(name, '/');
    if (!lr_zarr_is_metadata(name)) {
        return list_zip(container, error);
    }
    /* From here on, the file's name is that of its folder. */
    if (slash) {
        slash[slash == name] = '\0';
    } else {
        memcpy(name, ".", sizeof ".");
    }
    return list_folder(container, "", 0, error);
}

/* Steps back over the rows of the last chunks that hold only the fill value. */
static lr_status find_last_trace(lr_source *source, const lr_zarr_array *array,
                                 lr_zarr_census *census, lr_error *error)
{
    uint64_t piece[512];
    size_t size = lr_type_size(source->type), width = sizeof piece / size;
    size_t first = (census->written_rows - 1) / census->chunk_rows * census->chunk_rows;
    for (; census->written_rows > first + 1; census->written_rows--) {
        lr_range row = {census->written_rows - 1, census->written_rows};
        for (size_t column = 0; column < source->columns; column += width) {
            lr_range columns = {column, lr_min(column + width, source->columns)};
            LR_TRY(source->read(source, row, columns, piece, error));
            for (size_t i = 0; i < lr_range_length(columns); i++) {
                if (memcmp((char *)piece + i * size, array->fill, size) != 0) {
                    return LR_OK;
                }
            }
        }
    }
    return LR_OK;
}

/* As the traces then have fewer rows than were listed, the set warns, and cuts its other arrays. */
static lr_status leave_out_unwritten(const lr_container *container, const lr_zarr_array *array,
                                     lr_zarr_census *census, lr_source **source, lr_error *error)
{
    LR_TRY(find_last_trace(*source, array, census, error));
    zarr *self = container->state;
    self->planned_rows = (*source)->rows;
    size_t written = self->written_rows = census->written_rows;
    return lr_source_crop(source, (lr_range){0, written}, (lr_range){0, (*source)->columns}, error);
}

static bool holds_traces(const lr_container *container, const lr_array *listed)
{
    const lr_array *traces;
    return container->role == LR_TRACES &&
           (lr_name_is_usual(listed->name, LR_TRACES) ||
            (lr_role_find(container, LR_TRACES, &traces, NULL) == LR_OK && traces == listed));
}

static lr_status judge_absent(const lr_container *container, const lr_array *listed,
                              const lr_zarr_array *array, lr_zarr_census census, lr_source **source,
                              lr_error *error)
{
    const char *name = (*source)->name;
    if (census.first_absent_row == (*source)->rows) {
        return LR_OK;
    }
    if (holds_traces(container, listed)) {
        if (census.present == 0 || census.absent > census.present) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: its shape is %s, but %s of its chunks were never written, or are "
                           "lost",
                           name, lr_shape_format(array->shape, " x ").text,
                           census.present ? "most" : "all");
        }
        if (census.written_rows < (*source)->rows) {
            LR_TRY(leave_out_unwritten(container, array, &census, source, error));
        }
    }
    const zarr *self = container->state;
    size_t rows = (*source)->rows;
    if (census.first_absent_row >= (rows == self->planned_rows ? self->written_rows : rows)) {
        return LR_OK;
    }
    if (!array->has_fill) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: a chunk at row %zu is absent, and no usable fill value stands for it",
                       name, census.first_absent_row);
    }
    lr_notes_add(container->notes, true,
                 "%s: absent chunks, the first at row %zu, are read as its fill value; that is "
                 "wrong if they were never written, or are lost",
                 name, census.first_absent_row);
    return LR_OK;
}

static lr_status describe(const lr_container *container, const lr_array *listed,
                          lr_zarr_array *array, lr_error *error)
{
    json_t *document;
    LR_TRY(read_node(container, listed->name, &document, error));
    lr_status status = lr_zarr_parse_array(document, array, error);
    json_decref(document);
    if (status == LR_OK && listed->handle != SIZE_MAX && listed->handle > array->shape.lengths[0]) {
        status = LR_FAIL(error, LR_BAD_INPUT, "has %zu rows, but its project has len = %zu",
                         array->shape.lengths[0], listed->handle);
    }
    if (status != LR_OK) {
        lr_error_prefix(error, "%s%s%s", container->file.name, *listed->name ? ":" : "",
                        listed->name);
        return status;
    }
    if (array->shape.dimensions != listed->shape.dimensions) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: changed while it was in use",
                       container->file.name);
    }
    array->shape = listed->shape;
    return LR_OK;
}

static lr_status open_array(const lr_container *container, const lr_array *listed,
                            lr_source **source, lr_error *error)
{
    const zarr *self = container->state;
    if (listed->handle >= FIRST_KEY && listed->handle != SIZE_MAX) {
        return open_key(container, listed, source, error);
    }
    lr_zarr_array array;
    lr_zarr_census census;
    lr_source *opened;
    LR_TRY(describe(container, listed, &array, error));
    LR_TRY(
        lr_zarr_table_open(&self->store, container, listed->name, &array, &census, &opened, error));
    lr_status status = judge_absent(container, listed, &array, census, &opened, error);
    if (status != LR_OK) {
        lr_source_close(opened);
        return status;
    }
    *source = opened;
    return LR_OK;
}

static void close_zarr(void *state)
{
    zarr *self = state;
    lr_zarr_store_close(&self->store);
    lr_file_close(&self->keys);
    free(self->group);
    free(self);
}

const lr_format lr_zarr_format = {.name = "zarr", recognises, list, open_array, close_zarr};
