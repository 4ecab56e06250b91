#include "io/set_write.h"

#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/scale.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 4 << 20 };

static void report_progress(const lr_set_writer *writer)
{
    size_t done = 0;
    size_t total = 0;
    for (size_t i = 0; i < writer->array_count; i++) {
        done += writer->arrays[i].size_read;
        total += writer->arrays[i].size;
    }
    lr_report_progress(writer->resources, (double)done / (double)total);
}

/* Whole rows, or a part of one that is longer than the block. */
lr_status lr_set_writer_read(lr_set_writer *writer, lr_set_array *array, size_t *size,
                             lr_error *error)
{
    lr_source *source = array->source;
    size_t element = lr_type_size(source->type);
    size_t room = writer->block_size / element;
    size_t row = array->size_read / element / source->columns;
    size_t column = array->size_read / element % source->columns;
    lr_range rows = {row, lr_min(row + lr_max(room / source->columns, 1), source->rows)};
    lr_range columns = {column, lr_min(column + room, source->columns)};
    LR_TRY(lr_poll(writer->resources, error));
    LR_TRY(source->read(source, rows, columns, writer->block, error));
    *size = lr_range_length(rows) * lr_range_length(columns) * element;
    array->size_read += *size;
    report_progress(writer);
    return LR_OK;
}

static void add_array(lr_set_writer *writer, const char *name, lr_source *source, bool may_be_list)
{
    if (source) {
        lr_shape shape = may_be_list && source->rows == 1
                             ? (lr_shape){1, {source->columns}}
                             : (lr_shape){2, {source->rows, source->columns}};
        writer->arrays[writer->array_count++] =
            (lr_set_array){name, source, shape,
                           .size = source->rows * source->columns * lr_type_size(source->type)};
    }
}

bool lr_groups_are_labels(lr_source *groups)
{
    enum { AT_ONCE = 4096 };
    bool binary = !groups || groups->columns == 1;
    for (size_t row = 0; groups && binary && row < groups->rows; row += AT_ONCE) {
        uint8_t values[AT_ONCE];
        size_t count = lr_min(groups->rows - row, AT_ONCE);
        binary = lr_source_read_bytes(groups, (lr_range){row, row + count}, values, NULL) == LR_OK;
        for (size_t i = 0; binary && i < count; i++) {
            binary = values[i] <= 1;
        }
    }
    return !binary;
}

lr_status lr_set_write(const lr_set *set, const char *path, const lr_resources *resources,
                       lr_error *error)
{
    bool is_hdf5 = lr_path_has_extension(path, ".h5") || lr_path_has_extension(path, ".hdf5");
    if (!is_hdf5 && !lr_path_has_extension(path, ".npz")) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s: a set is written as .npz, .h5 or .hdf5; end the name so", path);
    }
    const double numbers[] = {set->traces->scale.gain, set->traces->scale.offset};
    lr_source *scale = NULL;
    if (lr_scale_is_usable(set->traces->scale)) {
        LR_TRY(lr_source_from_memory(lr_matrix_dense(numbers, LR_F64, 1, 2), path, &scale, error));
    }
    size_t size = lr_max(lr_min(BLOCK_BYTES, lr_memory_limit(resources)), sizeof(double));
    lr_set_writer writer = {path, resources, .block = lr_allocate(size, 1), .block_size = size};
    add_array(&writer, "traces", set->traces, false);
    add_array(&writer, "plaintexts", set->plaintexts, false);
    add_array(&writer, "ciphertexts", set->ciphertexts, false);
    add_array(&writer, "key", set->keys, true);
    add_array(&writer, "masks", set->masks, false);
    add_array(&writer, lr_groups_are_labels(set->groups) ? "labels" : "groups", set->groups, false);
    add_array(&writer, LR_SCALE_ARRAY, scale, true);
    lr_status status =
        writer.block ? lr_output_write(path, is_hdf5 ? lr_hdf5_write : lr_npz_write, &writer, error)
                     : LR_OUT_OF_MEMORY(error);
    free(writer.block);
    lr_source_close(scale);
    return status;
}
