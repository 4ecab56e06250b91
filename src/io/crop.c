/* A block of a set. */
#include <leakrank/formats.h>

#include "base/error.h"
#include "base/join.h"
#include "base/range.h"
#include "base/rows.h"

static bool is_single_key(const lr_set *set, const lr_source *source)
{
    return source == set->keys && source->rows == 1;
}

lr_status lr_set_check_rows(const lr_set *set, const lr_source *source, lr_error *error)
{
    return is_single_key(set, source) ? LR_OK
                                      : lr_check_row_count(source, "rows", set->traces, error);
}

static lr_status crop_beside(const lr_set *set, lr_source **source, lr_range rows, lr_error *error)
{
    if (!*source || is_single_key(set, *source)) {
        return LR_OK;
    }
    LR_TRY(lr_set_check_rows(set, *source, error));
    return lr_source_crop(source, rows, (lr_range){0, (*source)->columns}, error);
}

lr_status lr_set_crop(lr_set *set, lr_range traces, lr_range samples, lr_error *error)
{
    LR_TRY(lr_range_resolve(set->traces->name, "traces", set->traces->rows, &traces, error));
    LR_TRY(lr_range_resolve(set->traces->name, "samples", set->traces->columns, &samples, error));
    LR_TRY(crop_beside(set, &set->plaintexts, traces, error));
    LR_TRY(crop_beside(set, &set->ciphertexts, traces, error));
    LR_TRY(crop_beside(set, &set->keys, traces, error));
    LR_TRY(crop_beside(set, &set->groups, traces, error));
    LR_TRY(crop_beside(set, &set->masks, traces, error));
    return lr_source_crop(&set->traces, traces, samples, error);
}
