#include "jobs/info/extremes.h"

#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { SAMPLES_IN_A_TASK = 1 << 16 };

/* One worker's arrays. A count of 0 stands for no extreme yet. */
typedef struct {
    void *trace, *ends[2];
    uint32_t *counts[2];
} arrays;

static size_t padded(size_t samples)
{
    return lr_divide_up(samples, 64) * 64;
}

static arrays arrays_of(const lr_extremes *self, unsigned worker)
{
    size_t count = padded(self->samples), bytes = count * lr_type_size(self->type);
    char *first = self->memory + worker * self->bytes_a_worker;
    uint32_t *counts = (uint32_t *)(first + 3 * bytes);
    return (arrays){first, {first + bytes, first + 2 * bytes}, {counts, counts + count}};
}

static uint64_t mix(uint64_t value)
{
    unsigned __int128 product =
        (unsigned __int128)(value ^ 0x243f6a8885a308d3) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Two traces of a million collide once in 3e7 sets. Zeros follow the trace, to a whole number of
 * rounds. Each of the hashes takes every eighth word, so that none waits for a product. */
static uint64_t hash_of(const char *trace, size_t bytes)
{
    enum { HASHES = 8 };
    uint64_t hashes[HASHES] = {0}, hash = 0;
    for (size_t at = 0; at < bytes; at += sizeof hashes) {
        for (size_t i = 0; i < HASHES; i++) {
            uint64_t word;
            memcpy(&word, trace + at + i * sizeof word, sizeof word);
            hashes[i] = mix(hashes[i] ^ word);
        }
    }
    for (size_t i = 0; i < HASHES; i++) {
        hash = mix(hash ^ hashes[i]);
    }
    return hash | 1;
}

/* The loops have no branches, so that they are vectorised. Adding 0 makes -0 into 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `sample` is a type */
#define DEFINE_TAKE(name, sample)                                                             \
    static void name##_ends(const sample *restrict trace, size_t count, sample *restrict low, \
                            sample *restrict high, uint32_t *restrict lows,                   \
                            uint32_t *restrict highs)                                         \
    {                                                                                         \
        for (size_t i = 0; i < count; i++) {                                                  \
            sample value = trace[i], least = low[i], greatest = high[i];                      \
            lows[i] = (lows[i] & -(uint32_t)(value >= least)) + (value <= least);             \
            highs[i] = (highs[i] & -(uint32_t)(value <= greatest)) + (value >= greatest);     \
            low[i] = value < least ? value : least;                                           \
            high[i] = value > greatest ? value : greatest;                                    \
        }                                                                                     \
    }                                                                                         \
    static lr_trace_facts name(const char *row, size_t count, arrays own)                     \
    {                                                                                         \
        sample *trace = own.trace;                                                            \
        unsigned non_finite = 0;                                                              \
        for (size_t i = 0; i < count; i++) {                                                  \
            sample value;                                                                     \
            memcpy(&value, row + i * sizeof value, sizeof value);                             \
            trace[i] = (sample)(value + 0);                                                   \
            non_finite |= value * 0 != 0;                                                     \
        }                                                                                     \
        bool constant = count > 1 && !memcmp(trace, trace + 1, (count - 1) * sizeof *trace);  \
        if (non_finite || constant) {                                                         \
            return (lr_trace_facts){!non_finite, constant, 0};                                \
        }                                                                                     \
        for (size_t side = 0; side < 2 && own.counts[0][0] == 0; side++) {                    \
            memcpy(own.ends[side], trace, count * sizeof *trace);                             \
        }                                                                                     \
        name##_ends(trace, count, own.ends[0], own.ends[1], own.counts[0], own.counts[1]);    \
        return (lr_trace_facts){true, false, hash_of(own.trace, count * sizeof *trace)};      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_TAKE(take_i8, int8_t)
DEFINE_TAKE(take_u8, uint8_t)
DEFINE_TAKE(take_i16, int16_t)
DEFINE_TAKE(take_u16, uint16_t)
DEFINE_TAKE(take_f32, float)
DEFINE_TAKE(take_f64, double)

/* Other types become doubles. */
static lr_trace_facts (*const takers[LR_F64 + 1])(const char *, size_t, arrays) = {
    [LR_I8] = take_i8,   [LR_U8] = take_u8,   [LR_I16] = take_i16,
    [LR_U16] = take_u16, [LR_F32] = take_f32, [LR_F64] = take_f64,
};

bool lr_extremes_create(lr_type type, size_t samples, unsigned workers, lr_extremes *extremes)
{
    type = takers[type] ? type : LR_F64;
    size_t bytes = padded(samples) * (3 * lr_type_size(type) + 2 * sizeof(uint32_t));
    *extremes = (lr_extremes){type, samples, bytes, workers, lr_allocate_zeroed(workers, bytes)};
    return extremes->memory != NULL;
}

typedef struct {
    const lr_extremes *extremes;
    lr_matrix traces;
    lr_trace_facts *facts;
    size_t tasks;
} adding;

static lr_status add_rows(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)error;
    const adding *job = shared;
    lr_type type = job->extremes->type;
    arrays own = arrays_of(job->extremes, worker);
    lr_range rows = lr_even_part(job->traces.rows, job->tasks, index);
    for (size_t i = rows.begin; i < rows.end; i++) {
        const void *row = lr_matrix_row(job->traces, i);
        if (job->traces.type != type) {
            lr_to_doubles(row, job->traces.type, job->traces.columns, own.trace);
            row = own.trace;
        }
        job->facts[i] = takers[type](row, job->traces.columns, own);
    }
    return LR_OK;
}

lr_status lr_extremes_add(lr_extremes *extremes, lr_matrix traces, lr_trace_facts *facts,
                          lr_error *error)
{
    adding job = {
        extremes, traces, facts,
        lr_min(traces.rows, lr_divide_up(traces.rows * traces.columns, SAMPLES_IN_A_TASK))};
    return lr_parallel(&(lr_resources){.threads = extremes->workers}, job.tasks, add_rows, &job,
                       error);
}

lr_extreme lr_extreme_of(const lr_extremes *extremes, size_t sample, bool negated)
{
    lr_extreme least = {INFINITY, 0};
    for (unsigned worker = 0; worker < extremes->workers; worker++) {
        arrays own = arrays_of(extremes, worker);
        double value, traces = own.counts[negated][sample];
        lr_to_doubles((const char *)own.ends[negated] + sample * lr_type_size(extremes->type),
                      extremes->type, 1, &value);
        value = negated ? -value : value;
        if (traces > 0 && value <= least.value) {
            least = (lr_extreme){value, value == least.value ? least.traces + traces : traces};
        }
    }
    return least;
}
