/* Each group sums the powers of (x - origin), where the origin is its own first trace. The first
 * two powers of integers are kept in 128 bits as well, and are exact. */
#include "stats/moments.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GROUPS = 2, MOST_POWERS = 2 * LR_MAX_TTEST_ORDER, STRIP = LR_POWER_COLUMNS };
enum { RUN_BYTES = 128 << 10, LEAST_RUN_ROWS = 32 };

/* The t of two constant groups that differ, in place of infinity. */
#define CERTAIN_T 1e9

typedef struct {
    double origin;
    double sums[MOST_POWERS]; /* of powers 1 and up */
    __int128 exact[2];
} power_sums;

typedef struct {
    lr_accumulator base;
    lr_target labels;
    unsigned powers;
    power_sums *groups; /* (groups, samples) */
} moments_state;

size_t lr_moments_bytes_per_sample(unsigned order)
{
    return GROUPS * (sizeof(power_sums) + sizeof(double) * (1 + (size_t)16 * 2 * order));
}

static size_t state_bytes(const lr_accumulator *base)
{
    return GROUPS * base->samples * sizeof(power_sums);
}

static lr_status allocate(moments_state *self, lr_error *error)
{
    if (!self->groups) {
        LR_TRY(lr_accumulator_allocate(&self->base, state_bytes(&self->base),
                                       (void **)&self->groups, error));
        memset(self->groups, 0, state_bytes(&self->base));
    }
    return LR_OK;
}

/* A task is one chunk's rows in one strip. Its sums are added in afterwards, in order. */
typedef struct {
    moments_state *self;
    const lr_batch *batch;
    lr_kernels kernels;
    size_t strips;
    double *origins;  /* (groups, samples) */
    double *partials; /* (chunks, groups, powers, samples) */
    __int128 *wide;   /* (chunks, groups, 2, samples), for integers whose squares pass 2^53 */
} update;

static void choose_origins(const update *job, size_t group)
{
    const lr_accumulator *base = &job->self->base;
    power_sums *sums = job->self->groups + group * base->samples;
    double *origins = job->origins + group * base->samples;
    const lr_label *labels = lr_batch_labels(job->batch, 0);
    size_t added[GROUPS] = {0};
    lr_batch_add_sizes(job->batch, added);
    bool is_new = added[group] > 0 && added[group] == base->class_sizes[group];
    if (is_new) {
        size_t row = 0;
        while (labels[row] != group) {
            row++;
        }
        lr_to_doubles(lr_matrix_row(job->batch->traces, row), base->type, base->samples, origins);
    }
    for (size_t i = 0; i < base->samples; i++) {
        sums[i].origin = origins[i] = is_new ? origins[i] : sums[i].origin;
    }
}

/* The types that the kernels do not take go through doubles, a row at a time. */
static void sum_converted(const update *job, lr_power_job rows, __int128 *wide)
{
    const lr_matrix block = rows.traces;
    const uint16_t only = 0, *list = rows.rows;
    size_t count = rows.count;
    double values[STRIP] = {0};
    rows.traces = lr_matrix_dense(values, LR_F64, 1, block.columns);
    rows.rows = &only;
    rows.count = 1;
    for (const uint16_t *row = list; row < list + count; row++) {
        lr_to_doubles(lr_matrix_row(block, lr_listed_row(*row)), block.type, block.columns, values);
        job->kernels.sum_powers(&rows);
        for (size_t i = 0; wide && i < block.columns; i++) {
            int64_t difference = (int64_t)(values[i] - rows.origins[i]);
            wide[i] += difference;
            wide[rows.stride + i] += (__int128)difference * difference;
        }
    }
}

/* Converts the kernel's sums of x and x^2 to sums of (x - origin) and its square. Every term is a
 * whole number below 2^53, so this is exact. */
static void shift_integers(const lr_power_job *rows, size_t count)
{
    const lr_integer_sums *sums = rows->integers;
    for (size_t i = 0; i < rows->traces.columns; i++) {
        double total = (int32_t)sums->samples[i], origin = rows->origins[i];
        double squares = lr_integer_squares(sums, i);
        rows->sums[i] = total - (double)count * origin;
        rows->sums[rows->stride + i] = squares - origin * (total + rows->sums[i]);
    }
}

/* Adds the group's listed rows that lie before `end`, and moves the list on. */
static void sum_run(const update *job, lr_power_job *rows, const uint16_t *list_end, size_t end,
                    __int128 *wide)
{
    for (rows->count = 0;
         rows->rows + rows->count < list_end && rows->rows[rows->count] < lr_list_entry(end);) {
        rows->count++;
    }
    if (lr_kernels_take(rows->traces.type)) {
        job->kernels.sum_powers(rows);
    } else {
        sum_converted(job, *rows, wide);
    }
    rows->rows += rows->count;
}

