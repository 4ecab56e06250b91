/* The job `enumerate`, on a file. */
#include <leakrank/formats.h>
#include <leakrank/ranking.h>

#include "base/error.h"

lr_status lr_enumerate_file(const char *path, lr_score_kind kind,
                            const lr_enumerate_options *options, const lr_resources *resources,
                            lr_enumeration *result, lr_error *error)
{
    lr_score_file file;
    LR_TRY(lr_score_file_read(path, kind, resources, &file, error));
    lr_status status = file.count == 1
                           ? lr_enumerate(file.tables, options, resources, result, error)
                           : LR_FAIL(error, LR_BAD_INPUT,
                                     "holds %zu tables; pick one by its index, from %s:0 to %s:%zu",
                                     file.count, path, path, file.count - 1);
    if (status == LR_BAD_INPUT) {
        lr_error_prefix(error, "%s", path);
    }
    lr_score_file_free(&file);
    return status;
}
