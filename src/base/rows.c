#include "base/rows.h"

#include "base/error.h"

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
