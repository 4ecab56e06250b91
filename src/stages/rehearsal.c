#include "stages/rehearsal.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* A scatter below this passes: it is one probe in 8 that moves by one sample. */
#define HARMLESS (M_LN2 / 8)
/* Of the scatter. A window of noise typically gives 0.7, and one that aligns well next to 0. */
#define MOST_BY_NOISE 0.125
/* Beside a real pattern, random delays or other work pass for noise. So there it is turned down to
 * this many times that in the window. */
#define LOUDEST_NOISE 1.25

/* A source of the rebuilt probes. */
typedef struct {
    lr_source source;
    lr_source *traces;
    size_t rows[LR_MOST_PROBES];
    int32_t shifts[LR_MOST_PROBES];
    lr_range span;   /* the columns that are searched, and a window more on each side */
    lr_range window; /* counted within the span, as the arrays are */
    bool unique;
    double *mean, *counts, *values;
} stage;

static bool is_kept(const lr_probes *probes, size_t i)
{
    return isfinite(probes->z[i]) && probes->z[i] >= probes->norm.least;
}

/* The mean of log(1 + distance from the median shift), in which both a few probes that move far
 * and many that move a little count. */
static double scatter_of(const lr_probes *probes)
{
    float shifts[LR_MOST_PROBES];
    size_t count = 0;
    for (size_t i = 0; i < probes->count; i++) {
        if (is_kept(probes, i)) {
            shifts[count++] = (float)probes->shifts[i];
        }
    }
    double median = count ? lr_median_of(shifts, count) : 0, scatter = 0;
    for (size_t i = 0; i < count; i++) {
        scatter += log1p(fabs(shifts[i] - median)) / (double)count;
    }
    return scatter;
}

typedef struct {
    double mean, deviation;
} level;

static size_t wrap(size_t index, size_t size)
{
    return index < size ? index : index - size;
}

/* Of the finite values in `part`, which wraps around at `size`. */
static level level_of(const double *values, size_t size, lr_range part)
{
    double mean = 0, squares = 0, count = 0;
    for (size_t i = part.begin; i < part.end; i++) {
        double value = values[wrap(i, size)], step = value - mean;
        if (isfinite(value)) {
            mean += step / ++count;
            squares += step * (value - mean);
        }
    }
    return (level){mean, sqrt(squares / fmax(count, 1))};
}

static lr_status copy_row(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)first_row;
    (void)error;
    lr_to_doubles(chunk.data, chunk.type, chunk.columns, user);
    return LR_OK;
}

/* Into `values`: shifted, without its gain and offset, and NaN where it has no sample. */
static lr_status read_aligned(const stage *self, size_t probe, lr_error *error)
{
    size_t size = lr_range_length(self->span), row = self->rows[probe];
    ptrdiff_t first = (ptrdiff_t)self->span.begin + self->shifts[probe];
    size_t missing = first < 0 ? (size_t)-first : 0, begin = first < 0 ? 0 : (size_t)first;
    lr_range columns = {begin, lr_min(begin + size - missing, self->traces->columns)};
    for (size_t i = 0; i < size; i++) {
        self->values[i] = NAN;
    }
    LR_TRY(lr_read_chunks(self->traces, (lr_range){row, row + 1}, columns, 1, NULL, copy_row,
                          self->values + missing, error));
    level own = level_of(self->values, size, self->window);
    for (size_t i = 0; i < size; i++) {
        self->values[i] = (self->values[i] - own.mean) / own.deviation;
    }
    return LR_OK;
}

static lr_status find_mean(const stage *self, lr_error *error)
{
    for (size_t probe = 0; probe < self->source.rows; probe++) {
        LR_TRY(read_aligned(self, probe, error));
        for (size_t i = 0; i < lr_range_length(self->span); i++) {
            if (isfinite(self->values[i])) {
                self->mean[i] += (self->values[i] - self->mean[i]) / ++self->counts[i];
            }
        }
    }
    return LR_OK;
}

/* The noise must come from elsewhere: the shift was chosen to suit that in the window. */
static lr_status read_rebuilt(lr_source *source, lr_range rows, lr_range columns, void *out,
                              lr_error *error)
{
    const stage *self = (const stage *)source;
    size_t size = lr_range_length(self->span);
    size_t away = lr_min(lr_range_length(self->window), size / 2);
    lr_range beside = {self->window.begin + away, self->window.end + away};
    double *noise = self->values, *next = out;
    for (size_t probe = rows.begin; probe < rows.end; probe++) {
        LR_TRY(read_aligned(self, probe, error));
        for (size_t i = 0; i < size; i++) {
            noise[i] -= self->mean[i];
        }
        level lent = level_of(noise, size, beside);
        double loudest = LOUDEST_NOISE * level_of(noise, size, self->window).deviation;
        double gain = self->unique && lent.deviation > loudest ? loudest / lent.deviation : 1;
        for (size_t i = columns.begin - self->span.begin; i < columns.end - self->span.begin; i++) {
            double value = noise[wrap(i + away, size)] - lent.mean;
            *next++ = self->mean[i] + (isfinite(value) ? gain * value : 0);
        }
    }
    return LR_OK;
}

static stage set_stage(const lr_alignment *job, const lr_probes *probes)
{
    lr_range window = job->reference->window;
    size_t side = lr_size_add(probes->reach, lr_range_length(window));
    size_t before = lr_min(side, window.begin);
    size_t after = lr_min(side, job->traces->columns - window.end);
    stage self = {{job->traces->name, LR_F64, 0, job->traces->columns, .read = read_rebuilt},
                  job->traces,
                  .span = {window.begin - before, window.end + after},
                  .window = {before, before + lr_range_length(window)}};
    for (size_t i = 0; i < probes->count; i++) {
        if (is_kept(probes, i)) {
            self.rows[self.source.rows] = probes->rows[i];
            self.shifts[self.source.rows++] = probes->shifts[i];
        }
    }
    return self;
}

lr_status lr_rehearse(const lr_alignment *job, const lr_probes *probes, bool unique, bool *by_noise,
                      lr_error *error)
{
    *by_noise = false;
    double scatter = scatter_of(probes);
    if (scatter < HARMLESS) {
        return LR_OK;
    }
    stage self = set_stage(job, probes);
    self.unique = unique;
    size_t size = lr_range_length(self.span);
    self.mean = lr_allocate_zeroed(size, 3 * sizeof(double));
    if (!self.mean) {
        return LR_OUT_OF_MEMORY(error);
    }
    self.counts = self.mean + size;
    self.values = self.counts + size;
    lr_alignment rebuilt = {&self.source, {0, self.source.rows}, job->reference, job->resources};
    lr_probes again;
    lr_status status = find_mean(&self, error);
    if (status == LR_OK) {
        status = lr_align_probes(&rebuilt, probes->reach, NULL, &again, error);
    }
    *by_noise = status == LR_OK && scatter_of(&again) > MOST_BY_NOISE * scatter;
    free(self.mean);
    return status;
}
