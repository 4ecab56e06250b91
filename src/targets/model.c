#include "targets/model.h"

#include "base/error.h"

#include <string.h>

lr_status lr_model_tabulate(const char *name, unsigned bits, double *leakage, lr_error *error)
{
    bool weight = strcmp(name, "hw") == 0;
    bool one_bit = strncmp(name, "bit:", 4) == 0;
    if (!weight && !one_bit && strcmp(name, "value") != 0) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown model '%s': use hw, bit:N or value", name);
    }
    unsigned bit = one_bit ? (unsigned)(name[4] - '0') : 0;
    if (one_bit && (bit >= bits || name[5] != '\0')) {
        return LR_FAIL(error, LR_BAD_ARGUMENT, "model '%s': the target has bits 0 to %u", name,
                       bits - 1);
    }
    for (unsigned value = 0; value < 1U << bits; value++) {
        unsigned kept = one_bit ? value >> bit & 1 : value;
        leakage[value] = weight ? (unsigned)__builtin_popcount(kept) : kept;
    }
    return LR_OK;
}
