#include "io/container.h"

#include "base/list.h"
#include "base/sizes.h"
#include "io/compressed.h"
#include "io/foreign.h"
#include "io/notes.h"
#include "io/zarr/zarr.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#define ADDRESS(row) &(row),
static const lr_format *const formats[] = {LR_FORMATS(ADDRESS)};

/* What a compressed file may unpack to beyond its ratio. A file that repeats one key or text
 * shrinks to nearly nothing. Traces do not, and a folder may have thousands of their files. */
enum { TRACE_ALLOWANCE = 1 << 20, OTHER_ALLOWANCE = 256 << 20 };

static lr_status read_head(const lr_file *file, char head[LR_FOREIGN_BYTES], lr_error *error)
{
    memset(head, 0, LR_FOREIGN_BYTES);
    return file->size ? lr_file_read(file, 0, lr_min(file->size, LR_FOREIGN_BYTES), head, error)
                      : LR_FAIL(error, LR_BAD_INPUT, "%s: is empty", file->name);
}

static lr_status unpack_and_read_head(lr_container *container, char head[LR_FOREIGN_BYTES],
                                      lr_error *error)
{
    lr_file *file = &container->file;
    LR_TRY(read_head(file, head, error));
    if (!lr_is_compressed(head)) {
        return LR_OK;
    }
    LR_TRY(lr_decompress(file, container->role == LR_TRACES ? TRACE_ALLOWANCE : OTHER_ALLOWANCE,
                         container->resources, error));
    LR_TRY(read_head(file, head, error));
    return lr_is_compressed(head)
               ? LR_FAIL(error, LR_BAD_INPUT, "%s: is compressed twice; unpack it once", file->name)
               : LR_OK;
}

static lr_status recognise_and_list(lr_container *container, lr_error *error)
{
    const lr_file *file = &container->file;
    char magic[LR_FOREIGN_BYTES], path[PATH_MAX];
    _Static_assert(sizeof magic >= LR_MAGIC_BYTES, "it serves both tables");
    LR_TRY(unpack_and_read_head(container, magic, error));
    snprintf(path, sizeof path, "%.*s", (int)lr_path_unpacked_length(file->name), file->name);
    bool is_raw = container->role == LR_TRACES ? container->options.raw
                                               : lr_raw_format.recognises(magic, path);
    LR_TRY(lr_refuse_foreign(magic, lr_min(file->size, sizeof magic), file->name, is_raw, error));
    if (container->options.raw && container->role == LR_TRACES) {
        if (lr_npy_format.recognises(magic, file->name)) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: has a .npy header; leave out --raw",
                           file->name);
        }
        if (lr_zarr_format.recognises(magic, file->name)) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: describes a zarr set; leave out --raw",
                           file->name);
        }
        container->format = &lr_raw_format;
        return lr_raw_format.list(container, error);
    }
    for (size_t i = 0; i < LR_COUNT_OF(formats); i++) {
        if (formats[i]->recognises(magic, path)) {
            container->format = formats[i];
            return formats[i]->list(container, error);
        }
    }
    return LR_OK;
}

lr_status lr_container_probe(const char *path, lr_request request, lr_container *container,
                             lr_error *error)
{
    *container = (lr_container){.resources = request.resources,
                                .role = request.role,
                                .options = request.options,
                                .notes = request.notes,
                                .guard = request.guard,
                                .watch = request.watch,
                                .clues = request.clues,
                                .copies = request.copies,
                                .given_texts = {request.given_texts[0], request.given_texts[1]}};
    container->helper = request.helper ? request.helper : &container->own_helper;
    char *file_name = lr_path_split(path, &container->chosen);
    if (!file_name) {
        return LR_OUT_OF_MEMORY(error);
    }
    char metadata[PATH_MAX];
    bool is_zarr = lr_zarr_find_metadata(file_name, metadata);
    lr_status status =
        lr_container_open_file(container, is_zarr ? metadata : file_name, &container->file, error);
    free(file_name);
    if (status == LR_OK) {
        status = recognise_and_list(container, error);
    }
    if (status != LR_OK) {
        lr_container_close(container);
    }
    return status;
}

lr_status lr_container_open(const char *path, lr_request request, lr_container *container,
                            lr_error *error)
{
    LR_TRY(lr_container_probe(path, request, container, error));
    if (container->format) {
        return LR_OK;
    }
    char names[256] = "";
    for (size_t i = 0; i < LR_COUNT_OF(formats); i++) {
        lr_list_append(names, sizeof names, ", ", "%s", formats[i]->name);
    }
    lr_error_set(error, "%s: its first bytes are those of no known format (%s)%s",
                 container->file.name, names,
                 request.role == LR_TRACES ? "; if it has no header, give --raw TYPE" : "");
    lr_container_close(container);
    return LR_BAD_INPUT;
}

lr_status lr_container_add(lr_container *container, const char *name, lr_shape shape, size_t handle,
                           lr_error *error)
{
    size_t count = container->array_count;
    size_t attributes = container->attribute_count += lr_name_is_attribute(name);
    if (count + 1 - attributes > LR_MAX_ARRAYS || attributes > LR_MAX_ATTRIBUTES) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: holds more than %d arrays or %d attributes",
                       container->file.name, LR_MAX_ARRAYS, LR_MAX_ATTRIBUTES);
    }
    if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
        lr_array *grown = reallocarray(container->arrays, lr_max(2 * count, 1), sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        container->arrays = grown;
    }
    char *copy = strdup(name);
    if (!copy) {
        return LR_OUT_OF_MEMORY(error);
    }
    container->arrays[container->array_count++] = (lr_array){copy, shape, handle};
    return LR_OK;
}

void lr_container_note(const lr_container *container, const char *format, ...)
{
    lr_note note;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    lr_notes_add(container->notes, false, "%s: %s", container->file.name, note.text);
}

lr_status lr_guard_check(lr_output_guard *guard, const char *path, lr_error *error)
{
    if (guard && guard->status == LR_OK) {
        guard->status = lr_output_check(guard->output, &path, 1, &guard->refusal);
    }
    return guard && guard->status ? LR_FAIL(error, guard->status, "%s", guard->refusal.message)
                                  : LR_OK;
}

lr_status lr_announce_input(const lr_resources *resources, const char *path, int descriptor,
                            lr_error *error)
{
    return resources && resources->input
               ? resources->input(resources->user, path, descriptor, error)
               : LR_OK;
}

lr_status lr_container_open_file(const lr_container *container, const char *path, lr_file *file,
                                 lr_error *error)
{
    LR_TRY(lr_guard_check(container->guard, path, error));
    LR_TRY(lr_file_open(path, container->resources, file, error));
    lr_status status = lr_announce_input(container->resources, path,
                                         container->role == LR_KEYS ? -1 : file->descriptor, error);
    if (status == LR_OK) {
        status = lr_watch_add(container->watch, path, file, error);
    }
    if (status != LR_OK) {
        lr_file_close(file);
    }
    return status;
}

void lr_container_close(lr_container *container)
{
    if (container->format && container->state) {
        container->format->close(container->state);
    }
    for (size_t i = 0; i < container->array_count; i++) {
        free(container->arrays[i].name);
    }
    free(container->arrays);
    lr_helper_stop(&container->own_helper);
    lr_file_close(&container->file);
    *container = (lr_container){0};
}
