/* Teledyne LeCroy's .trc: one sweep, or a sequence with one segment a row. */
#include "base/matrix.h"
#include "base/sizes.h"
#include "io/container.h"
#include "io/reorder.h"
#include "io/strided.h"

#include <math.h>
#include <stdlib.h>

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
    SUBARRAY_COUNT = 144,
    VERTICAL_GAIN = 156,
    VERTICAL_OFFSET = 160,
    DESCRIPTOR_BYTES = 346,
};

enum { MAX_LINE_END_BYTES = 2 }; /* a waveform fetched over the network ends in one */
enum { VOLTS, RAW };

typedef struct {
    uint8_t bytes[DESCRIPTOR_BYTES];
    size_t start;
    bool big_endian;
} descriptor;

typedef struct {
    lr_layout layout;
    double gain, offset;
} waveform;

typedef struct {
    lr_source source;
    lr_source *raw;
    double gain, offset;
} volts_source;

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
    uint32_t bits = (uint32_t)number_at(from, place, sizeof bits);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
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
    if (bytes != number_at(from, WAVE_ARRAY_1, 4) || count % rows != 0) {
        return refuse(file, from, WAVE_ARRAY_COUNT,
                      "the samples do not fill their block, or their segments", error);
    }
    return LR_OK;
}

static lr_status read_waveform(const lr_file *file, waveform *wave, lr_error *error)
{
    descriptor from;
    LR_TRY(read_descriptor(file, &from, error));
    LR_TRY(check_kind(file, &from, error));
    wave->gain = float_at(&from, VERTICAL_GAIN);
    wave->offset = float_at(&from, VERTICAL_OFFSET);
    if (!isnormal(wave->gain) || !isfinite(wave->offset)) {
        return refuse(file, &from, VERTICAL_GAIN, "the gain is 0, or it or the offset is no number",
                      error);
    }
    return find_layout(file, &from, &wave->layout, error);
}

static lr_status list(lr_container *container, lr_error *error)
{
    waveform wave;
    LR_TRY(read_waveform(&container->file, &wave, error));
    lr_shape shape = {2, {wave.layout.rows, wave.layout.columns}};
    LR_TRY(lr_container_add(container, "traces", shape, VOLTS, error));
    return lr_container_add(container, "raw", shape, RAW, error);
}

/* Widens in place, from the end, so that no code is overwritten before it is read. */
static lr_status read_volts(lr_source *source, lr_range rows, lr_range columns, void *out,
                            lr_error *error)
{
    const volts_source *self = (const volts_source *)source;
    LR_TRY(self->raw->read(self->raw, rows, columns, out, error));
    double piece[512];
    size_t code_size = lr_type_size(self->raw->type);
    for (size_t left = lr_range_length(rows) * lr_range_length(columns); left > 0;) {
        size_t count = lr_min(left, LR_COUNT_OF(piece));
        left -= count;
        lr_to_doubles((char *)out + left * code_size, self->raw->type, count, piece);
        for (size_t i = 0; i < count; i++) {
            piece[i] = self->gain * piece[i] - self->offset;
        }
        memcpy((double *)out + left, piece, count * sizeof *piece);
    }
    return LR_OK;
}

static void close_volts(lr_source *source)
{
    lr_source_close(((volts_source *)source)->raw);
    free(source);
}

/* Volts make files with different gains and offsets comparable. A float could merge the codes of
 * a small signal on a large offset. */
static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    waveform wave;
    lr_source *raw;
    LR_TRY(read_waveform(&container->file, &wave, error));
    if (array->handle == RAW) {
        LR_TRY(lr_container_check_scale(container, wave.gain, wave.offset, error));
    }
    LR_TRY(lr_strided_open(&container->file, wave.layout, &raw, error));
    if (array->handle == RAW) {
        *source = raw;
        return LR_OK;
    }
    volts_source *self = malloc(sizeof *self);
    if (!self) {
        lr_source_close(raw);
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (volts_source){
        {raw->name, LR_F64, raw->rows, raw->columns, .read = read_volts, .close = close_volts},
        raw,
        wave.gain,
        wave.offset};
    *source = &self->source;
    return LR_OK;
}

const lr_format lr_lecroy_format = {.name = ".trc", recognises, list, open_array, NULL};
