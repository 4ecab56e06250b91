/* Traces are first summed into *cells*, one for each label. A value is an S-box's output xor the
 * register's previous value, so what remains for each guess is a product of small matrices,
 * whatever the number of traces. */
#include "attacks/joint/leakage.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/matrix.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { SIDE = LR_MAX_VALUES, MOST_LEVELS = 17, TEXT_ROWS = 4096 };
enum { MOST_FEATURES = 1 + LR_MAX_VALUE_BITS + MOST_LEVELS };
_Static_assert(LR_MAX_INPUTS <= +SIDE && LR_MAX_GUESSES <= +SIDE, "a square has a row for each");

/* Prior standard deviations, in units of the model's own. Real registers' bits differ by tens of
 * per cent, and a byte in which no bit flips may be an outlier. */
#define MODEL_SPREAD 7.0
#define BIT_SPREAD 0.2
#define LEVEL_SPREAD 0.7

typedef float square[SIDE][SIDE];

struct lr_leakage {
    const lr_target *target;
    size_t subkeys, traces, values, previous_values, features;
    double amplitude, noise;
    double feature[MOST_FEATURES][SIDE]; /* each over its prior deviation */
    float function[LR_MOST_JOINT_SUBKEYS][SIDE];
    /* For each subkey and value: the expected number of traces, and the sum of their residuals. */
    double weight[LR_MOST_JOINT_SUBKEYS][SIDE], sum[LR_MOST_JOINT_SUBKEYS][SIDE];
    uint16_t *cells; /* (subkeys, traces): input * SIDE + previous value */
    float *expected; /* (subkeys, traces) */
    float *total;    /* of `expected` over the subkeys */
    square outputs_by_input, shifted, sizes, residuals, product;
};

size_t lr_leakage_bytes(size_t subkeys, size_t traces)
{
    return sizeof(lr_leakage) +
           traces * (subkeys * (sizeof(uint16_t) + sizeof(float)) + sizeof(float));
}

static double deviation_of(const float *function, size_t values)
{
    double total = 0, squares = 0;
    for (size_t value = 0; value < values; value++) {
        total += function[value] - function[0];
        squares +=
            ((double)function[value] - function[0]) * ((double)function[value] - function[0]);
    }
    return sqrt(fmax(squares / (double)values - total * total / (double)(values * values), 1e-60));
}

static void make_features(lr_leakage *self)
{
    const lr_target *target = self->target;
    size_t bits = target->info.value_bits,
           levels = target->intermediate && target->levels <= MOST_LEVELS ? target->levels : 0;
    float *model = self->function[0];
    for (size_t value = 0; value < self->values; value++) {
        model[value] = (float)(target->leakage_of_value[value] - target->leakage_of_value[0]);
    }
    float scale = (float)(self->amplitude / deviation_of(model, self->values));
    self->features = 1 + bits + levels;
    for (size_t value = 0; value < self->values; value++) {
        model[value] *= scale;
        self->feature[0][value] = MODEL_SPREAD * model[value];
        for (size_t bit = 0; bit < bits; bit++) {
            self->feature[1 + bit][value] =
                BIT_SPREAD * self->amplitude * (double)(value >> bit & 1);
        }
        if (levels) {
            self->feature[1 + bits + target->level_of_value[value]][value] =
                LEVEL_SPREAD * self->amplitude;
        }
    }
    for (size_t subkey = 1; subkey < self->subkeys; subkey++) {
        memcpy(self->function[subkey], model, sizeof self->function[0]);
    }
}

static lr_status read_cells(lr_leakage *self, const lr_selection *selection, uint8_t *texts,
                            lr_error *error)
{
    for (size_t first = 0; first < self->traces; first += TEXT_ROWS) {
        size_t count = lr_min(TEXT_ROWS, self->traces - first);
        LR_TRY(lr_source_read_bytes(
            selection->texts,
            (lr_range){selection->rows.begin + first, selection->rows.begin + first + count}, texts,
            error));
        for (size_t subkey = 0; subkey < self->subkeys; subkey++) {
            uint16_t *cells = self->cells + subkey * self->traces + first;
            lr_target_read_labels(self->target, subkey,
                                  lr_matrix_dense(texts, LR_U8, count, selection->texts->columns),
                                  cells);
            for (size_t row = 0; row < count; row++) {
                lr_label_parts parts = lr_label_split(self->target->structure, cells[row]);
                cells[row] = (uint16_t)(parts.input * SIDE + parts.previous);
            }
        }
    }
    return LR_OK;
}

