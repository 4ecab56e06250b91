/* Tektronix's .wfm, versions 1 to 3: one record, or a FastFrame set with one frame a row. */
#include "base/sizes.h"
#include "io/container.h"
#include "io/instruments/codes.h"
#include "io/reorder.h"

#define MARK ":WFM#00"

/* Places in the header. Version 1 lacks SUMMARY_FRAME. */
enum {
    VERSION = 9,
    POINT_BYTES = 15,
    CURVE_BUFFER = 16,
    MORE_FRAMES = 72,
    DATA_TYPE = 122,
    ACQUIRED_FRAMES = 150,
    SUMMARY_FRAME = 154,
    MAX_HEADER_BYTES = 838,
};

/* Places in the description of the vertical axis. */
enum { GAIN = 0, OFFSET = 8, FORMAT = 72, STORAGE = 76 };

/* Places in a frame's curve object. The first frame's ends the header. The other frames' times
 * follow, and then their curve objects. */
enum { PRECHARGE = 10, DATA = 14, POSTCHARGE = 18, FRAME_END = 22, CURVE_BYTES = 30 };
enum { TIME_BYTES = 24, CHECKSUM_BYTES = 8 };

enum { VECTOR = 2 }; /* the data type of an analog record */
enum { CODES, VOLTS };

typedef struct {
    const lr_file *file;
    uint8_t bytes[MAX_HEADER_BYTES];
    size_t version, size, axis;
    bool big_endian;
} header;

static bool recognises(const char *magic, const char *path)
{
    (void)path;
    return memcmp(magic + 2, MARK, strlen(MARK)) == 0;
}

static size_t number_at(const header *from, size_t place, size_t size)
{
    return lr_load_unsigned(from->bytes + place, size, from->big_endian);
}

static lr_status refuse(const header *from, size_t place, const char *cause, lr_error *error)
{
    lr_error_set(error, "%s: its Tektronix header is unusable at byte %zu: %s", from->file->name,
                 place, cause);
    return LR_BAD_INPUT;
}

static lr_status require(const lr_file *file, size_t bytes, lr_error *error)
{
    return bytes <= file->size
               ? LR_OK
               : LR_FAIL(error, LR_BAD_INPUT,
                         "%s: is cut short: it has %zu bytes, but its header needs %zu", file->name,
                         file->size, bytes);
}

static lr_status read_header(const lr_file *file, header *read, lr_error *error)
{
    static const size_t sizes[] = {820, 822, MAX_HEADER_BYTES}, axes[] = {166, 168, 168};
    *read = (header){.file = file};
    LR_TRY(lr_file_read(file, 0, lr_min(file->size, sizeof read->bytes), read->bytes, error));
    read->version = (size_t)read->bytes[VERSION] - '0';
    read->big_endian = read->bytes[0] == 0xf0;
    if (read->version < 1 || read->version > LR_COUNT_OF(sizes)) {
        return refuse(read, VERSION, "only the versions 1 to 3 are known", error);
    }
    read->size = sizes[read->version - 1];
    read->axis = axes[read->version - 1];
    return require(file, read->size, error);
}

static lr_status read_axis(const header *from, lr_layout *layout, lr_error *error)
{
    static const lr_type types[] = {LR_I16, LR_I32, LR_U32, LR_U64, LR_F32, LR_F64, LR_U8, LR_I8};
    size_t format = number_at(from, from->axis + FORMAT, 4);
    if (number_at(from, DATA_TYPE, 4) != VECTOR || number_at(from, from->axis + STORAGE, 4) != 0) {
        return refuse(from, DATA_TYPE,
                      "it is digital, IQ, an envelope or a picture; save a plain analog record",
                      error);
    }
    if (format >= LR_COUNT_OF(types) || lr_type_size(types[format]) != from->bytes[POINT_BYTES]) {
        return refuse(from, from->axis + FORMAT, "the type of its samples is unknown", error);
    }
    const uint8_t *axis = from->bytes + from->axis;
    *layout =
        (lr_layout){types[format], .big_endian = from->big_endian,
                    .scale = {lr_load_float(axis + GAIN, sizeof(double), from->big_endian),
                              lr_load_float(axis + OFFSET, sizeof(double), from->big_endian)}};
    return lr_scale_is_usable(layout->scale)
               ? LR_OK
               : refuse(from, from->axis, "the gain is 0, or it or the offset is no number", error);
}

