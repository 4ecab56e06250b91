/* Has matio list or read the arrays of a MATLAB file before version 7.3, in which nothing is
 * compressed. An array's handle is its place in the walk through the file. */
#include "base/matrix.h"
#include "base/sizes.h"
#include "io/helper/arrays.h"
#include "io/helper/tasks.h"
#include "io/reorder.h"

#include <limits.h>
#include <matio.h>
#include <stdlib.h>

enum { PIECE_VALUES = 8192 };

/* One variable; or, as the rows of a table, the cells of an array or one field of its structs. */
typedef struct {
    matvar_t **parts;
    size_t count, step;
    bool stacked;
} mat_array;

typedef struct {
    size_t memory;
    const lr_listed_array *wanted; /* NULL: list them all */
    lr_reply *reply;
    mat_t *file;
    size_t visited;
} walk;

static size_t value_count(const matvar_t *variable)
{
    size_t count = variable->rank > 0;
    for (int i = 0; i < variable->rank; i++) {
        count = lr_size_multiply(count, variable->dims[i]);
    }
    return count;
}

static bool is_vector(const matvar_t *variable)
{
    return variable->rank == 2 && (variable->dims[0] == 1 || variable->dims[1] == 1);
}

static lr_status check_part(const matvar_t *part, lr_type *type, lr_error *error)
{
    static const lr_type types[] = {LR_F64, LR_F32, LR_I8,  LR_U8,  LR_I16,
                                    LR_U16, LR_I32, LR_U32, LR_I64, LR_U64};
    if (!part || part->class_type == MAT_C_EMPTY) {
        return LR_FAIL(error, LR_BAD_INPUT, "is empty");
    }
    bool is_number = part->class_type >= MAT_C_DOUBLE && part->class_type <= MAT_C_UINT64;
    if (part->isComplex || (!is_number && part->class_type != MAT_C_CHAR)) {
        return LR_FAIL(error, LR_BAD_INPUT, "is %s, not an array of real numbers or char",
                       part->isComplex ? "complex"
                       : part->class_type == MAT_C_SPARSE
                           ? "sparse"
                           : "an object, or nested cells or structs");
    }
    if (part->rank > (is_number ? LR_MAX_DIMENSIONS : 2) || value_count(part) > INT_MAX) {
        return LR_FAIL(error, LR_BAD_INPUT, "has too many dimensions, or more than %d values",
                       INT_MAX);
    }
    *type = is_number ? types[part->class_type - MAT_C_DOUBLE] : LR_U8;
    return value_count(part) ? LR_OK : LR_FAIL(error, LR_BAD_INPUT, "is empty");
}

static lr_status check_rows(mat_array array, lr_error *error)
{
    const matvar_t *first = array.parts[0];
    for (size_t i = 0; i < array.count; i++) {
        const matvar_t *part = array.parts[i * array.step];
        lr_type type;
        if (check_part(part, &type, error) != LR_OK) {
            lr_error_prefix(error, "row %zu", i);
            return LR_BAD_INPUT;
        }
        bool is_text = part->class_type == MAT_C_CHAR;
        if (!is_vector(part) || part->class_type != first->class_type ||
            (is_text ? part->dims[0] != 1 : value_count(part) != value_count(first))) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "element %zu makes no row: all must be vectors of one length and class",
                           i);
        }
    }
    return LR_OK;
}

/* matio reads char only whole. */
static lr_status read_text(const walk *self, matvar_t *part, size_t most_rows, lr_hex_rows *hex,
                           lr_error *error)
{
    size_t count = value_count(part);
    if (count > self->memory / sizeof(uint32_t)) {
        return LR_FAIL(error, LR_NO_MEMORY, "too little memory for its %zu characters", count);
    }
    if (!part->data && (Mat_VarReadDataAll(self->file, part) != 0 || !part->data)) {
        return LR_FAIL(error, LR_BAD_INPUT, "is damaged: its text cannot be read");
    }
    lr_type type = part->data_size == 1 ? LR_U8 : part->data_size == 2 ? LR_U16 : LR_U32;
    if (part->nbytes != count * lr_type_size(type)) {
        return LR_FAIL(error, LR_BAD_INPUT, "is text, but not hex");
    }
    return lr_hex_rows_add_columns(hex,
                                   lr_matrix_dense(part->data, type, part->dims[1], part->dims[0]),
                                   lr_min(part->dims[0], most_rows), error);
}

static lr_status describe(const walk *self, mat_array array, lr_shape *shape, lr_layout *layout,
                          lr_error *error)
{
    matvar_t *first = array.parts[0];
    *layout = (lr_layout){.big_endian = LR_HOST_IS_BIG_ENDIAN};
    if (!first) {
        return LR_FAIL(error, LR_BAD_INPUT, "is empty");
    }
    if (array.stacked) {
        LR_TRY(check_rows(array, error));
    }
    LR_TRY(check_part(first, &layout->type, error));
    if (first->class_type == MAT_C_CHAR) {
        lr_hex_rows hex = {0};
        LR_TRY(read_text(self, first, 1, &hex, error));
        *shape = (lr_shape){2, {array.count * first->dims[0], hex.strings.width}};
    } else if (array.stacked) {
        *shape = (lr_shape){2, {array.count, value_count(first)}};
    } else {
        *shape = (lr_shape){.dimensions = (size_t)first->rank};
        memcpy(shape->lengths, first->dims, shape->dimensions * sizeof *first->dims);
        layout->column_major = true;
    }
    return lr_layout_set_shape(layout, *shape, error);
}

