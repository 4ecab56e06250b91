#include "base/range.h"

#include "base/error.h"
#include "base/sizes.h"

lr_status lr_range_resolve(const char *name, const char *what, size_t available, lr_range *range,
                           lr_error *error)
{
    if (range->begin >= range->end) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "the range of %s %zu:%zu is empty", what,
                       range->begin, range->end);
    }
    if (range->end == LR_TO_END && range->begin >= available) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu %s, so none from %zu on", name, available,
                       what, range->begin);
    }
    if (range->end != LR_TO_END && range->end > available) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: has %zu %s, too few for %zu:%zu", name, available,
                       what, range->begin, range->end);
    }
    range->end = lr_min(range->end, available);
    return LR_OK;
}
