#include "stages/blocks.h"

#include "base/sizes.h"
#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

/* For a change of shift. A block must match e^2 times better elsewhere, or several a little. */
#define PENALTY 2.0F

/* Closer matches count alike, or noiseless traces would be told apart by their leakage. */
#define LEAST_MISMATCH 0.001F

/* Of a standardised trace's variance: less is rounding. */
#define FLAT 1e-9

enum {
    /* A trace goes back only where the pattern has a delay that it lacks. So going back by more
     * than a few blocks costs several penalties, or a loop's repeats would stand in for each other.
     */
    BACKWARD_BLOCKS = 4,
    BACKWARD_PENALTIES = 4,
    /* The band's width in blocks is also how many costs a sample takes. So it is bounded, and time
     * is linear in the length. Traces of under 64,000 samples can afford more than the least. */
    LEAST_BAND = 32,
    GREATEST_BAND = 96,
    COSTS_FOR_TRACE = 1 << 21,
    /* Plain sums take block * (band + block / 2) products. Transforms beat that only beyond these.
     */
    LEAST_TRANSFORMED = 128,
    LEAST_TRANSFORMED_BAND = 768,
};

static size_t block_count(const lr_block_shape *shape)
{
    return lr_divide_up(shape->length, shape->block);
}

/* The last block overlaps the one before it. */
static size_t block_begin(const lr_block_shape *shape, size_t index)
{
    return lr_min(index * shape->block, shape->length - shape->block);
}

static size_t shift_count(const lr_block_shape *shape)
{
    return (size_t)(shape->allowed.greatest - shape->allowed.least) + 1;
}

lr_status lr_block_plan_create(lr_block_shape shape, const float *pattern, lr_block_plan *plan,
                               lr_error *error)
{
    size_t blocks = lr_min(lr_max(COSTS_FOR_TRACE / shape.length, LEAST_BAND), GREATEST_BAND);
    *plan =
        (lr_block_plan){shape, pattern, .band = lr_min(shift_count(&shape), blocks * shape.block)};
    if (shape.block < LEAST_TRANSFORMED || plan->band + shape.block / 2 < LEAST_TRANSFORMED_BAND) {
        return LR_OK;
    }
    return lr_correlator_create(NULL, 0, (size_t)1 << lr_bit_length(3 * shape.block),
                                &plan->transform, error);
}

void lr_block_plan_free(lr_block_plan *plan)
{
    lr_correlator_free(&plan->transform);
}

/* The best path up to a block ends in a run at this state, which began at block `since`. State i
 * is the shift allowed.least + i. */
typedef struct {
    int32_t state, since;
} ending;

typedef struct {
    double *padded; /* block b at state i starts at padded[block_begin(b) + i] */
    double *weights, *products, *signals, *spectrum;
    double *segments; /* of `padded`, transformed in pairs for overlap-save */
    lr_tap *taps;
    float *scales;   /* 1 / the norm of the centred block that starts at each place of `padded` */
    int32_t *totals; /* for each state, the least cost of a path that ends there */
    int32_t *since;  /* and the block at which it came there */
    ending *endings; /* for each block */
    size_t bytes;
} arrays;

/* With no scratch, it only counts the bytes. */
static void *take(char *scratch, size_t *used, size_t count, size_t size)
{
    void *array = scratch ? scratch + *used : NULL;
    *used += lr_divide_up(count * size, LR_LINE) * LR_LINE;
    return array;
}

/* The convolution reads a little before its input, and rounds its count up. */
static size_t padded_count(const lr_block_shape *shape)
{
    return shape->length + shift_count(shape) + 2 * (size_t)LR_CONVOLVED;
}

/* How many products a segment gives. */
static size_t segment_length(const lr_block_plan *plan)
{
    return plan->transform.size - plan->shape.block + 1;
}

static size_t segment_count(const lr_block_plan *plan)
{
    size_t places = plan->shape.length - plan->shape.block + shift_count(&plan->shape);
    return plan->transform.size ? 2 * lr_divide_up(places, 2 * segment_length(plan)) : 0;
}

