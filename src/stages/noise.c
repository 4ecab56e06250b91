#include "stages/noise.h"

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
    PILOT_ROWS = UINT8_MAX,
    SURPRISE_BITS = 64, /* the odds against a constant trace; a set has at most 2^32 */
    NOISY_RANK = 32,    /* twice what the noiseless leaks of 16 subkeys span */
    SKETCH = 67, /* traces are folded to this length: a prime, so that a clock's period does not
                    fold onto itself */
};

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

static lr_status judge_pilot(const lr_screen *screen, const lr_resources *resources, bool *noisy,
                             lr_error *error)
{
    size_t samples = screen->traces->columns;
    pilot self = {.values = lr_allocate(samples, sizeof *self.values),
                  .repeats = lr_allocate_zeroed(samples, 1)};
    lr_status status = self.values && self.repeats ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t row = screen->rows.begin;
         row < screen->rows.end && self.rows < PILOT_ROWS && status == LR_OK; row++) {
        if (screen->states[row - screen->rows.begin] == LR_ROW_SOUND) {
            status =
                lr_read_chunks(screen->traces, (lr_range){row, row + 1}, (lr_range){0, samples}, 1,
                               resources, add_to_pilot, &self, error);
        }
    }
    *noisy = status == LR_OK && rules_out_constants(&self, samples);
    free(self.values);
    free(self.repeats);
    return status;
}

lr_status lr_traces_are_noisy(const lr_screen *screen, const lr_resources *resources, bool *noisy,
                              lr_error *error)
{
    if (lr_team_leads(resources)) {
        LR_TRY(judge_pilot(screen, resources, noisy, error));
    }
    return lr_team_broadcast(resources, noisy, sizeof *noisy, error);
}
