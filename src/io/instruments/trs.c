/* Riscure Inspector's .trs: the samples, and the parts of the data field, as arrays. */
#include "base/scale.h"
#include "base/sizes.h"
#include "io/container.h"
#include "io/instruments/trs_header.h"
#include "io/sign.h"
#include "io/strided.h"
#include "io/text_roles.h"

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 0, UNKNOWN_TEXTS = LR_MAX_ARRAYS }; /* other handles count the layouts */
enum { BLOCK_BYTES = 16, BOTH_BYTES = 2 * BLOCK_BYTES };

typedef struct {
    lr_trs_header header;
    lr_layout *layouts;
    bool has_named_parts, has_key;
} trs_state;

/* There is no magic, but a header starts with some of the tags 41 to 45, whose values are short. */
static bool recognises(const char *magic, const char *path)
{
    const uint8_t *field = (const uint8_t *)magic;
    for (int i = 0; i < 3; i++, field += 2 + field[1]) {
        if (field[0] < 0x41 || field[0] > 0x45 || field[1] == 0 || field[1] > 4) {
            return lr_path_has_extension(path, ".trs");
        }
    }
    return true;
}

static lr_status add(lr_container *container, const char *name, lr_layout layout, lr_error *error)
{
    trs_state *self = container->state;
    size_t handle = container->array_count;
    if ((handle & (handle - 1)) == 0) {
        lr_layout *grown = reallocarray(self->layouts, lr_max(2 * handle, 1), sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        self->layouts = grown;
    }
    self->layouts[handle] = layout;
    return lr_container_add(container, name, (lr_shape){2, {layout.rows, layout.columns}}, handle,
                            error);
}

static lr_layout in_records(const lr_trs_header *header, lr_type type, size_t count, size_t offset)
{
    return (lr_layout){type, header->traces, count, offset, .stride = header->record_bytes};
}

static lr_status add_data(lr_container *container, const char *name, lr_range bytes,
                          lr_error *error)
{
    const lr_trs_header *header = &((const trs_state *)container->state)->header;
    size_t offset = header->size + header->title_bytes + bytes.begin;
    size_t count = lr_range_length(bytes);
    return count ? add(container, name, in_records(header, LR_U8, count, offset), error) : LR_OK;
}

static lr_status add_trace_parameter(void *user, const lr_trs_parameter *part, lr_error *error)
{
    lr_container *container = user;
    trs_state *self = container->state;
    if (strcmp(part->name, "LEGACY_DATA") == 0) { /* a version 1 data field */
        return LR_OK;
    }
    self->has_named_parts = true;
    self->has_key |= strcmp(part->name, "KEY") == 0;
    lr_layout layout = in_records(&self->header, part->type, part->count, part->offset);
    if (strcmp(part->name, "INPUT") == 0) {
        LR_TRY(add(container, "plaintexts", layout, error));
    } else if (strcmp(part->name, "OUTPUT") == 0) {
        LR_TRY(add(container, "ciphertexts", layout, error));
    }
    return add(container, part->name, layout, error);
}

static lr_status add_set_parameter(void *user, const lr_trs_parameter *parameter, lr_error *error)
{
    lr_container *container = user;
    const trs_state *self = container->state;
    if (self->has_key || strcmp(parameter->name, "KEY") != 0) {
        return LR_OK;
    }
    return add(container, parameter->name,
               (lr_layout){parameter->type, 1, parameter->count, .offset = parameter->offset},
               error);
}

/* Of "data:BEGIN:END"; {0, 0} for any other name, or for bytes outside the field. */
static lr_range bytes_named(const char *name, size_t data_bytes)
{
    if (strncmp(name, "data:", strlen("data:")) != 0) {
        return (lr_range){0, 0};
    }
    char *rest;
    lr_range bytes = {strtoul(name + strlen("data:"), &rest, 10), 0};
    bytes.end = *rest == ':' ? strtoul(rest + 1, &rest, 10) : 0;
    return *rest || bytes.begin >= bytes.end || bytes.end > data_bytes ? (lr_range){0, 0} : bytes;
}

/* In the order of a request's `given_texts`. */
static const struct {
    const char *name;
    lr_range bytes;
} convention[] = {{"plaintexts", {0, BLOCK_BYTES}}, {"ciphertexts", {BLOCK_BYTES, BOTH_BYTES}}};

/* Whether the user gave the usual plaintext bytes as --ciphertexts, or the reverse. */
static lr_status is_taken(const lr_container *container, size_t text, bool *taken, lr_error *error)
{
    const char *other = container->given_texts[1 - text], *name;
    *taken = false;
    if (!other) {
        return LR_OK;
    }
    char *path = lr_path_split(other, &name);
    if (!path) {
        return LR_OUT_OF_MEMORY(error);
    }
    struct stat file;
    if (name && fstat(container->file.descriptor, &file) == 0 && lr_path_is_file(path, &file)) {
        lr_range own = convention[text].bytes, given = bytes_named(name, BOTH_BYTES);
        *taken = strcmp(name, convention[text].name) == 0 ||
                 (given.begin < own.end && own.begin < given.end);
    }
    free(path);
    return LR_OK;
}

static lr_status add_by_convention(lr_container *container, lr_error *error)
{
    bool holds = !container->chosen || strncmp(container->chosen, "data", strlen("data")) != 0;
    for (size_t text = 0; text < LR_COUNT_OF(convention); text++) {
        bool taken = false;
        if (container->role == LR_TRACES) {
            LR_TRY(is_taken(container, text, &taken, error));
        }
        if (!taken) {
            LR_TRY(add_data(container, convention[text].name, convention[text].bytes, error));
        }
        holds &= !taken;
    }
    if (holds) {
        lr_container_note(container,
                          "its data field has no names; by convention, bytes 0:16 are the "
                          "plaintext and 16:32 the ciphertext");
    }
    return LR_OK;
}

/* Whether the user's key maps one half of the first trace's data to the other, either way. */
static bool halves_are_texts(const lr_container *container)
{
    const lr_trs_header *header = &((const trs_state *)container->state)->header;
    lr_text halves[2] = {{.size = BLOCK_BYTES / 2}, {.size = BLOCK_BYTES / 2}};
    lr_role roles[2];
    bool read = header->data_bytes == BLOCK_BYTES && !container->given_texts[0] &&
                !container->given_texts[1];
    for (size_t i = 0; read && i < 2; i++) {
        size_t offset = header->size + header->title_bytes + i * halves[i].size;
        read =
            lr_file_read(&container->file, offset, halves[i].size, halves[i].bytes, NULL) == LR_OK;
    }
    return read && lr_texts_settle(container->clues, halves, 2, roles);
}

/* Only 32 bytes have a usual meaning. 16 may be either text of AES, or both texts of DES. */
static lr_status add_unnamed_parts(lr_container *container, lr_error *error)
{
    trs_state *self = container->state;
    const lr_trs_header *header = &self->header;
    if (header->input.end || header->output.end || header->key.end) {
        self->has_key = header->key.end;
        LR_TRY(add_data(container, "plaintexts", header->input, error));
        LR_TRY(add_data(container, "ciphertexts", header->output, error));
        return add_data(container, "key", header->key, error);
    }
    if (halves_are_texts(container)) { /* the input comes first, as under the convention */
        LR_TRY(add_data(container, "plaintexts", (lr_range){0, BLOCK_BYTES / 2}, error));
        return add_data(container, "ciphertexts", (lr_range){BLOCK_BYTES / 2, BLOCK_BYTES}, error);
    }
    if (header->data_bytes != BOTH_BYTES) {
        return header->data_bytes
                   ? lr_container_add(container, "plaintexts", (lr_shape){0}, UNKNOWN_TEXTS, error)
                   : LR_OK;
    }
    return add_by_convention(container, error);
}

static lr_status add_chosen_bytes(lr_container *container, size_t data_bytes, lr_error *error)
{
    const char *name = container->chosen;
    if (!name || strncmp(name, "data:", strlen("data:")) != 0) {
        return LR_OK;
    }
    lr_range bytes = bytes_named(name, data_bytes);
    if (!bytes.end) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: \"%s\" is not data:BEGIN:END within its %zu bytes",
                       container->file.name, name, data_bytes);
    }
    return add_data(container, name, bytes, error);
}

