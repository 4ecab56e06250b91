/* Experiments on subsets of a measured set. */
#include <leakrank/verdict.h>

#include "attacks/predictions/predictions.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/samples.h"
#include "base/sizes.h"
#include "io/notes.h"
#include "jobs/attack/fold.h"
#include "jobs/compare/lab.h"
#include "jobs/compare/locate.h"
#include "jobs/cross_check.h"
#include "jobs/predictions.h"
#include "jobs/search.h"
#include "targets/target.h"

#include <pthread.h>
#include <stdlib.h>

/* When the caller names no number of experiments. */
enum { FEWEST_DISJOINT = 10, MOST_DISJOINT = 100, USUAL_RESAMPLED = 20 };

enum { TRACES, TEXTS, ARRAYS };

/* The traces or the texts that the subsets are drawn from. */
typedef struct {
    lr_source *source;
    lr_type type;
    lr_range columns; /* that are used */
    void *copy;       /* of the selected rows and these columns; may be NULL */
} pool_array;

typedef struct {
    lr_selection selection;
    const lr_target *target;
    lr_true_key key;
    bool is_checked; /* as a whole, before any experiment */
    pool_array arrays[ARRAYS];
    pthread_mutex_t reading; /* calls on a set's sources must not overlap */
} trace_pool;

/* Checks the values here, where a message can still name their row in the file. */
static lr_status read_checked(trace_pool *pool, size_t which, lr_range rows, lr_range columns,
                              void *out, lr_error *error)
{
    lr_source *source = pool->arrays[which].source;
    pthread_mutex_lock(&pool->reading);
    lr_status status = which == TRACES ? source->read(source, rows, columns, out, error)
                                       : lr_source_read_bytes(source, rows, out, error);
    pthread_mutex_unlock(&pool->reading);
    if (status != LR_OK || pool->is_checked) {
        return status;
    }
    lr_matrix block = lr_matrix_dense(out, pool->arrays[which].type, lr_range_length(rows),
                                      lr_range_length(columns));
    status = which == TRACES ? lr_samples_check(block, rows.begin, columns.begin,
                                                &(lr_resources){.threads = 1}, error)
                             : lr_target_check_texts(pool->target, block, rows.begin, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", source->name);
    }
    return status;
}

static lr_range shifted(lr_range range, size_t from, size_t to)
{
    return (lr_range){range.begin - from + to, range.end - from + to};
}

/* `rows` count from the first that is selected. Texts come in whole rows. */
static lr_status fetch(trace_pool *pool, size_t which, lr_range rows, lr_range columns, void *out,
                       lr_error *error)
{
    const pool_array *array = &pool->arrays[which];
    lr_range selected = pool->selection.rows;
    if (!array->copy) {
        return read_checked(pool, which, shifted(rows, 0, selected.begin), columns, out, error);
    }
    lr_matrix copy = lr_matrix_dense(array->copy, array->type, lr_range_length(selected),
                                     lr_range_length(array->columns));
    lr_matrix_copy(lr_matrix_block(copy, rows, shifted(columns, array->columns.begin, 0)), out);
    return LR_OK;
}

/* Scattered rows are slow to read, so an array is copied if it takes at most half of the memory. */
static lr_status try_to_copy(trace_pool *pool, size_t which, lr_resources *resources,
                             lr_error *error)
{
    pool_array *array = &pool->arrays[which];
    size_t rows = lr_range_length(pool->selection.rows);
    size_t row_bytes = lr_range_length(array->columns) * lr_type_size(array->type);
    size_t limit = lr_memory_limit(resources);
    char *copy =
        lr_size_multiply(rows, row_bytes) <= limit / 2 ? lr_allocate(rows, row_bytes) : NULL;
    if (!copy) {
        return LR_OK;
    }
    resources->memory = limit - rows * row_bytes;
    size_t step = lr_divide_up((size_t)16 << 20, row_bytes);
    lr_status status = LR_OK;
    for (size_t row = 0; row < rows && status == LR_OK; row += step) {
        status = fetch(pool, which, (lr_range){row, lr_min(row + step, rows)}, array->columns,
                       copy + row * row_bytes, error);
        status = status == LR_OK ? lr_poll(resources, error) : status;
    }
    array->copy = copy;
    return status;
}

/* Some of a pool's rows, as a source. */
typedef struct {
    lr_source source;
    trace_pool *pool;
    size_t which;
    size_t first;    /* of a run of rows */
    uint32_t *drawn; /* or else these; the subset of the traces owns them */
} subset;

static lr_status read_subset(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    const subset *self = (const subset *)source;
    if (!self->drawn) {
        return fetch(self->pool, self->which, shifted(rows, 0, self->first), columns, out, error);
    }
    size_t row_bytes = lr_range_length(columns) * lr_type_size(source->type);
    for (size_t i = 0; i < lr_range_length(rows); i++) {
        size_t row = self->drawn[rows.begin + i];
        LR_TRY(fetch(self->pool, self->which, (lr_range){row, row + 1}, columns,
                     (char *)out + i * row_bytes, error));
    }
    return LR_OK;
}

