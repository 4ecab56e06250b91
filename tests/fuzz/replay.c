/* Usage: replay TARGET FOLDER
 * Runs a target without libFuzzer on each file, whole and cut short at many places. The files named
 * good-* must be accepted, and those named bad-* refused. */
#include "driver.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>

enum { CUTS = 24 };

/* Each prefix gets a buffer of its own size, so that the sanitizer sees a read past it. */
static bool run_prefix(const fuzz_target *target, const lr_file *file, size_t size)
{
    uint8_t *bytes = malloc(size);
    fuzz_require(bytes && lr_file_read(file, 0, size, bytes, NULL) == LR_OK, "a seed can be read");
    bool accepted = fuzz_run(target, bytes, size);
    free(bytes);
    return accepted;
}

static void replay(const fuzz_target *target, const char *path)
{
    fprintf(stderr, "%s\n", path);
    lr_file file;
    fuzz_require(lr_file_open(path, NULL, &file, NULL) == LR_OK, "a seed can be opened");
    const char *forbidden = run_prefix(target, &file, file.size) ? "bad-" : "good-";
    fuzz_require(strncmp(basename(path), forbidden, strlen(forbidden)) != 0,
                 "good seeds are accepted, and bad ones refused");
    for (size_t size = 1; size < file.size; size += 1 + file.size / CUTS) {
        run_prefix(target, &file, size);
    }
    lr_file_close(&file);
}

int main(int count, char **arguments)
{
    fuzz_require(count == 3, "a target and a folder are given");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*", arguments[2]);
    glob_t seeds;
    fuzz_require(glob(pattern, 0, NULL, &seeds) == 0, "the folder has seeds");
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        replay(fuzz_find_target(arguments[1]), seeds.gl_pathv[i]);
    }
    globfree(&seeds);
    return 0;
}
