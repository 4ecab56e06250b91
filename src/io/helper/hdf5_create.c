/* Makes an HDF5 file of contiguous datasets, and leaves their values for the library to write. */
#include "io/helper/hdf5_dataset.h"
#include "io/helper/tasks.h"
#include "io/reorder.h"

static bool create_dataset(const lr_hdf5_file *file, const lr_new_dataset *array, uint64_t *offset)
{
    const hsize_t lengths[] = {array->shape.lengths[0], array->shape.lengths[1]};
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(creation, false); /* so that equal sets give equal files */
    hid_t type = lr_hdf5_number_type(array->type, LR_HOST_IS_BIG_ENDIAN);
    hid_t space = H5Screate_simple((int)array->shape.dimensions, lengths, NULL);
    hid_t dataset =
        H5Dcreate2(file->id, array->name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    if (dataset < 0) {
        return false;
    }
    *offset = H5Sget_simple_extent_npoints(space) ? H5Dget_offset(dataset) : 0;
    H5Sclose(space);
    H5Tclose(type);
    H5Pclose(creation);
    return *offset != HADDR_UNDEF && H5Dclose(dataset) >= 0;
}

lr_status lr_hdf5_create(const lr_helper_request *request, const lr_file *file, lr_reply *reply,
                         lr_error *error)
{
    lr_hdf5_file hdf5;
    LR_TRY(lr_hdf5_open(file, true, &hdf5, error));
    uint64_t offsets[LR_SET_ARRAYS] = {0};
    bool done = true;
    for (size_t i = 0; i < LR_SET_ARRAYS && *request->datasets[i].name && done; i++) {
        done = create_dataset(&hdf5, &request->datasets[i], &offsets[i]);
    }
    if (!done || !lr_hdf5_close(&hdf5)) {
        return LR_FAIL(error, LR_IO_ERROR, "%s",
                       hdf5.write_errno ? strerror(hdf5.write_errno) : hdf5.cause);
    }
    lr_reply_send(reply, offsets, sizeof offsets);
    return LR_OK;
}
