#include "io/checksum.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/envelope.h"
#include "io/pages.h"
#include "kernels/crc.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zlib.h>

/* Parts start at multiples of their size in the whole file, so that they hold whole huge pages. */
enum { PART_BYTES = 16 << 20, PIECE_BYTES = 128 << 10 /* two stay in the second-level cache */ };

typedef struct {
    const lr_file *file;
    uint32_t *crcs;    /* of each part */
    lr_crc_fold *fold; /* may be NULL */
    uint32_t powers[2];
    lr_envelope envelope;
} checksum;

static lr_range part_of(const lr_file *file, size_t index)
{
    size_t first = file->start - file->start % PART_BYTES + index * PART_BYTES;
    return (lr_range){lr_max(first, file->start),
                      lr_min(first + PART_BYTES, file->start + file->size)};
}

static lr_crc_fold *fastest_fold(void)
{
#ifdef __x86_64__
    if (lr_has_wide_clmul()) {
        return lr_isa_in_use() == LR_ISA_AVX512 ? lr_crc_fold_avx512 : lr_crc_fold_avx2;
    }
#endif
    return NULL;
}

/* libdeflate before 1.20 multiplies 128 bits at a time, which is half as fast as memory. */
static uint32_t add_to_crc(const checksum *job, uint32_t crc, const char *bytes, size_t size)
{
    if (job->fold && size == PIECE_BYTES) {
        uint32_t folded[LR_FOLDED_BYTES / sizeof crc];
        memcpy(folded, bytes, sizeof folded);
        folded[0] ^= ~crc; /* the register's value goes in here, and not again below */
        job->fold(folded, bytes + sizeof folded, size / sizeof folded - 1, job->powers);
        return libdeflate_crc32(UINT32_MAX, folded, sizeof folded);
    }
    return libdeflate_crc32(crc, bytes, size);
}

/* From `mapped`, unless that is NULL. */
static lr_status sum_pieces(checksum *job, size_t index, unsigned worker, const char *mapped,
                            lr_error *error)
{
    lr_range part = part_of(job->file, index);
    char *buffer = mapped ? NULL : lr_allocate(PIECE_BYTES, 1);
    lr_status status = mapped || buffer ? LR_OK : LR_OUT_OF_MEMORY(error);
    job->crcs[index] = 0;
    for (size_t at = part.begin, size; at < part.end && status == LR_OK; at += size) {
        /* A piece lies in the buffer as in the file, so samples stay whole and aligned. */
        size_t before = at % PIECE_BYTES, offset = at - job->file->start;
        size = lr_min(PIECE_BYTES - before, part.end - at);
        const char *bytes = mapped ? mapped + (at - part.begin) : buffer + before;
        status = mapped ? LR_OK : lr_file_read(job->file, offset, size, buffer + before, error);
        if (status == LR_OK) {
            job->crcs[index] = add_to_crc(job, job->crcs[index], bytes, size);
            lr_envelope_add(&job->envelope, worker, offset, bytes, size);
        }
    }
    free(buffer);
    return status;
}

static lr_status sum_part(void *shared, size_t index, unsigned worker, lr_error *error)
{
    checksum *job = shared;
    lr_range part = part_of(job->file, index);
    lr_pages pages;
    const char *mapped = lr_range_length(part) > PIECE_BYTES
                             ? lr_pages_map(job->file->descriptor, part, &pages)
                             : NULL;
    if (mapped) {
        lr_status status = sum_pieces(job, index, worker, mapped, error);
        if (lr_pages_unmap(&pages) && status == LR_OK) {
            return lr_file_check(job->file, error);
        }
    }
    return sum_pieces(job, index, worker, NULL, error);
}

lr_status lr_file_crc(const lr_file *file, lr_checked_array *array, const lr_resources *resources,
                      uint32_t *crc, lr_error *error)
{
    size_t parts = lr_divide_up(file->start % PART_BYTES + file->size, PART_BYTES);
    lr_resources limited = lr_copy_resources(resources);
    limited.threads =
        lr_worker_count(resources, lr_min(parts, lr_memory_limit(resources) / 2 / PART_BYTES));
    const uint32_t one = 1U << 31; /* which combining multiplies by x^8 for each byte */
    checksum job = {file, lr_allocate(parts, sizeof *job.crcs), fastest_fold(),
                    .powers = {(uint32_t)crc32_combine(one, 0, LR_FOLDED_BYTES + 4),
                               (uint32_t)crc32_combine(one, 0, LR_FOLDED_BYTES - 4)}};
    if (array) {
        job.envelope = lr_envelope_begin(file, array->layout, limited.threads);
    }
    lr_status status =
        job.crcs ? lr_parallel(&limited, parts, sum_part, &job, error) : LR_OUT_OF_MEMORY(error);
    *crc = 0;
    for (size_t i = 0; i < parts && status == LR_OK; i++) {
        *crc =
            (uint32_t)crc32_combine(*crc, job.crcs[i], (z_off_t)lr_range_length(part_of(file, i)));
    }
    if (array) {
        array->envelope = lr_envelope_end(&job.envelope);
    }
    free(job.crcs);
    return status;
}
