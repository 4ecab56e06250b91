#include "data_file.h"

#include "output.h"

#include <leakrank/formats.h>

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

lr_status parse_data_path(const char *text, void *value, lr_error *error)
{
    if (!has_extension(text, ".npy") && !has_extension(text, ".csv")) {
        return FAIL(error, LR_BAD_ARGUMENT, "'%s' must end in .npy or .csv", text);
    }
    return parse_text(text, value, error);
}

static double cell(const data_table *table, size_t row, size_t column)
{
    if (table->columns[column].floats) {
        return table->columns[column].floats[row];
    }
    const double *values = table->columns[column].values;
    return values ? values[row] : (double)(table->rows.begin + row);
}

static lr_status write_csv(void *user, FILE *stream, lr_error *error)
{
    (void)error;
    const data_table *table = user;
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++) {
        fprintf(stream, "%s%c", table->columns[i].name, i + 1 < count ? ',' : '\n');
    }
    for (size_t row = 0; row < table->rows.end - table->rows.begin; row++) {
        for (size_t i = 0; i < count; i++) {
            fprintf(stream, "%.17g%c", cell(table, row, i), i + 1 < count ? ',' : '\n');
        }
    }
    return LR_OK;
}

static lr_status write_npy(const char *path, const data_table *table, lr_error *error)
{
    size_t shape[] = {table->rows.end - table->rows.begin, table->column_count};
    double *cells = calloc(shape[0], shape[1] * sizeof *cells);
    if (!cells) {
        return OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < shape[0] * shape[1]; i++) {
        cells[i] = cell(table, i / shape[1], i % shape[1]);
    }
    lr_status status = lr_array_write(cells, LR_F64, shape, 2, path, error);
    free(cells);
    return status;
}

lr_status data_file_write(const char *path, data_table table, lr_error *error)
{
    return has_extension(path, ".csv") ? lr_output_write(path, write_csv, &table, error)
                                       : write_npy(path, &table, error);
}