static arrays lay_out(const lr_block_plan *plan, void *scratch)
{
    const lr_block_shape *shape = &plan->shape;
    arrays out = {0};
    out.padded = take(scratch, &out.bytes, padded_count(shape), sizeof(double));
    out.weights = take(scratch, &out.bytes, shape->block, sizeof(double));
    out.products =
        take(scratch, &out.bytes, plan->band + shape->block + LR_CONVOLVED, sizeof(double));
    out.signals = take(scratch, &out.bytes, 2 * plan->transform.size, sizeof(double));
    out.spectrum = take(scratch, &out.bytes, 2 * plan->transform.size, sizeof(double));
    out.segments =
        take(scratch, &out.bytes, segment_count(plan) * plan->transform.size, sizeof(double));
    out.taps = take(scratch, &out.bytes, shape->block, sizeof(lr_tap));
    out.scales = take(scratch, &out.bytes, padded_count(shape), sizeof(float));
    out.totals = take(scratch, &out.bytes, shift_count(shape), sizeof(int32_t));
    out.since = take(scratch, &out.bytes, shift_count(shape), sizeof(int32_t));
    out.endings = take(scratch, &out.bytes, block_count(shape), sizeof(ending));
    return out;
}

/* Beyond its ends the trace is taken to be at its mean, so a block may hang over them. */
static void load_trace(const lr_block_plan *plan, const float *trace, arrays *own)
{
    const lr_block_shape *shape = &plan->shape;
    memset(own->padded, 0, padded_count(shape) * sizeof(double));
    double *values = own->padded += LR_CONVOLVED;
    double *present = values - shape->allowed.least;
    for (size_t i = 0; i < shape->length; i++) {
        present[i] = trace[i];
    }
    double sum = 0, squares = 0, share = 1 / (double)shape->block;
    for (size_t i = 0; i + 1 < shape->block; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    for (size_t i = 0; i < shape->length - shape->block + shift_count(shape); i++) {
        double last = values[i + shape->block - 1];
        double spread = squares + last * last - (sum + last) * (sum + last) * share;
        own->scales[i] = spread * share > FLAT ? 1 / sqrtf((float)spread) : 0;
        sum += last - values[i];
        squares += last * last - values[i] * values[i];
    }
    size_t size = plan->transform.size, count = shape->length + shift_count(shape);
    memset(own->segments, 0, segment_count(plan) * size * sizeof(double));
    for (size_t i = 0; i < segment_count(plan); i++) {
        size_t first = lr_min(i * segment_length(plan), count);
        memcpy(own->segments + i * size, values + first,
               lr_min(size, count - first) * sizeof(double));
        if (i % 2) {
            lr_correlate_begin(&plan->transform, own->segments + (i - 1) * size);
        }
    }
}

/* To mean 0 and norm 1, or zeros if it is flat. */
static void load_block(const float *pattern, size_t count, double *weights)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += pattern[i];
    }
    for (size_t i = 0; i < count; i++) {
        weights[i] = pattern[i] - sum / (double)count;
        squares += weights[i] * weights[i];
    }
    double factor = squares > FLAT * (double)count ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < count; i++) {
        weights[i] *= factor;
    }
}

/* The product of the weights with the block at each of the band's places in `padded`, from `first`
 * on. */
static const double *correlate(const lr_block_plan *plan, const lr_kernels *kernels,
                               const arrays *own, size_t first)
{
    size_t block = plan->shape.block, size = plan->transform.size, count = plan->band + block - 1;
    if (!size) {
        for (size_t i = 0; i < block; i++) {
            own->taps[i] = (lr_tap){i, own->weights[block - 1 - i]};
        }
        kernels->convolve(own->padded + first, own->taps, block,
                          lr_divide_up(count, LR_CONVOLVED) * LR_CONVOLVED, own->products);
        return own->products + block - 1;
    }
    lr_correlator correlator = {size, plan->transform.twiddles, own->spectrum};
    lr_correlator_set(&correlator, own->weights, block);
    size_t length = segment_length(plan), end = first + plan->band;
    for (size_t at = first, i = first / length; at < end; at = ++i * length) {
        if (at == first || i % 2 == 0) {
            lr_correlate_end(&correlator, own->segments + (i - i % 2) * size, own->signals);
        }
        memcpy(own->products + (at - first), own->signals + i % 2 * size + (at - i * length),
               (lr_min(end, (i + 1) * length) - at) * sizeof(double));
    }
    return own->products;
}

