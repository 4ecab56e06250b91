#include "stats/tails.h"

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/team.h"
#include "stats/chance.h"
#include "targets/target.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The histogram has 8 bins for each doubling of 1 + |z|, on each side. That hides 0.3% of the
     * variance of normal noise. No |z| reaches 2^17, as it is below the root of the traces. */
    BIN_BITS = 3,
    SIDE_BINS = 17 << BIN_BITS,
    /* I(m) is the greatest of t m - ln E e^(t z) over the tilts t. These are 2^-14 to 2^6, at 4 for
     * each doubling, which gives up to 0.8% too little. */
    TILTS = 81,
    TALLY_BYTES = 2 << 20, /* for the suspects of one reading */
    ROWS_AT_ONCE = 512,
    LABELS_AT_ONCE = 32768,
};

/* A count of standardised values, and their sum. */
typedef struct {
    double count, sum;
} cell;

typedef struct {
    cell *bins, *classes;
    size_t class_count;
} tally;

static size_t tally_cells(size_t classes)
{
    return (size_t)2 * SIDE_BINS + classes;
}

static tally tally_at(cell *cells, size_t classes, size_t index)
{
    cell *own = cells + index * tally_cells(classes);
    return (tally){own, own + tally_cells(0), classes};
}

/* A variable of variance 1 whose rarest value has the chance p is sub-Gaussian, with at most this
 * in place of its variance (Kearns and Saul). Every contrast of the classes is such a variable. */
double lr_worst_inflation(double share)
{
    return -1 / (2 * share * log(share));
}

static size_t bin_of(double z)
{
    double size = 1 + fabs(z);
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    size_t bin = (bits >> (52 - BIN_BITS)) - (1023 << BIN_BITS);
    return 2 * lr_min(bin, SIDE_BINS - 1) + (z < 0);
}

typedef struct {
    lr_source *labels;
    const lr_suspect *suspects;
    size_t count, classes;
    cell *cells;
} counting;

static lr_status add_chunk(void *user, lr_matrix chunk, size_t first_row, lr_error *error)
{
    const counting *self = user;
    uint8_t labels[LABELS_AT_ONCE];
    LR_TRY(lr_source_read_bytes(self->labels, (lr_range){first_row, first_row + chunk.rows}, labels,
                                error));
    for (size_t i = 0; i < self->count; i++) {
        const lr_suspect *suspect = &self->suspects[i];
        tally own = tally_at(self->cells, self->classes, i);
        size_t offset = (suspect->sample - self->suspects->sample) * lr_type_size(chunk.type);
        for (size_t row = 0; row < chunk.rows; row++) {
            double z;
            lr_to_doubles((const char *)lr_matrix_row(chunk, row) + offset, chunk.type, 1, &z);
            z = (z - suspect->mean) / suspect->deviation;
            cell *bin = &own.bins[bin_of(z)];
            const uint8_t *label = labels + row * self->labels->columns;
            cell *class =
                &own.classes[self->classes > LR_MAX_INPUTS ? lr_number_at(label, suspect->partition)
                                                           : label[suspect->partition]];
            *bin = (cell){bin->count + 1, bin->sum + z};
            *class = (cell){class->count + 1, class->sum + z};
        }
    }
    return LR_OK;
}

/* Sets rates[c] to I of the mean of each class that lies on this side of 0. */
static void find_rates(const tally *self, double traces, double side, double *rates)
{
    double values[2 * SIDE_BINS], shares[2 * SIDE_BINS], means[LR_MAX_TABLE_SIDE], top = 0;
    size_t count = 0;
    for (const cell *bin = self->bins; bin < self->bins + 2 * SIDE_BINS; bin++) {
        if (bin->count > 0) {
            values[count] = side * bin->sum / bin->count;
            top = fmax(top, values[count]);
            shares[count++] = bin->count / traces;
        }
    }
    for (size_t c = 0; c < self->class_count; c++) {
        means[c] = fmin(side * self->classes[c].sum / fmax(self->classes[c].count, 1), top);
    }
    for (int i = 0; i < TILTS; i++) {
        double tilt = exp2(i / 4.0 - 14), sum = 0;
        for (size_t bin = 0; bin < count; bin++) {
            sum += shares[bin] * exp(tilt * (values[bin] - top));
        }
        double cumulant = tilt * top + log(sum);
        for (size_t c = 0; c < self->class_count; c++) {
            double rate = tilt * means[c] - cumulant;
            rates[c] = rate > rates[c] ? rate : rates[c];
        }
    }
}