/* A frame's own bytes, without those around them that the scope keeps for interpolation. */
static lr_range record_of(const uint8_t *curve, bool big_endian)
{
    size_t start = lr_load_unsigned(curve + PRECHARGE, 4, big_endian);
    return (lr_range){lr_load_unsigned(curve + DATA, 4, big_endian) - start,
                      lr_load_unsigned(curve + POSTCHARGE, 4, big_endian) - start};
}

static lr_status check_frames(const header *from, size_t frames, lr_range first, lr_error *error)
{
    enum { AT_ONCE = 256 };
    uint8_t curves[AT_ONCE * CURVE_BYTES];
    size_t more = number_at(from, MORE_FRAMES, 4), start = from->size + more * TIME_BYTES;
    for (size_t i = 0; i + 1 < frames; i++) {
        if (i % AT_ONCE == 0) {
            LR_TRY(lr_file_read(from->file, start + i * CURVE_BYTES,
                                lr_min(more - i, AT_ONCE) * CURVE_BYTES, curves, error));
        }
        lr_range own = record_of(curves + i % AT_ONCE * CURVE_BYTES, from->big_endian);
        if (own.begin != first.begin || own.end != first.end) {
            return refuse(from, start + i * CURVE_BYTES, "its frames differ in length", error);
        }
    }
    return LR_OK;
}

/* A capture that was stopped has fewer than there is room for. A summary, which is the mean or the
 * envelope of the others, comes last. */
static size_t count_traces(const header *from, size_t frames)
{
    size_t acquired = number_at(from, ACQUIRED_FRAMES, 4);
    bool has_summary = frames > 1 && from->version > 1 && number_at(from, SUMMARY_FRAME, 2) != 0;
    return lr_min(frames - has_summary, acquired ? acquired : frames);
}

static lr_status find_layout(const header *from, lr_layout *layout, lr_error *error)
{
    LR_TRY(read_axis(from, layout, error));
    size_t curve = from->size - CURVE_BYTES, size = lr_type_size(layout->type);
    size_t frames = number_at(from, MORE_FRAMES, 4) + 1, buffer = number_at(from, CURVE_BUFFER, 4);
    size_t begin = number_at(from, curve + DATA, 4), end = number_at(from, curve + POSTCHARGE, 4);
    layout->stride = number_at(from, curve + FRAME_END, 4);
    if (begin >= end || end > layout->stride || (end - begin) % size != 0) {
        return refuse(from, curve + DATA, "its points do not fit their frame", error);
    }
    if (buffer < from->size + (frames - 1) * (TIME_BYTES + CURVE_BYTES)) {
        return refuse(from, CURVE_BUFFER, "its samples start among the frames' headers", error);
    }
    /* The scope's settings may follow the checksum. */
    LR_TRY(require(from->file,
                   lr_size_add(lr_size_multiply(frames, layout->stride), buffer + CHECKSUM_BYTES),
                   error));
    layout->rows = count_traces(from, frames);
    layout->columns = (end - begin) / size;
    layout->offset = buffer + begin;
    return check_frames(from, layout->rows, record_of(from->bytes + curve, from->big_endian),
                        error);
}

static lr_status list(lr_container *container, lr_error *error)
{
    header from;
    lr_layout layout;
    LR_TRY(read_header(&container->file, &from, error));
    LR_TRY(find_layout(&from, &layout, error));
    size_t left_out = number_at(&from, MORE_FRAMES, 4) + 1 - layout.rows;
    if (left_out) {
        lr_container_note(container, "frames left out, as a summary or never acquired: %zu",
                          left_out);
    }
    lr_shape shape = {2, {layout.rows, layout.columns}};
    LR_TRY(lr_container_add(container, "traces", shape, CODES, error));
    return lr_container_add(container, "volts", shape, VOLTS, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    header from;
    lr_layout layout;
    LR_TRY(read_header(&container->file, &from, error));
    LR_TRY(find_layout(&from, &layout, error));
    return lr_codes_open(&container->file, layout, array->handle == VOLTS, source, error);
}

const lr_format lr_tektronix_format = {.name = ".wfm", recognises, list, open_array, NULL};
