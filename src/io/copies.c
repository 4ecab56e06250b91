#include "io/copies.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <zlib.h>

/* Files are compared by their first traces. Without noise, fewer could agree by chance. */
enum { START_TRACES = 8, START_SAMPLES = 1024 };

lr_status lr_file_start_read(lr_source *traces, size_t file, lr_file_start *start, lr_error *error)
{
    *start = (lr_file_start){.file = file};
    if (traces->rows < START_TRACES) {
        return LR_OK;
    }
    lr_range columns = {0, lr_min(traces->columns, START_SAMPLES)};
    double stored[START_TRACES * START_SAMPLES], values[START_SAMPLES];
    LR_TRY(traces->read(traces, (lr_range){0, START_TRACES}, columns, stored, error));
    lr_matrix rows = lr_matrix_dense(stored, traces->type, START_TRACES, columns.end);
    const Bytef *bytes = (const Bytef *)values;
    size_t size = columns.end * sizeof *values;
    uint64_t crc = 0, adler = 1, first = 0;
    bool varies = false;
    for (size_t row = 0; row < START_TRACES; row++) {
        lr_to_doubles(lr_matrix_row(rows, row), traces->type, columns.end, values);
        uint64_t own = crc32_z(0, bytes, size);
        first = row ? first : own;
        varies |= own != first;
        crc = crc32_z(crc, bytes, size);
        adler = adler32_z(adler, bytes, size);
    }
    start->checksum = varies ? crc << 32 | adler : 0;
    return LR_OK;
}

static int compare_starts(const void *one, const void *other)
{
    const lr_file_start *a = one, *b = other;
    if (a->checksum != b->checksum) {
        return a->checksum < b->checksum ? -1 : 1;
    }
    return (a->file > b->file) - (a->file < b->file);
}

lr_status lr_refuse_copies(lr_file_start *starts, char *const *paths, size_t count, lr_error *error)
{
    qsort(starts, count, sizeof *starts, compare_starts);
    for (size_t i = 1; i < count; i++) {
        if (starts[i].checksum && starts[i].checksum == starts[i - 1].checksum) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s and %s start with the same traces, which would count twice; move "
                           "the copy away, or name only the files to use",
                           paths[starts[i - 1].file], paths[starts[i].file]);
        }
    }
    return LR_OK;
}
