#include "stages/dead.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROBED_SAMPLES = 64,
    PILOT_ROWS = UINT8_MAX,
    SURPRISE_BITS = 64,
    NOISY_RANK = 32,
    SKETCH = 67, /* a prime, so that a clock's period does not fold onto itself */
};

static lr_status note_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    (void)error;
    lr_watch_note_rows(user, chunk, first_row);
    return LR_OK;
}

static lr_status read_unknown(lr_watch *self, lr_range columns, const lr_resources *resources,
                              lr_error *error)
{
    size_t before = self->screen.rows.begin;
    lr_range own = lr_team_share(resources, (lr_range){0, lr_range_length(self->screen.rows)});
    size_t step = lr_chunk_rows(self->screen.traces, lr_range_length(columns));
    for (size_t row = own.begin; row < own.end; row += step) {
        size_t length = lr_min(step, own.end - row);
        const uint8_t *first = memchr(self->states + row, LR_ROW_UNKNOWN, length);
        const uint8_t *last = memrchr(self->states + row, LR_ROW_UNKNOWN, length);
        if (first) {
            lr_range rows = {before + (size_t)(first - self->states),
                             before + (size_t)(last - self->states) + 1};
            LR_TRY(lr_read_chunks(self->screen.traces, rows, columns, step, resources, note_chunk,
                                  self, error));
        }
    }
    return LR_OK;
}

/* What the first traces that vary are like. */
typedef struct {
    size_t rows, rank;
    double *values;
    uint8_t *repeats; /* for each sample: in how many of them it equals the one before */
    double origin[SKETCH], basis[NOISY_RANK + 1][SKETCH];
} pilot;

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < SKETCH; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* Gram-Schmidt on the traces' differences from the first. Folding can only lower the rank. */
static void extend_basis(pilot *self, const double *folded)
{
    double *rest = self->basis[self->rank];
    for (size_t i = 0; i < SKETCH; i++) {
        rest[i] = folded[i] - self->origin[i];
    }
    double whole = dot(rest, rest);
    for (size_t axis = 0; axis < self->rank; axis++) {
        const double *along = self->basis[axis];
        double share = dot(rest, along) / dot(along, along);
        for (size_t i = 0; i < SKETCH; i++) {
            rest[i] -= share * along[i];
        }
    }
    /* Less than this may be the rounding of float32. */
    self->rank += self->rank < NOISY_RANK && dot(rest, rest) > 1e-10 * whole;
}

static lr_status add_to_pilot(void *user, lr_matrix trace, size_t row, lr_error *error)
{
    (void)row;
    (void)error;
    pilot *self = user;
    double folded[SKETCH] = {0};
    lr_to_doubles(trace.data, trace.type, trace.columns, self->values);
    for (size_t i = 0; i < trace.columns; i++) {
        folded[i % SKETCH] += isfinite(self->values[i]) ? self->values[i] : 0;
        self->repeats[i] += i > 0 && self->values[i] == self->values[i - 1];
    }
    if (self->rows++ == 0) {
        memcpy(self->origin, folded, sizeof folded);
    }
    extend_basis(self, folded);
    return LR_OK;
}

/* The odds against a constant row multiply over the samples only if these vary independently, as
 * with noise. A few noiseless leaks, however many samples they shape, give a low rank. */
static bool rules_out_constants(const pilot *self, size_t samples)
{
    double bits = 0;
    for (size_t i = 1; i < samples; i++) {
        bits += log2((double)(self->rows + 1) / (self->repeats[i] + 1));
    }
    size_t needed = lr_min(NOISY_RANK, lr_min(samples, self->rows) * 3 / 4);
    return bits >= SURPRISE_BITS && self->rank >= lr_max(needed, 2);
}

static lr_status judge_pilot(const lr_watch *watch, const lr_resources *resources, bool *noisy,
                             lr_error *error)
{
    size_t samples = watch->source.columns;
    pilot self = {.values = lr_allocate(samples, sizeof *self.values),
                  .repeats = lr_allocate_zeroed(samples, 1)};
    lr_status status = self.values && self.repeats ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = watch->screen.rows.begin;
         row < watch->screen.rows.end && self.rows < PILOT_ROWS && status == LR_OK; row++) {
        if (watch->states[row - watch->screen.rows.begin] == LR_ROW_VARIES) {
            status =
                lr_read_chunks(watch->screen.traces, (lr_range){row, row + 1},
                               (lr_range){0, samples}, 1, resources, add_to_pilot, &self, error);
        }
    }
    *noisy = status == LR_OK && rules_out_constants(&self, samples);
    free(self.values);
    free(self.repeats);
    return status;
}

lr_status lr_watch_finds_noise(const lr_watch *watch, const lr_resources *resources, bool *noisy,
                               lr_error *error)
{
    if (lr_team_leads(resources)) {
        LR_TRY(judge_pilot(watch, resources, noisy, error));
    }
    return lr_team_broadcast(resources, noisy, sizeof *noisy, error);
}

lr_status lr_watch_settle(lr_watch *watch, const lr_resources *resources, bool *dead,
                          lr_error *error)
{
    const lr_source *inner = watch->screen.traces;
    *dead = false;
    size_t count = lr_range_length(watch->screen.rows);
    LR_TRY(lr_team_unite(resources, watch->states, count, error));
    size_t probed = lr_min(inner->columns, PROBED_SAMPLES), first = (inner->columns - probed) / 2;
    LR_TRY(read_unknown(watch, (lr_range){first, first + probed}, resources, error));
    LR_TRY(read_unknown(watch, (lr_range){0, inner->columns}, resources, error));
    LR_TRY(lr_team_unite(resources, watch->states, count, error));
    return memchr(watch->states, LR_ROW_CONSTANT, count)
               ? lr_watch_finds_noise(watch, resources, dead, error)
               : LR_OK;
}
