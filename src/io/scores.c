/* Score tables from an array or from text. */
#include <leakrank/formats.h>

#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/roles.h"
#include "io/text/table.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 20 };

/* Unlike traces, scores keep a dimension of length 1: (5, 1, 256) is five tables of one row. */
static lr_status measure(lr_shape shape, const char *name, lr_tables *size, lr_error *error)
{
    size_t lengths[3] = {1, 1, 1};
    bool valid = shape.dimensions >= 1 && shape.dimensions <= 3;
    for (size_t i = 0; valid && i < shape.dimensions; i++) {
        lengths[3 - shape.dimensions + i] = shape.lengths[i];
        valid = shape.lengths[i] > 0;
    }
    if (!valid) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: its shape is (%s), but scores are (guesses), (subkeys, guesses) or "
                       "(tables, subkeys, guesses), and not empty",
                       name, lr_shape_format(shape, ", ").text);
    }
    *size = (lr_tables){lengths[0], lengths[1], lengths[2]};
    return LR_OK;
}

/* For `count` tables of `each` rows, with so many scores in all. The caller fills in the rows. */
static lr_status allocate(size_t count, size_t each, size_t scores, const char *name,
                          const lr_resources *resources, lr_score_file *file, lr_error *error)
{
    size_t rows = lr_size_multiply(count, each);
    size_t bytes = lr_size_add(lr_size_multiply(scores, sizeof *file->scores),
                               lr_size_multiply(rows, sizeof *file->rows));
    if (bytes > lr_memory_limit(resources)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "%s: its scores need %zu bytes; the memory limit is %zu", name, bytes,
                       lr_memory_limit(resources));
    }
    file->count = count;
    file->tables = calloc(count, sizeof *file->tables);
    file->rows = lr_allocate(rows, sizeof *file->rows);
    file->scores = lr_allocate(scores, sizeof *file->scores);
    if (!file->tables || !file->rows || !file->scores) {
        return LR_OUT_OF_MEMORY(error);
    }
    for (size_t t = 0; t < count; t++) {
        file->tables[t] = (lr_score_table){.rows = file->rows + t * each, .row_count = each};
    }
    return LR_OK;
}

static lr_status read_doubles(lr_source *source, lr_range wanted, const lr_resources *resources,
                              double *out, lr_error *error)
{
    size_t row_bytes = source->columns * lr_type_size(source->type);
    size_t block_rows = lr_max(BLOCK_BYTES / row_bytes, 1);
    bool converts = source->type != LR_F64;
    void *block = converts ? lr_allocate(block_rows, row_bytes) : NULL;
    lr_status status = converts && !block ? LR_OUT_OF_MEMORY(error) : LR_OK;
    for (size_t row = wanted.begin; status == LR_OK && row < wanted.end; row += block_rows) {
        lr_range rows = {row, lr_min(row + block_rows, wanted.end)};
        double *place = out + (row - wanted.begin) * source->columns;
        status = source->read(source, rows, (lr_range){0, source->columns},
                              converts ? block : place, error);
        if (status == LR_OK && converts) {
            lr_to_doubles(block, source->type, lr_range_length(rows) * source->columns, place);
        }
        status = status == LR_OK ? lr_poll(resources, error) : status;
    }
    free(block);
    return status;
}

/* `index` is the digits that pick one table, or NULL for all. */
static lr_status read_source(lr_source *source, lr_shape shape, const char *index,
                             const lr_resources *resources, lr_score_file *file, lr_error *error)
{
    lr_tables size;
    LR_TRY(measure(shape, source->name, &size, error));
    lr_range rows = {0, source->rows};
    if (index) {
        size_t table = strtoull(index, NULL, 10); /* saturates */
        if (table >= size.count) {
            return LR_FAIL(error, LR_BAD_INPUT, "%s: has no table %s; it holds %zu, counted from 0",
                           source->name, index, size.count);
        }
        size_t each = source->rows / size.count;
        rows = (lr_range){table * each, (table + 1) * each};
        size.count = 1;
    }
    file->is_batch = shape.dimensions == 3 && !index;
    size_t row_count = lr_size_multiply(size.count, size.rows);
    LR_TRY(allocate(size.count, size.rows, lr_size_multiply(row_count, size.columns), source->name,
                    resources, file, error));
    for (size_t r = 0; r < row_count; r++) {
        file->rows[r] = (lr_score_row){file->scores + r * size.columns, size.columns};
    }
    return read_doubles(source, rows, resources, file->scores, error);
}

/* The digits that end FILE:INDEX or FILE:NAME:INDEX, or NULL. An array's own name comes first. */
static const char *chosen_index(const lr_container *container)
{
    if (!container->chosen) {
        return NULL;
    }
    for (size_t i = 0; i < container->array_count; i++) {
        if (strcmp(container->arrays[i].name, container->chosen) == 0) {
            return NULL;
        }
    }
    const char *colon = strrchr(container->chosen, ':');
    const char *index = colon ? colon + 1 : container->chosen;
    return *index && !index[strspn(index, "0123456789")] ? index : NULL;
}

