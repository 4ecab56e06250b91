#include "jobs/labels.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/target.h"

#include <math.h>

static lr_status read_labels(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    const lr_labels *self = (const lr_labels *)source;
    if (self->row) {
        return self->row->read(self->row, columns, rows, out, error);
    }
    for (size_t row = rows.begin; row < rows.end; row++) {
        ((uint8_t *)out)[row - rows.begin] = row >= self->boundary;
    }
    return LR_OK;
}

lr_labels lr_labels_of_row(lr_source *row)
{
    return (lr_labels){{row->name, row->type, row->columns, 1, .read = read_labels}, .row = row};
}

lr_labels lr_labels_split(const lr_source *traces, size_t boundary)
{
    return (lr_labels){{traces->name, LR_U8, traces->rows, 1, .read = read_labels},
                       .boundary = boundary};
}

lr_status lr_labels_check(lr_source *labels, lr_range rows, lr_error *error)
{
    enum { AT_ONCE = 2048 };
    for (size_t row = rows.begin; row < rows.end; row += AT_ONCE) {
        double stored[AT_ONCE], values[AT_ONCE];
        size_t count = lr_min(AT_ONCE, rows.end - row);
        LR_TRY(labels->read(labels, (lr_range){row, row + count}, (lr_range){0, 1}, stored, error));
        lr_to_doubles(stored, labels->type, count, values);
        for (size_t i = 0; i < count; i++) {
            if (values[i] * values[i] != values[i] ||
                isinf(values[i])) { /* no branch on the group */
                return LR_FAIL(error, LR_BAD_INPUT,
                               "%s: row %zu is %.10g, but the groups are 0 and 1", labels->name,
                               row + i, values[i]);
            }
        }
    }
    return LR_OK;
}

lr_status lr_classes_check(lr_source *labels, const lr_source *traces, lr_range rows,
                           size_t *classes, lr_error *error)
{
    enum { AT_ONCE = 256 };
    if (labels->rows != traces->rows || labels->columns < 1 ||
        labels->columns > LR_SUBKEYS_AT_ONCE) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: is %zu x %zu, but labels need a row for each of the %zu traces of %s, "
                       "and 1 to %d columns",
                       labels->name, labels->rows, labels->columns, traces->rows, traces->name,
                       LR_SUBKEYS_AT_ONCE);
    }
    *classes = 0;
    for (size_t row = rows.begin; row < rows.end; row += AT_ONCE) {
        uint8_t values[AT_ONCE * LR_SUBKEYS_AT_ONCE];
        size_t count = lr_min(AT_ONCE, rows.end - row);
        LR_TRY(lr_source_read_bytes(labels, (lr_range){row, row + count}, values, error));
        for (size_t i = 0; i < count * labels->columns; i++) {
            *classes = lr_max(*classes, values[i] + 1U);
        }
    }
    return LR_OK;
}
