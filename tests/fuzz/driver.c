#include "driver.h"

#include "base/sizes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_VALUES = 1 << 20, WATCHED_DESCRIPTORS = 32 };

static char folder[PATH_MAX / 2];
static char scratch_path[PATH_MAX];

void fuzz_require(bool holds, const char *promise)
{
    if (!holds) {
        fprintf(stderr, "broken promise: %s\n", promise);
        abort();
    }
}

static void remove_folder(void)
{
    unlink(scratch_path);
    rmdir(folder);
}

const char *fuzz_path(const fuzz_target *target)
{
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/leakrank-fuzz-XXXXXX", parent ? parent : "/tmp");
        fuzz_require(mkdtemp(folder) && atexit(remove_folder) == 0, "a scratch folder can be made");
    }
    snprintf(scratch_path, sizeof scratch_path, "%s/%s", folder, target->file_name);
    unlink(scratch_path);
    return scratch_path;
}

const char *fuzz_save(const fuzz_target *target, const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_path(target);
    FILE *stream = fopen(path, "wb");
    fuzz_require(stream && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0,
                 "the input can be saved");
    return path;
}

/* Buffers have their exact sizes, so that the sanitizer sees a write past a block. */
static lr_status read_twice(lr_source *source, lr_error *error)
{
    size_t size = lr_type_size(source->type);
    size_t columns = lr_min(source->columns, MAX_VALUES);
    size_t rows = lr_min(source->rows, MAX_VALUES / columns);
    lr_range part_rows = {rows / 2, rows}, part_columns = {columns / 3, columns};
    size_t part_width = lr_range_length(part_columns) * size;
    char *whole = malloc(rows * columns * size);
    char *part = malloc(lr_range_length(part_rows) * part_width);
    lr_status status =
        source->read(source, (lr_range){0, rows}, (lr_range){0, columns}, whole, error);
    if (status == LR_OK) {
        fuzz_require(source->read(source, part_rows, part_columns, part, error) == LR_OK,
                     "a part of what was read can be read again");
        for (size_t row = part_rows.begin; row < rows; row++) {
            fuzz_require(memcmp(part + (row - part_rows.begin) * part_width,
                                whole + (row * columns + part_columns.begin) * size,
                                part_width) == 0,
                         "a value does not depend on the block that it is read in");
        }
    }
    free(whole);
    free(part);
    return status;
}

static lr_status read_array(const lr_container *container, const lr_array *array, lr_error *error)
{
    lr_source *source;
    LR_TRY(container->format->open(container, array, &source, error));
    lr_tables tables;
    bool may_be_stopped = container->format == &lr_zarr_format;
    bool may_be_hex = source->type == LR_U8 &&
                      (container->format == &lr_npy_format || container->format == &lr_npz_format);
    fuzz_require(lr_shape_as_tables(array->shape, &tables) &&
                     (source->columns == tables.columns ||
                      (may_be_hex && source->columns < tables.columns)) &&
                     (source->rows == lr_size_multiply(tables.count, tables.rows) ||
                      (may_be_stopped && source->rows < tables.rows)),
                 "a source has the shape that was listed");
    lr_status status = source->rows && source->columns ? read_twice(source, error) : LR_OK;
    lr_source_close(source);
    return status;
}

static bool adds_up(const lr_key *key, const lr_text *in, const lr_text *out)
{
    return in->size && out->size && *key->bytes + *in->bytes == *out->bytes;
}

const lr_text_clues fuzz_clues = {adds_up, .key = {.bytes = {1}, .size = 16}};

lr_status fuzz_read_arrays(const char *path, lr_role role, lr_error *error)
{
    return fuzz_read_arrays_within(path, role, 0, error);
}

lr_status fuzz_read_arrays_within(const char *path, lr_role role, size_t memory, lr_error *error)
{
    const lr_resources resources = {.memory = memory};
    lr_notes notes = {0};
    lr_container container;
    LR_TRY(lr_container_open(path,
                             (lr_request){role, &resources, .notes = &notes, .clues = &fuzz_clues},
                             &container, error));
    lr_status status = LR_OK;
    for (size_t i = 0; i < container.array_count; i++) {
        lr_status own = read_array(&container, &container.arrays[i], error);
        status = own == LR_OK ? status : own;
    }
    lr_container_close(&container);
    return status;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < WATCHED_DESCRIPTORS; descriptor++) {
        count += fcntl(descriptor, F_GETFD) >= 0;
    }
    return count;
}

bool fuzz_run(const fuzz_target *target, const uint8_t *bytes, size_t size)
{
    char magic[LR_MAGIC_BYTES] = {0};
    memcpy(magic, bytes, lr_min(size, sizeof magic));
    if (target->format && !target->format->recognises(magic, target->file_name)) {
        return false;
    }
    int descriptors = count_descriptors();
    lr_error error = {""};
    lr_status status = target->parse(target, bytes, size, &error);
    fuzz_require(status == LR_OK || *error.message, "a refusal says why");
    fuzz_require(status != LR_NO_MEMORY, "a small input needs little memory");
    fuzz_require(count_descriptors() == descriptors, "every file is closed again");
    return status == LR_OK;
}
