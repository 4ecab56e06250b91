#include "io/helper/arrays.h"

#include "base/matrix.h"
#include "base/sizes.h"
#include "io/hex.h"

enum { MAX_HEX_BYTES = 1024, MAX_HEX_CHARACTERS = 8 * MAX_HEX_BYTES };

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

lr_status lr_hex_rows_add(lr_hex_rows *rows, const char *text, size_t length, lr_error *error)
{
    while (length > 0 && text[length - 1] == '\0') {
        length--;
    }
    uint8_t bytes[MAX_HEX_BYTES];
    size_t width = 0;
    if (lr_hex_parse(text, length, bytes, sizeof bytes, &width, error) != LR_OK) {
        lr_error_prefix(error, "row %zu is text, but not hex", rows->count);
        return LR_BAD_INPUT;
    }
    if (rows->count > 0 && width != rows->width) {
        return LR_FAIL(error, LR_BAD_INPUT, "row %zu has %zu bytes in hex, but row 0 has %zu",
                       rows->count, width, rows->width);
    }
    rows->width = width;
    rows->count++;
    if (rows->reply) {
        lr_reply_send(rows->reply, bytes, width);
    }
    return LR_OK;
}

lr_status lr_hex_rows_add_columns(lr_hex_rows *rows, lr_matrix characters, size_t count,
                                  lr_error *error)
{
    char text[MAX_HEX_CHARACTERS];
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
            text[i] = (char)(code >= 0 && code <= INT8_MAX ? code : '?');
        }
        LR_TRY(lr_hex_rows_add(rows, text, characters.rows, error));
    }
    return LR_OK;
}
