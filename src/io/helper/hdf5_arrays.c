/* Lists the arrays of an HDF5 file, and reads one. A field of a dataset's records is an array named
 * DATASET/FIELD, whose handle is the length of DATASET. */
#include "io/helper/hdf5_dataset.h"
#include "io/helper/tasks.h"

#include <stdio.h>

static lr_dataset blank_dataset(const lr_helper_request *request, lr_hdf5_file *file)
{
    return (lr_dataset){file, request->memory, .matlab = request->matlab};
}

typedef struct {
    const lr_helper_request *request;
    lr_hdf5_file file;
    lr_reply *reply;
    lr_status status;
    lr_error *error;
} listing;

static lr_shape shape_of(lr_dataset *dataset, const char *field)
{
    return lr_dataset_describe(dataset, field, NULL) == LR_OK ? dataset->shape : (lr_shape){0};
}

static lr_status list_fields(listing *self, lr_dataset *dataset, const char *path)
{
    for (int i = 0; i < H5Tget_nmembers(dataset->record); i++) {
        char *field = H5Tget_member_name(dataset->record, (unsigned)i);
        if (!field) {
            return LR_HDF5_DAMAGED(&self->file, self->error);
        }
        char name[LR_MAX_NAME_BYTES + 1];
        snprintf(name, sizeof name, "%s/%s", path, field);
        LR_TRY(
            lr_reply_array(self->reply, name, shape_of(dataset, field), strlen(path), self->error));
        H5free_memory(field);
    }
    return LR_OK;
}

/* What cannot be opened is listed too, so that asking for it says why. */
static lr_status list_object(listing *self, const char *path)
{
    hid_t id = H5Oopen(self->file.id, path, self->file.links);
    if (id >= 0 && H5Iget_type(id) != H5I_DATASET) {
        H5Oclose(id);
        return LR_OK;
    }
    lr_dataset dataset = blank_dataset(self->request, &self->file);
    bool opened = id >= 0 && lr_dataset_open(&dataset, id, NULL) == LR_OK;
    lr_status status =
        opened && H5Tget_class(dataset.record) == H5T_COMPOUND
            ? list_fields(self, &dataset, path)
            : lr_reply_array(self->reply, path, opened ? shape_of(&dataset, NULL) : (lr_shape){0},
                             0, self->error);
    lr_dataset_close(&dataset);
    return status;
}

static herr_t list_link(hid_t group, const char *path, const H5L_info_t *link, void *user)
{
    (void)group;
    (void)link;
    listing *self = user;
    bool internal = self->request->matlab && path[0] == '#';
    self->status = internal ? LR_OK : list_object(self, path);
    lr_reply_note_progress();
    return self->status != LR_OK;
}

lr_status lr_hdf5_list(const lr_helper_request *request, const lr_file *file, lr_reply *reply,
                       lr_error *error)
{
    listing self = {request, .reply = reply, .error = error};
    LR_TRY(lr_hdf5_open(file, false, &self.file, error));
    if (H5Lvisit(self.file.id, H5_INDEX_NAME, H5_ITER_INC, list_link, &self) < 0) {
        return LR_HDF5_DAMAGED(&self.file, error);
    }
    LR_TRY(self.status);
    return lr_hdf5_close(&self.file) ? LR_OK : LR_HDF5_DAMAGED(&self.file, error);
}

lr_status lr_hdf5_read(const lr_helper_request *request, const lr_file *file, lr_reply *reply,
                       lr_error *error)
{
    const lr_listed_array *array = &request->array;
    lr_hdf5_file hdf5;
    LR_TRY(lr_hdf5_open(file, false, &hdf5, error));
    char path[LR_MAX_NAME_BYTES];
    snprintf(path, array->handle ? array->handle + 1 : sizeof path, "%s", array->name);
    hid_t id = H5Oopen(hdf5.id, path, hdf5.links);
    if (hdf5.met_external) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "is a link to another file, and those are not opened unasked; give that file");
    }
    if (id < 0) {
        return LR_HDF5_DAMAGED(&hdf5, error);
    }
    lr_dataset dataset = blank_dataset(request, &hdf5);
    LR_TRY(lr_dataset_open(&dataset, id, error));
    LR_TRY(lr_dataset_describe(&dataset, array->handle ? array->name + array->handle + 1 : NULL,
                               error));
    LR_TRY(lr_dataset_send(&dataset, reply, error));
    lr_dataset_close(&dataset);
    return lr_hdf5_close(&hdf5) ? LR_OK : LR_HDF5_DAMAGED(&hdf5, error);
}