lr_status lr_leakage_create(const lr_region *region, double amplitude, lr_leakage **leakage,
                            lr_error *error)
{
    lr_leakage *self = *leakage = calloc(1, sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->target = region->job->target;
    self->subkeys = region->subkeys;
    self->traces = region->traces;
    self->values = (size_t)1 << self->target->info.value_bits;
    self->previous_values = lr_target_is_distance(self->target) ? self->values : 1;
    self->amplitude = amplitude;
    self->cells = lr_allocate(self->subkeys * self->traces, sizeof *self->cells);
    self->expected = lr_allocate(self->subkeys * self->traces, sizeof *self->expected);
    self->total = lr_allocate(self->traces, sizeof *self->total);
    make_features(self);
    uint8_t *texts = lr_allocate(TEXT_ROWS, self->target->info.text_bytes);
    lr_status status = texts && self->cells && self->expected && self->total
                           ? read_cells(self, &region->job->selection, texts, error)
                           : LR_OUT_OF_MEMORY(error);
    free(texts);
    return status;
}

void lr_leakage_free(lr_leakage *leakage)
{
    if (leakage) {
        free(leakage->cells);
        free(leakage->expected);
        free(leakage->total);
        free(leakage);
    }
}

/* outputs_by_input[input][S-box output] = its probability under the subkey's posterior. */
static void distribute_outputs(lr_leakage *self, size_t subkey, const float *posteriors)
{
    memset(self->outputs_by_input, 0, sizeof self->outputs_by_input);
    for (size_t input = 0; input < self->target->inputs; input++) {
        const lr_value *outputs = lr_target_values(self->target, subkey, input);
        for (size_t guess = 0; guess < self->target->info.guesses; guess++) {
            self->outputs_by_input[input][outputs[guess]] += posteriors[guess];
        }
    }
}

/* shifted[previous][box output] = the function of their xor. */
static void shift(lr_leakage *self, const float *function)
{
    for (size_t previous = 0; previous < self->previous_values; previous++) {
        for (size_t output = 0; output < self->values; output++) {
            self->shifted[previous][output] = function[previous ^ output];
        }
    }
}

static void multiply(square a, bool transpose_a, square b, bool transpose_b, size_t rows,
                     size_t columns, size_t inner, square out)
{
    cblas_sgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
                transpose_b ? CblasTrans : CblasNoTrans, (int)rows, (int)columns, (int)inner, 1,
                (float *)a, SIDE, (float *)b, SIDE, 0, (float *)out, SIDE);
}

static void expect(lr_leakage *self, const lr_fit *fit)
{
    memset(self->total, 0, self->traces * sizeof *self->total);
    for (size_t subkey = 0; subkey < self->subkeys; subkey++) {
        distribute_outputs(self, subkey, fit->posteriors[subkey]);
        shift(self, self->function[subkey]);
        multiply(self->outputs_by_input, false, self->shifted, true, self->target->inputs,
                 self->previous_values, self->values, self->product);
        float *expected = self->expected + subkey * self->traces;
        double mean = 0;
        for (size_t trace = 0; trace < self->traces; trace++) {
            mean += expected[trace] =
                ((float *)self->product)[self->cells[subkey * self->traces + trace]];
        }
        mean /= (double)self->traces;
        for (size_t trace = 0; trace < self->traces; trace++) {
            self->total[trace] += expected[trace] -= (float)mean;
        }
    }
}

float *lr_leakage_predict(lr_leakage *leakage, const lr_fit *fit)
{
    expect(leakage, fit);
    for (size_t subkey = 0; subkey < leakage->subkeys; subkey++) {
        cblas_sscal((int)leakage->traces,
                    (float)(1 / deviation_of(leakage->function[subkey], leakage->values)),
                    leakage->expected + subkey * leakage->traces, 1);
    }
    return leakage->expected;
}

/* Fills `sizes` and `residuals` by cell, and returns the residuals' sum of squares.
 * A residual is what the other subkeys' expected leakage leaves. */
static double sum_cells(lr_leakage *self, size_t subkey, const float *filtered)
{
    memset(self->sizes, 0, sizeof self->sizes);
    memset(self->residuals, 0, sizeof self->residuals);
    double squares = 0;
    for (size_t trace = 0, at = subkey * self->traces; trace < self->traces; trace++, at++) {
        float residual = filtered[at] - self->total[trace] + self->expected[at];
        ((float *)self->sizes)[self->cells[at]]++;
        ((float *)self->residuals)[self->cells[at]] += residual;
        squares += residual * residual;
    }
    return squares;
}

static void sum_by_value(lr_leakage *self, square by_cell, double *by_value)
{
    multiply(by_cell, true, self->outputs_by_input, false, self->previous_values, self->values,
             self->target->inputs, self->product);
    memset(by_value, 0, SIDE * sizeof *by_value);
    for (size_t previous = 0; previous < self->previous_values; previous++) {
        for (size_t output = 0; output < self->values; output++) {
            by_value[previous ^ output] += self->product[previous][output];
        }
    }
}

