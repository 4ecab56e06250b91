/* Power sums, straight from the traces: with one class a trace, no tile is worth packing. */
#include "kernels/vector.h"

enum { ROWS_AT_ONCE = 8 }; /* as many streams as the hardware follows */

INLINE void add_powers(lr_type type, size_t size, unsigned powers, size_t count,
                       const lr_power_job *job, const uint16_t *rows, const uint16_t *next_rows)
{
    const char *traces[ROWS_AT_ONCE], *next[ROWS_AT_ONCE];
    UNROLLED for (size_t row = 0; row < count; row++)
    {
        traces[row] = (const char *)job->traces.data + rows[row] * job->traces.stride;
        next[row] = (const char *)job->traces.data + next_rows[row] * job->traces.stride;
    }
    for (size_t column = 0; column + DOUBLES <= job->traces.columns; column += DOUBLES) {
        if (column * size % LR_LINE == 0) { /* a row ends before the hardware has caught up */
            UNROLLED for (size_t row = 0; row < count; row++)
            {
                __builtin_prefetch(next[row] + column * size, 0, 2);
            }
        }
        vector_f64 origin = *(const unaligned_f64 *)(job->origins + column), sums[6];
        UNROLLED for (size_t power = 0; power < powers; power++)
        {
            sums[power] = *(const unaligned_f64 *)(job->sums + power * job->stride + column);
        }
        UNROLLED for (size_t row = 0; row < count; row++)
        {
            vector_f64 difference = load_as_f64(traces[row] + column * size, type) - origin,
                       raised = difference;
            UNROLLED for (size_t power = 0; power < powers; power++)
            {
                sums[power] += raised;
                raised *= difference;
            }
        }
        UNROLLED for (size_t power = 0; power < powers; power++)
        {
            *(unaligned_f64 *)(job->sums + power * job->stride + column) = sums[power];
        }
    }
}

INLINE void add_rows(lr_type type, size_t size, unsigned powers, lr_power_job job)
{
    size_t row = 0;
    for (; row + ROWS_AT_ONCE <= job.count; row += ROWS_AT_ONCE) {
        add_powers(type, size, powers, ROWS_AT_ONCE, &job, job.rows + row,
                   job.rows + row +
                       (job.count - row >= (size_t)2 * ROWS_AT_ONCE ? ROWS_AT_ONCE : 0));
    }
    for (; row < job.count; row++) {
        add_powers(type, size, powers, 1, &job, job.rows + row, job.rows + row);
    }
}

INLINE void add_type(lr_type type, size_t size, const lr_power_job *job)
{
    switch (job->powers) {
    case 2: add_rows(type, size, 2, *job); break;
    case 4: add_rows(type, size, 4, *job); break;
    default: add_rows(type, size, 6, *job);
    }
    lr_sum_powers_from(job, job->traces.columns / DOUBLES * DOUBLES);
}

static void sum_powers(const lr_power_job *job)
{
    switch (job->traces.type) {
    case LR_I8: add_type(LR_I8, 1, job); break;
    case LR_U8: add_type(LR_U8, 1, job); break;
    case LR_I16: add_type(LR_I16, 2, job); break;
    case LR_U16: add_type(LR_U16, 2, job); break;
    case LR_F32: add_type(LR_F32, 4, job); break;
    default: add_type(LR_F64, 8, job);
    }
}
