/* Moves the bytes of elements that are 1, 2, 4 or 8 bytes long. */
#ifndef LR_IO_REORDER_H
#define LR_IO_REORDER_H

#include <leakrank/base.h>

#include <string.h>

#define LR_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Of up to 8 bytes. */
static inline uint64_t lr_load_unsigned(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    }
    return value;
}

/* Of 4 or 8 bytes. */
static inline double lr_load_float(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t bits = lr_load_unsigned(bytes, size, big_endian);
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    return size == sizeof wide ? wide : narrow;
}

void lr_swap_bytes(void *elements, size_t count, size_t size);

/* Column c of `in` becomes the row at out + c * out_stride. */
void lr_transpose(lr_matrix in, void *out, size_t out_stride);

#endif