static void close_subset(lr_source *source)
{
    subset *self = (subset *)source;
    if (self->which == TRACES) {
        free(self->drawn);
    }
    free(self);
}

static subset *new_subset(trace_pool *pool, size_t which, size_t first, size_t rows)
{
    const pool_array *array = &pool->arrays[which];
    subset *self = malloc(sizeof *self);
    if (self) {
        *self = (subset){{array->source->name, array->type, rows, array->source->columns,
                          .read = read_subset, .close = close_subset},
                         pool,
                         which,
                         first,
                         NULL};
    }
    return self;
}

/* Distinct rows in a random order, so that every prefix is a random subset too. NULL if memory
 * runs out. */
static uint32_t *draw_rows(lr_random random, size_t count, size_t available)
{
    uint32_t *rows = lr_allocate(count, sizeof *rows);
    uint8_t *taken = calloc(lr_divide_up(available, 8), 1);
    if (!rows || !taken) {
        free(rows);
        rows = NULL;
    }
    for (size_t i = 0; rows && i < count;) {
        size_t row = lr_random_below(&random, available);
        if (!(taken[row / 8] >> row % 8 & 1)) {
            taken[row / 8] |= 1 << row % 8;
            rows[i++] = (uint32_t)row;
        }
    }
    free(taken);
    return rows;
}

static lr_status draw_experiment(const lr_lab *lab, size_t index, lr_random random,
                                 const lr_resources *resources, lr_experiment *experiment,
                                 lr_error *error)
{
    (void)resources;
    trace_pool *pool = lab->supplier;
    size_t rows = lr_most_traces(lab->options);
    subset *traces = new_subset(pool, TRACES, index * rows, rows);
    subset *texts = new_subset(pool, TEXTS, index * rows, rows);
    experiment->set.traces = (lr_source *)traces;
    experiment->set.plaintexts = (lr_source *)texts;
    if (!traces || !texts) {
        return LR_OUT_OF_MEMORY(error);
    }
    if (lab->result->sampling == LR_RESAMPLED) {
        traces->drawn = texts->drawn = draw_rows(random, rows, lab->result->traces);
        if (!traces->drawn) {
            return LR_OUT_OF_MEMORY(error);
        }
    }
    experiment->selection =
        (lr_selection){&traces->source, &texts->source, {0, rows}, pool->selection.samples};
    experiment->key = pool->key;
    return LR_OK;
}

static lr_status open_pool(const lr_view *view, const lr_compare_options *options, trace_pool *pool,
                           lr_error *error)
{
    lr_selection *selection = &pool->selection;
    const lr_set *set = &view->set;
    LR_TRY(lr_select(set, pool->target, view->traces, view->samples, selection, error));
    LR_TRY(lr_select_key(set, pool->target, selection->rows, &options->key, &pool->key, error));
    if (!pool->key.known) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: %s", set->traces->name,
                       pool->key.origin == LR_KEY_VARIES
                           ? "the key varies, but a comparison needs traces of one key (--traces)"
                           : "holds no key, which a comparison needs; give it separately (--key)");
    }
    pool->arrays[TRACES] =
        (pool_array){selection->traces, selection->traces->type, selection->samples, NULL};
    pool->arrays[TEXTS] =
        (pool_array){selection->texts, LR_U8, {0, selection->texts->columns}, NULL};
    return LR_OK;
}

static void choose_sampling(const lr_compare_options *options, size_t traces, lr_comparison *result)
{
    size_t disjoint = traces / lr_most_traces(options);
    size_t usual = disjoint >= FEWEST_DISJOINT ? lr_min(disjoint, MOST_DISJOINT) : USUAL_RESAMPLED;
    result->traces = traces;
    result->experiments = options->experiments ? options->experiments : usual;
    result->sampling = result->experiments <= disjoint ? LR_DISJOINT : LR_RESAMPLED;
}

static lr_status run_on_pool(trace_pool *pool, const lr_compare_options *options,
                             lr_resources resources, lr_comparison *result, lr_error *error)
{
    choose_sampling(options, lr_range_length(pool->selection.rows), result);
    if (result->sampling == LR_RESAMPLED) {
        LR_TRY(try_to_copy(pool, TEXTS, &resources, error));
        LR_TRY(try_to_copy(pool, TRACES, &resources, error));
    }
    lr_lab lab = {options, pool->target, NULL, draw_experiment, pool, .result = result};
    return lr_lab_run(&lab, &resources, error);
}