/* The variance within classes, as a part of the whole, is never near 0 in normal noise. In coarse
 * noise it is, with a chance of `ties` for each degree of freedom. Normal noise is that unlikely to
 * give v where (v - 1 - ln v) / 2 = -ln ties, so at about ties^2 / 2. This moves 0 there, and
 * leaves a variance near 1 as it is. */
static double allow_for_ties(const tally *self, double traces, double variance)
{
    double ties = 0, lack = fmax(1 - variance, 0);
    for (const cell *bin = self->bins; bin < self->bins + 2 * SIDE_BINS; bin++) {
        ties += bin->count / traces * bin->count / traces;
    }
    return variance + ties * ties / 2 * lack * lack;
}

/* The better of two tests. One is F, with each class's z^2 cut down to 2 n I: so a term has neither
 * a greater mean than under normal noise, nor a longer tail. The other is the bound for the rarest
 * class alone, which finds a leak that lies in a few traces of one class. */
static double evidence_of(const tally *self, size_t traces)
{
    double rates[LR_MAX_TABLE_SIDE], between = 0, rarest = 0;
    memset(rates, 0, self->class_count * sizeof *rates);
    find_rates(self, (double)traces, 1, rates);
    find_rates(self, (double)traces, -1, rates);
    size_t classes = 0;
    for (size_t c = 0; c < self->class_count; c++) {
        cell class = self->classes[c];
        if (class.count > 0) {
            classes++;
            between += fmin(class.sum * class.sum / class.count, 2 * class.count * rates[c]);
            rarest = fmax(rarest, class.count * rates[c]);
        }
    }
    double freedom = (double)(traces - classes), whole = (double)(traces - 1);
    double within = fmax(1 - between / (double)traces, 0) * whole / freedom;
    within = allow_for_ties(self, (double)traces, within);
    double f = (whole / within - freedom) / (double)(classes - 1);
    return fmax(lr_f_evidence(classes - 1, traces - classes, f, 1),
                rarest / M_LN2 - log2(2 * (double)classes));
}

static lr_status weigh_some(lr_selection selection, size_t classes, lr_suspect *suspects,
                            size_t count, cell *cells, const lr_resources *resources,
                            lr_error *error)
{
    lr_range columns = {suspects->sample, suspects[count - 1].sample + 1};
    size_t rows = lr_min(ROWS_AT_ONCE, lr_chunk_rows(selection.traces, lr_range_length(columns)));
    rows = lr_min(rows, LABELS_AT_ONCE / selection.texts->columns);
    size_t bytes = count * tally_cells(classes) * sizeof *cells;
    memset(cells, 0, bytes);
    LR_TRY(lr_read_chunks(selection.traces, lr_team_share(resources, selection.rows), columns, rows,
                          resources, add_chunk,
                          &(counting){selection.texts, suspects, count, classes, cells}, error));
    LR_TRY(lr_team_add(resources, (double *)cells, bytes / sizeof(double), error));
    for (size_t i = 0; i < count; i++) {
        tally own = tally_at(cells, classes, i);
        suspects[i].evidence = evidence_of(&own, lr_range_length(selection.rows));
    }
    return lr_team_broadcast(resources, suspects, count * sizeof *suspects, error);
}

lr_status lr_weigh_suspects(lr_selection selection, size_t classes, lr_suspect *suspects,
                            size_t count, const lr_resources *resources, lr_error *error)
{
    size_t bytes = tally_cells(classes) * sizeof(cell), step = TALLY_BYTES / bytes;
    cell *cells = lr_allocate(lr_min(count, step), bytes);
    lr_status status = cells ? LR_OK : LR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count && status == LR_OK; i += step) {
        status = weigh_some(selection, classes, suspects + i, lr_min(step, count - i), cells,
                            resources, error);
    }
    free(cells);
    return status;
}
