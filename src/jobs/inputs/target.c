/* A target as the user gives it: by name, or with tables from files or from memory. */
#include "jobs/inputs/target.h"

#include "base/error.h"
#include "base/matrix.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    double *values; /* row after row; NULL if the input is no table */
    size_t rows, columns;
} table;

const char *lr_table_path(const char *text)
{
    size_t length = strlen("table:");
    return text && strncasecmp(text, "table:", length) == 0 && text[length] ? text + length : NULL;
}

static lr_status copy_rows(const char *path, const lr_score_file *file, table *out, lr_error *error)
{
    if (file->count != 1) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: holds %zu tables; give one", path, file->count);
    }
    size_t rows = file->tables->row_count, columns = file->rows->length;
    for (size_t row = 1; row < rows; row++) {
        if (file->rows[row].length != columns) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: row %zu has %zu values, but row 0 has %zu",
                           path, row, file->rows[row].length, columns);
        }
    }
    *out = (table){path, calloc(rows, columns * sizeof(double)), rows, columns};
    if (!out->values) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < rows; row++) {
        memcpy(out->values + row * columns, file->rows[row].scores, columns * sizeof(double));
    }
    return LR_OK;
}

static lr_status read_source(lr_source *source, table *out, lr_error *error)
{
    size_t rows = source->rows, columns = source->columns;
    if (!rows || !columns) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: the table is empty", source->name);
    }
    /* The second half takes the values as they are stored. */
    *out = (table){source->name, calloc(rows, 2 * columns * sizeof(double)), rows, columns};
    if (!out->values) {
        return LR_OUT_OF_MEMORY(error);
    }
    void *stored = out->values + rows * columns;
    LR_TRY(source->read(source, (lr_range){0, rows}, (lr_range){0, columns}, stored, error));
    lr_to_doubles(stored, source->type, rows * columns, out->values);
    return LR_OK;
}

/* Free the values even if this fails. */
static lr_status read_table(lr_input input, const lr_resources *resources, table *out,
                            lr_error *error)
{
    const char *path = lr_table_path(input.text);
    if (!path) {
        return input.source ? read_source(input.source, out, error) : LR_OK;
    }
    lr_score_file file;
    LR_TRY(lr_score_file_read(path, LR_COSTS, resources, &file, error));
    lr_status status = copy_rows(path, &file, out, error);
    lr_score_file_free(&file);
    return status;
}

lr_status lr_target_open(const lr_target_input *input, size_t text_bytes, bool uses_ciphertexts,
                         const lr_resources *resources, lr_target **target, lr_error *error)
{
    table model = {0}, values = {0};
    lr_status status = read_table(input->model, resources, &model, error);
    if (status == LR_OK && model.rows > 1 && model.columns > 1) {
        status = LR_FAIL(error, LR_BAD_INPUT,
                         "%s: is %zu x %zu, but a model is one row or one column, with the leakage "
                         "of each value",
                         model.name, model.rows, model.columns);
    }
    if (status == LR_OK) {
        status = read_table(input->name, resources, &values, error);
    }
    const lr_target_options options = {
        .name = input->name.text,
        .model = input->model.text,
        .subkeys = input->subkeys.count ? input->subkeys.indices : NULL,
        .subkey_count = input->subkeys.count,
        .table = values.values,
        .table_guesses = values.rows,
        .table_texts = values.columns,
        .text_bytes = values.values ? text_bytes : 0,
        .table_uses_ciphertexts = values.values && uses_ciphertexts,
        .model_table = model.values,
        .model_size = model.rows * model.columns,
        .table_name = values.name,
        .model_table_name = model.name,
        .decrypts = input->decrypts,
    };
    if (status == LR_OK) {
        status = lr_target_create(&options, target, error);
    }
    free(model.values);
    free(values.values);
    return status;
}
