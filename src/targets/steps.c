#include "base/error.h"
#include "base/list.h"
#include "base/matrix.h"
#include "base/sizes.h"
#include "targets/step.h"

#include <strings.h>

static const lr_step *const steps[] = {
    &lr_aes_first_round, &lr_aes_last_round,           &lr_aes_last_round_distance,
    &lr_des_first_round, &lr_des_first_round_distance, &lr_present_first_round,
};

const lr_step *lr_step_at(size_t index)
{
    return index < LR_COUNT_OF(steps) ? steps[index] : NULL;
}

lr_status lr_step_find(const char *name, const lr_step **step, lr_error *error)
{
    char known[256] = "";
    for (size_t i = 0; i < LR_COUNT_OF(steps); i++) {
        if (!name || strcasecmp(name, steps[i]->name) == 0) {
            *step = steps[i];
            return LR_OK;
        }
        lr_list_append(known, sizeof known, ", ", "%s", steps[i]->name);
    }
    return LR_FAIL(error, LR_BAD_ARGUMENT, "unknown target '%s': use %s or table:FILE", name,
                   known);
}

void lr_text_bytes(lr_matrix texts, size_t subkey, uint8_t *parts)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < texts.rows; row++) {
        parts[row] = ((const uint8_t *)lr_matrix_row(texts, row))[subkey];
    }
}
