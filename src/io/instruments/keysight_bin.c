/* The .bin of Keysight (Agilent) and Rigol: a list of waveforms, each with a header and buffers.
 * A channel is an array, and its segments are the rows. */
#include "base/sizes.h"
#include "io/container.h"
#include "io/reorder.h"
#include "io/strided.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* Places in a waveform's header, and in a buffer's. Each starts with its own size. */
enum { BUFFERS = 8, POINTS = 12, LABEL = 112, SEGMENT = 136, WAVEFORM_BYTES = 140 };
enum { KIND = 4, POINT_BYTES = 6, BUFFER_SIZE = 8 };

enum { VOLTS = 1, MAXIMA, MINIMA }; /* kinds of buffer; the others hold counts or logic levels */
enum { LABEL_BYTES = 16, MAX_CHANNELS = 64 };

typedef struct {
    char label[LABEL_BYTES + 1];
    size_t kind;
    size_t segment; /* the latest */
    lr_layout layout;
} channel;

typedef struct {
    channel channels[MAX_CHANNELS];
    size_t count;
} channel_list;

typedef struct {
    const lr_file *file;
    size_t at;
    size_t size_bytes; /* of the sizes of the file and of a buffer: 8 in version 03, else 4 */
} cursor;

static bool recognises(const char *magic, const char *path)
{
    (void)path;
    return (memcmp(magic, "AG", 2) == 0 || memcmp(magic, "RG", 2) == 0) &&
           isdigit((unsigned char)magic[2]) && isdigit((unsigned char)magic[3]) &&
           memchr(magic + 4, 0, 12); /* unlike text */
}

static size_t number_at(const uint8_t *header, size_t place, size_t size)
{
    return lr_load_unsigned(header + place, size, false);
}

static lr_status refuse(const cursor *from, const char *cause, lr_error *error)
{
    return LR_FAIL(error, LR_BAD_INPUT, "%s: its .bin waveform is unusable at byte %zu: %s",
                   from->file->name, from->at, cause);
}

static lr_status require(const cursor *from, size_t bytes, lr_error *error)
{
    if (bytes > from->file->size - from->at) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is cut short: it has %zu bytes, but its headers need at least %zu",
                       from->file->name, from->file->size, lr_size_add(from->at, bytes));
    }
    return LR_OK;
}

/* Reads the `size` bytes that are known, and skips any others. */
static lr_status take_header(cursor *from, size_t size, uint8_t *header, lr_error *error)
{
    LR_TRY(require(from, size, error));
    LR_TRY(lr_file_read(from->file, from->at, size, header, error));
    size_t stated = number_at(header, 0, 4);
    if (stated < size) {
        return refuse(from, "a header is too short", error);
    }
    LR_TRY(require(from, stated, error));
    from->at += stated;
    return LR_OK;
}

static lr_status take_buffer(cursor *from, size_t points, channel *found, lr_error *error)
{
    uint8_t header[BUFFER_SIZE + sizeof(uint64_t)];
    LR_TRY(take_header(from, BUFFER_SIZE + from->size_bytes, header, error));
    found->kind = number_at(header, KIND, 2);
    size_t size = number_at(header, BUFFER_SIZE, from->size_bytes);
    size_t point_bytes = number_at(header, POINT_BYTES, 2);
    bool is_analog = found->kind >= VOLTS && found->kind <= MINIMA;
    lr_type type = is_analog ? LR_F32 : point_bytes == 1 ? LR_U8 : LR_I32;
    LR_TRY(require(from, size, error));
    if (found->kind == 0 || point_bytes != lr_type_size(type)) {
        return refuse(from, "the type of its samples is unknown", error);
    }
    if (points == 0 || size != points * point_bytes) {
        return refuse(from, "its points do not fill their buffer", error);
    }
    found->layout = (lr_layout){type, 1, points, from->at, .scale.gain = is_analog};
    from->at += size;
    return LR_OK;
}

