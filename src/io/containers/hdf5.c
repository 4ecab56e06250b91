/* HDF5, and so also ETS, ASCAD and MATLAB 7.3. libhdf5 runs only while a file is listed or an array
 * is opened. A field of a dataset's records is an array named DATASET/FIELD, whose handle is the
 * length of DATASET. */
#include "base/memory.h"
#include "io/containers/hdf5_dataset.h"

#include <stdio.h>
#include <stdlib.h>

static bool recognises(const char *magic, const char *path)
{
    /* After a user block, the signature is further on. */
    return memcmp(magic, "\x89HDF\r\n\x1a\n", 8) == 0 || lr_path_has_extension(path, ".h5") ||
           lr_path_has_extension(path, ".hdf5") || lr_path_has_extension(path, ".ets");
}

static bool recognises_matlab(const char *magic, const char *path)
{
    (void)path;
    return strncmp(magic, "MATLAB 7.", strlen("MATLAB 7.")) == 0;
}

static lr_dataset blank_dataset(const lr_container *container, lr_hdf5_file *file)
{
    return (lr_dataset){file, lr_memory_limit(container->resources),
                        .matlab = container->format == &lr_mat73_format};
}

typedef struct {
    const lr_container *container;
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
    lr_dataset dataset = blank_dataset(self->container, &self->file);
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
    bool internal = self->container->format == &lr_mat73_format && path[0] == '#';
    self->status = internal ? LR_OK : list_object(self, path);
    lr_reply_flush(self->reply);
    return self->status != LR_OK;
}

static lr_status list_in_child(const void *job, lr_reply *reply, lr_error *error)
{
    listing self = {job, .reply = reply, .error = error};
    LR_TRY(lr_hdf5_open(&self.container->file, false, &self.file, error));
    if (H5Lvisit(self.file.id, H5_INDEX_NAME, H5_ITER_INC, list_link, &self) < 0) {
        return LR_HDF5_DAMAGED(&self.file, error);
    }
    return self.status;
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_child child = {container->file.name, .resources = container->resources,
                      .task = list_in_child, .job = container};
    LR_TRY(lr_hdf5_start(&child, error));
    return lr_child_finish(&child, lr_child_list(&child, container, error), error);
}

typedef struct {
    const lr_container *container;
    const lr_array *array;
} opening;

static lr_status open_in_child(const void *job, lr_reply *reply, lr_error *error)
{
    const opening *self = job;
    const lr_array *array = self->array;
    lr_hdf5_file file;
    LR_TRY(lr_hdf5_open(&self->container->file, false, &file, error));
    char path[LR_MAX_NAME_BYTES];
    snprintf(path, array->handle ? array->handle + 1 : sizeof path, "%s", array->name);
    hid_t id = H5Oopen(file.id, path, file.links);
    if (file.met_external) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "is a link to another file, and those are not opened unasked; give that file");
    }
    if (id < 0) {
        return LR_HDF5_DAMAGED(&file, error);
    }
    lr_dataset dataset = blank_dataset(self->container, &file);
    LR_TRY(lr_dataset_open(&dataset, id, error));
    LR_TRY(lr_dataset_describe(&dataset, array->handle ? array->name + array->handle + 1 : NULL,
                               error));
    return lr_dataset_send(&dataset, reply, error);
}

static lr_status receive_chunks(lr_child *child, const lr_file *file, const lr_hdf5_plan *plan,
                                lr_source **source, lr_error *error)
{
    lr_chunk *chunks = lr_allocate(plan->grid.count, sizeof *chunks);
    if (!chunks) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = lr_child_receive(child, chunks, plan->grid.count * sizeof *chunks, error);
    if (status != LR_OK) {
        free(chunks);
        return status;
    }
    return lr_chunks_open(file, plan->layout, plan->grid, chunks, source, error);
}

static lr_status receive_source(lr_child *child, const lr_file *whole, lr_source **source,
                                lr_error *error)
{
    lr_hdf5_plan plan;
    LR_TRY(lr_child_receive(child, &plan, sizeof plan, error));
    if (plan.route == LR_HDF5_VALUES_FOLLOW) {
        return lr_child_open_values(child, plan.layout, source, error);
    }
    lr_file file;
    LR_TRY(lr_file_part(whole, child->name, (lr_range){0, whole->size}, &file, error));
    lr_status status = plan.route == LR_HDF5_IN_PLACE
                           ? lr_strided_open(&file, plan.layout, source, error)
                           : receive_chunks(child, &file, &plan, source, error);
    lr_file_close(&file);
    return status;
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", container->file.name, array->name);
    lr_child child = {name, .resources = container->resources, .task = open_in_child,
                      .job = &(opening){container, array}};
    LR_TRY(lr_hdf5_start(&child, error));
    lr_source *opened = NULL;
    lr_status status =
        lr_child_finish(&child, receive_source(&child, &container->file, &opened, error), error);
    if (status != LR_OK) {
        lr_source_close(opened);
        return status;
    }
    *source = opened;
    return LR_OK;
}

const lr_format lr_hdf5_format = {.name = "HDF5", recognises, list, open_array};
const lr_format lr_mat73_format = {.name = "MATLAB 7.3", recognises_matlab, list, open_array};
