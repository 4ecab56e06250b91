/* Lists the arrays of an HDF5 file, and reads one. A field of a dataset's records is an array named
 * DATASET/FIELD, whose handle is the length of DATASET. An attribute is named OWNER/@NAME, and its
 * handle is ATTRIBUTE plus the place of NAME. */
#include "io/helper/hdf5_dataset.h"
#include "io/helper/tasks.h"

#include <fnmatch.h>
#include <stdio.h>

enum { ATTRIBUTE = LR_MAX_NAME_BYTES };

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
    const char *owner; /* of the attributes that are being listed */
    int root;          /* the visit starts at the group of so much of the chosen name */
    size_t entered;    /* the groups in so much of the chosen name have been visited */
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
        char name[3 * LR_MAX_NAME_BYTES];
        snprintf(name, sizeof name, "%s/%s", path, field);
        LR_TRY(
            lr_reply_array(self->reply, name, shape_of(dataset, field), strlen(path), self->error));
        H5free_memory(field);
    }
    return LR_OK;
}

static herr_t list_attribute(hid_t owner, const char *leaf, const H5A_info_t *facts, void *user)
{
    (void)facts;
    listing *self = user;
    char name[LR_MAX_NAME_BYTES];
    int length = snprintf(name, sizeof name, "%s%s@%s", self->owner, *self->owner ? "/" : "", leaf);
    lr_dataset attribute = blank_dataset(self->request, &self->file);
    if (length < (int)sizeof name && !strchr(leaf, '/')) {
        bool opened = lr_dataset_open(&attribute, H5Aopen(owner, leaf, H5P_DEFAULT), NULL) == LR_OK;
        lr_reply_array(self->reply, name, opened ? shape_of(&attribute, NULL) : (lr_shape){0},
                       ATTRIBUTE + (size_t)length - strlen(leaf), NULL);
    }
    lr_dataset_close(&attribute);
    lr_reply_note_progress();
    return 0;
}

/* MATLAB's attributes only describe its variables. Keysight gives each segment a dozen, which would
 * use up a file's LR_MAX_ARRAYS. */
static lr_status list_attributes(listing *self, hid_t id, const char *path)
{
    self->owner = path;
    return self->request->matlab || fnmatch("Waveforms/*/* Seg*Data", path, FNM_PATHNAME) == 0 ||
                   H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_INC, NULL, list_attribute, self) >= 0
               ? LR_OK
               : LR_HDF5_DAMAGED(&self->file, self->error);
}

/* What cannot be opened is listed too, so that asking for it says why. */
static lr_status list_object(listing *self, const char *path)
{
    hid_t id = H5Oopen(self->file.id, path, self->file.links);
    if (id < 0 && self->request->seeks_texts && lr_hdf5_is_too_new(&self->file)) {
        lr_hdf5_explain(&self->file, self->error); /* the texts may be among its fields */
        lr_error_prefix(self->error, "%s", path);
        return LR_BAD_INPUT;
    }
    LR_TRY(id >= 0 ? list_attributes(self, id, path) : LR_OK);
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

static herr_t list_link(hid_t group, const char *inner, const H5L_info_t *link, void *user)
{
    (void)group;
    (void)link;
    listing *self = user;
    const char *chosen = self->request->array.name;
    char path[2 * LR_MAX_NAME_BYTES];
    snprintf(path, sizeof path, "%.*s%s%s", self->root, chosen, self->root ? "/" : "", inner);
    for (size_t i = 0; path[i] && (i == 0 || path[i - 1] == chosen[i - 1]); i++) {
        if (path[i] == '/' && (chosen[i] == '/' || !chosen[i]) && i > self->entered) {
            self->entered = i;
        }
    }
    bool internal = self->request->matlab && path[0] == '#';
    self->status = internal ? LR_OK : list_object(self, path);
    lr_reply_note_progress();
    return self->status != LR_OK;
}

static lr_status list_group(listing *self, hid_t group)
{
    return H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, list_link, self) < 0
               ? LR_HDF5_DAMAGED(&self->file, self->error)
               : self->status;
}

/* A visit enters each group under one name, so that a second name makes no rival set. The other
 * names are entered only where the chosen name leads through them. */
static lr_status list_linked_groups(listing *self)
{
    const char *chosen = self->request->array.name;
    for (size_t end = 1; end <= strlen(chosen); end++) {
        if (end <= self->entered || (chosen[end] && chosen[end] != '/') || chosen[end - 1] == '/') {
            continue;
        }
        char path[LR_MAX_NAME_BYTES];
        snprintf(path, end + 1, "%s", chosen);
        hid_t id = H5Oopen(self->file.id, path, self->file.links);
        if (id < 0) {
            break;
        }
        self->root = (int)end;
        LR_TRY(H5Iget_type(id) == H5I_GROUP ? list_group(self, id) : LR_OK);
        H5Oclose(id);
    }
    return LR_OK;
}

lr_status lr_hdf5_list(const lr_helper_request *request, const lr_file *file, lr_reply *reply,
                       lr_error *error)
{
    listing self = {request, .reply = reply, .error = error};
    LR_TRY(lr_hdf5_open(file, false, &self.file, error));
    LR_TRY(list_attributes(&self, self.file.id, ""));
    LR_TRY(list_group(&self, self.file.id));
    LR_TRY(list_linked_groups(&self));
    return lr_hdf5_close(&self.file) ? LR_OK : LR_HDF5_DAMAGED(&self.file, error);
}

/* The dataset or attribute that holds the array. */
static hid_t open_holder(const lr_hdf5_file *file, const lr_listed_array *array)
{
    char path[LR_MAX_NAME_BYTES + 1];
    if (array->handle < ATTRIBUTE) {
        snprintf(path, array->handle ? array->handle + 1 : sizeof path, "%s", array->name);
        return H5Oopen(file->id, path, file->links);
    }
    size_t leaf = array->handle - ATTRIBUTE;
    snprintf(path, sizeof path, "/%.*s", (int)leaf - 1, array->name);
    return H5Aopen_by_name(file->id, path, array->name + leaf, H5P_DEFAULT, file->links);
}

lr_status lr_hdf5_read(const lr_helper_request *request, const lr_file *file, lr_reply *reply,
                       lr_error *error)
{
    const lr_listed_array *array = &request->array;
    lr_hdf5_file hdf5;
    LR_TRY(lr_hdf5_open(file, false, &hdf5, error));
    hid_t id = open_holder(&hdf5, array);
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
    bool is_field = array->handle && array->handle < ATTRIBUTE;
    LR_TRY(lr_dataset_describe(&dataset, is_field ? array->name + array->handle + 1 : NULL, error));
    LR_TRY(lr_dataset_keep_written(&dataset, error));
    LR_TRY(lr_dataset_send(&dataset, reply, error));
    lr_dataset_close(&dataset);
    return lr_hdf5_close(&hdf5) ? LR_OK : LR_HDF5_DAMAGED(&hdf5, error);
}
