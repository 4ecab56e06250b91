#include "base/rows.h"

#include "base/error.h"

lr_status lr_check_row_count(const lr_source *beside, const char *what, const lr_source *traces,
                             lr_error *error)
{
    if (beside->rows == traces->rows) {
        return LR_OK;
    }
    /* Traces stored as columns get a hint, and are not transposed for the user: the counts may
     * agree by chance, and wrongly transposed traces would look safe. */
    bool in_columns = beside->rows == traces->columns ||
                      (beside->columns == traces->columns && beside->columns > LR_MAX_KEY_BYTES);
    return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu %s, but %s has %zu traces%s", beside->name,
                   beside->rows, what, traces->name, traces->rows,
                   in_columns
                       ? "; the traces seem to be stored in columns, so save them transposed "
                         "(traces.' in MATLAB, traces.T in NumPy)"
                       : "");
}