/* Finds the array as if the path ended before `index`. */
static lr_status find_array(const lr_container *container, const char *index,
                            const lr_array **array, lr_error *error)
{
    lr_container view = *container;
    char *name = NULL;
    if (index && index > container->chosen) {
        name = strndup(container->chosen, (size_t)(index - container->chosen) - 1);
        if (!name) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    view.chosen = index ? name : container->chosen;
    lr_status status = lr_role_find(&view, LR_SCORES, array, error);
    free(name);
    return status;
}

static lr_status read_array(const lr_container *container, lr_score_file *file, lr_error *error)
{
    const char *index = chosen_index(container);
    const lr_array *array;
    lr_source *source;
    LR_TRY(find_array(container, index, &array, error));
    LR_TRY(container->format->open(container, array, &source, error));
    lr_tables size;
    bool is_cut = lr_shape_as_tables(array->shape, &size) &&
                  (source->rows != size.count * size.rows || source->columns != size.columns);
    lr_status status =
        is_cut ? LR_FAIL(error, LR_BAD_INPUT, "%s: holds fewer numbers than its shape says",
                         source->name)
               : read_source(source, array->shape, index, container->resources, file, error);
    lr_source_close(source);
    return status;
}

/* At least one, so that a row with only a label is refused for its empty cell. */
static lr_range score_columns(const lr_text_table *table, size_t width)
{
    size_t begin = table->indent + table->labels;
    return (lr_range){begin, lr_max(width, begin + 1)};
}

/* The table's head is the whole file, so its size is known before its rows are read. */
static lr_status allocate_for_table(const lr_text_table *table, const lr_container *container,
                                    lr_score_file *file, lr_error *error)
{
    const size_t *shape = table->shape;
    size_t rows = (size_t)(table->end - table->first), scores = 0;
    for (const lr_row_summary *row = table->first; row < table->end; row++) {
        size_t count = lr_range_length(score_columns(table, row->indent + row->count));
        if (table->shape_line && (rows != shape[0] || count != shape[1])) {
            return LR_REFUSE_LINE(table, table->shape_line, error,
                                  " gives the shape %zu x %zu, but %zu rows follow and line %zu "
                                  "has %zu scores; if it holds scores itself, write '%zu.0'",
                                  shape[0], shape[1], rows, row->line, count, shape[0]);
        }
        scores += count;
    }
    file->first_line = table->first->line;
    return allocate(1, rows, scores, container->file.name, container->resources, file, error);
}

static lr_status read_table(lr_text_table *table, const lr_container *container,
                            lr_score_file *file, lr_error *error)
{
    LR_TRY(lr_text_table_find_labels(table, error));
    LR_TRY(allocate_for_table(table, container, file, error));
    double *scores = file->scores;
    for (size_t r = 0; r < file->tables->row_count; r++) {
        LR_TRY(lr_text_table_next(table, error));
        lr_range columns = score_columns(table, table->row.indent + table->row.count);
        LR_TRY(lr_text_table_read(table, columns, scores, error));
        file->rows[r] = (lr_score_row){scores, lr_range_length(columns)};
        scores += lr_range_length(columns);
    }
    return lr_text_table_next(table, error);
}

static lr_status read_text(const lr_container *container, lr_score_file *file, lr_error *error)
{
    if (container->chosen) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: holds no arrays, so none named \"%s\"",
                       container->file.name, container->chosen);
    }
    lr_text_table table;
    lr_status status =
        lr_text_table_open(&container->file, LR_TEXT_SCORES, container->resources, &table, error);
    status = status == LR_OK ? read_table(&table, container, file, error) : status;
    lr_text_table_close(&table);
    return status;
}

lr_status lr_score_file_read(const char *path, lr_score_kind kind, const lr_resources *resources,
                             lr_score_file *file, lr_error *error)
{
    *file = (lr_score_file){0};
    lr_container container;
    LR_TRY(lr_container_probe(path, (lr_request){LR_SCORES, .resources = resources}, &container,
                              error));
    lr_status status = container.format && !container.format->is_text
                           ? read_array(&container, file, error)
                           : read_text(&container, file, error);
    lr_container_close(&container);
    if (status != LR_OK) {
        lr_score_file_free(file);
    }
    for (size_t t = 0; t < file->count; t++) {
        file->tables[t].kind = kind;
    }
    return status;
}

void lr_score_file_free(lr_score_file *file)
{
    if (file) {
        free(file->tables);
        free(file->rows);
        free(file->scores);
        *file = (lr_score_file){0};
    }
}
