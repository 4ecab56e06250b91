#include "attacks/mia/offer.h"

#include "attacks/distinguisher.h"
#include "attacks/peaks.h"
#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

typedef struct {
    size_t index, layers; /* the first counts in the block */
    int64_t bin_terms;    /* sum T(bin's size) */
    double *bias_by_size, least_bias;
    lr_discrete *discrete; /* NULL unless it is */
    double *factors;       /* then those of the subkey in hand, or their ceilings until scored */
} open_sample;

static inline __attribute__((always_inline)) void add_terms(const lr_nlogn *nlogn, size_t window,
                                                            bool all_in_table,
                                                            const lr_bin_counts *rows, size_t count,
                                                            int64_t *totals, size_t stride)
{
    const int64_t *table = nlogn->table;
    for (size_t row = 0; row < count; row++) {
        const uint32_t *bins = rows[row].lane;
        int64_t sums[2] = {0};
        uint32_t cell = 0;
#pragma GCC unroll 19
        for (size_t last = 0; last < LR_LAYER_BINS + window - 1; last++) {
            cell += (last < LR_LAYER_BINS ? bins[last] : 0) -
                    (last >= window ? bins[last - window] : 0);
            sums[last % 2] += all_in_table ? table[cell] : lr_nlogn_of(nlogn, cell);
        }
        totals[row * stride] += sums[0] + sums[1];
    }
}

#define DEFINE_VISITOR(name, window, all_in_table)                                          \
    static void name(void *nlogn, const lr_bin_counts *rows, size_t count, int64_t *totals, \
                     size_t stride)                                                         \
    {                                                                                       \
        add_terms(nlogn, window, all_in_table, rows, count, totals, stride);                \
    }

DEFINE_VISITOR(add_bins, 1, true)
DEFINE_VISITOR(add_large_bins, 1, false)
DEFINE_VISITOR(add_windows, LR_AUTO_GRIDS, true)
DEFINE_VISITOR(add_large_windows, LR_AUTO_GRIDS, false)

/* Adds the sum of T over the cells of each row. */
static lr_cell_visitor *adder_of_terms(const lr_mia_scoring *job)
{
    lr_cell_visitor *const visitors[2][2] = {{add_large_bins, add_bins},
                                             {add_large_windows, add_windows}};
    return visitors[job->automatic][job->counts->base.traces < job->nlogn.size];
}

static size_t layers_of(const lr_mia_scoring *job, size_t sample)
{
    const lr_value_index *values =
        &job->counts->strips[sample / LR_WORDS].values[sample % LR_WORDS];
    return job->counts->edge_layers ? job->counts->edge_layers
                                    : lr_divide_up(values->count, LR_LAYER_BINS);
}

static void start_sample(lr_mia_scoring *job, const lr_mia_workspace *space, size_t index,
                         size_t place, open_sample *sample)
{
    *sample = (open_sample){.index = index, .layers = layers_of(job, index)};
    lr_bin_counts sizes = {0};
    for (size_t layer = 0; layer < sample->layers; layer++) {
        lr_cells_bin_sizes(&job->cells, index, layer, &sizes);
        (job->automatic ? add_large_windows : add_large_bins)(&job->nlogn, &sizes, 1,
                                                              &sample->bin_terms, 0);
    }
    if (!job->automatic) {
        return;
    }
    size_t windows[LR_MOST_WINDOWS];
    lr_window_sizes(&sizes, LR_AUTO_GRIDS, windows);
    sample->bias_by_size = space->bias_by_size + place * job->bias.distinct_sizes;
    lr_mia_bias_for_bins(&job->bias, windows, LR_MOST_WINDOWS, sample->bias_by_size);
    sample->least_bias = lr_mia_least_bias(&job->bias, sample->bias_by_size) / LR_AUTO_GRIDS;
    if (lr_is_discrete(job->counts, index)) {
        sample->discrete = space->discrete[place];
        sample->factors = space->factors + place * job->cells.guesses;
        lr_discrete_start(sample->discrete, index);
    }
}

static double bias_of(const lr_mia_scoring *job, const open_sample *sample, size_t at)
{
    double sum = 0;
    for (size_t level = 0; job->automatic && level < job->cells.levels; level++) {
        sum += sample->bias_by_size[job->bias.size_number[at * job->cells.levels + level]];
    }
    return sum / LR_AUTO_GRIDS;
}

static double in_bits(const lr_mia_scoring *job, double information)
{
    return information / ((double)job->counts->base.traces * M_LN2);
}

/* The sum of two likelihoods is at most twice the larger, which mostly rules it out. */
static bool may_beat(const open_sample *sample, size_t guess, double score, double peak)
{
    return sample->factors ? score + M_LN2 >= peak || sample->factors[guess] + M_LN2 >= peak
                           : score >= peak;
}

