#include "jobs/info/pilot.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/sort.h"
#include "stages/clock.h"
#include "stages/shifts.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TRIALS = 255, FEWEST_TRACES = 16 };

/* Each trial compares a trace with the next one, and with one from anywhere in the set. */
typedef struct {
    size_t samples, count;
    double *values; /* of those three */
    double to_next[MOST_TRIALS], to_any[MOST_TRIALS];
    uint8_t *agreements; /* for each sample, with the one from anywhere */
} trials;

static lr_status load_rows(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)first_row, (void)error;
    for (size_t row = 0; row < chunk.rows; row++) {
        lr_to_doubles(lr_matrix_row(chunk, row), chunk.type, chunk.columns,
                      (double *)user + row * chunk.columns);
    }
    return LR_OK;
}

/* In several sums, so that no addition waits for the one before. */
static double squared_distance(const double *one, const double *other, size_t count)
{
    enum { SUMS = 8 };
    double sums[SUMS] = {0}, total = 0;
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS) {
        for (size_t j = 0; j < SUMS; j++) {
            sums[j] += (one[i + j] - other[i + j]) * (one[i + j] - other[i + j]);
        }
    }
    for (size_t j = 0; j < SUMS; j++) {
        total += sums[j] +
                 (i + j < count ? (one[i + j] - other[i + j]) * (one[i + j] - other[i + j]) : 0);
    }
    return total;
}

/* Copies of a trace say nothing of the noise. */
static void add_trial(trials *self)
{
    const double *own = self->values, *next = own + self->samples, *any = next + self->samples;
    double to_next = squared_distance(own, next, self->samples);
    double to_any = squared_distance(own, any, self->samples);
    if (to_next > 0 && to_any > 0 && isfinite(to_next + to_any)) {
        self->to_next[self->count] = to_next;
        self->to_any[self->count++] = to_any;
        uint8_t *restrict agreements = self->agreements;
        for (size_t i = 0, samples = self->samples; i < samples; i++) {
            agreements[i] += own[i] == any[i];
        }
    }
}

/* Without drift, the next trace is the nearer one in half of the trials. A sign test at 4
 * deviations errs in one set in 30,000. Under a tenth of the noise, drift costs few traces. */
static double drift_of(trials *self)
{
    double lead = 0;
    for (size_t i = 0; i < self->count; i++) {
        lead += (self->to_next[i] < self->to_any[i]) - (self->to_next[i] > self->to_any[i]);
    }
    if (lead <= 4 * sqrt((double)self->count)) {
        return 0;
    }
    double share = 1 - lr_median(self->to_next, self->count) / lr_median(self->to_any, self->count);
    return share >= 0.1 ? share : 0;
}

lr_status lr_compare_neighbours(lr_source *traces, const lr_resources *resources,
                                lr_inspection *found, double *agreement, lr_error *error)
{
    size_t rows = lr_range_length(found->rows), samples = lr_range_length(found->samples);
    size_t count = lr_min(MOST_TRIALS, rows / 2);
    trials self = {samples, .values = lr_allocate(samples, 3 * sizeof(double)),
                   .agreements = lr_allocate_zeroed(samples, 1)};
    lr_status status = self.values && self.agreements ? LR_OK : LR_OUT_OF_MEMORY(error);
    lr_random random = {1};
    for (size_t i = 0; i < count && status == LR_OK; i++) {
        size_t row = found->rows.begin + lr_even_part(rows, count, i).begin;
        size_t any = found->rows.begin + lr_random_below(&random, rows);
        status = lr_read_chunks(traces, (lr_range){row, row + 2}, found->samples, 2, resources,
                                load_rows, self.values, error);
        if (status == LR_OK) {
            status = lr_read_chunks(traces, (lr_range){any, any + 1}, found->samples, 1, resources,
                                    load_rows, self.values + 2 * samples, error);
        }
        if (status == LR_OK) {
            add_trial(&self);
        }
    }
    found->drift = drift_of(&self);
    *agreement = self.count > 0;
    for (size_t i = 0; i < samples && status == LR_OK; i++) {
        *agreement *= (self.agreements[i] + 1.0) / (double)(self.count + 1);
    }
    free(self.values);
    free(self.agreements);
    return status;
}

