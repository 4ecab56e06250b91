/* Saves a result: its scores, the numbers behind its plots, and its report. */
#include <leakrank/formats.h>
#include <leakrank/report.h>

#include "base/error.h"
#include "base/sizes.h"
#include "output/tree.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { IMPLIED_CURVE_POINTS = 10 };

static bool has_one_key(const lr_set *set, lr_key key, lr_range traces)
{
    traces.end = lr_min(traces.end, set->traces->rows);
    /* If these fail, the attack says why. */
    bool readable = !key.size && set->keys && traces.begin < traces.end &&
                    lr_set_check_rows(set, set->keys, NULL) == LR_OK;
    return (!readable || lr_source_fixed_table_key(set->keys, traces, &key, NULL) == LR_OK) &&
           key.size;
}

void lr_result_files_prepare(const lr_result_files *files, const lr_set *set,
                             lr_attack_options *options)
{
    options->keep_timelines |= files->report || files->data;
    if (!options->curve_points &&
        (files->curve || (files->report && has_one_key(set, options->key, options->traces)))) {
        options->curve_points = IMPLIED_CURVE_POINTS;
        options->curve_is_implied = !files->curve && !files->data;
    }
}

/* One of the three kinds that lr_push_column() takes. */
typedef struct {
    const char *name;
    const json_t *values;
    lr_array_view vector;
} column;

typedef struct {
    column *columns;
    size_t rows, count;
} data_table;

static double cell(const column *from, size_t row)
{
    if (from->vector.data) {
        return from->vector.type == LR_F32 ? ((const float *)from->vector.data)[row]
                                           : ((const double *)from->vector.data)[row];
    }
    double number;
    return lr_node_number(json_array_get(from->values, row), &number)
               ? number
               : json_number_value(from->values) + (double)row;
}

static lr_status write_csv(void *user, FILE *stream, lr_error *error)
{
    const data_table *table = user;
    locale_t previous;
    LR_TRY(lr_enter_c_locale(&previous, error));
    for (size_t i = 0; i < table->count; i++) {
        fprintf(stream, "%s%c", table->columns[i].name, i + 1 < table->count ? ',' : '\n');
    }
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t i = 0; i < table->count; i++) {
            fprintf(stream, "%.17g%c", cell(&table->columns[i], row),
                    i + 1 < table->count ? ',' : '\n');
        }
    }
    lr_leave_c_locale(previous);
    return LR_OK;
}

static lr_status write_npy(const char *path, const data_table *table, lr_error *error)
{
    double *cells = calloc(table->rows + 1, table->count * sizeof *cells);
    if (!cells) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < table->rows * table->count; i++) {
        cells[i] = cell(&table->columns[i % table->count], i / table->count);
    }
    lr_status status =
        lr_array_write(cells, LR_F64, (size_t[]){table->rows, table->count}, 2, path, error);
    free(cells);
    return status;
}

static lr_status save_table(const json_t *node, const char *path, lr_error *error)
{
    LR_TRY(lr_data_path_check(path, error));
    data_table table = {.count = json_array_size(node)};
    if (table.count == 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s: the result has no such data", path);
    }
    table.columns = calloc(table.count, sizeof *table.columns);
    if (!table.columns) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < table.count; i++) {
        column *own = &table.columns[i];
        own->name = lr_node_text(json_array_get(node, i), "name");
        own->values = json_object_get(json_array_get(node, i), "values");
        bool is_vector = lr_node_array(own->values, &own->vector);
        table.rows =
            lr_max(table.rows, is_vector ? own->vector.shape[0] : json_array_size(own->values));
    }
    lr_status status = strcasecmp(strrchr(path, '.'), ".csv") == 0
                           ? lr_output_write(path, write_csv, &table, error)
                           : write_npy(path, &table, error);
    free(table.columns);
    return status;
}

static lr_status save_scores(const json_t *results, const char *path, lr_error *error)
{
    lr_array_view scores;
    if (!lr_node_array(json_object_get(json_array_get(results, 0), "_scores"), &scores)) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s: the result has no scores", path);
    }
    const size_t shape[] = {json_array_size(results), scores.shape[0], scores.shape[1]};
    const size_t length = shape[1] * shape[2];
    double *tables = calloc(shape[0] * length, sizeof *tables);
    if (!tables) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < shape[0]; i++) {
        lr_node_array(json_object_get(json_array_get(results, i), "_scores"), &scores);
        memcpy(tables + i * length, scores.data, length * sizeof *tables);
    }
    lr_status status = lr_array_write(tables, LR_F64, shape, 3, path, error);
    free(tables);
    return status;
}

typedef struct {
    const lr_tree *tree;
    lr_report_options options;
} page;

static lr_status write_page(void *user, FILE *stream, lr_error *error)
{
    const page *self = user;
    return lr_report_write(self->tree, &self->options, stream, error);
}

lr_status lr_result_files_write(const lr_result_files *files, lr_tree *tree, const lr_run *run,
                                const lr_resources *resources, lr_error *error)
{
    const json_t *data = json_object_get(tree->root, "_data_table");
    if (files->scores) {
        LR_TRY(save_scores(json_object_get(tree->root, "results"), files->scores, error));
    }
    if (files->data) {
        LR_TRY(save_table(data, files->data, error));
    }
    if (files->curve) {
        LR_TRY(save_table(json_object_get(tree->root, "_curve_table"), files->curve, error));
    }
    if (files->report) {
        LR_TRY(lr_tree_add_run(tree, run ? run : &(lr_run){0}, resources, error));
        page whole = {tree, {.whole_page = true, .show_key = files->report_key}};
        LR_TRY(lr_output_write(files->report, write_page, &whole, error));
    }
    /* After the report, as it says nothing against the verdict. */
    if (files->data && json_array_size(data) == 2) {
        lr_note note = {.is_warning = true};
        snprintf(note.text, sizeof note.text,
                 "%.400s holds only the mean trace; a statistic for each sample needs cpa, mia or "
                 "lra, and enough --memory",
                 files->data);
        LR_TRY(lr_tree_add_note(tree, &note, error));
    }
    return LR_OK;
}
