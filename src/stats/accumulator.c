#include "stats/accumulator.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/samples.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* The stored format has the user's table as 256 x 256 entries, whatever part of them is in use. */
enum { STORED_SIDE = 256 };
_Static_assert(LR_MAX_GUESSES <= +STORED_SIDE && LR_MAX_INPUTS <= +STORED_SIDE &&
                   sizeof(lr_level) == 1 && sizeof(lr_value) == 1,
               "a larger table needs a stored form of its own");

static void write_table(lr_writer *settings, const lr_target *target, const void *table,
                        size_t entry_size)
{
    static const double zeros[STORED_SIDE];
    for (size_t input = 0; input < STORED_SIDE; input++) {
        size_t used = input < target->inputs ? target->info.guesses : 0;
        if (used) {
            lr_write(settings, (const char *)table + lr_target_row(target, 0, input) * entry_size,
                     used * entry_size);
        }
        lr_write(settings, zeros, (STORED_SIDE - used) * entry_size);
    }
}

static void write_common_settings(lr_accumulator *self)
{
    const lr_target *target = self->target;
    const lr_target_info *info = &target->info;
    lr_write_text(&self->settings, self->kind->name);
    lr_write_text(&self->settings, lr_type_name(self->type));
    lr_write_number(&self->settings, self->samples);
    lr_write_text(&self->settings, info->name);
    lr_write_text(&self->settings, info->model);
    lr_write_number(&self->settings, info->subkeys);
    lr_write(&self->settings, info->indices, info->subkeys * sizeof *info->indices);
    lr_write(&self->settings, self->grouping.parities, self->grouping.ways);
    lr_write(&self->settings, target->leakage_of_value, sizeof(double) << info->value_bits);
    if (info->decrypts) {
        lr_write_text(&self->settings, "decrypts");
    }
    if (!target->intermediate && target->predicted.leakage) {
        write_table(&self->settings, target, target->predicted.leakage, sizeof(double));
        write_table(&self->settings, target, target->predicted.level, sizeof(lr_level));
        write_table(&self->settings, target, target->predicted.value, sizeof(lr_value));
    }
}

lr_status lr_accumulator_create(const lr_accumulator_kind *kind, size_t size,
                                const lr_target *target, lr_grouping grouping, lr_type type,
                                size_t samples, lr_accumulator **accumulator, lr_error *error)
{
    if ((unsigned)type > LR_F64 || samples == 0 || samples > UINT32_MAX) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "an accumulator needs a known type and 1 to 2^32 - 1 samples");
    }
    if (target->info.is_large && !target->is_part) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s: an accumulator takes " LR_SMALL_TABLES "; use attack or snr",
                       target->table_name);
    }
    lr_accumulator *self = calloc(1, size);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (lr_accumulator){
        .kind = kind, .target = target, .grouping = grouping, .type = type, .samples = samples};
    self->class_sizes = calloc(lr_class_count(self), sizeof *self->class_sizes);
    write_common_settings(self);
    if (!self->class_sizes || self->settings.failed) {
        lr_accumulator_free(self);
        return LR_OUT_OF_MEMORY(error);
    }
    *accumulator = self;
    return LR_OK;
}

void lr_accumulator_free(lr_accumulator *accumulator)
{
    if (accumulator) {
        accumulator->kind->release(accumulator);
        free(accumulator->class_sizes);
        free(accumulator->settings.bytes);
        free(accumulator);
    }
}

size_t lr_accumulator_traces(const lr_accumulator *accumulator)
{
    return accumulator->traces;
}

lr_status lr_accumulator_allocate(lr_accumulator *accumulator, size_t bytes, void **memory,
                                  lr_error *error)
{
    size_t used = lr_size_add(atomic_fetch_add(&accumulator->memory_used, bytes), bytes);
    if (used > accumulator->memory_limit) {
        return LR_FAIL(
            error, LR_NO_MEMORY,
            "too little memory: the %s of %zu samples need more than the %zu MiB left for them",
            accumulator->kind->name, accumulator->samples, accumulator->memory_limit >> 20);
    }
    *memory = lr_allocate(bytes, 1);
    return *memory ? LR_OK : LR_OUT_OF_MEMORY(error);
}

