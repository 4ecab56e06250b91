/* What all accumulators have in common. Each *kind* (sums, counts, products, moments) has a struct
 * that starts with an lr_accumulator, and a table of functions. */
#ifndef LR_STATS_ACCUMULATOR_H
#define LR_STATS_ACCUMULATOR_H

#include <leakrank/accumulator.h>

#include "stats/batch.h"
#include "stats/bytes.h"

#include <stdatomic.h>

typedef struct {
    const char *name;
    /* When these two run, `class_sizes` already counts the new traces, and `traces` does not
     * yet. */
    lr_status (*add)(lr_accumulator *self, const lr_batch *batch, const lr_resources *resources,
                     lr_error *error);
    lr_status (*merge)(lr_accumulator *self, lr_reader *state, size_t traces,
                       const size_t *class_sizes, lr_error *error);
    void (*write)(const lr_accumulator *self, lr_writer *state);
    void (*release)(lr_accumulator *self);
    /* Optional: false exactly if a float32 sample was NaN or infinite. Squares of float32 cannot
     * overflow a double, so the sums tell. A kind that has this may be given unchecked float32
     * traces, which saves reading them twice. */
    bool (*is_finite)(const lr_accumulator *self);
} lr_accumulator_kind;

struct lr_accumulator {
    const lr_accumulator_kind *kind;
    const lr_target *target;
    lr_grouping grouping;
    lr_type type;
    size_t samples;
    size_t first_sample; /* where sample 0 lies in the whole trace, for results and messages */
    size_t traces;
    size_t *class_sizes; /* (partitions, classes) */
    lr_writer settings;  /* two states may be merged if these bytes are equal */
    atomic_size_t memory_used;
    size_t memory_limit;
    bool incomplete; /* an update stopped halfway, so the state is of no use */
};

/* A sum of squares or products of samples. */
typedef union {
    __int128 exact; /* of integers */
    double rounded; /* of floats */
} lr_wide_sum;

/* The number of classes in all partitions together. */
static inline size_t lr_class_count(const lr_accumulator *accumulator)
{
    return accumulator->grouping.partitions * accumulator->grouping.classes;
}

/* Allocates `size` zeroed bytes for the kind's struct, and sets up the common part. */
lr_status lr_accumulator_create(const lr_accumulator_kind *kind, size_t size,
                                const lr_target *target, lr_grouping grouping, lr_type type,
                                size_t samples, lr_accumulator **accumulator, lr_error *error);

/* lr_accumulator_update(), for a batch whose shape and samples have been checked. */
lr_status lr_accumulator_add(lr_accumulator *accumulator, lr_matrix traces, lr_matrix texts,
                             const lr_resources *resources, lr_error *error);

/* Uninitialised memory that counts against the limit. Threads may call this at the same time. */
lr_status lr_accumulator_allocate(lr_accumulator *accumulator, size_t bytes, void **memory,
                                  lr_error *error);
void lr_accumulator_deallocate(lr_accumulator *accumulator, void *memory, size_t bytes);

/* Refuses an accumulator that is of another kind, incomplete or empty. */
lr_status lr_accumulator_check_result(const lr_accumulator *accumulator,
                                      const lr_accumulator_kind *kind, lr_error *error);

/* The state without its version and checksum. */
lr_status lr_accumulator_write(const lr_accumulator *accumulator, lr_writer *state,
                               lr_error *error);
lr_status lr_accumulator_read(lr_accumulator *into, lr_reader state, const lr_resources *resources,
                              lr_error *error);

/* Splits the mean of `count` integers into its floor and the fraction, and returns the sum of (x -
 * mean)^2. Shifting all the integers shifts only the floor, so the rounding does not depend on the
 * origin that they were summed from. */
double lr_split_exact_mean(size_t count, __int128 total, __int128 squares, double *whole,
                           double *rest);

#define LR_DAMAGED_STATE(error) LR_FAIL(error, LR_BAD_INPUT, "the accumulator state is damaged")

#endif
