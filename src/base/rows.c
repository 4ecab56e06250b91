#include "base/rows.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"

lr_status lr_check_row_count(const lr_source *beside, const char *what, const lr_source *traces,
                             lr_error *error)
{
    if (beside->rows == traces->rows) {
        return LR_OK;
    }
    /* Several files with a trace in each column have a multiple of their columns in all. */
    size_t files = traces->columns ? beside->rows / traces->columns : 0;
    bool in_columns = (files && beside->rows % traces->columns == 0 && traces->rows % files == 0) ||
                      (beside->columns == traces->columns && beside->columns > LR_MAX_KEY_BYTES);
    return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu %s, but %s has %zu traces%s", beside->name,
                   beside->rows, what, traces->name, traces->rows,
                   in_columns
                       ? "; the traces seem to be stored in columns, so give --transpose, or "
                         "traces.T for an array"
                       : "");
}

lr_status lr_read_mapped(const lr_source *self, lr_source *inner, lr_row_mapper *map, lr_range rows,
                         lr_range columns, void *out, lr_error *error)
{
    uint8_t bytes[LR_MAPPED_ROWS * LR_MAX_KEY_BYTES], mapped[sizeof bytes];
    for (size_t row = rows.begin; row < rows.end; row += LR_MAPPED_ROWS) {
        size_t count = lr_min(LR_MAPPED_ROWS, rows.end - row);
        lr_range part = {row, row + count};
        LR_TRY(lr_source_read_bytes(inner, part, bytes, error));
        LR_TRY(map(self, part, bytes, mapped, error));
        lr_matrix whole = lr_matrix_dense(mapped, LR_U8, count, self->columns);
        lr_matrix_copy(lr_matrix_block(whole, (lr_range){0, count}, columns),
                       (uint8_t *)out + (row - rows.begin) * lr_range_length(columns));
    }
    return LR_OK;
}