static inline int32_t bits_of(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline int32_t least_of(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t greatest_of(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

/* Costs are whole numbers of this unit. A float's bits, less those of 1, are its logarithm in that
 * unit to within 0.06. So the loops below vectorise, and give the same on any machine. */
#define UNITS_IN_ONE (float)(0x1p15 / M_LN2)

/* Totals stay within about this of 0. */
enum { IMPOSSIBLE = INT32_MAX / 4 };

static inline int32_t cost_of(float match)
{
    return (greatest_of(bits_of(1 - match), bits_of(LEAST_MISMATCH)) - bits_of(1)) >> 8;
}

typedef struct {
    int32_t total, cost;
} minima;

/* Extends the paths that end at `count` states by one block. `least` is the total of the best path
 * so far, and is taken off so that totals stay small. */
static minima extend(const double *restrict products, const float *restrict scales, size_t count,
                     int32_t block, int32_t least, int32_t penalty, int32_t most_cost,
                     int32_t *restrict totals, int32_t *restrict since)
{
    int32_t least_total = INT32_MAX, least_cost = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t stay = totals[i] - least;
        int32_t cost = least_of(cost_of((float)products[i] * scales[i]), most_cost);
        since[i] = stay > penalty ? block : since[i];
        totals[i] = greatest_of(least_of(stay, penalty), -IMPOSSIBLE) + cost;
        least_total = least_of(least_total, totals[i]);
        least_cost = least_of(least_cost, cost);
    }
    return (minima){least_total, least_cost};
}

static size_t clamped(ptrdiff_t value, size_t least, size_t greatest)
{
    return value < (ptrdiff_t)least ? least : lr_min((size_t)value, greatest);
}

/* Of the states with the least total, the nearest to `centre`. */
static size_t best_state(const int32_t *totals, lr_range band, size_t centre, int32_t least)
{
    for (size_t distance = 0;; distance++) {
        if (centre + distance < band.end && totals[centre + distance] == least) {
            return centre + distance;
        }
        if (distance <= centre - band.begin && totals[centre - distance] == least) {
            return centre - distance;
        }
    }
}

/* Where a state puts a block. */
enum { BEFORE_TRACE, BACK_IN_TRACE, ON_IN_TRACE, BEYOND_TRACE, PARTS };

/* Extends the band's paths by one block. Part i runs from state cuts[i] to cuts[i + 1].
 *
 * No change leads to before the trace, or back from beyond it. Otherwise paths would leave the
 * trace wherever it matches poorly. */
static void extend_band(const lr_block_shape *shape, const arrays *own, const double *products,
                        size_t block, const size_t cuts[PARTS + 1], int32_t least, int32_t penalty,
                        int32_t totals[PARTS])
{
    const float *scales = own->scales + block_begin(shape, block);
    const int32_t penalties[PARTS] = {IMPOSSIBLE, BACKWARD_PENALTIES * penalty, penalty, penalty};
    const size_t order[PARTS] = {BACK_IN_TRACE, ON_IN_TRACE, BEFORE_TRACE, BEYOND_TRACE};
    /* A noisy stretch must not pass for one that the trace lacks. So the outside gains a tenth less
     * than the best place inside, and less again by what the best of many short blocks gains by
     * chance: about 1 for 32 samples. A wider margin lets other code stand in for missing code. */
    int32_t margin = (int32_t)(32 * UNITS_IN_ONE / (float)shape->block);
    int32_t best_cost = 0, least_outside = (int32_t)(shape->outside_cost * UNITS_IN_ONE);
    for (size_t i = 0; i < PARTS; i++) {
        size_t part = order[i], at = cuts[part];
        bool inside = part == BACK_IN_TRACE || part == ON_IN_TRACE;
        int32_t outside = greatest_of(least_outside, least_of(best_cost * 9 / 10 + margin, 0));
        minima found = extend(products + (at - cuts[0]), scales + at, cuts[part + 1] - at,
                              (int32_t)block, least, penalties[part], inside ? INT32_MAX : outside,
                              own->totals + at, own->since + at);
        totals[part] = found.total;
        best_cost = inside ? least_of(best_cost, found.cost) : best_cost;
    }
}

/* A path can only change from the best one so far, so `endings` is enough to trace it back. A band
 * that cannot hold all states follows that one. */
static void viterbi(const lr_block_plan *plan, const arrays *own, int32_t penalty)
{
    const lr_block_shape *shape = &plan->shape;
    lr_kernels kernels = lr_kernels_in_use();
    size_t states = shift_count(shape), best = (size_t)-shape->allowed.least;
    int32_t least = 0;
    memset(own->totals, 0, states * sizeof *own->totals);
    memset(own->since, 0, states * sizeof *own->since);
    lr_range earlier = {0, states};
    for (size_t block = 0; block < block_count(shape); block++) {
        size_t begin = block_begin(shape, block);
        ptrdiff_t inside = -(ptrdiff_t)begin - shape->allowed.least;
        size_t beyond = (size_t)(inside + (ptrdiff_t)(shape->length - shape->block)) + 1;
        size_t first = clamped((ptrdiff_t)lr_min(best, beyond - 1) - (ptrdiff_t)plan->band / 2, 0,
                               states - plan->band);
        lr_range band = {first, first + plan->band};
        lr_range entering[] = {{band.begin, earlier.begin}, {earlier.end, band.end}};
        for (size_t side = 0; side < 2; side++) {
            for (size_t i = entering[side].begin; i < entering[side].end; i++) {
                own->totals[i] = least + IMPOSSIBLE;
            }
        }
        size_t cuts[PARTS + 1] = {first, clamped(inside, first, band.end), 0,
                                  lr_min(beyond, band.end), band.end};
        ptrdiff_t back = block ? (ptrdiff_t)best - BACKWARD_BLOCKS * (ptrdiff_t)shape->block : 0;
        cuts[ON_IN_TRACE] = clamped(back, cuts[BACK_IN_TRACE], cuts[BEYOND_TRACE]);
        load_block(plan->pattern + begin, shape->block, own->weights);
        int32_t totals[PARTS];
        extend_band(shape, own, correlate(plan, &kernels, own, begin + first), block, cuts, least,
                    penalty, totals);
        size_t parts = block + 1 == block_count(shape) ? PARTS : BEYOND_TRACE;
        least = INT32_MAX;
        for (size_t part = 0; part < parts; part++) {
            least = least_of(least, totals[part]);
        }
        best = best_state(own->totals, (lr_range){first, cuts[parts]},
                          lr_min(best, cuts[parts] - 1), least);
        own->endings[block] = (ending){(int32_t)best, own->since[best]};
        earlier = band;
    }
}

/* False if there are too many runs. */
static bool trace_back(const lr_block_shape *shape, const ending *endings, lr_runs *path)
{
    size_t count = 0;
    for (size_t end = block_count(shape); end > 0; end = (size_t)endings[end - 1].since) {
        count++;
    }
    if (count > shape->most_runs) {
        return false;
    }
    path->count = (int32_t)count;
    for (size_t end = block_count(shape); end > 0; end = (size_t)endings[end - 1].since) {
        ending last = endings[end - 1];
        path->runs[--count] = (lr_run){(int32_t)block_begin(shape, (size_t)last.since),
                                       last.state + shape->allowed.least};
    }
    return true;
}

static size_t run_end(const lr_block_shape *shape, const lr_runs *path, int32_t index)
{
    return index + 1 < path->count ? (size_t)path->runs[index + 1].begin : shape->length;
}

/* A delay seldom falls between two blocks. So each run's start moves by up to a block, to where the
 * squared error is least. */
static void refine_starts(const lr_block_plan *plan, const double *trace, lr_runs *path)
{
    const lr_block_shape *shape = &plan->shape;
    for (int32_t i = 1; i < path->count; i++) {
        lr_run *run = &path->runs[i];
        size_t first =
            clamped(run->begin - (ptrdiff_t)shape->block, (size_t)run[-1].begin, SIZE_MAX);
        size_t end = lr_min((size_t)run->begin + shape->block, run_end(shape, path, i));
        const double *early = trace + run[-1].shift, *late = trace + run->shift;
        double offset = 0, error = 0, least = 0;
        for (size_t at = first; at < end; at++) {
            offset += plan->pattern[at] - (early[at] + late[at]) / 2;
        }
        offset /= (double)(end - first);
        run->begin = (int32_t)first;
        for (size_t at = first; at + 1 < end; at++) {
            double wanted = plan->pattern[at] - offset;
            error += (early[at] - wanted) * (early[at] - wanted) -
                     (late[at] - wanted) * (late[at] - wanted);
            if (error < least) {
                least = error;
                run->begin = (int32_t)at + 1;
            }
        }
    }
}

__attribute__((nonnull)) static lr_shift_range find_runs(const void *block_plan, const float *trace,
                                                         void *scratch, int32_t *words)
{
    const lr_block_plan *plan = block_plan;
    const lr_block_shape *shape = &plan->shape;
    lr_runs *path = (lr_runs *)words;
    arrays own = lay_out(plan, scratch);
    load_trace(plan, trace, &own);
    /* A greater penalty gives fewer runs. A trace that still has too many stays as it is. */
    bool fits = false;
    for (int32_t penalty = (int32_t)(PENALTY * UNITS_IN_ONE);
         !fits && penalty < IMPOSSIBLE / BACKWARD_PENALTIES; penalty *= 2) {
        viterbi(plan, &own, penalty);
        fits = trace_back(shape, own.endings, path);
    }
    if (!fits) {
        path->count = 1;
        path->runs[0] = (lr_run){0, 0};
    }
    refine_starts(plan, own.padded - shape->allowed.least, path);
    lr_shift_range shifts = {INT32_MAX, INT32_MIN};
    for (int32_t i = 0; i < path->count; i++) {
        shifts = (lr_shift_range){least_of(shifts.least, path->runs[i].shift),
                                  greatest_of(shifts.greatest, path->runs[i].shift)};
    }
    return shifts;
}

/* The last run that begins at or before the column. */
static int32_t run_at(const lr_runs *path, size_t column)
{
    int32_t low = 0, high = path->count;
    while (high - low > 1) {
        int32_t middle = (low + high) / 2;
        *((size_t)path->runs[middle].begin <= column ? &low : &high) = middle;
    }
    return low;
}

/* The samples that one run takes for these columns, and that the trace has. */
static lr_range run_samples(const lr_block_shape *shape, const lr_runs *path, int32_t index,
                            lr_range columns)
{
    lr_run run = path->runs[index];
    size_t begin = lr_max((size_t)run.begin, columns.begin);
    size_t end = lr_min(run_end(shape, path, index), columns.end);
    return (lr_range){clamped((ptrdiff_t)begin + run.shift, 0, shape->length),
                      clamped((ptrdiff_t)end + run.shift, 0, shape->length)};
}

static lr_range span_of_runs(const void *block_plan, const int32_t *words, lr_range columns)
{
    const lr_block_shape *shape = &((const lr_block_plan *)block_plan)->shape;
    const lr_runs *path = (const lr_runs *)words;
    lr_range span = {shape->length, 0};
    for (int32_t i = run_at(path, columns.begin), last = run_at(path, columns.end - 1); i <= last;
         i++) {
        lr_range samples = run_samples(shape, path, i, columns);
        if (samples.begin < samples.end) {
            span = (lr_range){lr_min(span.begin, samples.begin), lr_max(span.end, samples.end)};
        }
    }
    return span;
}

static void apply_runs(const void *block_plan, const int32_t *words, const double *trace,
                       lr_range columns, double *out)
{
    const lr_block_shape *shape = &((const lr_block_plan *)block_plan)->shape;
    const lr_runs *path = (const lr_runs *)words;
    for (size_t i = 0; i < lr_range_length(columns); i++) {
        out[i] = NAN;
    }
    for (int32_t i = run_at(path, columns.begin), last = run_at(path, columns.end - 1); i <= last;
         i++) {
        lr_range samples = run_samples(shape, path, i, columns);
        if (samples.begin < samples.end) {
            memcpy(out +
                       ((ptrdiff_t)samples.begin - path->runs[i].shift - (ptrdiff_t)columns.begin),
                   trace + samples.begin, lr_range_length(samples) * sizeof *out);
        }
    }
}

lr_warp_method lr_block_method(const lr_block_plan *plan)
{
    return (lr_warp_method){plan,
                            plan->shape.length,
                            1 + 2 * plan->shape.most_runs,
                            lay_out(plan, NULL).bytes,
                            find_runs,
                            span_of_runs,
                            apply_runs};
}

static double pearson(const float *x, const float *y, size_t count)
{
    double sx = 0, sy = 0, xx = 0, yy = 0, xy = 0, n = (double)count;
    for (size_t i = 0; i < count; i++) {
        sx += x[i];
        sy += y[i];
        xx += (double)x[i] * x[i];
        yy += (double)y[i] * y[i];
        xy += (double)x[i] * y[i];
    }
    xx -= sx * sx / n;
    yy -= sy * sy / n;
    return xx > FLAT * n && yy > FLAT * n ? (xy - sx * sy / n) / sqrt(xx * yy) : 0;
}

lr_block_fit lr_block_fit_of(const lr_block_plan *plan, const float *trace, const lr_runs *path)
{
    const lr_block_shape *shape = &plan->shape;
    lr_block_fit fit = {.penalties = PENALTY * (double)(path->count - 1)};
    for (size_t block = 0; block < block_count(shape); block++) {
        size_t begin = block_begin(shape, block);
        int32_t shift = path->runs[run_at(path, begin + shape->block / 2)].shift;
        ptrdiff_t at = (ptrdiff_t)begin + shift;
        if (at >= 0 && (size_t)at + shape->block <= shape->length) {
            double match = pearson(plan->pattern + begin, trace + at, shape->block);
            double cost = (double)cost_of((float)match) / UNITS_IN_ONE;
            fit.blocks++;
            fit.cost += cost;
            fit.squares += cost * cost;
            fit.match += match;
            fit.last_shift = shift;
        }
    }
    return fit;
}
