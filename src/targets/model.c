#include "targets/model.h"

#include "base/error.h"
#include "base/sizes.h"
#include "targets/target.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

lr_status lr_model_check_values(const char *what, const double *values, size_t rows, size_t columns,
                                lr_error *error)
{
    double largest = 0;
    for (size_t i = 0; i < rows * columns; i++) {
        if (!(fabs(values[i]) <= 1e30)) {
            return LR_FAIL(error, LR_BAD_INPUT,
                           "%s: row %zu, column %zu is %g, but must be finite and within 1e30",
                           what, i / columns, i % columns, values[i]);
        }
        largest = fmax(largest, fabs(values[i]));
    }
    return largest >= 1e-30
               ? LR_OK
               : LR_FAIL(error, LR_BAD_INPUT, "%s: every value is 0, or below 1e-30", what);
}

/* The user's target need not reach every value that the model knows. A cipher does, so there a
 * longer table is another target's, or has a heading that was read as an entry. */
static lr_status copy_table(const lr_target_options *options, size_t values, double *leakage,
                            lr_error *error)
{
    const char *name = options->model_table_name ? options->model_table_name : "the model's table";
    if (options->model_size < values ||
        options->model_size >
            (options->table
                 ? (size_t)1 << (values > LR_MAX_VALUES ? LR_MAX_WIDE_BITS : LR_MAX_VALUE_BITS)
                 : values)) {
        return LR_FAIL(
            error, LR_BAD_INPUT,
            "%s: has %zu entries, but a model needs one for each of the target's values, 0 to %zu",
            name, options->model_size, values - 1);
    }
    memcpy(leakage, options->model_table, values * sizeof *leakage);
    return lr_model_check_values(name, leakage, 1, values, error);
}

lr_status lr_model_tabulate_below(const lr_target_options *options, size_t values, double *leakage,
                                  char name[16], lr_error *error)
{
    if (options->model_table) {
        snprintf(name, 16, "table");
        return copy_table(options, values, leakage, error);
    }
    const char *given = options->model ? options->model : "hw";
    bool weight = strcasecmp(given, "hw") == 0;
    bool one_bit = strncasecmp(given, "bit:", 4) == 0;
    if (!weight && !one_bit && strcasecmp(given, "value") != 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT,
                       "unknown model '%s': use hw, bit:N, value or table:FILE", given);
    }
    unsigned bits = lr_bit_length(values - 1);
    size_t digits = one_bit ? strspn(given + 4, "0123456789") : 0;
    unsigned bit = digits && digits <= 2 ? (unsigned)strtoul(given + 4, NULL, 10) : bits;
    if (one_bit && (bit >= bits || given[4 + digits] != '\0' || (digits > 1 && bit < 10))) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "model '%s': the target has bits 0 to %u", given,
                       bits - 1);
    }
    snprintf(name, 16, "%s%s",
             weight    ? "hw"
             : one_bit ? "bit:"
                       : "value",
             one_bit ? given + 4 : "");
    for (unsigned value = 0; value < values; value++) {
        unsigned kept = one_bit ? value >> bit & 1 : value;
        leakage[value] = weight ? (unsigned)__builtin_popcount(kept) : kept;
    }
    return LR_OK;
}
