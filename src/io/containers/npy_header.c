#include "io/containers/npy_header.h"

#include "base/sizes.h"
#include "io/reorder.h"

#include <stdio.h>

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
    {"V", "a structured type"},
    {"SUa", "strings"},
    {"Mm", "dates or times"},
    {"f", "long doubles, whose layout depends on the machine that wrote them"},
};

/* The header is a Python dictionary. Each `take` skips blanks and moves on only if it matches. */
typedef struct {
    const char *at;
    char descr[32];
    bool has_order, has_shape;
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

static bool take_entry(parser *self)
{
    char key[sizeof "fortran_order"];
    if (!take_string(self, key, sizeof key) || !take(self, ":")) {
        return false;
    }
    if (strcmp(key, "descr") == 0) {
        if (take(self, "[")) {
            snprintf(self->descr, sizeof self->descr, "V");
            return false;
        }
        return take_string(self, self->descr, sizeof self->descr);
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
    return self->descr[0] && self->has_order && self->has_shape;
}

static lr_status parse_type(const char *descr, lr_layout *layout, lr_error *error)
{
    const char *code = descr + (strchr("<>|=", descr[0]) != NULL);
    layout->big_endian = descr[0] == '>' || (descr[0] != '<' && LR_HOST_IS_BIG_ENDIAN);
    code = strcmp(code, "b1") == 0 ? type_codes[LR_U8] : code;
    for (size_t type = 0; type < LR_COUNT_OF(type_codes); type++) {
        if (strcmp(code, type_codes[type]) == 0) {
            layout->type = (lr_type)type;
            return LR_OK;
        }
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
    layout->columns = tables.columns;
    size_t values = lr_size_multiply(layout->rows, layout->columns);
    size_t needed =
        lr_size_add(layout->offset, lr_size_multiply(values, lr_type_size(layout->type)));
    if (needed != file_size) {
        /* More bytes are further arrays or rows, which must not be dropped without a word. */
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: it has %zu bytes, but its header (%s %s) says %s%zu",
                       needed > file_size ? "is cut short" : "goes on after its array", file_size,
                       lr_shape_format(header->shape, " x ").text, lr_type_name(layout->type),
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
    if (self.descr[0]) {
        LR_TRY(parse_type(self.descr, &header->layout, error));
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
