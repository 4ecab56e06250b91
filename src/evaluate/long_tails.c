/* Without a leak, a class of n traces is n draws from its sample's values. It reaches a mean m with
 * odds of about exp(-n I(m)), where I is Cramér's rate function of those values. Twice the sum of
 * the exponents is the sum of squares between the classes, in variances, if the values are normal,
 * and takes its place if not. A glitch then counts by the odds of its class, and not by its size,
 * while many that follow the classes still show a leak. */
#include "evaluate/long_tails.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "signal/chunks.h"
#include "signal/signal.h"
#include "stats/chance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CLASSES = UINT8_MAX + 1,
    STEPS = 4, /* to an octave, for bins and tilts alike */
    NEAREST = -8,
    FURTHEST = 16, /* the bins' octaves; no value lies beyond sqrt(LR_MAX_TRACES) */
    BINS = 2 * STEPS * (FURTHEST - NEAREST),
    LEAST_TILT = -14, /* an octave too */
    TILTS = 2 * STEPS * 32,
    LEAST_KURTOSIS = 4, /* of long tails; normal noise has 3 */
    MILD_REACH = 6,     /* in ceilings: one value of 13 deviations, alone in its class */
    MOST_ROWS = 1024,
    MOST_SUSPECTS = 256, /* in one reading */
};

typedef struct {
    double count, sum, squares;
} bin;

/* Its values are in deviations from its mean. */
typedef struct {
    size_t index; /* among the samples in use */
    size_t peers;
    double mean, scale, fourth_powers;
    bin bins[BINS];
    double sums[LR_MAX_SUBKEYS][CLASSES];
} suspect;

typedef struct {
    lr_snr_result *result;
    lr_source *classes;
    suspect *suspects;
    size_t count;
    bool lowered;
    double sizes[LR_MAX_SUBKEYS][CLASSES];
} review;

static double *ratio_at(const lr_snr_result *result, size_t subkey, size_t index)
{
    return result->mean + (1 + subkey) * lr_range_length(result->samples) + index;
}

/* Marks the subkeys whose leak mild glitches could give. */
static void find_faint(const lr_snr_result *result, bool *faint)
{
    for (size_t i = 0; i < result->subkey_count; i++) {
        const lr_subkey_snr *subkey = &result->subkeys[i];
        faint[i] = *ratio_at(result, i, subkey->peaks[0] - result->samples.begin) <
                   MILD_REACH * subkey->ceiling;
    }
}

static bool is_in_doubt(const lr_attempt *attempt, const lr_snr_result *result, const bool *faint,
                        size_t index)
{
    bool passes = false, faintly = false;
    for (size_t i = 0; i < result->subkey_count; i++) {
        bool above = *ratio_at(result, i, index) > result->subkeys[i].ceiling;
        passes |= above;
        faintly |= above && faint[i];
    }
    return passes && lr_signal_glitches(attempt->signal, attempt->variances, index) >=
                         (faintly ? LR_MILD_GLITCHES : LR_ANY_GLITCHES);
}

static void add_value(suspect *sample, double value, const uint8_t *classes, size_t subkeys)
{
    int octave;
    double fraction = frexp(fmax(fabs(value), ldexp(1, NEAREST)), &octave);
    size_t step = (size_t)(STEPS * (octave - NEAREST - 2 + 2 * fraction));
    bin *own = &sample->bins[lr_min(step, BINS / 2 - 1) * 2 + (value < 0)];
    *own = (bin){own->count + 1, own->sum + value, own->squares + value * value};
    sample->fourth_powers += value * value * value * value;
    for (size_t i = 0; i < subkeys; i++) {
        sample->sums[i][classes[i]] += value;
    }
}

static lr_status add_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    review *self = user;
    size_t subkeys = self->result->subkey_count, size = lr_type_size(chunk.type);
    uint8_t classes[MOST_ROWS * LR_MAX_SUBKEYS];
    LR_TRY(lr_source_read_bytes(self->classes, (lr_range){first_row, first_row + chunk.rows},
                                classes, error));
    for (size_t i = 0; i < chunk.rows * subkeys; i++) {
        self->sizes[i % subkeys][classes[i]]++;
    }
    for (suspect *sample = self->suspects; sample < self->suspects + self->count; sample++) {
        size_t offset = (sample->index - self->suspects->index) * size;
        for (size_t row = 0; row < chunk.rows; row++) {
            double value;
            lr_to_doubles((const char *)lr_matrix_row(chunk, row) + offset, chunk.type, 1, &value);
            add_value(sample, (value - sample->mean) * sample->scale, classes + row * subkeys,
                      subkeys);
        }
    }
    return LR_OK;
}

/* The logarithm of the mean of exp(tilt * value). Each bin is taken as normal, since beside great
 * glitches one bin holds all the sound values. */
