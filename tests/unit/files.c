#include "files.h"

#include "base/sizes.h"
#include "check.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int enter_scratch_folder(void **state)
{
    char *folder = *state = strdup("/tmp/leakrank-test-XXXXXX");
    return !folder || !mkdtemp(folder) || chdir(folder) != 0;
}

static size_t for_each_file(int (*action)(const char *path))
{
    glob_t found = {0};
    glob("{*,.[!.]*}", GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count && action; i++) {
        action(found.gl_pathv[i]);
    }
    globfree(&found);
    return count;
}

int remove_scratch_folder(void **state)
{
    for_each_file(remove);
    int failed = chdir("/") != 0 || rmdir(*state) != 0;
    free(*state);
    return failed;
}

size_t count_files(void)
{
    return for_each_file(NULL);
}

void write_file(const char *path, const void *bytes, size_t size)
{
    remove(path); /* truncating makes some file systems flush */
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size)
{
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    *size = (size_t)facts.st_size;
    char *bytes = calloc(*size + 1, 1);
    FILE *file = fopen(path, "rb");
    assert_int_equal(fread(bytes, 1, *size, file), *size);
    fclose(file);
    return bytes;
}

void write_npy(const char *path, int version, const char *dictionary, const void *data, size_t size)
{
    size_t length = strlen(dictionary);
    uint8_t preamble[12] = {0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, length & 255, length >> 8};
    write_file(path, preamble, version == 1 ? 10 : 12);
    FILE *file = fopen(path, "ab");
    fputs(dictionary, file);
    fwrite(data, 1, size, file);
    assert_int_equal(fclose(file), 0);
}

lr_status open_set(const char *path, lr_set *set, lr_error *error)
{
    return lr_set_open(&(lr_set_paths){.traces = &path, .trace_file_count = 1}, NULL, set, error);
}

void *read_block(lr_source *source, lr_range rows, lr_range columns)
{
    lr_error error;
    void *block =
        malloc(lr_range_length(rows) * lr_range_length(columns) * lr_type_size(source->type));
    assert_ok(source->read(source, rows, columns, block, &error));
    return block;
}

void *read_whole(lr_source *source)
{
    return read_block(source, (lr_range){0, source->rows}, (lr_range){0, source->columns});
}
