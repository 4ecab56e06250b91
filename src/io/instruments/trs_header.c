#include "io/instruments/trs_header.h"

#include "base/sizes.h"
#include "io/reorder.h"

enum {
    TRACES = 0x41,
    SAMPLES = 0x42,
    CODING = 0x43,
    DATA_BYTES = 0x44,
    TITLE_BYTES = 0x45,
    Y_SCALE = 0x4c,
    VERSION = 0x4f,
    HEADER_END = 0x5f,
    INPUT_OFFSET = 0x6b,
    OUTPUT_OFFSET = 0x6c,
    KEY_OFFSET = 0x6d,
    OFFSET_TO_LENGTH = 3, /* from the tag of a part's offset to that of its length */
    SET_PARAMETERS = 0x76,
    TRACE_PARAMETERS = 0x77,
    TAG_COUNT = 256,
};

enum { MAX_FIELDS = 4096, LONG_LENGTH = 0x80 };

typedef struct {
    const lr_file *file;
    lr_range left;
} cursor;

static lr_status garbled(const lr_file *file, size_t at, const char *cause, lr_error *error)
{
    lr_error_set(error, "%s: its .trs header is cut short or garbled at byte %zu: %s", file->name,
                 at, cause);
    return LR_BAD_INPUT;
}

static lr_status take_bytes(cursor *from, size_t count, lr_range *bytes, lr_error *error)
{
    if (count > lr_range_length(from->left)) {
        return garbled(from->file, from->left.begin, "a field has no room", error);
    }
    *bytes = (lr_range){from->left.begin, from->left.begin + count};
    from->left.begin = bytes->end;
    return LR_OK;
}

static lr_status read_number(const lr_file *file, lr_range bytes, size_t *number, lr_error *error)
{
    uint8_t digits[sizeof(uint32_t)];
    size_t size = lr_range_length(bytes);
    if (size > sizeof digits) {
        return garbled(file, bytes.begin, "a number has more than 4 bytes", error);
    }
    LR_TRY(lr_file_read(file, bytes.begin, size, digits, error));
    *number = lr_load_unsigned(digits, size, false);
    return LR_OK;
}

static lr_status take_number(cursor *from, size_t size, size_t *number, lr_error *error)
{
    lr_range bytes;
    LR_TRY(take_bytes(from, size, &bytes, error));
    return read_number(from->file, bytes, number, error);
}

/* Finds where each tag's value lies. That of an absent tag stays empty, and reads as 0. */
static lr_status find_fields(const lr_file *file, lr_range fields[TAG_COUNT], lr_error *error)
{
    cursor from = {file, {0, file->size}};
    for (size_t i = 0; i < MAX_FIELDS; i++) {
        size_t tag, length;
        LR_TRY(take_number(&from, 1, &tag, error));
        LR_TRY(take_number(&from, 1, &length, error));
        if (length >= LONG_LENGTH) {
            LR_TRY(take_number(&from, length - LONG_LENGTH, &length, error));
        }
        LR_TRY(take_bytes(&from, length, &fields[tag], error));
        if (tag == HEADER_END) {
            return LR_OK;
        }
    }
    return garbled(file, from.left.begin, "it has no end mark", error);
}

static bool decode_type(size_t code, bool is_sample, lr_type *type)
{
    static const struct {
        size_t code;
        lr_type type;
        bool for_samples;
    } types[] = {
        {0x01, LR_I8, true},  {0x02, LR_I16, true},  {0x04, LR_I32, true},
        {0x14, LR_F32, true}, {0x08, LR_I64, false}, {0x18, LR_F64, false},
        {0x20, LR_U8, false}, {0x31, LR_U8, false}, /* strings and booleans */
    };
    for (size_t i = 0; i < LR_COUNT_OF(types); i++) {
        if (types[i].code == code && (types[i].for_samples || !is_sample)) {
            *type = types[i].type == LR_I8 && !is_sample ? LR_U8 : types[i].type;
            return true;
        }
    }
    return false;
}

static lr_status read_sizes(const lr_file *file, const lr_range *fields, lr_trs_header *header,
                            lr_error *error)
{
    for (size_t tag = TRACES; tag <= CODING; tag++) {
        if (lr_range_length(fields[tag]) == 0) {
            return garbled(file, fields[HEADER_END].end,
                           "it must give the traces, the samples and their coding", error);
        }
    }
    size_t coding, version;
    LR_TRY(read_number(file, fields[TRACES], &header->traces, error));
    LR_TRY(read_number(file, fields[SAMPLES], &header->samples, error));
    LR_TRY(read_number(file, fields[CODING], &coding, error));
    LR_TRY(read_number(file, fields[DATA_BYTES], &header->data_bytes, error));
    LR_TRY(read_number(file, fields[TITLE_BYTES], &header->title_bytes, error));
    LR_TRY(read_number(file, fields[VERSION], &version, error));
    if (version > 2) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: is .trs version %zu; only 1 and 2 are known",
                       file->name, version);
    }
    if (!decode_type(coding, true, &header->type)) {
        return garbled(file, fields[CODING].begin, "the sample coding is unknown", error);
    }
    header->record_bytes =
        header->title_bytes + header->data_bytes + header->samples * lr_type_size(header->type);
    return LR_OK;
}

static lr_status check_file_size(const lr_file *file, const lr_trs_header *header, lr_error *error)
{
    size_t needed =
        lr_size_add(header->size, lr_size_multiply(header->traces, header->record_bytes));
    if (needed != file->size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: %s: it has %zu bytes, but its header (%zu x %zu %s) says %s%zu",
                       file->name,
                       needed > file->size ? "is cut short" : "goes on after its traces",
                       file->size, header->traces, header->samples, lr_type_name(header->type),
                       needed == SIZE_MAX ? "over " : "", needed);
    }
    return LR_OK;
}

