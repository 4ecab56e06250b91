#include "attacks/lra/basis.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Functions lie in [-1, 1]. One is dependent if what the others leave of it has a mean square below
 * this; rounding leaves about 1e-14, and one trace in 2^32 that differs leaves 1e-9. */
#define DEPENDENT 1e-11

size_t lr_list_parities(const lr_target *target, unsigned degree,
                        uint16_t parities[LR_MOST_FUNCTIONS])
{
    size_t count = 0;
    for (int weight = 1; weight <= (int)degree; weight++) {
        for (unsigned bits = 1; bits < 1U << lr_target_value_bits(target); bits++) {
            if (__builtin_popcount(bits) == weight && count++ < LR_MOST_FUNCTIONS) {
                parities[count - 1] = (uint16_t)bits;
            }
        }
    }
    return count;
}

size_t lr_basis_size(const lr_target *target, unsigned degree)
{
    uint16_t parities[LR_MOST_FUNCTIONS];
    return lr_target_value_bits(target) ? lr_list_parities(target, degree, parities) : degree;
}

static size_t coefficients_of_one(const lr_target *target)
{
    return target->inputs * (lr_target_is_xor(target) ? 1 : target->predicted.stride);
}

static size_t triangle_size(size_t count)
{
    return count * (count + 1) / 2;
}

size_t lr_basis_bytes(const lr_target *target, unsigned degree)
{
    size_t count = lr_basis_size(target, degree);
    return sizeof(lr_value_counts) + sizeof(double) * (count * coefficients_of_one(target) +
                                                       target->info.guesses * triangle_size(count));
}

static lr_status make_parities(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                               const uint16_t *parities, lr_basis *basis, lr_error *error)
{
    const lr_target *target = sums->target;
    const lr_value *values = lr_target_values(target, subkey, 0);
    size_t size = coefficients_of_one(target);
    for (size_t i = 0; i < basis->count; i++) {
        double *coefficients = basis->coefficients + i * size;
        for (size_t at = 0; at < size; at++) {
            coefficients[at] = lr_parity_sign(values[at], parities[i]);
        }
        if (lr_target_is_xor(target)) {
            lr_function_spectrum(kernels, coefficients, size);
        }
        const uint8_t *ways = sums->grouping.parities;
        const uint8_t *way =
            lr_target_is_distance(target) ? memchr(ways, parities[i], sums->grouping.ways) : ways;
        if (!way) {
            return LR_FAIL(error, LR_BAD_ARGUMENT,
                           "these sums were made for a lower degree of LRA");
        }
        basis->functions[i] = (lr_function){(size_t)(way - ways), coefficients};
    }
    return LR_OK;
}

/* Of the value, scaled to [-1, 1]. */
static void make_powers(const lr_target *target, lr_basis *basis)
{
    const double *leakages = lr_target_leakages(target, 0, 0);
    size_t size = coefficients_of_one(target), stride = target->predicted.stride;
    memset(basis->coefficients, 0, basis->count * size * sizeof(double));
    for (size_t guess = 0; guess < target->info.guesses; guess++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t input = 0; input < target->inputs; input++) {
            low = fmin(low, leakages[input * stride + guess]);
            high = fmax(high, leakages[input * stride + guess]);
        }
        for (size_t input = 0; high > low && input < target->inputs; input++) {
            double scaled = 2 * (leakages[input * stride + guess] - low) / (high - low) - 1,
                   power = 1;
            for (size_t i = 0; i < basis->count; i++) {
                basis->coefficients[i * size + input * stride + guess] = power *= scaled;
            }
        }
    }
    for (size_t i = 0; i < basis->count; i++) {
        basis->functions[i] = (lr_function){0, basis->coefficients + i * size};
    }
}

void lr_basis_evaluate(const lr_target *target, const uint16_t *parities, size_t functions,
                       size_t guess, const lr_label *inputs, size_t count, double *out)
{
    if (target->wide.value) {
        const uint16_t *values = target->wide.value + guess * target->inputs;
        for (size_t i = 0; i < functions; i++) {
            for (size_t c = 0; c < count; c++) {
                *out++ = lr_parity_sign(values[inputs[c]], parities[i]);
            }
        }
        return;
    }
    double low = INFINITY, high = -INFINITY;
    for (size_t c = 0; c < count; c++) {
        out[c] = lr_wide_leakage(target, inputs[c], guess);
        low = fmin(low, out[c]);
        high = fmax(high, out[c]);
    }
    for (size_t c = 0; c < count; c++) {
        out[c] = high > low ? 2 * (out[c] - low) / (high - low) - 1 : 0;
        for (size_t i = 1; i < functions; i++) {
            out[i * count + c] = out[(i - 1) * count + c] * out[c];
        }
    }
}

