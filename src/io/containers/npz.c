/* Reads NumPy's .npz: a zip archive of .npy files. */
#include "io/containers/archive.h"
#include "io/containers/npy_header.h"
#include "io/instruments/cw_project.h"
#include "io/zarr/zarr.h"

#include <stdio.h>
#include <stdlib.h>

static bool recognises(const char *magic, const char *path)
{
    (void)path;
    return memcmp(magic, "PK\3\4", 4) == 0 || memcmp(magic, "PK\5\6", 4) == 0;
}

lr_status lr_npy_read_member_header(lr_archive *archive, const lr_member *member, const char *name,
                                    lr_npy_header *header, lr_error *error)
{
    char head[LR_NPY_HEAD_BYTES];
    LR_TRY(lr_archive_peek(archive, member, name, sizeof head, head, error));
    return lr_npy_parse_header(head, member->size, name, header, error);
}

static lr_status list_member(lr_container *container, const lr_member *member, lr_error *error)
{
    char *name = strndup(member->name, strlen(member->name) - strlen(".npy"));
    if (!name) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_npy_header header;
    lr_status status = lr_npy_read_member_header(container->state, member, name, &header, error);
    if (status == LR_OK) {
        status = lr_npy_list(container, name, &header, member->index, error);
    } else if (status == LR_BAD_INPUT) {
        status = lr_container_add(container, name, (lr_shape){0}, member->index * LR_NPY_MAX_FIELDS,
                                  error);
    }
    free(name);
    return status;
}

static bool holds(lr_archive *archive, bool (*is_wanted)(const char *name))
{
    for (size_t i = 0; i < lr_archive_count(archive); i++) {
        lr_member member;
        if (lr_archive_member(archive, i, &member, NULL) == LR_OK && is_wanted(member.name)) {
            return true;
        }
    }
    return false;
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_archive *archive;
    LR_TRY(lr_archive_open(&container->file, &archive, error));
    bool is_project = holds(archive, lr_cw_is_project_name);
    if (is_project || holds(archive, lr_zarr_is_metadata)) {
        lr_archive_close(archive);
        container->format = is_project ? &lr_chipwhisperer_format : &lr_zarr_format;
        return container->format->list(container, error);
    }
    container->state = archive;
    for (size_t i = 0; i < lr_archive_count(archive); i++) {
        lr_member member;
        LR_TRY(lr_archive_member(archive, i, &member, error));
        if (lr_path_has_extension(member.name, ".npy")) {
            LR_TRY(list_member(container, &member, error));
        }
    }
    return LR_OK;
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", container->file.name, array->name);
    lr_member member;
    lr_npy_header header;
    lr_file file;
    LR_TRY(lr_archive_member(container->state, array->handle / LR_NPY_MAX_FIELDS, &member, error));
    LR_TRY(lr_npy_read_member_header(container->state, &member, name, &header, error));
    lr_checked_array checked = {header.layout, NULL};
    lr_status status = lr_archive_extract(container->state, &member, name, &checked,
                                          container->resources, &file, error);
    if (status == LR_OK) {
        status = lr_npy_open(&file, &header, array->handle % LR_NPY_MAX_FIELDS,
                             container->resources, source, error);
        lr_file_close(&file);
    }
    if (status == LR_OK && checked.envelope) { /* only plain numbers have any */
        lr_strided_keep_envelope(*source, checked.envelope);
    } else {
        free(checked.envelope);
    }
    return status;
}

static void close_archive(void *state)
{
    lr_archive_close(state);
}

const lr_format lr_npz_format = {.name = ".npz", recognises, list, open_array, close_archive};
