#include "io/shape.h"

#include "base/list.h"
#include "base/sizes.h"

bool lr_shape_as_tables(lr_shape shape, lr_tables *tables)
{
    size_t from_last[3] = {1, 1, 1};
    size_t kept = 0;
    for (size_t i = shape.dimensions; i-- > 0;) {
        if (shape.lengths[i] == 1 && kept + i >= 2) {
            continue;
        }
        if (kept == LR_COUNT_OF(from_last)) {
            return false;
        }
        from_last[kept++] = shape.lengths[i];
    }
    *tables = (lr_tables){from_last[2], from_last[1], from_last[0]};
    return true;
}

lr_shape_text lr_shape_format(lr_shape shape, const char *separator)
{
    lr_shape_text result = {""};
    for (size_t i = 0; i < shape.dimensions; i++) {
        lr_list_append(result.text, sizeof result.text, separator, "%zu", shape.lengths[i]);
    }
    return result;
}
