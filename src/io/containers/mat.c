/* MATLAB files before version 7.3, which is HDF5. Their framing is checked here, and then the
 * helper has matio read them. */
#include "io/containers/mat_frames.h"
#include "io/helper_request.h"

#include <stdlib.h>

static bool recognises(const char *magic, const char *path)
{
    bool big_endian;
    return strncmp(magic, LR_MAT5_MAGIC, strlen(LR_MAT5_MAGIC)) == 0 ||
           lr_mat_has_version(magic, 1) ||
           (lr_path_has_extension(path, ".mat") && lr_mat4_starts(magic, &big_endian));
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_plain_mat *plain = container->state = calloc(1, sizeof *plain);
    if (!plain) {
        return LR_OUT_OF_MEMORY(error);
    }
    LR_TRY(lr_plain_mat_open(&container->file, container->resources, plain, error));
    lr_helper_request request = {LR_MAT_LIST, .variables = plain->variables};
    return lr_helper_list(container, request, &plain->file, error);
}

static lr_status receive_source(lr_helper *helper, const lr_file *file, lr_source **source,
                                lr_error *error)
{
    (void)file;
    lr_layout layout;
    LR_TRY(lr_helper_receive(helper, &layout, sizeof layout, error));
    return lr_helper_receive_values(helper, layout, source, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    const lr_plain_mat *plain = container->state;
    lr_helper_request request = {LR_MAT_READ, .variables = plain->variables};
    return lr_helper_open(container, request, &plain->file, array, receive_source, source, error);
}

static void close_plain(void *state)
{
    lr_plain_mat *plain = state;
    lr_file_close(&plain->file);
    free(plain);
}

const lr_format lr_mat_format = {.name = "MATLAB", recognises, list, open_array, close_plain};
