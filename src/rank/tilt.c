#include "rank/tilt.h"

#include "base/elementary.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

/* The search sees costs in classes, 32 to an octave, since the slope's scale is not yet known. An
 * entry that matters has lost some 15 bits of weight at most, so a class spans under half a bit. */
#define CLASS_BITS 5
#define CLASSES (63 << CLASS_BITS)

/* Costs are whole and below 2^62, so a slope of 2^-70 is flat, and one of 2^6 leaves only zeros.
 * The halvings find it to 1 part in 5,000. */
#define LEAST_LOG2_SLOPE (-70)
#define MOST_LOG2_SLOPE 6
#define HALVINGS 18

typedef struct {
    double entries, sum;
} tally;

/* The entries of one row in one class. */
typedef struct {
    double entries, mean;
    size_t class;
} group;

typedef struct {
    tally row[CLASSES], table[CLASSES];
    double weights[CLASSES];
    size_t rows, ends[LR_RANK_MAX_ROWS];
    group groups[];
} summary;

typedef struct {
    double mean, variance;
} moments;

/* A double's exponent and first digits. */
static size_t class_of(double cost)
{
    double from_one = cost + 1;
    uint64_t bits;
    memcpy(&bits, &from_one, sizeof bits);
    return (bits >> (52 - CLASS_BITS)) - (1023 << CLASS_BITS);
}

/* Returns the row's largest cost. */
static lr_cost add_row(summary *s, lr_cost_row row)
{
    lr_cost largest = 0;
    for (size_t i = 0; i < row.length; i++) {
        tally *class = &s->row[class_of((double)row.costs[i])];
        class->entries += 1;
        class->sum += (double)row.costs[i];
        largest = row.costs[i] > largest ? row.costs[i] : largest;
    }
    size_t end = s->rows ? s->ends[s->rows - 1] : 0;
    for (size_t c = 0; c < CLASSES; c++) {
        if (s->row[c].entries > 0) {
            s->groups[end++] = (group){s->row[c].entries, s->row[c].sum / s->row[c].entries, c};
            s->table[c].entries += s->row[c].entries;
            s->table[c].sum += s->row[c].sum;
            s->row[c] = (tally){0};
        }
    }
    s->ends[s->rows++] = end;
    return largest;
}

static moments drawn_cost(summary *s, double slope)
{
    for (size_t c = 0; c < CLASSES; c++) {
        if (s->table[c].entries > 0) {
            /* The floor keeps products clear of the slow subnormal numbers. */
            s->weights[c] = lr_exp2(fmax(-slope * s->table[c].sum / s->table[c].entries, -500));
        }
    }
    moments key = {0};
    const group *g = s->groups;
    for (size_t r = 0; r < s->rows; r++) {
        double total = 0, sum = 0, squares = 0;
        for (; g < s->groups + s->ends[r]; g++) {
            double weight = g->entries * s->weights[g->class];
            total += weight;
            sum += weight * g->mean;
            squares += weight * g->mean * g->mean;
        }
        double mean = sum / total;
        key.mean += mean;
        key.variance += squares / total - mean * mean;
    }
    return key;
}

lr_status lr_tilt_choose(const lr_costs *costs, lr_workspace *workspace, lr_tilt *tilt)
{
    size_t groups = 0;
    for (size_t r = 0; r < costs->row_count; r++) {
        groups += lr_min(costs->rows[r].length, CLASSES);
    }
    summary *s = lr_workspace_take(workspace, sizeof *s + groups * sizeof(group), 1);
    if (!s) {
        return LR_NO_MEMORY;
    }
    memset(s, 0, sizeof *s);
    *tilt = (lr_tilt){0};
    for (size_t r = 0; r < costs->row_count; r++) {
        lr_cost largest = add_row(s, costs->rows[r]);
        tilt->largest = largest > tilt->largest ? largest : tilt->largest;
    }
    double low = LEAST_LOG2_SLOPE, high = MOST_LOG2_SLOPE;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        tilt->slope = lr_exp2(middle);
        moments key = drawn_cost(s, tilt->slope);
        tilt->deviation = sqrt(fmax(key.variance, 1));
        *(key.mean > (double)costs->tied ? &low : &high) = middle;
    }
    lr_workspace_release(workspace, s);
    return LR_OK;
}