/* Both matrices are of the functions less their means. */
static void gram_of_parities(const double *signs, const uint16_t *parities, size_t count,
                             double *gram)
{
    double share = 1 / signs[0];
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++) {
            gram[i * count + j] =
                signs[parities[i] ^ parities[j]] - signs[parities[i]] * signs[parities[j]] * share;
        }
    }
}

static void gram_of_powers(const lr_accumulator *sums, size_t subkey, size_t guess,
                           const lr_basis *basis, double *gram)
{
    size_t count = basis->count, inputs = sums->target->inputs,
           stride = sums->target->predicted.stride;
    for (size_t i = 0; i < count * count; i++) {
        const double *a = basis->functions[i / count].coefficients + guess;
        const double *b = basis->functions[i % count].coefficients + guess;
        double total_a = 0, total_b = 0, products = 0;
        for (size_t input = 0; input < inputs; input++) {
            double size = (double)sums->class_sizes[subkey * inputs + input];
            total_a += size * a[input * stride];
            total_b += size * b[input * stride];
            products += size * a[input * stride] * b[input * stride];
        }
        gram[i] = products - total_a * total_b / (double)sums->traces;
    }
}

/* Always pivots on the function of which most is left, which reveals the rank. */
void lr_factorise(const double *gram, size_t count, size_t traces, double *columns,
                  lr_factor *factor)
{
    double negligible = DEPENDENT * (double)traces;
    double left[LR_MOST_FUNCTIONS];
    for (size_t i = 0; i < count; i++) {
        left[i] = gram[i * count + i];
    }
    double *row = factor->triangle;
    for (factor->rank = 0; factor->rank < count; row += ++factor->rank) {
        size_t rank = factor->rank, pivot = 0;
        for (size_t i = 1; i < count; i++) {
            pivot = left[i] > left[pivot] ? i : pivot;
        }
        if (left[pivot] <= negligible) {
            return;
        }
        double *column = memcpy(columns + rank * count, gram + pivot * count, count * sizeof *gram);
        for (size_t earlier = 0; earlier < rank; earlier++) {
            double weight = row[earlier] = columns[earlier * count + pivot];
            for (size_t i = 0; i < count; i++) {
                column[i] -= weight * columns[earlier * count + i];
            }
        }
        double inverse = row[rank] = 1 / sqrt(left[pivot]);
        for (size_t i = 0; i < count; i++) {
            column[i] *= inverse;
            left[i] -= column[i] * column[i];
        }
        left[pivot] = 0;
        factor->order[rank] = (uint8_t)pivot;
    }
}

static void factorise_all(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                          const uint16_t *parities, lr_value_counts *counts, lr_basis *basis)
{
    const lr_target *target = sums->target;
    size_t count = basis->count;
    if (target->info.value_bits) {
        lr_count_parities(sums, kernels, subkey, counts);
    }
    _Static_assert(2 * LR_MOST_FUNCTIONS * LR_MOST_FUNCTIONS <= LR_MAX_INPUTS * LR_MAX_VALUES,
                   "the scratch holds a Gram matrix and its factor's columns");
    double *gram = (double *)counts->scratch;
    for (size_t guess = 0; guess < target->info.guesses; guess++) {
        if (target->info.value_bits) {
            gram_of_parities(counts->of[guess], parities, count, gram);
        } else {
            gram_of_powers(sums, subkey, guess, basis, gram);
        }
        basis->factors[guess].triangle = basis->triangles + guess * triangle_size(count);
        lr_factorise(gram, count, sums->traces, gram + count * count, &basis->factors[guess]);
    }
}

lr_status lr_basis_create(const lr_accumulator *sums, const lr_kernels *kernels, size_t subkey,
                          unsigned degree, lr_value_counts *scratch, lr_basis *basis,
                          lr_error *error)
{
    const lr_target *target = sums->target;
    uint16_t parities[LR_MOST_FUNCTIONS] = {0};
    basis->count = target->info.value_bits ? lr_list_parities(target, degree, parities) : degree;
    basis->coefficients = lr_allocate(basis->count * coefficients_of_one(target), sizeof(double));
    basis->triangles =
        lr_allocate(target->info.guesses * triangle_size(basis->count), sizeof(double));
    if (!basis->coefficients || !basis->triangles) {
        return LR_OUT_OF_MEMORY(error);
    }
    if (target->info.value_bits) {
        LR_TRY(make_parities(sums, kernels, subkey, parities, basis, error));
    } else {
        make_powers(target, basis);
    }
    factorise_all(sums, kernels, subkey, parities, scratch, basis);
    return LR_OK;
}

void lr_basis_free(lr_basis *basis)
{
    free(basis->coefficients);
    free(basis->triangles);
}
