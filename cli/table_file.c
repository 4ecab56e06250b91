#include "table_file.h"

#include "output.h"

#include <leakrank/formats.h>

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *table_file_path(const char *value)
{
    size_t length = strlen("table:");
    return value && strncasecmp(value, "table:", length) == 0 && value[length] ? value + length
                                                                               : NULL;
}

static lr_status copy_rows(const char *path, const lr_score_file *file, table_file *table,
                           lr_error *error)
{
    if (file->count != 1) {
        return FAIL(error, LR_BAD_INPUT, "%s: holds %zu tables; give one", path, file->count);
    }
    size_t rows = file->tables->row_count, columns = file->rows->length;
    for (size_t row = 1; row < rows; row++) {
        if (file->rows[row].length != columns) {
            return FAIL(error, LR_BAD_INPUT, "%s: row %zu has %zu values, but row 0 has %zu", path,
                        row, file->rows[row].length, columns);
        }
    }
    *table = (table_file){calloc(rows, columns * sizeof(double)), rows, columns};
    if (!table->values) {
        return OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < rows; row++) {
        memcpy(table->values + row * columns, file->rows[row].scores, columns * sizeof(double));
    }
    return LR_OK;
}

lr_status table_file_read(const char *path, const lr_resources *resources, table_file *table,
                          lr_error *error)
{
    lr_score_file file;
    TRY(lr_score_file_read(path, LR_COSTS, resources, &file, error));
    lr_status status = copy_rows(path, &file, table, error);
    lr_score_file_free(&file);
    return status;
}
