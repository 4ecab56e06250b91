/* Shares the experiments among threads, and turns their tallies into rates with intervals. */
#include "jobs/compare/lab.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "stats/chance.h"
#include "targets/target.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#define MIB ((size_t)1 << 20)

typedef struct {
    const lr_lab *lab;
    const lr_resources *callers;
    lr_resources each; /* what one experiment may use */
    lr_tally *tallies; /* (workers, curves, points) */
    unsigned workers;
    atomic_bool stopping;
    atomic_size_t finished;
} lab_run;

static size_t cells_of(const lr_comparison *result)
{
    return result->curve_count * result->point_count;
}

/* Only the calling thread may ask the caller. It tells the other workers. */
static bool ask_caller(void *user)
{
    lab_run *run = user;
    if (lr_poll(run->callers, NULL) != LR_OK) {
        run->stopping = true;
    }
    return run->stopping;
}

static bool is_stopping(void *user)
{
    return ((lab_run *)user)->stopping;
}

static lr_status open_experiment(const lr_lab *lab, size_t index, const lr_resources *resources,
                                 lr_experiment *experiment, lr_error *error)
{
    *experiment = (lr_experiment){0};
    return lab->supply(lab, index, lr_random_branch((lr_random){lab->options->seed}, index),
                       resources, experiment, error);
}

static void close_experiment(lr_experiment *experiment)
{
    lr_view_close(experiment->products);
    lr_view_close(experiment->recorded);
    lr_set_close(&experiment->set);
}

static lr_status run_experiment(void *shared, size_t index, unsigned worker, lr_error *error)
{
    lab_run *run = shared;
    const lr_lab *lab = run->lab;
    lr_resources resources = run->each;
    resources.interrupted = worker == 0 ? ask_caller : is_stopping;
    lr_experiment experiment;
    lr_status status = open_experiment(lab, index, &resources, &experiment, error);
    if (status == LR_OK) {
        resources.memory -= experiment.products ? experiment.products->memory : 0;
        status = lr_lab_score(lab, &experiment, &resources,
                              run->tallies + worker * cells_of(lab->result), error);
    }
    close_experiment(&experiment);
    size_t finished = ++run->finished;
    if (worker == 0) {
        lr_report_progress(run->callers, (double)finished / (double)lab->result->experiments);
    }
    return status;
}

/* Besides its scan, a worker holds its tallies, and one pass's scores at every point. */
static size_t bytes_held(const lr_lab *lab)
{
    const size_t of_a_guess = (3 + 8) * sizeof(double); /* at most: with LRA's weights */
    const lr_comparison *result = lab->result;
    return cells_of(result) * sizeof(lr_tally) + result->point_count * lab->passes[0].choice.count *
                                                     result->subkeys * result->guesses * of_a_guess;
}

static lr_status share_resources(lab_run *run, lr_error *error)
{
    const size_t for_a_scan = 32 * MIB;
    size_t limit = lr_memory_limit(run->callers);
    size_t held = bytes_held(run->lab);
    if (held >= limit) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "too little memory: the scores at %zu numbers of traces need %zu MiB",
                       run->lab->result->point_count, lr_divide_up(held, MIB));
    }
    run->workers = lr_worker_count(
        run->callers, lr_min(run->lab->result->experiments, limit / (held + for_a_scan)));
    run->each = (lr_resources){.threads = lr_worker_count(run->callers, SIZE_MAX) / run->workers,
                               .memory = limit / run->workers - held,
                               .user = run};
    return LR_OK;
}

/* Let k disjoint subsets fit in the set, and an outcome have the variance v. The mean over all
 * subsets has a variance u <= v/k (Hoeffding, "A Class of Statistics with Asymptotically Normal
 * Distribution"), and the mean over n random ones has u + (v - u)/n. */
static double effective_experiments(const lr_comparison *result, size_t traces)
{
    double n = (double)result->experiments;
    if (result->sampling != LR_RESAMPLED) {
        return n;
    }
    size_t k = result->traces / traces;
    return n * (double)k / (n + (double)k - 1);
}

/* Wilson's interval. An outcome between 0 and 1, as from a tie or a mean over subkeys, varies less
 * than one that is 0 or 1, so the interval is only wider than it need be. */
static lr_success with_interval(double rate, double n)
{
    const double z = 1.959963984540054;
    double pull = z * z / n;
    double centre = (rate + pull / 2) / (1 + pull);
    double radius = sqrt(pull * (rate * (1 - rate) + pull / 4)) / (1 + pull);
    return (lr_success){rate, rate > 0 ? fmax(centre - radius, 0) : 0,
                        rate < 1 ? fmin(centre + radius, 1) : 1};
}

