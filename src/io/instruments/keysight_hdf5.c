#include "io/instruments/keysight_hdf5.h"

#include "base/matrix.h"
#include "base/scale.h"
#include "base/sizes.h"
#include "io/reorder.h"
#include "io/spool.h"
#include "io/strided.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#define GROUP "Waveforms/"

/* A channel's handle is this plus the index of its first dataset. */
#define CHANNEL (SIZE_MAX / 2)

enum { BLOCK_BYTES = 1 << 16 };

static bool holds_samples(const lr_array *array)
{
    return array->shape.dimensions == 1 && fnmatch(GROUP "*/*Data", array->name, FNM_PATHNAME) == 0;
}

/* With the last slash. */
static int group_length(const lr_array *samples)
{
    return (int)(strrchr(samples->name, '/') + 1 - samples->name);
}

static bool share_channel(const lr_array *samples, const lr_array *other)
{
    return holds_samples(other) &&
           strncmp(samples->name, other->name, (size_t)group_length(samples)) == 0;
}

/* From 1, as in "Channel 1 Seg12Data"; 0 in a capture without segments. */
static size_t segment_of(const lr_array *samples)
{
    const char *mark = strstr(samples->name + group_length(samples), " Seg");
    return mark ? strtoul(mark + strlen(" Seg"), NULL, 10) : 0;
}

static const lr_array *find(const lr_container *container, const char *name)
{
    for (size_t i = 0; i < container->array_count; i++) {
        if (strcmp(container->arrays[i].name, name) == 0) {
            return &container->arrays[i];
        }
    }
    return NULL;
}

/* The channels go first, where a message that lists the arrays shows them. */
static lr_status move_to_front(lr_container *container, size_t stored, lr_error *error)
{
    size_t added = container->array_count - stored;
    lr_array *arrays = container->arrays, *channels = malloc((added + 1) * sizeof *arrays);
    if (!channels) {
        return LR_OUT_OF_MEMORY(error);
    }
    memcpy(channels, arrays + stored, added * sizeof *arrays);
    memmove(arrays + added, arrays, stored * sizeof *arrays);
    for (size_t i = 0; i < added; i++) {
        arrays[i] = channels[i];
        arrays[i].handle += added;
    }
    free(channels);
    return LR_OK;
}

lr_status lr_keysight_add_channels(lr_container *container, lr_error *error)
{
    if (!find(container, "FileType/KeysightH5FileType") &&
        !find(container, "FileType/AgilentH5FileType")) {
        return LR_OK;
    }
    size_t stored = container->array_count;
    for (size_t i = 0; i < stored; i++) { /* a group's arrays are listed together */
        const lr_array *samples = &container->arrays[i];
        lr_array *last = &container->arrays[container->array_count - 1];
        if (!holds_samples(samples)) {
            continue;
        }
        if (container->array_count > stored &&
            share_channel(samples, &container->arrays[last->handle - CHANNEL])) {
            last->shape.lengths[0]++;
            continue;
        }
        char name[sizeof error->message];
        snprintf(name, sizeof name, "%.*s", group_length(samples) - (int)sizeof GROUP,
                 samples->name + strlen(GROUP));
        lr_shape shape = {2, {1, samples->shape.lengths[0]}};
        LR_TRY(lr_container_add(container, name, shape, CHANNEL + i, error));
    }
    if (container->array_count == stored + 1 && !find(container, "traces")) {
        lr_array only = container->arrays[stored];
        LR_TRY(lr_container_add(container, "traces", only.shape, only.handle, error));
    }
    return move_to_front(container, stored, error);
}

typedef struct {
    const lr_container *container;
    lr_array_opener *open;
} reader;

/* Leaves `value` as it is if the channel has no such attribute. */
static lr_status read_attribute(reader from, const lr_array *samples, const char *leaf,
                                double *value, lr_error *error)
{
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%.*s@%s", group_length(samples), samples->name, leaf);
    const lr_array *attribute = find(from.container, name);
    if (!attribute) {
        return LR_OK;
    }
    lr_source *source;
    LR_TRY(from.open(from.container, attribute, &source, error));
    lr_status status = source->rows == 1 && source->columns == 1
                           ? source->read(source, (lr_range){0, 1}, (lr_range){0, 1}, value, error)
                           : LR_FAIL(error, LR_BAD_INPUT, "%s: is not one number", source->name);
    lr_widen(value, status == LR_OK, source->type, LR_F64);
    lr_source_close(source);
    return status;
}

