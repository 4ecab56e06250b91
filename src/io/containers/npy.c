/* NumPy's .npy: one array, or one for each field. */
#include <leakrank/formats.h>

#include "base/sizes.h"
#include "io/containers/npy_header.h"

static bool recognises(const char *magic, const char *path)
{
    (void)path;
    return memcmp(magic, LR_NPY_MAGIC, strlen(LR_NPY_MAGIC)) == 0;
}

lr_status lr_npy_read_header(const lr_file *file, lr_npy_header *header, lr_error *error)
{
    char head[LR_NPY_HEAD_BYTES];
    LR_TRY(lr_file_read(file, 0, lr_min(file->size, sizeof head), head, error));
    return lr_npy_parse_header(head, file->size, file->name, header, error);
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_npy_header header;
    LR_TRY(lr_npy_read_header(&container->file, &header, error));
    return lr_npy_list(container, "", &header, 0, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    lr_npy_header header;
    LR_TRY(lr_npy_read_header(&container->file, &header, error));
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s%s%s", container->file.name, *array->name ? ":" : "",
             array->name);
    lr_file file;
    LR_TRY(lr_file_part(&container->file, name, (lr_range){0, container->file.size}, &file, error));
    lr_status status =
        lr_npy_open(&file, &header, array->handle, container->resources, source, error);
    lr_file_close(&file);
    return status;
}

const lr_format lr_npy_format = {.name = ".npy", recognises, list, open_array, NULL};

typedef struct {
    const void *data;
    lr_type type;
    lr_shape shape;
} array_in_memory;

static lr_status write_array(void *user, FILE *stream, lr_error *error)
{
    (void)error;
    const array_in_memory *array = user;
    char header[LR_NPY_HEAD_BYTES];
    fwrite(header, 1, lr_npy_format_header(array->type, array->shape, header), stream);
    size_t count = 1;
    for (size_t i = 0; i < array->shape.dimensions; i++) {
        count *= array->shape.lengths[i];
    }
    fwrite(array->data, lr_type_size(array->type), count, stream);
    return LR_OK;
}

lr_status lr_array_write(const void *data, lr_type type, const size_t *shape, size_t dimensions,
                         const char *path, lr_error *error)
{
    if (dimensions > LR_MAX_DIMENSIONS) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "%s: an array has at most %d dimensions, not %zu",
                       path, LR_MAX_DIMENSIONS, dimensions);
    }
    array_in_memory array = {data, type, {.dimensions = dimensions}};
    memcpy(array.shape.lengths, shape, dimensions * sizeof *shape);
    return lr_output_write(path, write_array, &array, error);
}
