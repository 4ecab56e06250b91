#include "io/checksum.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/pages.h"
#include "kernels/crc.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zlib.h>

/* Parts start at multiples of their size in the whole file, so that they hold whole huge pages. */
enum { PART_BYTES = 16 << 20, READ_BYTES = 256 << 10 };

typedef struct {
    const lr_file *file;
    uint32_t *crcs; /* of each part */
} checksum;

static lr_range part_of(const lr_file *file, size_t index)
{
    size_t first = file->start - file->start % PART_BYTES + index * PART_BYTES;
    return (lr_range){lr_max(first, file->start),
                      lr_min(first + PART_BYTES, file->start + file->size)};
}

static lr_status read_part(const lr_file *file, lr_range part, uint32_t *crc, lr_error *error)
{
    char *bytes = malloc(READ_BYTES);
    lr_status status = bytes ? LR_OK : LR_OUT_OF_MEMORY(error);
    *crc = 0;
    for (size_t at = part.begin; at < part.end && status == LR_OK; at += READ_BYTES) {
        size_t size = lr_min(READ_BYTES, part.end - at);
        status = lr_file_read(file, at - file->start, size, bytes, error);
        *crc = status == LR_OK ? libdeflate_crc32(*crc, bytes, size) : 0;
    }
    free(bytes);
    return status;
}

/* libdeflate before 1.20 multiplies 128 bits at a time, which is half as fast as memory. */
static uint32_t crc_of_whole_part(const char *bytes)
{
#ifdef __x86_64__
    if (lr_has_wide_clmul()) {
        const uint32_t one = 1U << 31; /* which combining multiplies by x^8 for each byte */
        const uint32_t powers[] = {(uint32_t)crc32_combine(one, 0, LR_FOLDED_BYTES + 4),
                                   (uint32_t)crc32_combine(one, 0, LR_FOLDED_BYTES - 4)};
        uint32_t folded[LR_FOLDED_BYTES / sizeof one];
        memcpy(folded, bytes, sizeof folded);
        folded[0] = ~folded[0]; /* the register's first value goes in here, and not again below */
        lr_crc_fold(folded, bytes + sizeof folded, PART_BYTES / sizeof folded - 1, powers);
        return libdeflate_crc32(UINT32_MAX, folded, sizeof folded);
    }
#endif
    return libdeflate_crc32(0, bytes, PART_BYTES);
}

static lr_status sum_part(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker;
    const checksum *job = shared;
    lr_range part = part_of(job->file, index);
    lr_pages pages;
    const char *bytes = lr_range_length(part) == PART_BYTES
                            ? lr_pages_map(job->file->descriptor, part, &pages)
                            : NULL;
    if (bytes) {
        job->crcs[index] = crc_of_whole_part(bytes);
        if (lr_pages_unmap(&pages)) {
            return lr_file_check(job->file, error);
        }
    }
    return read_part(job->file, part, &job->crcs[index], error);
}

lr_status lr_file_crc(const lr_file *file, const lr_resources *resources, uint32_t *crc,
                      lr_error *error)
{
    size_t parts = lr_divide_up(file->start % PART_BYTES + file->size, PART_BYTES);
    checksum job = {file, lr_allocate(parts, sizeof *job.crcs)};
    lr_resources limited = lr_copy_resources(resources);
    limited.threads = lr_worker_count(resources, lr_memory_limit(resources) / 2 / PART_BYTES);
    lr_status status =
        job.crcs ? lr_parallel(&limited, parts, sum_part, &job, error) : LR_OUT_OF_MEMORY(error);
    *crc = 0;
    for (size_t i = 0; i < parts && status == LR_OK; i++) {
        *crc =
            (uint32_t)crc32_combine(*crc, job.crcs[i], (z_off_t)lr_range_length(part_of(file, i)));
    }
    free(job.crcs);
    return status;
}
