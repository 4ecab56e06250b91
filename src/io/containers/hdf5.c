/* HDF5, and so also ETS, ASCAD and MATLAB 7.3. The helper lists a file and finds where an array's
 * values lie; most are then read from the file itself, without it. */
#include "base/memory.h"
#include "io/containers/mat_frames.h"
#include "io/helper_request.h"
#include "io/instruments/keysight_hdf5.h"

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
    return strncmp(magic, "MATLAB 7.", strlen("MATLAB 7.")) == 0 || lr_mat_has_version(magic, 2);
}

static lr_helper_request request_for(const lr_container *container, lr_helper_task task)
{
    return (lr_helper_request){task, .matlab = container->format == &lr_mat73_format};
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_helper_request request = request_for(container, LR_HDF5_LIST);
    request.seeks_texts =
        container->role == LR_TRACES && !container->given_texts[0] && !container->given_texts[1];
    const char *chosen = container->chosen ? container->chosen : "";
    snprintf(request.array.name, sizeof request.array.name, "%s", chosen + (*chosen == '/'));
    LR_TRY(lr_helper_list(container, request, &container->file, error));
    return lr_keysight_add_channels(container, error);
}

static lr_status receive_chunks(lr_helper *helper, const lr_file *file, const lr_hdf5_plan *plan,
                                lr_source **source, lr_error *error)
{
    lr_chunk *chunks = lr_allocate(plan->grid.count, sizeof *chunks);
    if (!chunks) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = lr_helper_receive(helper, chunks, plan->grid.count * sizeof *chunks, error);
    if (status != LR_OK) {
        free(chunks);
        return status;
    }
    return lr_chunks_open(file, plan->layout, plan->grid, chunks, source, error);
}

static lr_status receive_source(lr_helper *helper, const lr_file *whole, lr_source **source,
                                lr_error *error)
{
    lr_hdf5_plan plan;
    LR_TRY(lr_helper_receive(helper, &plan, sizeof plan, error));
    if (plan.route == LR_HDF5_VALUES_FOLLOW) {
        return lr_helper_receive_values(helper, plan.layout, source, error);
    }
    lr_file file;
    LR_TRY(lr_file_part(whole, helper->name, (lr_range){0, whole->size}, &file, error));
    lr_status status = plan.route == LR_HDF5_IN_PLACE
                           ? lr_strided_open(&file, plan.layout, source, error)
                           : receive_chunks(helper, &file, &plan, source, error);
    lr_file_close(&file);
    return status;
}

static lr_status open_stored(const lr_container *container, const lr_array *array,
                             lr_source **source, lr_error *error)
{
    return lr_helper_open(container, request_for(container, LR_HDF5_READ), &container->file, array,
                          receive_source, source, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    return lr_keysight_open(container, array, open_stored, source, error);
}

const lr_format lr_hdf5_format = {.name = "HDF5", recognises, list, open_array};
const lr_format lr_mat73_format = {.name = "MATLAB 7.3", recognises_matlab, list, open_array};
