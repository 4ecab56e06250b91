#include "io/containers/npy_header.h"

#include "base/sizes.h"
#include "io/reorder.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAGIC_BYTES = sizeof LR_NPY_MAGIC - 1, LENGTH_OFFSET = MAGIC_BYTES + 2, ALIGNMENT = 64 };

static const char *const type_codes[] = {
    [LR_I8] = "i1",  [LR_U8] = "u1",  [LR_I16] = "i2", [LR_U16] = "u2",
    [LR_I32] = "i4", [LR_U32] = "u4", [LR_I64] = "i8", [LR_U64] = "u8",
    [LR_F16] = "f2", [LR_F32] = "f4", [LR_F64] = "f8",
};

static const struct {
    const char *kinds, *what;
} refused_types[] = {
    {"O", "pickled Python objects, which are never loaded"},
    {"c", "complex numbers"},
    {"Mm", "dates or times"},
    {"f", "long doubles, whose layout depends on the machine that wrote them"},
};

/* The header is a Python dictionary. Each `take` skips blanks and moves on only if it matches. */
typedef struct {
    const char *at;
    bool has_order, has_shape, in_fields;
    lr_npy_header *header;
} parser;

static bool take(parser *self, const char *word)
{
    self->at += strspn(self->at, " \t\r\n");
    bool found = strncmp(self->at, word, strlen(word)) == 0;
    self->at += found ? strlen(word) : 0;
    return found;
}

static bool take_string(parser *self, char *out, size_t room)
{
    if (!take(self, "'") && !take(self, "\"")) {
        return false;
    }
    const char *end = strchr(self->at, self->at[-1]);
    if (!end || (size_t)(end - self->at) >= room) {
        return false;
    }
    snprintf(out, room, "%.*s", (int)(end - self->at), self->at);
    self->at = end + 1;
    return true;
}

static bool take_number(parser *self, size_t *number)
{
    take(self, "");
    const char *first = self->at;
    for (*number = 0; *self->at >= '0' && *self->at <= '9'; self->at++) {
        *number = lr_size_add(lr_size_multiply(*number, 10), (size_t)(*self->at - '0'));
    }
    bool found = self->at > first;
    take(self, "L"); /* Python 2 */
    return found;
}

/* Counts the dimensions beyond LR_MAX_DIMENSIONS too. */
static bool take_shape(parser *self, lr_shape *shape)
{
    *shape = (lr_shape){0};
    if (!take(self, "(")) {
        return false;
    }
    while (!take(self, ")")) {
        if (!take_number(self, &shape->lengths[shape->dimensions++ % LR_MAX_DIMENSIONS])) {
            return false;
        }
        if (!take(self, ",")) {
            return take(self, ")");
        }
    }
    return true;
}

/* Such as ('key', '|u1', (16,)). */
static bool take_field(parser *self, lr_npy_field *field)
{
    lr_shape shape = {0};
    if (!take(self, "(") || !take_string(self, field->name, sizeof field->name) ||
        !take(self, ",") || !take_string(self, field->descr, sizeof field->descr) ||
        (take(self, ",") && !take_shape(self, &shape)) || shape.dimensions > LR_MAX_DIMENSIONS) {
        return false;
    }
    field->count = 1;
    for (size_t i = 0; i < shape.dimensions; i++) {
        field->count = lr_size_multiply(field->count, shape.lengths[i]);
    }
    return take(self, ")");
}

static bool take_type(parser *self)
{
    lr_npy_header *header = self->header;
    if (!take(self, "[")) {
        header->field_count = header->fields->count = 1;
        return take_string(self, header->fields->descr, sizeof header->fields->descr);
    }
    self->in_fields = true;
    for (header->field_count = 0; !take(self, "]"); take(self, ",")) {
        if (header->field_count == LR_NPY_MAX_FIELDS ||
            !take_field(self, &header->fields[header->field_count++])) {
            return false;
        }
    }
    self->in_fields = false;
    return true;
}

static bool take_entry(parser *self)
{
    char key[sizeof "fortran_order"];
    if (!take_string(self, key, sizeof key) || !take(self, ":")) {
        return false;
    }
    if (strcmp(key, "descr") == 0) {
        return take_type(self);
    }
    if (strcmp(key, "fortran_order") == 0) {
        self->has_order = true;
        self->header->layout.column_major = take(self, "True");
        return self->header->layout.column_major || take(self, "False");
    }
    self->has_shape = true;
    return strcmp(key, "shape") == 0 && take_shape(self, &self->header->shape);
}

static bool take_dictionary(parser *self)
{
    if (!take(self, "{")) {
        return false;
    }
    bool more = true;
    while (!take(self, "}")) {
        if (!more || !take_entry(self)) {
            return false;
        }
        more = take(self, ",");
    }
    return self->header->field_count && self->has_order && self->has_shape;
}

lr_status lr_npy_parse_type(lr_npy_field *field, lr_error *error)
{
    const char *descr = field->descr;
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    field->big_endian = descr[0] == '>' || (descr[0] != '<' && LR_HOST_IS_BIG_ENDIAN);
    code = strcmp(code, "b1") == 0 ? type_codes[LR_U8] : code;
    for (size_t type = 0; type < LR_COUNT_OF(type_codes); type++) {
        if (strcmp(code, type_codes[type]) == 0) {
            field->type = (lr_type)type;
            field->size = lr_type_size(field->type);
            return LR_OK;
        }
    }
    field->kind = '?';
    field->type = LR_U8;
    field->size =
        code[0] ? lr_size_multiply(strtoul(code + 1, NULL, 10), code[0] == 'U' ? 4 : 1) : 0;
    if (field->size && strchr("SUV", code[0])) {
        field->kind = code[0];
        return LR_OK;
    }
    for (size_t i = 0; i < LR_COUNT_OF(refused_types); i++) {
        if (code[0] && strchr(refused_types[i].kinds, code[0])) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "holds %s; save it as a plain array of integers or of float64",
                           refused_types[i].what);
        }
    }
    return LR_FAIL(error, LR_BAD_INPUT, "holds the unknown type '%s'", descr);
}