/* Each pilot trace's shift, or 0 unless that takes a third off its mismatch. A clock alone fits
 * about as well at any whole period. */
static lr_status find_clear_shifts(lr_shift_search job, lr_pilot_shifts *best, lr_error *error)
{
    lr_pilot_shifts unmoved;
    LR_TRY(lr_find_pilot_shifts(&job, best, error));
    job.max_shift = 0;
    LR_TRY(lr_find_pilot_shifts(&job, &unmoved, error));
    for (size_t i = 0; i < best->count; i++) {
        bool clear = isfinite(unmoved.matches[i]) &&
                     1 - best->matches[i] + 1e-4 < (1 - unmoved.matches[i]) * 2 / 3;
        best->shifts[i] = clear ? best->shifts[i] : 0;
    }
    return LR_OK;
}

/* Noise too fits better somewhere, but two windows agree on where, to within a sixteenth of the
 * greatest shift, in only about one trace in 16. Jitter needs one in 3. */
static lr_status measure_at(lr_shift_search job, size_t *jitter, lr_error *error)
{
    lr_pilot_shifts first, second;
    lr_range *window = &job.reference.window;
    LR_TRY(find_clear_shifts(job, &first, error));
    *window = (lr_range){window->end, window->end + lr_range_length(*window)};
    LR_TRY(find_clear_shifts(job, &second, error));
    size_t moved = 0;
    long least = 0, greatest = 0;
    for (size_t i = 0; i < first.count; i++) {
        long shift = first.shifts[i];
        if (shift && second.shifts[i] &&
            (size_t)labs(shift - second.shifts[i]) <= job.max_shift / 16) {
            moved++;
            least = shift < least ? shift : least;
            greatest = shift > greatest ? shift : greatest;
        }
    }
    if (3 * moved >= first.count) {
        *jitter = lr_max(*jitter, (size_t)(greatest - least));
    }
    return LR_OK;
}

lr_status lr_measure_jitter(lr_source *traces, const lr_resources *resources, lr_inspection *found,
                            lr_error *error)
{
    enum { PLACES = 3, SHORTEST = 16, LONGEST = 512, FURTHEST = 2048 };
    size_t samples = lr_range_length(found->samples);
    size_t length = lr_min(samples / (2 * PLACES + 2), LONGEST);
    if (length < SHORTEST || lr_range_length(found->sound) < FEWEST_TRACES) {
        return LR_OK;
    }
    for (size_t place = 1; place <= PLACES; place++) {
        /* Each place has another reference, as one may be faulty. */
        size_t row = found->sound.begin + place * lr_range_length(found->sound) / (PLACES + 1);
        size_t middle = found->samples.begin + place * samples / (PLACES + 1);
        lr_shift_search job = {traces,
                               found->sound,
                               {traces, row, {middle - length, middle}},
                               lr_min(samples / 4, FURTHEST),
                               resources};
        lr_status status = measure_at(job, &found->jitter, error);
        if (status != LR_BAD_INPUT && status != LR_NO_MEMORY) { /* such as a flat window */
            LR_TRY(status);
        }
    }
    return LR_OK;
}

/* A late trigger or a tone also changes the phase from trace to trace, but its cycles are even. */
lr_status lr_measure_clock(const lr_view *recorded, const lr_resources *resources,
                           lr_inspection *found, lr_error *error)
{
    if (lr_range_length(found->rows) < FEWEST_TRACES ||
        lr_warp_check_memory(recorded, resources, NULL) != LR_OK) {
        return LR_OK;
    }
    lr_clock clock = {0};
    LR_TRY(lr_clock_find(recorded, false, &clock, error));
    if (clock.jitter > lr_clock_least_jitter(&clock)) {
        found->clock = (lr_clock_facts){clock.period, clock.jitter, clock.cycles, clock.points};
    }
    return LR_OK;
}