static lr_status list(lr_container *container, lr_error *error)
{
    trs_state *self = container->state = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    const lr_file *file = &container->file;
    const lr_trs_header *header = &self->header;
    LR_TRY(lr_trs_read_header(file, &self->header, error));
    bool is_unsigned = header->type == LR_I8 && container->options.sign == LR_UNSIGNED;
    LR_TRY(add(container, "traces",
               in_records(header, is_unsigned ? LR_U8 : header->type, header->samples,
                          header->size + header->title_bytes + header->data_bytes),
               error));
    LR_TRY(lr_trs_each_parameter(file, header, true, add_trace_parameter, container, error));
    if (!self->has_named_parts) {
        LR_TRY(add_unnamed_parts(container, error));
    }
    LR_TRY(lr_trs_each_parameter(file, header, false, add_set_parameter, container, error));
    LR_TRY(add_data(container, "data", (lr_range){0, header->data_bytes}, error));
    return add_chosen_bytes(container, header->data_bytes, error);
}

static lr_status check_sign(lr_source *samples, lr_error *error)
{
    bool wraps;
    LR_TRY(lr_sign_seems_wrong(samples, &wraps, error));
    if (wraps) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: its 8-bit samples should be signed, but jump between 127 and -128 as "
                       "unsigned ones would; give --unsigned or --signed",
                       samples->name);
    }
    return LR_OK;
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    const trs_state *self = container->state;
    const lr_file *whole = &container->file;
    if (array->handle == UNKNOWN_TEXTS) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: does not say what its %zu data bytes a trace are (AES has texts of 16 "
                       "bytes, DES of 8); give DES's --key, or name the part, as in --plaintexts "
                       "%s:data:0:%zu",
                       whole->name, self->header.data_bytes, whole->name,
                       lr_min(self->header.data_bytes, BLOCK_BYTES));
    }
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", whole->name, array->name);
    lr_file file;
    LR_TRY(lr_file_part(whole, name, (lr_range){0, whole->size}, &file, error));
    lr_layout layout = self->layouts[array->handle];
    if (array->handle == SAMPLES && lr_scale_is_usable(self->header.scale)) {
        layout.scale = self->header.scale;
    }
    lr_status status = lr_strided_open(&file, layout, source, error);
    lr_file_close(&file);
    if (status == LR_OK && layout.type == LR_I8 && layout.rows > 0 && layout.columns > 0 &&
        container->options.sign == LR_SIGN_OF_FORMAT) {
        status = check_sign(*source, error);
        if (status != LR_OK) {
            lr_source_close(*source);
        }
    }
    return status;
}

static void close_state(void *state)
{
    free(((trs_state *)state)->layouts);
    free(state);
}

const lr_format lr_trs_format = {.name = ".trs", recognises, list, open_array, close_state};
