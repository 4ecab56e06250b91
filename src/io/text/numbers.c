#include "io/text/numbers.h"

#include "base/matrix.h"
#include "base/sizes.h"
#include "io/spool.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Widens the range if all the values are whole and float32 holds them. Compilers vectorise this, as
 * it compares integers: adding 1.5 * 2^52 leaves a whole number in a double's lowest bits. */
static bool note_small_wholes(const double *values, size_t count, double *lowest, double *highest)
{
    int32_t least = INT32_MAX, greatest = INT32_MIN;
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        double raised = values[i] + 0x1.8p52;
        uint64_t bits;
        memcpy(&bits, &raised, sizeof bits);
        int32_t whole = (int32_t)bits;
        double difference = values[i] - whole;
        memcpy(&bits, &difference, sizeof bits);
        differences |= bits << 1; /* without the sign of a zero */
        least = whole < least ? whole : least;
        greatest = whole > greatest ? whole : greatest;
    }
    if (differences || least < -(1 << FLT_MANT_DIG) || greatest > 1 << FLT_MANT_DIG) {
        return false;
    }
    *lowest = fmin(*lowest, least);
    *highest = fmax(*highest, greatest);
    return true;
}

/* It stops once it is plain that only doubles hold the samples. */
void lr_numbers_note(lr_matrix doubles, lr_numbers_seen *seen)
{
    double lowest = seen->lowest, highest = seen->highest;
    bool has_fraction = seen->has_fraction, needs_double = seen->needs_double;
    for (size_t row = 0; row < doubles.rows && !(has_fraction && needs_double); row++) {
        const double *values = lr_matrix_row(doubles, row);
        if (!has_fraction && note_small_wholes(values, doubles.columns, &lowest, &highest)) {
            continue;
        }
        for (size_t i = 0; i < doubles.columns; i++) {
            double value = values[i];
            lowest = value < lowest ? value : lowest;
            highest = value > highest ? value : highest;
            bool is_small = fabs(value) < 0x1p62; /* no integer type is chosen for any other */
            has_fraction |= !is_small || (double)(int64_t)value != value;
            needs_double |= !(fabs(value) <= FLT_MAX) || (double)(float)value != value;
        }
    }
    seen->lowest = lowest;
    seen->highest = highest;
    seen->has_fraction = has_fraction;
    seen->needs_double = needs_double;
}

lr_type lr_numbers_type(const lr_numbers_seen *seen, size_t traces)
{
    static const struct {
        lr_type type;
        double lowest, highest;
    } integers[] = {
        {LR_I8, INT8_MIN, INT8_MAX}, {LR_U8, 0, UINT8_MAX},          {LR_I16, INT16_MIN, INT16_MAX},
        {LR_U16, 0, UINT16_MAX},     {LR_I32, INT32_MIN, INT32_MAX}, {LR_U32, 0, UINT32_MAX},
    };
    for (size_t i = traces == 1 ? 2 : 0; !seen->has_fraction && i < LR_COUNT_OF(integers); i++) {
        if (seen->lowest >= integers[i].lowest && seen->highest <= integers[i].highest) {
            return integers[i].type;
        }
    }
    return seen->needs_double ? LR_F64 : LR_F32;
}

lr_status lr_numbers_append(lr_matrix numbers, lr_type type, lr_file *spool, lr_error *error)
{
    enum { AT_ONCE = 512 };
    size_t count = numbers.rows * numbers.columns, size = lr_type_size(type);
    size_t given_size = lr_type_size(numbers.type);
    if (numbers.stride == numbers.columns * given_size) {
        if (numbers.type == type) {
            return lr_spool_append(spool, numbers.data, count * size, error);
        }
        numbers = lr_matrix_dense(numbers.data, numbers.type, 1, count);
    }
    char *out = malloc(count * size), *next = out;
    for (size_t row = 0; out && row < numbers.rows; row++) {
        for (size_t first = 0, length; first < numbers.columns; first += length) {
            length = lr_min(numbers.columns - first, AT_ONCE);
            const void *values = (const char *)lr_matrix_row(numbers, row) + first * given_size;
            double wide[AT_ONCE];
            if (numbers.type != LR_F64) {
                lr_to_doubles(values, numbers.type, length, wide);
                values = wide;
            }
            lr_from_doubles(values, length, type, next);
            next += length * size;
        }
    }
    lr_status status =
        out ? lr_spool_append(spool, out, count * size, error) : LR_OUT_OF_MEMORY(error);
    free(out);
    return status;
}