/* Both groups are summed over one cache-sized run of rows before the next, so that memory is read
 * in order. */
static lr_status sum_strip(void *shared, size_t index, unsigned worker, lr_error *error)
{
    (void)worker, (void)error;
    const update *job = shared;
    const moments_state *self = job->self;
    size_t samples = self->base.samples, chunk = index / job->strips,
           first = index % job->strips * STRIP;
    lr_matrix block = lr_batch_block(job->batch, chunk, first, STRIP);
    lr_partition lists = lr_batch_partition(job->batch, chunk, 0);
    size_t run = lr_max(LEAST_RUN_ROWS, RUN_BYTES / block.columns / lr_type_size(block.type));
    lr_integer_sums integers[GROUPS] = {0};
    lr_power_job rows[GROUPS];
    const uint16_t *ends[GROUPS];
    for (size_t group = 0; group < GROUPS; lists.rows += lr_padded_size(lists.sizes[group++])) {
        rows[group] = (lr_power_job){
            .traces = block,
            .rows = lists.rows,
            .origins = job->origins + group * samples + first,
            .powers = self->powers,
            .sums = job->partials + (chunk * GROUPS + group) * self->powers * samples + first,
            .stride = samples,
            .integers = &integers[group],
            .ahead = run * block.stride};
        ends[group] = lists.rows + lists.sizes[group];
    }
    for (size_t row = 0; row < block.rows; row += run) {
        lr_range part = {row, lr_min(row + run, block.rows)};
        for (size_t group = 0; group < GROUPS; group++) {
            sum_run(job, &rows[group], ends[group], part.end,
                    job->wide ? job->wide + (chunk * GROUPS + group) * 2 * samples + first : NULL);
        }
    }
    for (size_t group = 0; group < GROUPS && lr_sums_integers(&rows[group]); group++) {
        shift_integers(&rows[group], lists.sizes[group]);
    }
    return LR_OK;
}

static void add_partials(const update *job, size_t at)
{
    const moments_state *self = job->self;
    size_t samples = self->base.samples;
    power_sums *sums = self->groups + at % GROUPS * samples;
    for (size_t power = 0; power < self->powers; power++) {
        const double *partial = job->partials + (at * self->powers + power) * samples;
        bool exact = power < 2 && lr_type_is_integer(self->base.type);
        for (size_t i = 0; i < samples; i++) {
            sums[i].sums[power] += partial[i];
            if (exact) { /* for 16 bits a chunk's squares are below 2^32 * LR_TILE_ROWS */
                sums[i].exact[power] +=
                    job->wide ? job->wide[(at * 2 + power) * samples + i] : (int64_t)partial[i];
            }
        }
    }
}

static lr_status add(lr_accumulator *base, const lr_batch *batch, const lr_resources *resources,
                     lr_error *error)
{
    moments_state *self = (moments_state *)base;
    LR_TRY(allocate(self, error));
    size_t parts = batch->chunks * GROUPS;
    bool is_wide = base->type > LR_U16 && lr_type_is_integer(base->type);
    update job = {self,
                  batch,
                  lr_kernels_in_use(),
                  lr_divide_up(base->samples, STRIP),
                  lr_allocate(GROUPS * base->samples, sizeof(double)),
                  lr_allocate_zeroed(parts * self->powers * base->samples, sizeof(double)),
                  is_wide ? lr_allocate_zeroed(parts * 2 * base->samples, sizeof(__int128)) : NULL};
    lr_status status =
        job.origins && job.partials && (job.wide || !is_wide) ? LR_OK : LR_OUT_OF_MEMORY(error);
    if (status == LR_OK) {
        choose_origins(&job, 0);
        choose_origins(&job, 1);
        status = lr_parallel(resources, batch->chunks * job.strips, sum_strip, &job, error);
    }
    for (size_t at = 0; at < parts && status == LR_OK; at++) {
        add_partials(&job, at);
    }
    free(job.origins);
    free(job.partials);
    free(job.wide);
    return status;
}

/* The sums of the powers of (d + shift), from those of d, by the binomial theorem. */
static void shift_sums(double *sums, unsigned powers, double count, double shift)
{
    for (unsigned pass = 0; pass < powers; pass++) {
        for (unsigned power = powers; power-- > pass;) {
            sums[power] += shift * (power ? sums[power - 1] : count);
        }
    }
}

