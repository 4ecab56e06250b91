#include "attacks/template/classes.h"

#include "base/blas.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int rising(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Where there are more leakages than classes, neighbours share one. */
static void group_leakages(lr_classes *self, double *sorted)
{
    const lr_target *target = self->target;
    size_t guesses = target->info.guesses, entries = target->inputs * guesses, distinct = 0;
    for (size_t i = 0; i < entries; i++) {
        sorted[i] = lr_target_leakages(target, 0, i / guesses)[i % guesses];
    }
    qsort(sorted, entries, sizeof *sorted, rising);
    for (size_t i = 0; i < entries; i++) {
        if (i == 0 || sorted[i] != sorted[distinct - 1]) {
            sorted[distinct++] = sorted[i];
        }
    }
    self->count = lr_min(distinct, LR_CLASSES);
    double members[LR_CLASSES] = {0};
    for (size_t i = 0; i < entries; i++) {
        double leakage = lr_target_leakages(target, 0, i / guesses)[i % guesses];
        const double *found = bsearch(&leakage, sorted, distinct, sizeof *sorted, rising);
        size_t group = (size_t)(found - sorted) * self->count / distinct;
        self->of_table[i / guesses][i % guesses] = (lr_value)group;
        self->leakage[group] += (leakage - self->leakage[group]) / ++members[group];
    }
}

lr_status lr_classes_init(lr_classes *classes, const lr_target *target, lr_error *error)
{
    memset(classes, 0, sizeof *classes);
    classes->target = target;
    if (target->info.value_bits) {
        classes->count = (size_t)1 << target->info.value_bits;
        memcpy(classes->leakage, target->leakage_of_value, classes->count * sizeof(double));
    } else if (lr_target_is_wide(target)) {
        classes->count = target->levels;
        memcpy(classes->leakage, target->wide.leakage_of_level, sizeof classes->leakage);
    } else {
        double *sorted = lr_allocate(target->inputs * target->info.guesses, sizeof *sorted);
        if (!sorted) {
            return LR_OUT_OF_MEMORY(error);
        }
        group_leakages(classes, sorted);
        free(sorted);
    }
    classes->levels = lr_number_levels(classes->leakage, classes->count, classes->level);
    return LR_OK;
}

double lr_weighted_dot(const double *counts, const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < LR_CLASSES; i++) {
        sum += counts[i] * a[i] * b[i];
    }
    return sum;
}

void lr_weighted_centre(const double *counts, double *values)
{
    /* Starting from a value that occurs makes a constant exactly 0. */
    double origin = values[cblas_idamax(LR_CLASSES, counts, 1)], sum = 0, total = 0;
    for (size_t i = 0; i < LR_CLASSES; i++) {
        sum += counts[i] * (values[i] - origin);
        total += counts[i];
    }
    for (size_t i = 0; i < LR_CLASSES; i++) {
        values[i] = values[i] - origin - sum / total;
    }
}

/* Makes function `index` orthonormal to those before; or zero, if it adds nothing to them. */
static bool orthonormalise(lr_design *self, size_t index)
{
    double *function = self->functions[index];
    lr_weighted_centre(self->counts, function);
    double whole = lr_weighted_dot(self->counts, function, function);
    for (size_t i = 0; i < index; i++) {
        cblas_daxpy(LR_CLASSES, -lr_weighted_dot(self->counts, function, self->functions[i]),
                    self->functions[i], 1, function, 1);
    }
    double left = lr_weighted_dot(self->counts, function, function);
    bool is_new = left > 1e-6 * whole;
    cblas_dscal(LR_CLASSES, is_new ? 1 / sqrt(left) : 0, function, 1);
    return is_new;
}

void lr_design_complete(lr_design *design, const lr_classes *classes)
{
    design->traces = cblas_dasum(LR_CLASSES, design->counts, 1);
    memcpy(design->functions[0], classes->leakage, sizeof classes->leakage);
    orthonormalise(design, 0);
    design->function_count = 1;
    for (unsigned bit = 0; bit < classes->target->info.value_bits; bit++) {
        for (size_t value = 0; value < LR_CLASSES; value++) {
            design->functions[design->function_count][value] = (double)(value >> bit & 1);
        }
        design->function_count += orthonormalise(design, design->function_count);
    }
}
