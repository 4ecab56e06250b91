#include "io/copies.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "io/file.h"

#include <stdlib.h>
#include <zlib.h>

/* Files are compared by their first traces. Without noise, fewer could agree by chance. */
enum { START_TRACES = 8, START_SAMPLES = 1024 };

typedef struct {
    uint64_t device, inode; /* 0 if the checksum is of the first traces */
    uint64_t checksum;      /* or else it is of the array's name */
} mark;

typedef struct lr_fingerprint {
    mark mark;
    size_t order;
    char *path;
} fingerprint;

/* Leaves the checksum 0 if the first traces are too few or too plain to compare. */
static lr_status mark_start(lr_source *traces, mark *start, lr_error *error)
{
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

/* Leaves the inode 0 if the name is not that of a file. */
static lr_status mark_place(const char *name, mark *place, lr_error *error)
{
    const char *array;
    char *path = lr_path_split(name, &array);
    if (!path) {
        return LR_OUT_OF_MEMORY(error);
    }
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode)) {
        const Bytef *bytes = (const Bytef *)(array ? array : "");
        size_t size = strlen((const char *)bytes);
        *place = (mark){facts.st_dev, facts.st_ino,
                        (uint64_t)crc32_z(0, bytes, size) << 32 | adler32_z(1, bytes, size)};
    }
    free(path);
    return LR_OK;
}

static lr_status keep(lr_copies *copies, mark found, const char *path, lr_error *error)
{
    size_t count = copies->count;
    if (!found.inode && !found.checksum) {
        return LR_OK;
    }
    if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
        fingerprint *grown = reallocarray(copies->items, lr_max(2 * count, 1), sizeof *grown);
        if (!grown) {
            return LR_OUT_OF_MEMORY(error);
        }
        copies->items = grown;
    }
    copies->items[copies->count++] = (fingerprint){found, count, strdup(path)};
    return copies->items[count].path ? LR_OK : LR_OUT_OF_MEMORY(error);
}

lr_status lr_copies_add(lr_copies *copies, lr_source *traces, const char *path, lr_error *error)
{
    mark start = {0}, place = {0};
    LR_TRY(mark_start(traces, &start, error));
    LR_TRY(mark_place(traces->name, &place, error));
    LR_TRY(keep(copies, start, path, error));
    return keep(copies, place, path, error);
}

static int compare(const void *one, const void *other)
{
    const fingerprint *a = one, *b = other;
    int by_mark = memcmp(&a->mark, &b->mark, sizeof a->mark);
    return by_mark ? by_mark : (a->order > b->order) - (a->order < b->order);
}

lr_status lr_copies_refuse(lr_copies *copies, lr_error *error)
{
    if (copies->count) {
        qsort(copies->items, copies->count, sizeof *copies->items, compare);
    }
    for (size_t i = 1; i < copies->count; i++) {
        const fingerprint *first = &copies->items[i - 1], *second = &copies->items[i];
        if (memcmp(&first->mark, &second->mark, sizeof first->mark) != 0) {
            continue;
        }
        if (strcmp(first->path, second->path) == 0) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: is in the set twice, so its traces would count twice; list it once",
                           first->path);
        }
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s and %s start with the same traces, which would count twice; move "
                       "the copy away, or name only the files to use",
                       first->path, second->path);
    }
    return LR_OK;
}

void lr_copies_free(lr_copies *copies)
{
    for (size_t i = 0; i < copies->count; i++) {
        free(copies->items[i].path);
    }
    free(copies->items);
}
