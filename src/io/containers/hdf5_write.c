/* Writes a set as HDF5. The helper lays out contiguous datasets, and we fill them. */
#include "io/helper_request.h"

static lr_status create_datasets(const lr_set_writer *writer, FILE *stream,
                                 uint64_t offsets[LR_SET_ARRAYS], lr_error *error)
{
    lr_helper_request request = {.task = LR_HDF5_CREATE};
    for (size_t i = 0; i < writer->array_count; i++) {
        const lr_set_array *array = &writer->arrays[i];
        lr_new_dataset *dataset = &request.datasets[i];
        *dataset = (lr_new_dataset){.type = array->source->type, .shape = array->shape};
        snprintf(dataset->name, sizeof dataset->name, "%s", array->name);
    }
    lr_helper helper = {0};
    LR_TRY(lr_helper_ask(&helper, request, &(lr_file){.descriptor = fileno(stream)}, writer->path,
                         writer->resources, error));
    lr_status status = lr_helper_receive(&helper, offsets, LR_SET_ARRAYS * sizeof *offsets, error);
    status = lr_helper_finish(&helper, status, error);
    lr_helper_stop(&helper);
    return status;
}

static lr_status fill_dataset(lr_set_writer *writer, lr_set_array *array, uint64_t offset,
                              FILE *stream, lr_error *error)
{
    if (fseeko(stream, (off_t)offset, SEEK_SET) != 0) {
        return LR_SYSTEM_FAIL(error, writer->path);
    }
    while (array->size_read < array->size) {
        size_t size;
        LR_TRY(lr_set_writer_read(writer, array, &size, error));
        if (fwrite(writer->block, 1, size, stream) != size) {
            return LR_SYSTEM_FAIL(error, writer->path);
        }
    }
    return LR_OK;
}

lr_status lr_hdf5_write(void *user, FILE *stream, lr_error *error)
{
    lr_set_writer *writer = user;
    uint64_t offsets[LR_SET_ARRAYS];
    LR_TRY(create_datasets(writer, stream, offsets, error));
    for (size_t i = 0; i < writer->array_count; i++) {
        LR_TRY(fill_dataset(writer, &writer->arrays[i], offsets[i], stream, error));
    }
    return LR_OK;
}