void lr_accumulator_deallocate(lr_accumulator *accumulator, void *memory, size_t bytes)
{
    atomic_fetch_sub(&accumulator->memory_used, bytes);
    free(memory);
}

static lr_status check_whole(const lr_accumulator *self, lr_error *error)
{
    return self->incomplete
               ? LR_FAIL(error, LR_BAD_ARGUMENT,
                         "the accumulator is unusable: an earlier update stopped halfway")
               : LR_OK;
}

static lr_status check_room(const lr_accumulator *self, size_t traces, lr_error *error)
{
    if (traces > LR_MAX_TRACES - self->traces) {
        return LR_FAIL(error, LR_BAD_INPUT, "more than the limit of %u traces", LR_MAX_TRACES);
    }
    return check_whole(self, error);
}

lr_status lr_accumulator_check_result(const lr_accumulator *accumulator,
                                      const lr_accumulator_kind *kind, lr_error *error)
{
    if (accumulator->kind != kind) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "this result needs an accumulator of %s, not of %s",
                       kind->name, accumulator->kind->name);
    }
    LR_TRY(check_whole(accumulator, error));
    return accumulator->traces ? LR_OK
                               : LR_FAIL(error, LR_BAD_INPUT, "the accumulator has no traces");
}

static lr_status add_batch(lr_accumulator *self, lr_matrix traces, lr_matrix texts,
                           const lr_resources *resources, lr_error *error)
{
    lr_batch batch;
    LR_TRY(lr_batch_sort(&self->grouping, traces, texts, resources, &batch, error));
    lr_batch_add_sizes(&batch, self->class_sizes);
    lr_status status = self->kind->add(self, &batch, resources, error);
    self->traces += traces.rows;
    lr_batch_free(&batch);
    return status;
}

lr_status lr_accumulator_add(lr_accumulator *accumulator, lr_matrix traces, lr_matrix texts,
                             const lr_resources *resources, lr_error *error)
{
    LR_TRY(check_room(accumulator, traces.rows, error));
    accumulator->memory_limit = lr_memory_limit(resources);
    size_t batches = lr_divide_up(
        traces.rows, lr_batch_most_rows(&accumulator->grouping, accumulator->memory_limit));
    accumulator->incomplete = true;
    for (size_t i = 0; i < batches; i++) {
        lr_range rows = lr_even_part(traces.rows, batches, i);
        LR_TRY(add_batch(accumulator, lr_matrix_rows(traces, rows), lr_matrix_rows(texts, rows),
                         resources, error));
    }
    accumulator->incomplete = false;
    return LR_OK;
}

lr_status lr_accumulator_update(lr_accumulator *accumulator, lr_matrix traces, lr_matrix texts,
                                const lr_resources *resources, lr_error *error)
{
    if (traces.type != accumulator->type || traces.columns != accumulator->samples) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the traces have %zu samples of %s, but the accumulator takes %zu of %s",
                       traces.columns, lr_type_name(traces.type), accumulator->samples,
                       lr_type_name(accumulator->type));
    }
    size_t text_bytes = accumulator->target->info.text_bytes;
    if (texts.type != LR_U8 || texts.columns != text_bytes || texts.rows != traces.rows) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the texts are %zu x %zu %s, but must be %zu x %zu uint8", texts.rows,
                       texts.columns, lr_type_name(texts.type), traces.rows, text_bytes);
    }
    LR_TRY(lr_target_check_texts(accumulator->target, texts, 0, error));
    LR_TRY(lr_samples_check(traces, 0, 0, resources, error));
    return lr_accumulator_add(accumulator, traces, texts, resources, error);
}