static void merge_sample(const moments_state *self, power_sums *into, power_sums added,
                         size_t count)
{
    double shift = added.origin - into->origin;
    shift_sums(added.sums, self->powers, (double)count, shift);
    for (size_t power = 0; power < self->powers; power++) {
        into->sums[power] += added.sums[power];
    }
    if (lr_type_is_integer(self->base.type)) {
        __int128 moved = (__int128)count * (int64_t)shift;
        into->exact[0] += added.exact[0] + moved;
        into->exact[1] += added.exact[1] + (int64_t)shift * (2 * added.exact[0] + moved);
    }
}

static lr_status merge(lr_accumulator *base, lr_reader *state, size_t traces, const size_t *sizes,
                       lr_error *error)
{
    (void)traces;
    moments_state *self = (moments_state *)base;
    LR_TRY(allocate(self, error));
    for (size_t i = 0; i < GROUPS * base->samples; i++) {
        size_t group = i / base->samples;
        power_sums added;
        lr_read(state, &added, sizeof added);
        if (sizes[group] == base->class_sizes[group]) {
            self->groups[i] = added; /* we had none of this group */
        } else {
            merge_sample(self, &self->groups[i], added, sizes[group]);
        }
    }
    return LR_OK;
}

static void write_state(const lr_accumulator *base, lr_writer *state)
{
    lr_write(state, ((const moments_state *)base)->groups, state_bytes(base));
}

static bool is_finite(const lr_accumulator *base)
{
    double total = 0;
    for (size_t i = 0; i < GROUPS * base->samples; i++) {
        total += ((const moments_state *)base)->groups[i].sums[1];
    }
    return isfinite(total);
}

static void release(lr_accumulator *base)
{
    free(((moments_state *)base)->groups);
}

static const lr_accumulator_kind moments_kind = {.name = "moments",
                                                 .add = add,
                                                 .merge = merge,
                                                 .write = write_state,
                                                 .release = release,
                                                 .is_finite = is_finite};

static lr_status check_order(unsigned order, unsigned highest, lr_error *error)
{
    return order >= 1 && order <= highest
               ? LR_OK
               : LR_FAIL(error, LR_BAD_ARGUMENT, "the order is %u, but must be from 1 to %u", order,
                         highest);
}

lr_status lr_moments_create(lr_type type, size_t samples, unsigned order, lr_accumulator **moments,
                            lr_error *error)
{
    LR_TRY(check_order(order, LR_MAX_TTEST_ORDER, error));
    lr_target labels;
    lr_target_for_labels(1, GROUPS, &labels);
    LR_TRY(lr_accumulator_create(&moments_kind, sizeof(moments_state), &labels,
                                 lr_grouping_for_sums(&labels, 0), type, samples, moments, error));
    moments_state *self = (moments_state *)*moments;
    lr_target_for_labels(1, GROUPS, &self->labels); /* this copy outlives the call */
    self->base.target = self->base.grouping.target = &self->labels;
    self->powers = 2 * order;
    lr_write_number(&self->base.settings, order);
    return LR_OK;
}

/* The mean is whole + rest; central[p - 1] is the mean of (x - mean)^p. */
typedef struct {
    double whole, rest, count;
    double central[MOST_POWERS];
} group_moments;

static group_moments moments_of(const moments_state *self, size_t group, size_t sample)
{
    const power_sums *sums = &self->groups[group * self->base.samples + sample];
    size_t count = self->base.class_sizes[group];
    group_moments found = {
        .whole = sums->origin, .rest = sums->sums[0] / (double)count, .count = (double)count};
    bool exact = lr_type_is_integer(self->base.type);
    if (!exact || self->powers > 2) {
        memcpy(found.central, sums->sums, sizeof found.central);
        shift_sums(found.central, self->powers, found.count, -found.rest);
    }
    if (exact) {
        found.central[1] =
            lr_split_exact_mean(count, sums->exact[0], sums->exact[1], &found.whole, &found.rest);
        found.whole += sums->origin;
    }
    for (size_t power = 1; power < self->powers; power++) {
        found.central[power] /= found.count;
    }
    return found;
}

/* The mean and the variance of the quantity that an order compares. */
static void compared(const group_moments *group, unsigned order, double *mean, double *variance)
{
    double second = group->central[1];
    *mean = *variance = 0;
    if (!(second > 0)) {
        return;
    }
    double scale = order == 3 ? second * sqrt(second) : 1;
    double square = group->central[2 * order - 1] / scale / scale;
    *mean = order == 1 ? 0 : group->central[order - 1] / scale;
    *variance = fmax(square - *mean * *mean, 1e-12 * square); /* not less than its rounding */
}

static double t_of(double difference, double variance)
{
    return difference == 0 ? 0 : fmax(fmin(difference / sqrt(variance), CERTAIN_T), -CERTAIN_T);
}

static double pooled_t(const group_moments groups[GROUPS], double difference, double squares)
{
    double a = groups[0].count, b = groups[1].count;
    return t_of(difference, squares * ((a + b) / (a * b * (a + b - 2))));
}