/* Ridge regression on the features, from all subkeys but the one that it is for. */
static void fit_function(lr_leakage *self, size_t left_out)
{
    size_t count = self->features;
    double weight[SIDE] = {0}, sum[SIDE] = {0}, centred[MOST_FEATURES][SIDE];
    double normal[MOST_FEATURES * MOST_FEATURES], solution[MOST_FEATURES];
    for (size_t subkey = 0; subkey < self->subkeys; subkey++) {
        cblas_daxpy(SIDE, subkey != left_out, self->weight[subkey], 1, weight, 1);
        cblas_daxpy(SIDE, subkey != left_out, self->sum[subkey], 1, sum, 1);
    }
    for (size_t i = 0; i < count; i++) {
        double mean =
                   cblas_ddot(SIDE, self->feature[i], 1, weight, 1) / cblas_dasum(SIDE, weight, 1),
               weighted[SIDE];
        for (size_t value = 0; value < SIDE; value++) {
            centred[i][value] = self->feature[i][value] - mean;
            weighted[value] = centred[i][value] * weight[value];
        }
        for (size_t j = 0; j <= i; j++) {
            normal[i * count + j] =
                cblas_ddot(SIDE, weighted, 1, centred[j], 1) / self->noise + (i == j);
        }
        solution[i] = cblas_ddot(SIDE, centred[i], 1, sum, 1) / self->noise;
    }
    lapack_int side = (lapack_int)count, failed;
    LAPACK_dposv("U", &side, &(lapack_int){1}, normal, &side, solution, &side, &failed);
    if (failed) {
        return; /* only rounding can undo the ridge; the last function then stays */
    }
    for (size_t value = 0; value < self->values; value++) {
        self->function[left_out][value] =
            (float)cblas_ddot((int)count, &centred[0][value], SIDE, solution, 1);
    }
}

static void sum_by_guess(lr_leakage *self, size_t subkey, square by_cell, double *by_guess)
{
    multiply(by_cell, false, self->shifted, false, self->target->inputs, self->values,
             self->previous_values, self->product);
    memset(by_guess, 0, SIDE * sizeof *by_guess);
    for (size_t input = 0; input < self->target->inputs; input++) {
        const lr_value *outputs = lr_target_values(self->target, subkey, input);
        for (size_t guess = 0; guess < self->target->info.guesses; guess++) {
            by_guess[guess] += self->product[input][outputs[guess]];
        }
    }
}

static void score_guesses(lr_leakage *self, size_t subkey, const float *filtered, lr_fit *fit)
{
    double variance = sum_cells(self, subkey, filtered) / (double)self->traces;
    double products[SIDE], totals[SIDE], squares[SIDE];
    float squared[SIDE] = {0};
    shift(self, self->function[subkey]);
    sum_by_guess(self, subkey, self->residuals, products);
    sum_by_guess(self, subkey, self->sizes, totals);
    for (size_t value = 0; value < self->values; value++) {
        squared[value] = self->function[subkey][value] * self->function[subkey][value];
    }
    shift(self, squared);
    sum_by_guess(self, subkey, self->sizes, squares);
    for (size_t guess = 0; guess < self->target->info.guesses; guess++) {
        double energy = squares[guess] - totals[guess] * totals[guess] / (double)self->traces;
        fit->ratios[subkey][guess] = (float)((products[guess] - energy / 2) / self->noise);
        fit->matches[subkey][guess] =
            energy * variance > 0 ? (float)(products[guess] / sqrt(energy * variance)) : 0;
    }
    lr_softmax(fit->ratios[subkey], self->target->info.guesses, fit->posteriors[subkey]);
}

void lr_leakage_improve(lr_leakage *leakage, const float *filtered, lr_fit *fit)
{
    expect(leakage, fit);
    double squares = 0;
    for (size_t subkey = 0; subkey < leakage->subkeys; subkey++) {
        sum_cells(leakage, subkey, filtered);
        distribute_outputs(leakage, subkey, fit->posteriors[subkey]);
        sum_by_value(leakage, leakage->sizes, leakage->weight[subkey]);
        sum_by_value(leakage, leakage->residuals, leakage->sum[subkey]);
        for (size_t trace = 0; trace < leakage->traces; trace++) {
            float left = filtered[subkey * leakage->traces + trace] - leakage->total[trace];
            squares += left * left;
        }
    }
    leakage->noise = fmax(squares / (double)(leakage->subkeys * leakage->traces), 1e-4);
    for (size_t subkey = 0; subkey < leakage->subkeys; subkey++) {
        fit_function(leakage, subkey);
        score_guesses(leakage, subkey, filtered, fit);
    }
}
