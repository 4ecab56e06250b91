/* Files without a header: traces as the options describe them, or the bytes of texts and keys. */
#include "base/sizes.h"
#include "io/container.h"
#include "io/strided.h"

enum { TEXT_BYTES = 16 };

static bool recognises(const char *magic, const char *path)
{
    (void)magic;
    return lr_path_has_extension(path, ".bin") || lr_path_has_extension(path, ".raw");
}

static lr_status find_layout(const lr_container *container, lr_layout *layout, lr_error *error)
{
    const lr_file *file = &container->file;
    const lr_read_options *options = &container->options;
    bool is_traces = container->role == LR_TRACES;
    if (container->role == LR_SCORES || (is_traces && !options->raw)) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has no known header%s", file->name,
                       is_traces ? "; describe it with --raw TYPE --length N" : "");
    }
    lr_type type = is_traces ? options->raw_type : LR_U8;
    size_t length = is_traces ? options->raw_length
                    : container->role == LR_GROUPS || container->role == LR_MASKS ? 1
                                                                                  : TEXT_BYTES;
    if (length == 0 || (container->role == LR_KEYS && file->size <= LR_MAX_KEY_BYTES)) {
        length = lr_divide_up(file->size, lr_type_size(type));
    }
    size_t row_bytes = lr_size_multiply(length, lr_type_size(type));
    if (file->size % row_bytes) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: its %zu bytes are not whole rows of %zu %s values: row %zu is cut short",
            file->name, file->size, length, lr_type_name(type), file->size / row_bytes);
    }
    *layout = (lr_layout){type, file->size / row_bytes, .columns = length};
    return LR_OK;
}

static lr_status list(lr_container *container, lr_error *error)
{
    lr_layout layout;
    LR_TRY(find_layout(container, &layout, error));
    return lr_container_add(container, "", (lr_shape){2, {layout.rows, layout.columns}}, 0, error);
}

static lr_status open_array(const lr_container *container, const lr_array *array,
                            lr_source **source, lr_error *error)
{
    (void)array;
    lr_layout layout;
    LR_TRY(find_layout(container, &layout, error));
    return lr_strided_open(&container->file, layout, source, error);
}

const lr_format lr_raw_format = {.name = "raw", recognises, list, open_array, NULL};