static double cumulant(const suspect *sample, double traces, double tilt)
{
    double greatest = -INFINITY, sum = 0;
    for (const bin *own = sample->bins; own < sample->bins + BINS; own++) {
        if (own->count > 0) {
            double mean = own->sum / own->count;
            double variance = fmax(own->squares / own->count - mean * mean, 0);
            double power = tilt * (mean + tilt * variance / 2),
                   lesser = exp(-fabs(power - greatest));
            sum = power > greatest ? sum * lesser + own->count : sum + own->count * lesser;
            greatest = fmax(greatest, power);
        }
    }
    return greatest + log(sum / traces);
}

typedef struct {
    double tilts[TILTS], cumulants[TILTS];
} tails;

/* The classes may show a leak together, or one alone: that of a rare value, say. */
static void judge_ratio(review *self, const suspect *sample, const tails *own, size_t subkey)
{
    const lr_subkey_snr *levels = &self->result->subkeys[subkey];
    size_t traces = self->result->traces, within = traces - levels->classes;
    size_t tests = sample->peers * self->result->subkey_count;
    double together = 0, alone = 0;
    for (size_t c = 0; c < CLASSES; c++) {
        double size = self->sizes[subkey][c], exponent = 0;
        for (size_t i = 0; i < TILTS && size > 0; i++) {
            exponent =
                fmax(exponent, own->tilts[i] * sample->sums[subkey][c] - size * own->cumulants[i]);
        }
        together += 2 * exponent;
        alone = fmax(alone, 2 * exponent);
    }
    double ratio = together / fmax((double)traces - together, 0);
    if (ratio < levels->chance * lr_chance_f(levels->classes - 1, within, tests) &&
        alone < lr_chance_f(1, traces, tests * levels->classes)) {
        *ratio_at(self->result, subkey, sample->index) = ratio;
        self->lowered = true;
    }
}

static void judge(review *self, const suspect *sample)
{
    double traces = (double)self->result->traces;
    if (sample->fourth_powers < LEAST_KURTOSIS * traces) {
        return;
    }
    tails own;
    for (int i = 0; i < TILTS; i++) {
        own.tilts[i] = (i % 2 ? -1 : 1) * exp2(LEAST_TILT + (double)i / 2 / STEPS);
        own.cumulants[i] = cumulant(sample, traces, own.tilts[i]);
    }
    for (size_t i = 0; i < self->result->subkey_count; i++) {
        if (*ratio_at(self->result, i, sample->index) > self->result->subkeys[i].ceiling) {
            judge_ratio(self, sample, &own, i);
        }
    }
}

/* Those with as great glitches or greater. Only they have a chance to pass this way. */
static size_t count_peers(const lr_attempt *attempt, size_t samples, lr_glitches least)
{
    size_t count = 0;
    for (size_t i = 0; i < samples; i++) {
        count += lr_signal_glitches(attempt->signal, attempt->variances, i) >= least;
    }
    return count;
}

static lr_status judge_suspects(review *self, const lr_signal_view *view,
                                const lr_resources *resources, lr_error *error)
{
    lr_source *traces = view->set.traces;
    lr_range columns = {view->samples.begin + self->suspects->index,
                        view->samples.begin + self->suspects[self->count - 1].index + 1};
    memset(self->sizes, 0, sizeof self->sizes);
    LR_TRY(lr_read_chunks(traces, view->traces, columns,
                          lr_min(MOST_ROWS, lr_chunk_rows(traces, lr_range_length(columns))),
                          resources, add_chunk, self, error));
    for (size_t i = 0; i < self->count; i++) {
        judge(self, &self->suspects[i]);
    }
    self->count = 0;
    return LR_OK;
}

lr_status lr_allow_for_long_tails(const lr_attempt *attempt, lr_source *classes,
                                  const lr_resources *resources, lr_snr_result *result,
                                  bool *lowered, lr_error *error)
{
    const lr_signal_view *view = lr_signal_get(attempt->signal);
    size_t room = lr_min(MOST_SUSPECTS, 1 + lr_memory_limit(resources) / 2 / sizeof(suspect));
    review self = {result, classes, .count = 0};
    bool faint[LR_MAX_SUBKEYS] = {false};
    find_faint(result, faint);
    size_t samples = lr_range_length(view->samples), peers[LR_ANY_GLITCHES + 1] = {0};
    lr_status status = LR_OK;
    for (size_t i = 0; i < samples && status == LR_OK; i++) {
        if (!is_in_doubt(attempt, result, faint, i)) {
            continue;
        }
        self.suspects = self.suspects ? self.suspects : lr_allocate(room, sizeof(suspect));
        if (!self.suspects) {
            return LR_OUT_OF_MEMORY(error);
        }
        lr_glitches kind = lr_signal_glitches(attempt->signal, attempt->variances, i);
        peers[kind] = peers[kind] ? peers[kind] : count_peers(attempt, samples, kind);
        self.suspects[self.count++] =
            (suspect){i, peers[kind], result->mean[i], .scale = 1 / sqrt(attempt->variances[i])};
        status = self.count == room ? judge_suspects(&self, view, resources, error) : LR_OK;
    }
    if (status == LR_OK && self.count) {
        status = judge_suspects(&self, view, resources, error);
    }
    *lowered = self.lowered;
    free(self.suspects);
    return status;
}
