/* Files for tests, in a scratch folder that is the working directory while a test runs. */
#ifndef TESTS_FILES_H
#define TESTS_FILES_H

#include <leakrank/formats.h>

int enter_scratch_folder(void **state);
int remove_scratch_folder(void **state);

#define scratch_test(test) \
    cmocka_unit_test_setup_teardown(test, enter_scratch_folder, remove_scratch_folder)

/* Hidden ones included. */
size_t count_files(void);

void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

/* Ends with an extra zero byte. Release it with free(). */
char *read_file(const char *path, size_t *size);

void write_npy(const char *path, int version, const char *dictionary, const void *data,
               size_t size);

lr_status open_set(const char *path, lr_set *set, lr_error *error);

/* Release it with free(). */
void *read_block(lr_source *source, lr_range rows, lr_range columns);
void *read_whole(lr_source *source);

#endif
