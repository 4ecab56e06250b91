/* Teledyne LeCroy's .trc: one sweep, or a sequence with one segment a row. */
#include "base/scale.h"
#include "base/sizes.h"
#include "io/container.h"
#include "io/instruments/codes.h"
#include "io/reorder.h"

#define MARK "WAVEDESC"

/* Places in the descriptor, from the template LECROY_2_3. */
enum {
    TEMPLATE_NAME = 16,
    COMM_TYPE = 32,
    COMM_ORDER = 34,
    WAVE_DESCRIPTOR = 36, /* the first of the lengths of the blocks, in the file's order */
    WAVE_ARRAY_1 = 60,
    WAVE_ARRAY_2 = 64,
    WAVE_ARRAY_COUNT = 116,
    FIRST_VALID_PNT = 124,
    LAST_VALID_PNT = 128,
    SUBARRAY_COUNT = 144, /* the segments that were acquired */
    VERTICAL_GAIN = 156,
    VERTICAL_OFFSET = 160,
    NOM_SUBARRAY_COUNT = 174, /* and those that were asked for */
    DESCRIPTOR_BYTES = 346,
};

enum { MAX_LINE_END_BYTES = 2 }; /* a waveform fetched over the network ends in one */
enum { VOLTS, RAW };

typedef struct {
    uint8_t bytes[DESCRIPTOR_BYTES];
    size_t start;
    bool big_endian;
} descriptor;

/* The mark may follow a prefix such as "#9000001350" or "C1:WF ALL,#9000001350". */
static const char *find_mark(const char *magic)
{
    return memmem(magic, LR_MAGIC_BYTES, MARK, sizeof MARK);
}

static bool recognises(const char *magic, const char *path)
{
    (void)path;
    return find_mark(magic);
}

static size_t number_at(const descriptor *from, size_t place, size_t size)
{
    return lr_load_unsigned(from->bytes + place, size, from->big_endian);
}

static double float_at(const descriptor *from, size_t place)
{
    return lr_load_float(from->bytes + place, sizeof(float), from->big_endian);
}

static lr_status read_descriptor(const lr_file *file, descriptor *read, lr_error *error)
{
    char magic[LR_MAGIC_BYTES] = {0};
    LR_TRY(lr_file_read(file, 0, lr_min(file->size, sizeof magic), magic, error));
    const char *mark = find_mark(magic);
    read->start = mark ? (size_t)(mark - magic) : 0;
    LR_TRY(lr_file_read(file, read->start, sizeof read->bytes, read->bytes, error));
    read->big_endian = read->bytes[COMM_ORDER] == 0;
    return LR_OK;
}

static lr_status refuse(const lr_file *file, const descriptor *from, size_t place,
                        const char *cause, lr_error *error)
{
    lr_error_set(error, "%s: its LeCroy descriptor is unusable at byte %zu: %s", file->name,
                 from->start + place, cause);
    return LR_BAD_INPUT;
}

static lr_status check_kind(const lr_file *file, const descriptor *from, lr_error *error)
{
    if (memcmp(from->bytes + TEMPLATE_NAME, "LECROY_2_", strlen("LECROY_2_")) != 0) {
        return refuse(file, from, TEMPLATE_NAME, "the template is not LECROY_2_x", error);
    }
    if (number_at(from, COMM_ORDER, 2) > 1 || number_at(from, COMM_TYPE, 2) > 1) {
        return refuse(file, from, COMM_TYPE, "the sample type or byte order is unknown", error);
    }
    if (number_at(from, WAVE_DESCRIPTOR, 4) < DESCRIPTOR_BYTES) {
        return refuse(file, from, WAVE_DESCRIPTOR, "its own length is too small", error);
    }
    if (number_at(from, WAVE_ARRAY_2, 4) != 0) {
        return refuse(file, from, WAVE_ARRAY_2,
                      "there are two arrays, as for peak detection or an FFT; save a plain sweep",
                      error);
    }
    return LR_OK;
}

