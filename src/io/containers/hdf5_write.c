/* Writes a set as HDF5. libhdf5 lays out contiguous datasets, and we fill them. */
#include "io/containers/hdf5_dataset.h"
#include "io/reorder.h"
#include "io/set_write.h"

typedef struct {
    const lr_set_writer *writer;
    lr_file file;
} draft;

static bool create_dataset(const lr_hdf5_file *file, const lr_set_array *array, haddr_t *offset)
{
    const hsize_t lengths[] = {array->shape.lengths[0], array->shape.lengths[1]};
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(creation, false); /* so that equal sets give equal files */
    hid_t dataset = H5Dcreate2(file->id, array->name,
                               lr_hdf5_number_type(array->source->type, LR_HOST_IS_BIG_ENDIAN),
                               H5Screate_simple((int)array->shape.dimensions, lengths, NULL),
                               H5P_DEFAULT, creation, H5P_DEFAULT);
    if (dataset < 0) {
        return false;
    }
    *offset = array->size ? H5Dget_offset(dataset) : 0;
    return *offset != HADDR_UNDEF && H5Dclose(dataset) >= 0;
}

static lr_status lay_out_in_child(const void *job, lr_reply *reply, lr_error *error)
{
    const draft *self = job;
    lr_hdf5_file file;
    LR_TRY(lr_hdf5_open(&self->file, true, &file, error));
    haddr_t offsets[LR_SET_ARRAYS] = {0};
    bool done = true;
    for (size_t i = 0; i < self->writer->array_count && done; i++) {
        done = create_dataset(&file, &self->writer->arrays[i], &offsets[i]);
    }
    if (!done || H5Fclose(file.id) < 0) {
        return LR_FAIL(error, LR_IO_ERROR, "%s",
                       file.write_errno ? strerror(file.write_errno) : file.cause);
    }
    lr_reply_send(reply, offsets, sizeof offsets);
    return LR_OK;
}

static lr_status fill_dataset(lr_set_writer *writer, lr_set_array *array, haddr_t offset,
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
    char name[] = "output";
    lr_child child = {writer->path, .resources = writer->resources, .task = lay_out_in_child,
                      .job = &(draft){writer, {name, .descriptor = fileno(stream)}}};
    haddr_t offsets[LR_SET_ARRAYS];
    LR_TRY(lr_hdf5_start(&child, error));
    LR_TRY(
        lr_child_finish(&child, lr_child_receive(&child, offsets, sizeof offsets, error), error));
    for (size_t i = 0; i < writer->array_count; i++) {
        LR_TRY(fill_dataset(writer, &writer->arrays[i], offsets[i], stream, error));
    }
    return LR_OK;
}
