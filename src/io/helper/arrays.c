#include "io/helper/arrays.h"

#include "base/matrix.h"
#include "base/sizes.h"

lr_status lr_reply_array(lr_reply *reply, const char *name, lr_shape shape, size_t handle,
                         lr_error *error)
{
    lr_listed_array array = {shape, handle, ""};
    if (strlen(name) >= sizeof array.name) {
        return LR_FAIL(error, LR_BAD_INPUT, "the name that starts with %.40s has over %zu bytes",
                       name, sizeof array.name - 1);
    }
    memcpy(array.name, name, strlen(name));
    lr_reply_send(reply, &array, sizeof array);
    return LR_OK;
}

lr_status lr_layout_set_shape(lr_layout *layout, lr_shape shape, lr_error *error)
{
    lr_tables tables;
    if (!lr_shape_as_tables(shape, &tables)) {
        return LR_FAIL(error, LR_BAD_INPUT, "its shape, %s, has more than three dimensions",
                       lr_shape_format(shape, " x ").text);
    }
    layout->rows = lr_size_multiply(tables.count, tables.rows);
    layout->columns = tables.columns;
    layout->tables = tables.count;
    if (layout->rows == 0 || layout->columns == 0) {
        return LR_FAIL(error, LR_BAD_INPUT, "is empty: its shape is %s",
                       lr_shape_format(shape, " x ").text);
    }
    return LR_OK;
}

lr_status lr_hex_rows_add(lr_hex_rows *rows, const char *text, size_t length, size_t size,
                          lr_error *error)
{
    LR_TRY(lr_string_rows_add(&rows->strings, text, length, size, error));
    if (rows->reply) {
        lr_reply_send(rows->reply, rows->strings.bytes, rows->strings.width);
    }
    return LR_OK;
}

lr_status lr_hex_rows_add_columns(lr_hex_rows *rows, lr_matrix characters, size_t count,
                                  lr_error *error)
{
    char text[LR_MAX_STRING_CHARACTERS];
    if (characters.rows > sizeof text) {
        return LR_FAIL(error, LR_BAD_INPUT, "is text with more than %zu characters a row",
                       sizeof text);
    }
    size_t size = lr_type_size(characters.type);
    for (size_t column = 0; column < count; column++) {
        for (size_t i = 0; i < characters.rows; i++) {
            double code;
            lr_to_doubles((const char *)lr_matrix_row(characters, i) + column * size,
                          characters.type, 1, &code);
            if (code > UINT8_MAX) {
                return LR_FAIL(error, LR_BAD_INPUT, "row %zu is text, but not hex",
                               rows->strings.count);
            }
            text[i] = (char)(uint8_t)code;
        }
        LR_TRY(lr_hex_rows_add(rows, text, characters.rows, characters.rows, error));
    }
    return LR_OK;
}