static lr_status send_numbers(const walk *self, matvar_t *part, lr_type type, lr_error *error)
{
    double piece[PIECE_VALUES];
    size_t total = value_count(part);
    for (size_t done = 0; done < total; done += PIECE_VALUES) {
        size_t count = lr_min(total - done, PIECE_VALUES);
        errno = 0;
        if (Mat_VarReadDataLinear(self->file, part, piece, (int)done, 1, (int)count) != 0) {
            return LR_FAIL(error, LR_BAD_INPUT, "is damaged: value %zu cannot be read", done);
        }
        if (errno != 0) { /* matio does not report a read that failed */
            return LR_FAIL(error, LR_IO_ERROR, "value %zu cannot be read: %s", done,
                           strerror(errno));
        }
        lr_reply_send(self->reply, piece, count * lr_type_size(type));
    }
    return LR_OK;
}

static lr_status visit(walk *self, const char *name, mat_array array, lr_error *error)
{
    size_t handle = self->visited++;
    lr_shape shape;
    lr_layout layout;
    if (!self->wanted) {
        bool readable = describe(self, array, &shape, &layout, NULL) == LR_OK;
        return lr_reply_array(self->reply, name, readable ? shape : (lr_shape){0}, handle, error);
    }
    if (handle != self->wanted->handle) {
        return LR_OK;
    }
    LR_TRY(describe(self, array, &shape, &layout, error));
    lr_reply_send(self->reply, &layout, sizeof layout);
    lr_hex_rows hex = {.reply = self->reply};
    for (size_t i = 0; i < array.count; i++) {
        matvar_t *part = array.parts[i * array.step];
        LR_TRY(part->class_type == MAT_C_CHAR ? read_text(self, part, SIZE_MAX, &hex, error)
                                              : send_numbers(self, part, layout.type, error));
    }
    return LR_OK;
}

static lr_status walk_variable(walk *self, const char *name, matvar_t **place, lr_error *error)
{
    matvar_t *variable = *place;
    size_t count = variable && variable->data ? value_count(variable) : 0;
    if (count && variable->class_type == MAT_C_CELL) {
        return visit(self, name, (mat_array){variable->data, count, 1, true}, error);
    }
    if (!count || variable->class_type != MAT_C_STRUCT) {
        return visit(self, name, (mat_array){place, 1, 1, false}, error);
    }
    size_t fields = Mat_VarGetNumberOfFields(variable);
    for (size_t i = 0; i < fields; i++) {
        char path[LR_MAX_NAME_BYTES + 1];
        snprintf(path, sizeof path, "%s/%s", name, Mat_VarGetStructFieldnames(variable)[i]);
        matvar_t **first = (matvar_t **)variable->data + i;
        LR_TRY(count == 1 ? walk_variable(self, path, first, error)
                          : visit(self, path, (mat_array){first, count, fields, true}, error));
    }
    return LR_OK;
}

lr_status lr_mat_walk(const lr_helper_request *request, const lr_file *file, lr_reply *reply,
                      lr_error *error)
{
    walk self = {request->memory, request->task == LR_MAT_READ ? &request->array : NULL,
                 .reply = reply};
    char path[32]; /* matio opens files only by name */
    snprintf(path, sizeof path, "/dev/fd/%d", file->descriptor);
    self.file = Mat_Open(path, MAT_ACC_RDONLY);
    if (!self.file) {
        return LR_FAIL(error, LR_BAD_INPUT, "is damaged: matio cannot open it");
    }
    size_t last = self.wanted ? self.wanted->handle : SIZE_MAX;
    for (size_t i = 0; i < request->variables && self.visited <= last; i++) {
        matvar_t *variable = Mat_VarReadNextInfo(self.file);
        if (!variable) {
            return LR_FAIL(error, LR_BAD_INPUT, "is damaged: matio cannot read variable %zu of %zu",
                           i + 1, request->variables);
        }
        if (variable->name && *variable->name) { /* the others are MATLAB's own */
            LR_TRY(walk_variable(&self, variable->name, &variable, error));
        }
        Mat_VarFree(variable);
        lr_reply_note_progress();
    }
    Mat_Close(self.file);
    /* matio does not report a read past the end of a file that has shrunk. */
    return lr_file_read(file, file->size - 1, 1, &(char){0}, NULL) == LR_OK
               ? LR_OK
               : LR_FAIL(error, LR_IO_ERROR, "was cut short while it was being read");
}