static void offer_guess(const lr_mia_scoring *job, const open_sample *sample, size_t subkey,
                        size_t guess, int64_t cell_terms, lr_scores *peaks)
{
    size_t at = subkey * peaks->guesses + guess;
    size_t position = job->counts->base.first_sample + sample->index;
    double information =
        (double)(cell_terms - sample->bin_terms + job->level_terms[at]) * job->unit;
    if (peaks->timeline.marked) {
        lr_peaks_note(peaks, subkey, guess, position, in_bits(job, information));
    }
    if (may_beat(sample, guess, information - sample->least_bias, peaks->log_likelihood[at])) {
        double score = information - bias_of(job, sample, at);
        score = sample->factors ? lr_log_sum_exp(score, sample->factors[guess]) : score;
        lr_peaks_offer(peaks, at, score, information, position);
    }
}

static bool offer_all_guesses(lr_mia_scoring *job, const open_sample *sample, size_t subkey,
                              lr_scores *peaks)
{
    int64_t totals[LR_MAX_TABLE_SIDE];
    if (sample->discrete && !lr_discrete_factors(sample->discrete, subkey, sample->factors)) {
        return false;
    }
    memset(totals, 0, peaks->guesses * sizeof *totals);
    for (size_t layer = 0; layer < sample->layers; layer++) {
        if (!lr_cells_visit(&job->cells, sample->index, layer, subkey, adder_of_terms(job),
                            &job->nlogn, totals)) {
            return false;
        }
    }
    for (size_t guess = 0; guess < peaks->guesses; guess++) {
        offer_guess(job, sample, subkey, guess, totals[guess], peaks);
    }
    return true;
}

/* One subkey at a task's samples, under ceilings. */
typedef struct {
    lr_mia_scoring *job;
    lr_scores *peaks;
    const open_sample *samples;
    size_t count, subkey;
    lr_bin_counts *by_input;                     /* (samples, inputs) */
    float ceilings[LR_MIA_TASK][LR_MAX_GUESSES]; /* minus infinity once scored */
} sieve;

static void offer_one_guess(sieve *self, size_t i, size_t guess)
{
    lr_mia_scoring *job = self->job;
    lr_bin_counts rows[LR_MAX_INPUTS];
    int64_t total = 0;
    lr_ceilings_cells(&job->ceilings, self->subkey, self->by_input + i * job->cells.guesses, guess,
                      rows);
    adder_of_terms(job)(&job->nlogn, rows, job->cells.levels, &total, 0);
    const open_sample *sample = &self->samples[i];
    if (sample->discrete) {
        sample->factors[guess] =
            lr_discrete_factor(sample->discrete, &job->ceilings, self->subkey, guess);
    }
    offer_guess(job, sample, self->subkey, guess, total, self->peaks);
    self->ceilings[i][guess] = -INFINITY;
}

static bool is_open(const sieve *self, size_t i, size_t guess)
{
    const open_sample *sample = &self->samples[i];
    size_t at = self->subkey * self->peaks->guesses + guess;
    double ceiling = self->ceilings[i][guess], peak = self->peaks->log_likelihood[at];
    return ceiling > -INFINITY && may_beat(sample, guess, ceiling - sample->least_bias, peak) &&
           may_beat(sample, guess, ceiling - bias_of(self->job, sample, at), peak);
}

/* No score at that sample exceeds it. */
static inline double hope_of(const sieve *self, size_t i, size_t guess)
{
    const open_sample *sample = &self->samples[i];
    double score = self->ceilings[i][guess] - sample->least_bias;
    if (!sample->factors) {
        return score;
    }
    return (sample->factors[guess] > score ? sample->factors[guess] : score) + M_LN2;
}

/* Scores each guess where it promises most, which raises its peak past most other samples. Lists
 * the guesses that may be open at any sample, and returns how many there are. */
static size_t offer_likeliest(sieve *self, size_t *live)
{
    size_t guesses = self->peaks->guesses, count = 0;
    double highest[LR_MAX_GUESSES];
    for (size_t guess = 0; guess < guesses; guess++) {
        highest[guess] = -INFINITY;
    }
    for (size_t i = 0; i < self->count; i++) {
        for (size_t guess = 0; guess < guesses; guess++) {
            double hope = hope_of(self, i, guess);
            highest[guess] = hope > highest[guess] ? hope : highest[guess];
        }
    }
    for (size_t guess = 0; guess < guesses; guess++) {
        if (highest[guess] >= self->peaks->log_likelihood[self->subkey * guesses + guess]) {
            size_t i = 0;
            while (i + 1 < self->count && hope_of(self, i, guess) < highest[guess]) {
                i++;
            }
            if (self->count > 1 && is_open(self, i, guess)) {
                offer_one_guess(self, i, guess);
            }
            live[count++] = guess;
        }
    }
    return count;
}

