/* Brings a timing program's inputs into memory, so that no file is read while it is timed. */
#ifndef BENCH_LOAD_H
#define BENCH_LOAD_H

#include "harness.h"

#include <leakrank/formats.h>

#include <sys/mman.h>

/* The caller frees the data. */
static inline lr_matrix load_array(const char *path)
{
    lr_set set;
    require(
        lr_set_open(&(lr_set_paths){.traces = &path, .trace_file_count = 1}, NULL, &set, &error));
    lr_source *file = set.traces;
    size_t stride = file->columns * lr_type_size(file->type);
    void *data = calloc(file->rows, stride);
    /* NumPy asks for huge pages too, so the peers' arrays have them. */
    madvise((char *)data - (uintptr_t)data % 4096, file->rows * stride, MADV_HUGEPAGE);
    require(data ? LR_OK : LR_NO_MEMORY);
    require(
        file->read(file, (lr_range){0, file->rows}, (lr_range){0, file->columns}, data, &error));
    lr_matrix matrix = {data, file->type, file->rows, file->columns, stride};
    lr_set_close(&set);
    return matrix;
}

#endif