/* Floats are volts already, though their channel has the attributes too. */
static lr_status read_scale(reader from, const lr_array *samples, lr_source *source,
                            lr_error *error)
{
    lr_scale scale = lr_type_is_integer(source->type) ? (lr_scale){0, 0} : LR_PLAIN_UNITS;
    if (scale.gain == 0) {
        LR_TRY(read_attribute(from, samples, "YInc", &scale.gain, error));
        LR_TRY(read_attribute(from, samples, "YOrg", &scale.offset, error));
    }
    if (scale.gain != 0 && !lr_scale_is_usable(scale)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: its YInc or YOrg is no number", source->name);
    }
    source->scale = scale;
    return LR_OK;
}

static lr_status append_segment(reader from, const lr_array *samples, lr_layout *layout,
                                lr_file *spool, lr_error *error)
{
    lr_source *segment;
    LR_TRY(from.open(from.container, samples, &segment, error));
    layout->type = spool->size ? layout->type : segment->type;
    lr_status status =
        segment->rows == 1 && segment->columns == layout->columns && segment->type == layout->type
            ? LR_OK
            : LR_FAIL(error, LR_BAD_INPUT, "%s: differs from the other segments in length or type",
                      segment->name);
    double block[BLOCK_BYTES / sizeof(double)];
    size_t size = lr_type_size(layout->type);
    for (size_t begin = 0; status == LR_OK && begin < layout->columns;
         begin += BLOCK_BYTES / size) {
        lr_range part = {begin, lr_min(begin + BLOCK_BYTES / size, layout->columns)};
        status = segment->read(segment, (lr_range){0, 1}, part, block, error);
        if (status == LR_OK) {
            status = lr_spool_append(spool, block, lr_range_length(part) * size, error);
        }
    }
    lr_source_close(segment);
    return status;
}

/* They are listed as text sorts, with Seg10 before Seg2. `order` has a zero for each. */
static lr_status spool_segments(reader from, const lr_array *channel, size_t *order, lr_file *spool,
                                lr_source **source, lr_error *error)
{
    const lr_array *arrays = from.container->arrays, *first = &arrays[channel->handle - CHANNEL];
    lr_layout layout = {.rows = channel->shape.lengths[0],
                        .columns = channel->shape.lengths[1],
                        .big_endian = LR_HOST_IS_BIG_ENDIAN};
    for (size_t i = channel->handle - CHANNEL; i < from.container->array_count; i++) {
        size_t row = share_channel(first, &arrays[i]) ? segment_of(&arrays[i]) - 1 : SIZE_MAX;
        if (row < layout.rows) {
            order[row] = i;
        }
    }
    for (size_t row = 0; row < layout.rows; row++) {
        if (order[row] == 0) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: lacks segment %zu of its %zu", spool->name,
                           row + 1, layout.rows);
        }
        LR_TRY(append_segment(from, &arrays[order[row]], &layout, spool, error));
    }
    return lr_strided_open(spool, layout, source, error);
}

/* The segments are copied, as a source for each would hold a descriptor and a cache. */
static lr_status open_segments(reader from, const lr_array *channel, lr_source **source,
                               lr_error *error)
{
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", from.container->file.name, channel->name);
    lr_file spool;
    LR_TRY(lr_spool_create(name, &spool, error));
    size_t *order = calloc(channel->shape.lengths[0], sizeof *order);
    lr_status status = order ? spool_segments(from, channel, order, &spool, source, error)
                             : LR_OUT_OF_MEMORY(error);
    free(order);
    lr_file_close(&spool);
    return status;
}

lr_status lr_keysight_open(const lr_container *container, const lr_array *array,
                           lr_array_opener *open_stored, lr_source **source, lr_error *error)
{
    reader from = {container, open_stored};
    bool is_channel = array->handle >= CHANNEL;
    const lr_array *samples = is_channel ? &container->arrays[array->handle - CHANNEL] : array;
    LR_TRY(is_channel && array->shape.lengths[0] > 1
               ? open_segments(from, array, source, error)
               : open_stored(container, samples, source, error));
    lr_status status = holds_samples(samples) ? read_scale(from, samples, *source, error) : LR_OK;
    if (status != LR_OK) {
        lr_source_close(*source);
        *source = NULL;
    }
    return status;
}