/* Roll mode pads a sweep at its ends, and a sequence that was stopped keeps room for the segments
 * that never came. Programs that write the format may leave both valid points 0. */
static lr_status drop_padding(const lr_file *file, const descriptor *from, lr_layout *layout,
                              lr_error *error)
{
    size_t count = number_at(from, WAVE_ARRAY_COUNT, 4), last = number_at(from, LAST_VALID_PNT, 4);
    lr_range valid = {number_at(from, FIRST_VALID_PNT, 4), last ? lr_min(last + 1, count) : count};
    size_t room = lr_max(number_at(from, NOM_SUBARRAY_COUNT, 2), layout->rows);
    if (valid.begin == 0 && valid.end == count) {
        return count % layout->rows == 0 ? LR_OK
                                         : refuse(file, from, WAVE_ARRAY_COUNT,
                                                  "the samples do not fill their segments", error);
    }
    if (valid.begin >= valid.end) {
        return refuse(file, from, FIRST_VALID_PNT, "no point is valid", error);
    }
    layout->offset += valid.begin * lr_type_size(layout->type);
    layout->columns = room == 1 ? lr_range_length(valid) : count / room;
    if (room > 1 &&
        (valid.begin > 0 || count % room != 0 || valid.end / layout->columns != layout->rows)) {
        return refuse(file, from, FIRST_VALID_PNT,
                      "the valid points are not those of the acquired segments", error);
    }
    return LR_OK;
}

static lr_status find_layout(const lr_file *file, const descriptor *from, lr_layout *layout,
                             lr_error *error)
{
    size_t count = number_at(from, WAVE_ARRAY_COUNT, 4);
    size_t rows = lr_max(number_at(from, SUBARRAY_COUNT, 4), 1);
    *layout = (lr_layout){number_at(from, COMM_TYPE, 2) ? LR_I16 : LR_I8, rows, count / rows,
                          from->start, .big_endian = from->big_endian};
    for (size_t place = WAVE_DESCRIPTOR; place < WAVE_ARRAY_1; place += 4) {
        layout->offset += number_at(from, place, 4);
    }
    size_t bytes = count * lr_type_size(layout->type);
    size_t needed = layout->offset + bytes;
    if (needed > file->size || needed + MAX_LINE_END_BYTES < file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: %s: it has %zu bytes, but its descriptor (%zu samples in %zu segments) "
                       "says %zu",
                       file->name,
                       needed > file->size ? "is cut short" : "goes on after its samples",
                       file->size, count, rows, needed);
    }
    if (bytes != number_at(from, WAVE_ARRAY_1, 4)) {
        return refuse(file, from, WAVE_ARRAY_COUNT, "the samples do not fill their block", error);
    }
    return drop_padding(file, from, layout, error);
}

static lr_status read_waveform(const lr_file *file, lr_layout *layout, lr_error *error)
{
    descriptor from;
    LR_TRY(read_descriptor(file, &from, error));
    LR_TRY(check_kind(file, &from, error));
    lr_scale scale = {float_at(&from, VERTICAL_GAIN), -float_at(&from, VERTICAL_OFFSET)};
    if (!lr_scale_is_usable(scale)) {
        return refuse(file, &from, VERTICAL_GAIN, "the gain is 0, or it or the offset is no number",
                      error);
    }
    LR_TRY(find_layout(file, &from, layout, error));
    layout->scale = scale;
    return LR_OK;
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_layout layout;
    LR_TRY(read_waveform(&container->file, &layout, error));
    lr_shape shape = {2, {layout.rows, layout.columns}};
    LR_TRY(lr_container_add(container, "traces", shape, VOLTS, error));
    return lr_container_add(container, "raw", shape, RAW, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    lr_layout layout;
    LR_TRY(read_waveform(&container->file, &layout, error));
    return lr_codes_open(&container->file, layout, array->handle == VOLTS, source, error);
}

const lr_format lr_lecroy_format = {.name = ".trc", recognises, list, open_array, NULL};
