/* Stored state is a plain sequence of native values. Both ends remember a failure, so that it can
 * be checked once. */
#ifndef LR_STATS_BYTES_H
#define LR_STATS_BYTES_H

#include <leakrank/base.h>

/* Starts as all zeros; release `bytes` with free(). */
typedef struct {
    char *bytes;
    size_t size, capacity;
    bool failed;
} lr_writer;

void lr_write(lr_writer *writer, const void *bytes, size_t size);
void lr_write_number(lr_writer *writer, uint64_t number);
void lr_write_text(lr_writer *writer, const char *text);

typedef struct {
    const char *next;
    size_t left;
    bool failed;
} lr_reader;

/* The next `size` bytes, not aligned; NULL if there are too few. */
const char *lr_take(lr_reader *reader, size_t size);

/* These give zeros past the end. */
void lr_read(lr_reader *reader, void *out, size_t size);
uint64_t lr_read_number(lr_reader *reader);

#endif