static lr_status check_part(const lr_file *file, const lr_trs_header *header, size_t end, size_t at,
                            lr_error *error)
{
    return end > header->data_bytes ? garbled(file, at, "a part lies outside the data field", error)
                                    : LR_OK;
}

static lr_status read_part(const lr_file *file, const lr_range *fields, size_t offset_tag,
                           const lr_trs_header *header, lr_range *part, lr_error *error)
{
    lr_range length_field = fields[offset_tag + OFFSET_TO_LENGTH];
    size_t offset, length;
    LR_TRY(read_number(file, fields[offset_tag], &offset, error));
    LR_TRY(read_number(file, length_field, &length, error));
    if (length == 0 || length > INT32_MAX || offset > INT32_MAX) { /* negative: not given */
        return LR_OK;
    }
    *part = (lr_range){offset, offset + length};
    return check_part(file, header, part->end, length_field.begin, error);
}

static lr_status read_float(const lr_file *file, size_t at, size_t size, double *value,
                            lr_error *error)
{
    uint8_t bytes[sizeof *value];
    LR_TRY(lr_file_read(file, at, size, bytes, error));
    *value = lr_load_float(bytes, size, false);
    return LR_OK;
}

typedef struct {
    const lr_file *file;
    double *gain;
} scale_search;

static lr_status take_scale(void *user, const lr_trs_parameter *parameter, lr_error *error)
{
    const scale_search *search = user;
    bool is_scale = strcmp(parameter->name, "Y_SCALE") == 0 && parameter->count == 1 &&
                    (parameter->type == LR_F32 || parameter->type == LR_F64);
    return is_scale ? read_float(search->file, parameter->offset, lr_type_size(parameter->type),
                                 search->gain, error)
                    : LR_OK;
}

/* Version 2 has a parameter beside the tag. Writers fill either with 1 if it was not set, so the
 * parameter counts unless it is 1. */
static lr_status read_scale(const lr_file *file, lr_range tag, lr_trs_header *header,
                            lr_error *error)
{
    header->scale.gain = 1;
    LR_TRY(lr_trs_each_parameter(file, header, false, take_scale,
                                 &(scale_search){file, &header->scale.gain}, error));
    return header->scale.gain == 1 && lr_range_length(tag) == sizeof(float)
               ? read_float(file, tag.begin, sizeof(float), &header->scale.gain, error)
               : LR_OK;
}

lr_status lr_trs_read_header(const lr_file *file, lr_trs_header *header, lr_error *error)
{
    lr_range fields[TAG_COUNT] = {{0}};
    LR_TRY(find_fields(file, fields, error));
    *header = (lr_trs_header){.size = fields[HEADER_END].end,
                              .set_parameters = fields[SET_PARAMETERS],
                              .trace_parameters = fields[TRACE_PARAMETERS]};
    LR_TRY(read_sizes(file, fields, header, error));
    LR_TRY(read_scale(file, fields[Y_SCALE], header, error));
    LR_TRY(check_file_size(file, header, error));
    LR_TRY(read_part(file, fields, INPUT_OFFSET, header, &header->input, error));
    LR_TRY(read_part(file, fields, OUTPUT_OFFSET, header, &header->output, error));
    return read_part(file, fields, KEY_OFFSET, header, &header->key, error);
}

static lr_status take_description(cursor *from, lr_trs_parameter *parameter, lr_error *error)
{
    size_t length, code;
    lr_range name;
    LR_TRY(take_number(from, 2, &length, error));
    LR_TRY(take_bytes(from, length, &name, error));
    LR_TRY(lr_file_read(from->file, name.begin, lr_min(length, sizeof parameter->name - 1),
                        parameter->name, error));
    LR_TRY(take_number(from, 1, &code, error));
    if (!decode_type(code, false, &parameter->type)) {
        return garbled(from->file, name.end, "a parameter's type is unknown", error);
    }
    return take_number(from, 2, &parameter->count, error);
}

/* A trace's parameter is followed by its offset in the data field, and a set's by its values. */
static lr_status take_place(cursor *from, const lr_trs_header *header, bool per_trace,
                            lr_trs_parameter *parameter, lr_error *error)
{
    size_t size = parameter->count * lr_type_size(parameter->type);
    size_t at = from->left.begin;
    if (!per_trace) {
        parameter->offset = at;
        return take_bytes(from, size, &(lr_range){0}, error);
    }
    size_t offset;
    LR_TRY(take_number(from, 2, &offset, error));
    parameter->offset = header->size + header->title_bytes + offset;
    return check_part(from->file, header, offset + size, at, error);
}

lr_status lr_trs_each_parameter(const lr_file *file, const lr_trs_header *header, bool per_trace,
                                lr_trs_visit *visit, void *user, lr_error *error)
{
    cursor from = {file, per_trace ? header->trace_parameters : header->set_parameters};
    size_t count = 0;
    if (lr_range_length(from.left) > 0) {
        LR_TRY(take_number(&from, 2, &count, error));
    }
    for (size_t i = 0; i < count; i++) {
        lr_trs_parameter parameter = {0};
        LR_TRY(take_description(&from, &parameter, error));
        LR_TRY(take_place(&from, header, per_trace, &parameter, error));
        LR_TRY(visit(user, &parameter, error));
    }
    return lr_range_length(from.left) == 0
               ? LR_OK
               : garbled(file, from.left.begin, "bytes follow the last parameter", error);
}