static double mean(lr_exact_sum sum, size_t count)
{
    return (double)sum / LR_EXACT_UNIT / (double)count;
}

static lr_compare_point sum_up(const lab_run *run, size_t cell, size_t traces)
{
    const lr_comparison *result = run->lab->result;
    lr_tally all = {0};
    for (size_t worker = 0; worker < run->workers; worker++) {
        const lr_tally *own = &run->tallies[worker * cells_of(result) + cell];
        all.successes += own->successes;
        all.ranks += own->ranks;
        all.key_successes += own->key_successes;
        all.log2_lower += own->log2_lower;
        all.log2_upper += own->log2_upper;
        all.log2_best_case += own->log2_best_case;
    }
    size_t count = result->experiments;
    double effective = effective_experiments(result, traces);
    return (lr_compare_point){
        .traces = traces,
        .effective_experiments = effective,
        .success = with_interval(mean(all.successes, count * result->subkeys), effective),
        .guessing_entropy = mean(all.ranks, count * result->subkeys),
        .key_success = with_interval(mean(all.key_successes, count), effective),
        .key_rank = {.log2_lower = mean(all.log2_lower, count),
                     .log2_upper = mean(all.log2_upper, count),
                     .log2_best_case = mean(all.log2_best_case, count)},
    };
}

static lr_status plan(lr_lab *lab, const lr_resources *resources, lr_error *error)
{
    lr_comparison *result = lab->result;
    result->subkeys = lab->target->info.subkeys;
    result->guesses = lab->target->info.guesses;
    result->has_full_key = result->sampling != LR_SIMULATED || result->subkeys > 1;
    lr_experiment first;
    lr_status status = open_experiment(lab, 0, resources, &first, error);
    if (status == LR_OK) {
        status = lr_lab_plan(lab, first.selection, error);
    }
    close_experiment(&first);
    return status;
}

/* Experiments run side by side, so their buffers have to be counted together. */
static lr_status reserve_blas(const lr_lab *lab, lr_resources *resources, lr_error *error)
{
    const lr_choice *choice = &lab->passes[0].choice;
    for (size_t i = 0; i < choice->count; i++) {
        if (choice->items[i]->score) {
            return lr_blas_reserve(resources, error);
        }
    }
    return LR_OK;
}

lr_status lr_lab_run(lr_lab *lab, const lr_resources *resources, lr_error *error)
{
    lr_comparison *result = lab->result;
    lr_resources allowed = lr_copy_resources(resources);
    lab_run run = {.lab = lab, .callers = &allowed};
    LR_TRY(plan(lab, resources, error));
    LR_TRY(reserve_blas(lab, &allowed, error));
    LR_TRY(share_resources(&run, error));
    run.tallies = lr_allocate_zeroed(run.workers * cells_of(result), sizeof *run.tallies);
    if (!run.tallies) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_resources outer = {.threads = run.workers, .interrupted = ask_caller, .user = &run};
    lr_status status = lr_parallel(&outer, result->experiments, run_experiment, &run, error);
    for (size_t cell = 0; cell < cells_of(result); cell++) {
        size_t point = cell % result->point_count;
        result->curves[cell / result->point_count].points[point] =
            sum_up(&run, cell, lab->options->points[point]);
    }
    free(run.tallies);
    return status;
}

/* The strength is the best curve's log2 guessing entropy, negated and summed over the points. The
 * evidence is that of the ranks at the last point, of as many experiments as are independent. */
lr_outcome lr_comparison_outcome(const lr_comparison *result)
{
    lr_outcome outcome = {0};
    for (size_t point = 0; point < result->point_count; point++) {
        double least = INFINITY;
        for (size_t i = 0; i < result->curve_count; i++) {
            least = fmin(least, result->curves[i].points[point].guessing_entropy);
        }
        outcome.strength -= log2(least);
    }
    double key_bits = (double)result->subkeys * log2((double)result->guesses);
    for (size_t i = 0; i < result->curve_count; i++) {
        const lr_compare_point *last = &result->curves[i].points[result->point_count - 1];
        size_t count = lr_max(1, (size_t)last->effective_experiments);
        double gained = (double)count * (key_bits - last->key_rank.log2_upper);
        outcome.evidence = fmax(outcome.evidence, lr_combined_evidence(gained, count));
    }
    outcome.evidence -= log2((double)result->curve_count);
    outcome.conclusive = outcome.strength >= 0;
    return outcome;
}