lr_status lr_accumulator_write(const lr_accumulator *accumulator, lr_writer *state, lr_error *error)
{
    LR_TRY(check_whole(accumulator, error));
    lr_write_number(state, accumulator->settings.size);
    lr_write(state, accumulator->settings.bytes, accumulator->settings.size);
    lr_write_number(state, accumulator->traces);
    if (accumulator->traces) {
        lr_write(state, accumulator->class_sizes, lr_class_count(accumulator) * sizeof(size_t));
        accumulator->kind->write(accumulator, state);
    }
    return state->failed || accumulator->settings.failed ? LR_OUT_OF_MEMORY(error) : LR_OK;
}

static bool sizes_add_up(lr_grouping grouping, const size_t *sizes, size_t traces)
{
    for (size_t partition = 0; partition < grouping.partitions; partition++) {
        size_t total = 0;
        for (size_t c = 0; c < grouping.classes; c++) {
            total = lr_size_add(total, *sizes++);
        }
        if (partition % grouping.ways == 0 ? total != traces : total > traces) {
            return false;
        }
    }
    return true;
}

static lr_status merge_body(lr_accumulator *self, lr_reader *state, size_t traces, size_t *sizes,
                            lr_error *error)
{
    lr_read(state, sizes, lr_class_count(self) * sizeof *sizes);
    if (!sizes_add_up(self->grouping, sizes, traces)) {
        return LR_DAMAGED_STATE(error);
    }
    self->incomplete = true;
    for (size_t i = 0; i < lr_class_count(self); i++) {
        self->class_sizes[i] += sizes[i];
    }
    LR_TRY(self->kind->merge(self, state, traces, sizes, error));
    if (state->failed || state->left) {
        return LR_DAMAGED_STATE(error);
    }
    self->traces += traces;
    self->incomplete = false;
    return LR_OK;
}

lr_status lr_accumulator_read(lr_accumulator *into, lr_reader state, const lr_resources *resources,
                              lr_error *error)
{
    size_t settings_size = lr_read_number(&state);
    const char *settings = lr_take(&state, settings_size);
    size_t traces = lr_read_number(&state);
    if (!settings || state.failed) {
        return LR_DAMAGED_STATE(error);
    }
    if (settings_size != into->settings.size ||
        memcmp(settings, into->settings.bytes, settings_size) != 0) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "the two accumulators have different settings: kind, target, model, "
                       "subkeys, sample type and count, bins and pilot must all agree");
    }
    LR_TRY(check_room(into, traces, error));
    if (traces == 0) {
        return LR_OK;
    }
    into->memory_limit = lr_memory_limit(resources);
    size_t *sizes = lr_allocate(lr_class_count(into), sizeof *sizes);
    lr_status status =
        sizes ? merge_body(into, &state, traces, sizes, error) : LR_OUT_OF_MEMORY(error);
    free(sizes);
    return status;
}

lr_status lr_accumulator_merge(lr_accumulator *into, const lr_accumulator *from,
                               const lr_resources *resources, lr_error *error)
{
    lr_writer state = {0};
    lr_status status = lr_accumulator_write(from, &state, error);
    if (status == LR_OK) {
        status = lr_accumulator_read(into, (lr_reader){.next = state.bytes, .left = state.size},
                                     resources, error);
    }
    free(state.bytes);
    return status;
}

double lr_split_exact_mean(size_t count, __int128 total, __int128 squares, double *whole,
                           double *rest)
{
    /* 64 bits are nearly always enough, and divide and convert much faster. */
    int64_t floored = total == (int64_t)total ? (int64_t)total / (int64_t)count
                                              : (int64_t)(total / (__int128)count);
    floored -= (__int128)floored * (int64_t)count > total;
    int64_t remainder = (int64_t)(total - (__int128)floored * (int64_t)count);
    __int128 variation = squares - floored * (total + remainder);
    *whole = (double)floored;
    *rest = (double)remainder / (double)count;
    return (variation == (int64_t)variation ? (double)(int64_t)variation : (double)variation) -
           (double)remainder * *rest;
}
