/* Size arithmetic that saturates, so that an overflow fails as a request for too much memory. */
#ifndef LR_BASE_SIZES_H
#define LR_BASE_SIZES_H

#include <leakrank/base.h>

#define LR_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t lr_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t lr_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t lr_size_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t lr_size_multiply(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t lr_divide_up(size_t a, size_t b)
{
    return a / b + (a % b != 0);
}

static inline unsigned lr_bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline size_t lr_range_length(lr_range range)
{
    return range.end - range.begin;
}

/* Which of the `count` items from `first` on lie in the range, counted from `first`. */
static inline lr_range lr_range_within(lr_range range, size_t first, size_t count)
{
    size_t begin = lr_max(range.begin, first);
    return (lr_range){begin - first, lr_max(begin, lr_min(range.end, first + count)) - first};
}

/* Part `index` of `count` items, cut into `parts` of nearly equal length. */
static inline lr_range lr_even_part(size_t count, size_t parts, size_t index)
{
    size_t length = count / parts;
    size_t longer = count % parts;
    size_t begin = index * length + lr_min(index, longer);
    return (lr_range){begin, begin + length + (index < longer)};
}

#endif