static lr_status run(const void *job, const lr_setup *setup, lr_views views,
                     const lr_resources *resources, void *out, lr_outcome *outcome, lr_error *error)
{
    const lr_compare_options *options = job;
    const lr_view *view = views.attacked;
    lr_comparison *result = out;
    result->signal = view->facts; /* the plan depends on the order */
    trace_pool pool = {.target = setup->target, .reading = PTHREAD_MUTEX_INITIALIZER};
    LR_TRY(open_pool(view, options, &pool, error));
    if (lr_most_traces(options) > lr_range_length(view->traces)) {
        lr_error_set(&outcome->refusal, "%s: an experiment needs %zu traces, but there are %zu%s",
                     view->set.traces->name, lr_most_traces(options), lr_range_length(view->traces),
                     lr_signal_dropped(&view->facts)
                         ? " once the dead, wild, repeated and unmatched are dropped"
                         : "");
        return LR_OK;
    }
    if (options->predictions) {
        lr_scoring_job whole = {pool.selection, pool.target, .resources = resources,
                                .predictions = options->predictions, .marked = pool.key.subkeys};
        LR_TRY(lr_predictions_describe(whole, &result->predictions, error));
        pool.is_checked = true;
    }
    lr_status status = run_on_pool(&pool, options, *resources, result, error);
    free(pool.arrays[TRACES].copy);
    free(pool.arrays[TEXTS].copy);
    pthread_mutex_destroy(&pool.reading);
    LR_TRY(status);
    *outcome = lr_comparison_outcome(result);
    return LR_OK;
}

static void free_result(void *result)
{
    lr_comparison_free(result);
}

static lr_status compare(const lr_set *set, const lr_target *target,
                         const lr_compare_options *options, const lr_resources *resources,
                         lr_comparison *result, lr_error *error)
{
    lr_selection selection;
    LR_TRY(lr_compare_check(options, error));
    if (target->info.is_large) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "%s: compare takes " LR_SMALL_TABLES "; use attack --curve",
                       target->table_name);
    }
    LR_TRY(lr_select(set, target, options->traces, options->samples, &selection, error));
    lr_setup setup = {.target = target, .order = options->signal.order ? options->signal.order : 1};
    lr_search search = {.set = set,
                        .traces = selection.rows,
                        .samples = selection.samples,
                        .signal = options->signal,
                        .effort = options->search,
                        .only_repairs = true, /* it compares distinguishers, and not filters */
                        .key_bits = target->info.key_bits,
                        .setups = &setup,
                        .setup_count = 1,
                        .result_bytes = sizeof *result,
                        .run = run,
                        .free = free_result,
                        .job = options};
    LR_TRY(lr_search_run(&search, resources, result, &result->search, NULL, error));
    result->target = lr_target_facts_of(target);
    return LR_OK;
}

static lr_status compare_where_it_leaks(const lr_set *set, const lr_folded_set *folded,
                                        const lr_target *asked, lr_compare_options options,
                                        lr_setups *setups, const lr_resources *resources,
                                        lr_comparison *result, lr_error *error)
{
    LR_TRY(lr_compare_setups(set, asked, &options, setups, error));
    const lr_target *first = setups->items->target, *moved = NULL;
    LR_TRY(compare(&folded->set, first, &options, resources, result, error));
    lr_status status = LR_OK;
    bool leaks = false;
    if (!result->search.found && !options.predictions && options.search != LR_SEARCH_OFF) {
        status = lr_locate_leak(set, asked, setups, &options, resources, &moved, &leaks, error);
    }
    if (status != LR_OK || moved) {
        lr_comparison_free(result);
    }
    LR_TRY(moved ? compare(set, moved, &options, resources, result, error) : status);
    if (leaks && !result->search.found) {
        lr_notes_add(&result->notes, true,
                     "`leakrank attack` finds a leak that these experiments miss, so the device is "
                     "weaker than they say. Give them more traces, or the samples that it names");
    }
    lr_note_cross_check(set, moved ? moved : first, &options.key, options.traces, &result->notes);
    lr_fold_note(folded, &result->notes);
    return LR_OK;
}

lr_status lr_compare_set(const lr_set *set, const lr_target *target,
                         const lr_compare_options *options, const lr_resources *resources,
                         lr_comparison *result, lr_error *error)
{
    *result = (lr_comparison){0};
    lr_compare_options own = *options;
    lr_folded_set folded = {.set = *set};
    LR_TRY(lr_predictions_suit_comparison(&own, error));
    lr_turned_predictions turned;
    if (own.predictions) {
        LR_TRY(lr_predictions_turn(&set, target, &turned, error));
        lr_fold_keys(set, target,
                     &(lr_attack_options){.traces = own.traces, .key = own.key, .require_bits = -1},
                     &folded);
    }
    lr_setups setups = {0};
    lr_status status =
        compare_where_it_leaks(set, &folded, target, own, &setups, resources, result, error);
    lr_setups_free(&setups);
    return status;
}