/* Scores the marked guess and the likeliest other. Lists the rest that may still show in the
 * timeline, and returns how many there are. */
static size_t start_timeline(sieve *self, size_t i, size_t *open)
{
    const lr_timeline *timeline = &self->peaks->timeline;
    const float *ceilings = self->ceilings[i];
    size_t guesses = self->peaks->guesses, highest = 0, count = 0;
    if (timeline->marked_guess[self->subkey] < guesses) {
        offer_one_guess(self, i, timeline->marked_guess[self->subkey]);
    }
    float top = ceilings[0];
    for (size_t guess = 1; guess < guesses; guess++) {
        highest = ceilings[guess] > top ? guess : highest;
        top = ceilings[guess] > top ? ceilings[guess] : top;
    }
    offer_one_guess(self, i, highest);
    size_t position = self->job->counts->base.first_sample + self->samples[i].index;
    double shown =
        timeline->others[lr_timeline_at(timeline, self->subkey, position)] / in_bits(self->job, 1);
    for (size_t guess = 0; guess < guesses; guess++) {
        if (ceilings[guess] > shown) {
            open[count++] = guess;
        }
    }
    return count;
}

static bool offer_open_guesses(sieve *self)
{
    lr_mia_scoring *job = self->job;
    size_t guesses = self->peaks->guesses, live[LR_MAX_GUESSES], open[2 * LR_MAX_GUESSES];
    for (size_t i = 0; i < self->count; i++) {
        lr_bin_counts *by_input = self->by_input + i * guesses;
        if (i % LR_UNSLICED == 0) {
            lr_counts_unslice(job->counts, &job->cells.kernels, self->samples[i].index,
                              self->count == 1 ? 1 : LR_UNSLICED, 0, self->subkey, by_input);
        }
        const open_sample *sample = &self->samples[i];
        if (!lr_ceilings_of(&job->ceilings, self->subkey, by_input, self->ceilings[i]) ||
            (sample->discrete && !lr_discrete_ceilings(sample->discrete, &job->ceilings,
                                                       self->subkey, sample->factors))) {
            return false;
        }
    }
    size_t live_count = offer_likeliest(self, live);
    bool sound = true;
    for (size_t i = 0; i < self->count && sound; i++) {
        size_t count = self->peaks->timeline.marked ? start_timeline(self, i, open) : 0;
        for (size_t j = 0; j < live_count; j++) {
            open[count] = live[j];
            count += is_open(self, i, live[j]);
        }
        if (count > guesses / 4) { /* a guess by itself takes about four times as long */
            sound = offer_all_guesses(job, &self->samples[i], self->subkey, self->peaks);
        } else {
            while (count > 0) {
                offer_one_guess(self, i, open[--count]);
            }
        }
    }
    return sound;
}

/* The samples share cache lines, so each subkey's counts are fetched once for all of them. */
static bool offer_together(lr_mia_scoring *job, const lr_mia_workspace *space, size_t first,
                           size_t count, lr_scores *peaks)
{
    open_sample samples[LR_MIA_TASK] = {0};
    for (size_t i = 0; i < count; i++) {
        start_sample(job, space, first + i, i, &samples[i]);
    }
    sieve own = {job, peaks, samples, count, .by_input = space->by_input};
    bool sound = true;
    for (; own.subkey < peaks->subkeys && sound; own.subkey++) {
        if (own.by_input) {
            sound = offer_open_guesses(&own);
        }
        for (size_t i = 0; !own.by_input && i < count && sound; i++) {
            sound = offer_all_guesses(job, &samples[i], own.subkey, peaks);
        }
    }
    return sound;
}

/* Where a worker has the tables for only one discrete sample, those go one by one. */
lr_status lr_mia_offer_samples(void *shared, size_t index, unsigned worker, lr_scores *peaks,
                               lr_error *error)
{
    lr_mia_scoring *job = shared;
    size_t first = index * LR_MIA_TASK,
           end = lr_min(first + LR_MIA_TASK, job->counts->base.samples);
    size_t count = end - first;
    for (size_t sample = first;
         sample < end && job->automatic && !job->workspaces[worker].discrete[1]; sample++) {
        count = lr_is_discrete(job->counts, sample) ? 1 : count;
    }
    for (; first < end; first += count) {
        if (!offer_together(job, &job->workspaces[worker], first, count, peaks)) {
            return LR_DAMAGED_STATE(error);
        }
    }
    return LR_OK;
}