/* A field that cannot be read stops only those who ask for it, if its size is known. */
static lr_status place_fields(lr_npy_header *header, lr_error *error)
{
    for (size_t i = 0; i < header->field_count; i++) {
        lr_npy_field *field = &header->fields[i];
        if (lr_npy_parse_type(field, error) != LR_OK &&
            (!*field->name || !field->size || strchr(field->descr, 'O'))) {
            return LR_BAD_INPUT;
        }
        field->offset = header->item_size;
        header->item_size = lr_size_add(field->offset, lr_size_multiply(field->size, field->count));
    }
    header->layout.type = header->fields->type;
    header->layout.big_endian = header->fields->big_endian;
    return LR_OK;
}

/* Finds the dictionary; the data starts at its end. */
static lr_status parse_preamble(const uint8_t *head, size_t file_size, lr_range *text,
                                lr_error *error)
{
    if (memcmp(head, LR_NPY_MAGIC, lr_min(file_size, MAGIC_BYTES)) != 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "does not start as a .npy array does");
    }
    unsigned version = file_size > MAGIC_BYTES ? head[MAGIC_BYTES] : 1;
    if (version < 1 || version > 3) {
        return LR_FAIL(error, LR_BAD_INPUT, "is .npy version %u; only 1 to 3 are known", version);
    }
    text->begin = text->end = LENGTH_OFFSET + (version == 1 ? 2 : 4);
    for (size_t i = LENGTH_OFFSET; i < text->begin; i++) {
        text->end += (size_t)head[i] << 8 * (i - LENGTH_OFFSET);
    }
    if (text->end > file_size) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "is cut short: it has %zu bytes, but its header alone needs %zu", file_size,
                       text->end);
    }
    return LR_OK;
}

static lr_status fit_shape(lr_npy_header *header, size_t file_size, lr_error *error)
{
    lr_tables tables;
    if (header->shape.dimensions > LR_MAX_DIMENSIONS ||
        !lr_shape_as_tables(header->shape, &tables)) {
        return LR_FAIL(error, LR_BAD_INPUT, "has too many dimensions: %zu",
                       header->shape.dimensions);
    }
    lr_layout *layout = &header->layout;
    layout->tables = tables.count;
    layout->rows = lr_size_multiply(tables.count, tables.rows);
    bool is_plain = !*header->fields->name && header->field_count == 1 && !header->fields->kind &&
                    header->fields->count == 1;
    layout->columns = is_plain ? tables.columns : 0;
    size_t values = lr_size_multiply(layout->rows, tables.columns);
    size_t needed = lr_size_add(layout->offset, lr_size_multiply(values, header->item_size));
    if (needed != file_size) {
        /* More bytes are further arrays or rows, which must not be dropped without a word. */
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: it has %zu bytes, but its header (%s %s) says %s%zu",
                       needed > file_size ? "is cut short" : "goes on after its array", file_size,
                       lr_shape_format(header->shape, " x ").text,
                       is_plain ? lr_type_name(layout->type) : "items",
                       needed == SIZE_MAX ? "over " : "", needed);
    }
    return LR_OK;
}

static lr_status parse(char *head, size_t file_size, lr_npy_header *header, lr_error *error)
{
    lr_range text;
    LR_TRY(parse_preamble((const uint8_t *)head, file_size, &text, error));
    head[lr_min(text.end, LR_NPY_HEAD_BYTES)] = '\0';
    header->layout.offset = text.end;
    parser self = {.at = head + text.begin, .header = header};
    bool whole = take_dictionary(&self);
    if (self.in_fields) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "its structured type is nested, garbled or has over %d fields",
                       LR_NPY_MAX_FIELDS);
    }
    if (*header->fields->descr || whole) {
        LR_TRY(place_fields(header, error));
    }
    if (!whole) {
        return LR_FAIL(error, LR_BAD_INPUT, "its .npy header is garbled at byte %td",
                       self.at - head);
    }
    return fit_shape(header, file_size, error);
}

lr_status lr_npy_parse_header(const char *head, size_t file_size, const char *name,
                              lr_npy_header *header, lr_error *error)
{
    char padded[LR_NPY_HEAD_BYTES + 1] = {0};
    memcpy(padded, head, lr_min(file_size, LR_NPY_HEAD_BYTES));
    *header = (lr_npy_header){0};
    lr_status status = parse(padded, file_size, header, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", name);
    }
    return status;
}

size_t lr_npy_format_header(lr_type type, lr_shape shape, char out[LR_NPY_HEAD_BYTES])
{
    const size_t text_offset = LENGTH_OFFSET + 2;
    size_t used = (size_t)snprintf(
        out, LR_NPY_HEAD_BYTES,
        "%s....{'descr': '%c%s', 'fortran_order': False, 'shape': (%s%s), }", LR_NPY_MAGIC,
        lr_type_size(type) == 1 ? '|' : (LR_HOST_IS_BIG_ENDIAN ? '>' : '<'), type_codes[type],
        lr_shape_format(shape, ", ").text, shape.dimensions == 1 ? "," : "");
    size_t size = lr_divide_up(used + 1, ALIGNMENT) * ALIGNMENT;
    memset(out + used, ' ', size - used);
    out[size - 1] = '\n';
    uint8_t version_and_length[] = {1, 0, (uint8_t)(size - text_offset),
                                    (uint8_t)((size - text_offset) >> 8)};
    memcpy(out + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return size;
}