/* Rigol leaves the labels empty, so only the segments' numbers tell its channels apart. */
static lr_status file_buffer(const cursor *from, const channel *buffer, channel_list *list,
                             lr_error *error)
{
    channel *own = list->channels, *end = own + list->count;
    while (own < end && (strcmp(own->label, buffer->label) != 0 || own->kind != buffer->kind ||
                         own->segment >= buffer->segment)) {
        own++;
    }
    if (own == end) {
        if (list->count == MAX_CHANNELS) {
            return refuse(from, "there are more than 64 channels", error);
        }
        list->channels[list->count++] = *buffer;
        return LR_OK;
    }
    lr_layout *layout = &own->layout;
    size_t distance = buffer->layout.offset - layout->offset;
    layout->stride = layout->rows == 1 ? distance : layout->stride;
    if (buffer->layout.columns != layout->columns || buffer->layout.type != layout->type ||
        distance != lr_size_multiply(layout->rows, layout->stride)) {
        return refuse(from, "a channel's segments differ in length or spacing", error);
    }
    layout->rows++;
    own->segment = buffer->segment;
    return LR_OK;
}

static lr_status take_waveform(cursor *from, channel_list *list, lr_error *error)
{
    uint8_t header[WAVEFORM_BYTES];
    LR_TRY(take_header(from, sizeof header, header, error));
    channel buffer = {.segment = number_at(header, SEGMENT, 4)};
    for (size_t i = 0, length = 0; i < LABEL_BYTES && header[LABEL + i]; i++) {
        if (header[LABEL + i] > ' ' && header[LABEL + i] <= '~') {
            buffer.label[length++] = (char)header[LABEL + i];
        }
    }
    for (size_t i = 0; i < number_at(header, BUFFERS, 4); i++) {
        LR_TRY(take_buffer(from, number_at(header, POINTS, 4), &buffer, error));
        LR_TRY(file_buffer(from, &buffer, list, error));
    }
    return LR_OK;
}

/* The header's own size of the file is not used, as Rigol's is wrong. */
static lr_status find_channels(const lr_container *container, channel_list *list, lr_error *error)
{
    const lr_file *file = &container->file;
    uint8_t header[16];
    cursor from = {file, .at = 0};
    LR_TRY(require(&from, sizeof header, error));
    LR_TRY(lr_file_read(file, 0, sizeof header, header, error));
    from.size_bytes = memcmp(header + 2, "03", 2) == 0 ? 8 : 4;
    size_t waveforms = number_at(header, 4 + from.size_bytes, 4);
    from.at = 8 + from.size_bytes;
    for (size_t i = 0; i < waveforms; i++) {
        LR_TRY(take_waveform(&from, list, error));
    }
    if (from.at != file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: goes on after its waveforms: it has %zu bytes, but its headers say %zu",
                       file->name, file->size, from.at);
    }
    return LR_OK;
}

static lr_status list(lr_container *container, lr_error *error)
{
    channel_list *found = container->state = calloc(1, sizeof *found);
    if (!found) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(find_channels(container, found, error));
    for (size_t i = 0; i < found->count; i++) {
        const channel *own = &found->channels[i];
        char place[LABEL_BYTES + sizeof "max"], name[2 * sizeof place];
        snprintf(place, sizeof place, "%u", (unsigned)i + 1);
        const char *label = *own->label ? own->label : place;
        snprintf(name, sizeof name, "%s%s%s", isdigit((unsigned char)*label) ? "CH" : "", label,
                 own->kind == MAXIMA   ? "/max"
                 : own->kind == MINIMA ? "/min"
                                       : "");
        lr_shape shape = {2, {own->layout.rows, own->layout.columns}};
        LR_TRY(lr_container_add(container, name, shape, i, error));
    }
    return LR_OK;
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    const channel_list *found = container->state;
    const lr_file *whole = &container->file;
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", whole->name, array->name);
    lr_file file = *whole;
    file.name = name;
    return lr_strided_open(&file, found->channels[array->handle].layout, source, error);
}

const lr_format lr_keysight_bin_format = {.name = ".bin", recognises, list, open_array, free};