/* Student's t of the squares about a mean that the groups share. A coarse sample's variance follows
 * its mean, so in small groups the squares about each group's own can give any t. Means that are
 * further apart than chance allows are a leak of order 1, and are only moved that far. */
static double t_about_one_mean(const group_moments groups[GROUPS], double gap)
{
    enum { CHANCE_DEVIATIONS = 6 };
    double a = groups[0].count, b = groups[1].count;
    double within = fmax(groups[0].central[1] * a + groups[1].central[1] * b, 0);
    gap = copysign(fmin(fabs(gap), CHANCE_DEVIATIONS * sqrt(within / (a * b))), gap);
    double shifts[GROUPS] = {gap * b / (a + b), -gap * a / (a + b)}, means[GROUPS], squares = 0;
    for (size_t group = 0; group < GROUPS; group++) {
        const double *central = groups[group].central;
        double shift = shifts[group], variance;
        compared(&groups[group], 2, &means[group], &variance);
        means[group] += shift * shift;
        variance += 4 * shift * (central[2] + shift * central[1]);
        squares += fmax(variance, 0) * groups[group].count;
    }
    return pooled_t(groups, means[0] - means[1], squares);
}

static double welch(const moments_state *self, unsigned order, size_t sample, double *pooled)
{
    group_moments groups[GROUPS];
    double means[GROUPS], variances[GROUPS], spread = 0, squares = 0;
    for (size_t group = 0; group < GROUPS; group++) {
        groups[group] = moments_of(self, group, sample);
        compared(&groups[group], order, &means[group], &variances[group]);
        spread += variances[group] / (groups[group].count - 1);
        squares += variances[group] * groups[group].count;
    }
    double gap = (groups[0].whole - groups[1].whole) + (groups[0].rest - groups[1].rest);
    double difference = order == 1 ? gap : means[0] - means[1];
    if (pooled) {
        double own = pooled_t(groups, difference, squares);
        double shared = order == 2 ? t_about_one_mean(groups, gap) : own;
        pooled[sample] = fabs(shared) < fabs(own) ? shared : own;
    }
    return t_of(difference, spread);
}

lr_status lr_moments_t(const lr_accumulator *moments, unsigned order, double *t, lr_error *error)
{
    return lr_moments_both_t(moments, order, t, NULL, error);
}

lr_status lr_moments_both_t(const lr_accumulator *moments, unsigned order, double *t,
                            double *pooled, lr_error *error)
{
    LR_TRY(lr_accumulator_check_result(moments, &moments_kind, error));
    const moments_state *self = (const moments_state *)moments;
    LR_TRY(check_order(order, self->powers / 2, error));
    for (size_t group = 0; group < GROUPS; group++) {
        if (moments->class_sizes[group] < 2) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "group %zu has %zu trace%s, but a t-test needs at least 2", group,
                           moments->class_sizes[group], moments->class_sizes[group] ? "" : "s");
        }
    }
    for (size_t sample = 0; sample < moments->samples; sample++) {
        t[sample] = welch(self, order, sample, pooled);
        if (!isfinite(self->groups[sample].sums[2 * order - 1] +
                      self->groups[moments->samples + sample].sums[2 * order - 1])) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "sample %zu is too large for order %u: scale the traces down",
                           moments->first_sample + sample, order);
        }
    }
    return LR_OK;
}

void lr_moments_means(const lr_accumulator *moments, double *means)
{
    const power_sums *first = ((const moments_state *)moments)->groups;
    const power_sums *second = first + moments->samples;
    double sizes[] = {(double)moments->class_sizes[0], (double)moments->class_sizes[1]};
    for (size_t i = 0; i < moments->samples; i++) {
        means[i] = ((first[i].origin * sizes[0] + first[i].sums[0]) +
                    (second[i].origin * sizes[1] + second[i].sums[0])) /
                   (double)moments->traces;
    }
}

void lr_moments_centrings(const lr_accumulator *moments, lr_centring *centrings)
{
    for (size_t sample = 0; sample < moments->samples; sample++) {
        group_moments groups[GROUPS];
        double squares = 0;
        for (size_t group = 0; group < GROUPS; group++) {
            groups[group] = moments_of((const moments_state *)moments, group, sample);
            squares += fmax(groups[group].central[1], 0) * groups[group].count;
        }
        for (size_t group = 0; group < GROUPS; group++) {
            centrings[sample].whole[group] = groups[group].whole;
            centrings[sample].rest[group] = groups[group].rest;
            centrings[sample].scale[group] =
                groups[group].central[1] > 0 ? sqrt((double)moments->traces) / sqrt(squares) : 0;
        }
    }
}
