/* The classes that templates tell apart, and the functions on them that means are regressed on. */
#ifndef LR_ATTACKS_TEMPLATE_CLASSES_H
#define LR_ATTACKS_TEMPLATE_CLASSES_H

#include "targets/target.h"

enum { LR_CLASSES = LR_MAX_VALUES, LR_MOST_FUNCTIONS = 1 + LR_MAX_VALUE_BITS };

/* A class is an intermediate value or, where a table has none or is wide, a leakage. */
typedef struct {
    const lr_target *target;
    size_t count, levels;
    double leakage[LR_CLASSES];
    lr_level level[LR_CLASSES];
    lr_value of_table[LR_MAX_INPUTS][LR_MAX_GUESSES]; /* only without value bits */
} lr_classes;

lr_status lr_classes_init(lr_classes *classes, const lr_target *target, lr_error *error);

/* Each guess's class, where the previous value is 0. */
static inline const lr_value *lr_classes_of(const lr_classes *classes, size_t subkey,
                                            unsigned input)
{
    if (lr_target_is_wide(classes->target)) {
        return lr_target_levels(classes->target, subkey, input);
    }
    return classes->target->info.value_bits ? lr_target_values(classes->target, subkey, input)
                                            : classes->of_table[input];
}

/* The model (all zeros if it is constant) and then the value's bits. Over the traces they have mean
 * 0 and are orthonormal, and they extend to classes without traces. */
typedef struct {
    double counts[LR_CLASSES], traces;
    size_t function_count;
    double functions[LR_MOST_FUNCTIONS][LR_CLASSES];
} lr_design;

/* From `counts`. */
void lr_design_complete(lr_design *design, const lr_classes *classes);

/* Both take LR_CLASSES values. */
double lr_weighted_dot(const double *counts, const double *a, const double *b);
void lr_weighted_centre(const double *counts, double *values);

#endif
