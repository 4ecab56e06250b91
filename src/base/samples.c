#include "base/samples.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

#define LARGEST_FLOAT 1e100
#define LARGEST_INTEGER ((uint64_t)1 << 46)

/* Branch-free, so that it runs at the speed of memory: each excess sets the top bit. */
#define ANY_EXCESS(bits, excess)                                               \
    bits any = 0;                                                              \
    for (size_t i = 0; i < count; i++) {                                       \
        bits value;                                                            \
        memcpy(&value, (const char *)values + i * sizeof value, sizeof value); \
        any |= (excess);                                                       \
    }                                                                          \
    return any >> (8 * sizeof any - 1)

static bool any_bad(const void *values, lr_type type, size_t count)
{
    const uint64_t largest_float_bits = 0x54b249ad2594c37d;
    switch (type) {
    case LR_F16: {
        ANY_EXCESS(uint16_t, 0x7bff - (value & INT16_MAX));
    }
    case LR_F32: {
        ANY_EXCESS(uint32_t, 0x7f7fffff - (value & INT32_MAX));
    }
    case LR_F64: {
        ANY_EXCESS(uint64_t, largest_float_bits - (value & INT64_MAX));
    }
    case LR_I64: {
        ANY_EXCESS(uint64_t, (LARGEST_INTEGER - value) | (LARGEST_INTEGER + value));
    }
    case LR_U64: {
        ANY_EXCESS(uint64_t, (LARGEST_INTEGER - value) | value);
    }
    default: return false;
    }
}

static lr_status refuse(const void *sample, lr_type type, size_t trace, size_t column,
                        lr_error *error)
{
    double value;
    lr_to_doubles(sample, type, 1, &value);
    if (!isfinite(value)) {
        return LR_FAIL(error, LR_BAD_INPUT, "trace %zu, sample %zu is %s", trace, column,
                       isnan(value) ? "NaN" : "infinite");
    }
    return LR_FAIL(error, LR_BAD_INPUT, "trace %zu, sample %zu is %g, beyond the limit of %g",
                   trace, column, value,
                   lr_type_is_integer(type) ? (double)LARGEST_INTEGER : LARGEST_FLOAT);
}

typedef struct {
    lr_matrix traces;
    size_t first_trace, first_sample, parts;
} check;

static lr_status check_part(void *shared, size_t part, unsigned worker, lr_error *error)
{
    (void)worker;
    const check *job = shared;
    lr_type type = job->traces.type;
    size_t size = lr_type_size(type);
    lr_range rows = lr_even_part(job->traces.rows, job->parts, part);
    for (size_t row = rows.begin; row < rows.end; row++) {
        const char *values = lr_matrix_row(job->traces, row);
        if (any_bad(values, type, job->traces.columns)) {
            size_t column = 0;
            while (!any_bad(values + column * size, type, 1)) {
                column++;
            }
            return refuse(values + column * size, type, job->first_trace + row,
                          job->first_sample + column, error);
        }
    }
    return LR_OK;
}

lr_status lr_samples_check(lr_matrix traces, size_t first_trace, size_t first_sample,
                           const lr_resources *resources, lr_error *error)
{
    enum { SAMPLES_IN_A_PART = 1 << 20 };
    if (traces.type <= LR_U32) {
        return LR_OK;
    }
    check job = {traces, first_trace, first_sample,
                 lr_divide_up(traces.rows * traces.columns, SAMPLES_IN_A_PART)};
    return lr_parallel(resources, job.parts, check_part, &job, error);
}
