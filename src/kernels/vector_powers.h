/* Power sums, straight from the traces: with one class a trace, no tile is worth packing. */
#include "kernels/vector.h"

enum { ROWS_AT_ONCE = 8 }; /* as many streams as the hardware follows */

typedef uint32_t unaligned_u32 __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(4)));

/* A row's last vector may overlap the one before. Only the lanes set in `fresh` are then stored. */
INLINE void store_fresh(void *to, vector_u32 value, vector_u32 fresh)
{
    *(unaligned_u32 *)to = (value & fresh) | (*(unaligned_u32 *)to & ~fresh);
}

INLINE void add_powers(lr_type type, size_t size, const char *const *traces, size_t count,
                       const lr_power_job *job, unsigned powers, size_t column, vector_u32 fresh)
{
    vector_f64 origin = *(const unaligned_f64 *)(job->origins + column), sums[6];
    UNROLLED_UNLESS_SANITIZED for (size_t power = 0; power < powers; power++)
    {
        sums[power] = *(const unaligned_f64 *)(job->sums + power * job->stride + column);
    }
    UNROLLED_UNLESS_SANITIZED for (size_t row = 0; row < count; row++)
    {
        vector_f64 difference = load_as_f64(traces[row] + column * size, type) - origin,
                   raised = difference;
        UNROLLED_UNLESS_SANITIZED for (size_t power = 0; power < powers; power++)
        {
            sums[power] += raised;
            raised *= difference;
        }
    }
    UNROLLED_UNLESS_SANITIZED for (size_t power = 0; power < powers; power++)
    {
        store_fresh(job->sums + power * job->stride + column, (vector_u32)sums[power], fresh);
    }
}

INLINE void add_integers(lr_type type, size_t size, const char *const *traces, size_t count,
                         const lr_power_job *job, size_t column, vector_u32 fresh)
{
    uint32_t *words[] = {job->integers->samples + column, job->integers->low + column,
                         job->integers->high + column};
    vector_u32 sums[3] = {0};
    UNROLLED_UNLESS_SANITIZED for (size_t row = 0; row < count; row++)
    {
        vector_u32 sample = load_as_u32(traces[row] + column * size, type);
        sums[0] += sample;
        sums[1] += sample * sample;
        sums[2] += sample * sample >> 16;
    }
    UNROLLED_UNLESS_SANITIZED for (size_t i = 0; i <= size;
                                   i++) /* the square of a byte has no upper half */
    {
        *(unaligned_u32 *)words[i] += sums[i] & fresh;
    }
}

/* `powers` is 0 for the integer sums. */
INLINE void add_vector(lr_type type, size_t size, const char *const *traces, size_t count,
                       const lr_power_job *job, unsigned powers, size_t column, vector_u32 fresh)
{
    if (powers) {
        add_powers(type, size, traces, count, job, powers, column, fresh);
    } else {
        add_integers(type, size, traces, count, job, column, fresh);
    }
}

INLINE void add_group(lr_type type, size_t size, size_t count, const lr_power_job *job,
                      unsigned powers, const uint16_t *rows, vector_u32 last_fresh)
{
    const size_t lanes = powers ? DOUBLES : WORDS;
    const char *traces[ROWS_AT_ONCE];
    UNROLLED_UNLESS_SANITIZED for (size_t row = 0; row < count; row++)
    {
        traces[row] = lr_matrix_row(job->traces, lr_listed_row(rows[row]));
    }
    size_t column = 0;
    for (; column + lanes <= job->traces.columns; column += lanes) {
        if (column * size % LR_LINE == 0) { /* a row ends before the hardware has caught up */
            UNROLLED_UNLESS_SANITIZED for (size_t row = 0; row < count; row++)
            {
                lr_prefetch_later(traces[row] + column * size, job->ahead);
            }
        }
        add_vector(type, size, traces, count, job, powers, column, ~(vector_u32){0});
    }
    if (column < job->traces.columns) {
        add_vector(type, size, traces, count, job, powers, job->traces.columns - lanes, last_fresh);
    }
}

INLINE void add_rows(lr_type type, size_t size, unsigned powers, lr_power_job job)
{
    const size_t lanes = powers ? DOUBLES : WORDS;
    vector_u32 last_fresh;
    for (size_t i = 0; i < WORDS; i++) {
        last_fresh[i] = i * lanes / WORDS >= lanes - job.traces.columns % lanes ? UINT32_MAX : 0;
    }
    size_t row = 0;
    for (; row + ROWS_AT_ONCE <= job.count; row += ROWS_AT_ONCE) {
        add_group(type, size, ROWS_AT_ONCE, &job, powers, job.rows + row, last_fresh);
    }
    for (; row < job.count; row++) {
        add_group(type, size, 1, &job, powers, job.rows + row, last_fresh);
    }
}

INLINE void add_type(lr_type type, size_t size, const lr_power_job *job)
{
    if (job->powers == 2) {
        add_rows(type, size, size > 2 ? 2 : 0, *job);
    } else if (job->powers == 4) {
        add_rows(type, size, 4, *job);
    } else {
        add_rows(type, size, 6, *job);
    }
}

static void sum_powers(const lr_power_job *job)
{
    if (job->traces.columns < WORDS) {
        lr_sum_powers(job);
        return;
    }
    switch (job->traces.type) {
    case LR_I8: add_type(LR_I8, 1, job); break;
    case LR_U8: add_type(LR_U8, 1, job); break;
    case LR_I16: add_type(LR_I16, 2, job); break;
    case LR_U16: add_type(LR_U16, 2, job); break;
    case LR_F32: add_type(LR_F32, 4, job); break;
    default: add_type(LR_F64, 8, job);
    }
}
