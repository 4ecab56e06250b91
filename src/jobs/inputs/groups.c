#include "jobs/inputs/groups.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each group must have an eighth of the sampled rows, and no other value a quarter as many as the
 * fixed one. Random texts, even of one byte, and a fixed set with a few lost rows are far from it.
 */
enum { SAMPLED_ROWS = 256, GROUP_SHARE = 8, LEAD = 4 };

typedef uint8_t value[LR_MAX_KEY_BYTES];

typedef struct {
    lr_source source;
    lr_source *values;
    value fixed;
    char name[512];
} fixed_groups;

static lr_status read_groups(lr_source *source, lr_range rows, lr_range columns, void *out,
                             lr_error *error)
{
    (void)columns;
    const fixed_groups *self = (const fixed_groups *)source;
    size_t width = self->values->columns;
    uint8_t block[SAMPLED_ROWS * sizeof(value)], *label = out;
    for (size_t row = rows.begin; row < rows.end; row += SAMPLED_ROWS) {
        size_t count = lr_min(SAMPLED_ROWS, rows.end - row);
        LR_TRY(lr_source_read_bytes(self->values, (lr_range){row, row + count}, block, error));
        for (size_t i = 0; i < count; i++) {
            *label++ = memcmp(block + i * width, self->fixed, width) != 0;
        }
    }
    return LR_OK;
}

static void close_groups(lr_source *source)
{
    free(source);
}

/* Sets `fixed`, and whether each sampled row has it. The rows come in pairs of neighbours, since
 * groups often alternate. */
static bool find_fixed(lr_source *values, size_t traces, value fixed, bool is_fixed[SAMPLED_ROWS])
{
    if (!values || values->rows != traces || values->columns > sizeof(value)) {
        return false;
    }
    value rows[SAMPLED_ROWS] = {0};
    size_t count = lr_min(traces, SAMPLED_ROWS), equals[SAMPLED_ROWS] = {0}, best = 0, rival = 0;
    for (size_t i = 0; i < count; i++) {
        size_t row = count == traces ? i : lr_even_part(traces, count / 2, i / 2).begin + i % 2;
        if (lr_source_read_bytes(values, (lr_range){row, row + 1}, rows[i], NULL) != LR_OK) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++) {
            equals[i] += memcmp(rows[i], rows[j], sizeof(value)) == 0;
        }
        best = equals[i] > equals[best] ? i : best;
    }
    memcpy(fixed, rows[best], sizeof(value));
    for (size_t i = 0; i < count; i++) {
        is_fixed[i] = memcmp(rows[i], fixed, sizeof(value)) == 0;
        rival = is_fixed[i] ? rival : lr_max(rival, equals[i]);
    }
    return rival && equals[best] >= LEAD * rival &&
           GROUP_SHARE * lr_min(equals[best], count - equals[best]) >= count;
}

lr_status lr_groups_of_fixed_value(const lr_set *set, lr_source **groups, lr_error *error)
{
    value text, key;
    bool by_text[SAMPLED_ROWS] = {0}, by_key[SAMPLED_ROWS] = {0};
    bool has_text = find_fixed(set->plaintexts, set->traces->rows, text, by_text);
    bool has_key = find_fixed(set->keys, set->traces->rows, key, by_key);
    *groups = NULL;
    if (has_text == has_key && (!has_text || memcmp(by_text, by_key, sizeof by_key) != 0)) {
        return LR_OK;
    }
    fixed_groups *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    *self = (fixed_groups){
        {self->name, LR_U8, set->traces->rows, 1, .read = read_groups, .close = close_groups},
        .values = has_text ? set->plaintexts : set->keys};
    memcpy(self->fixed, has_text ? text : key, sizeof self->fixed);
    snprintf(self->name, sizeof self->name, "the fixed %s (group 0) of %s",
             has_text ? "plaintext" : "key", self->values->name);
    *groups = &self->source;
    return LR_OK;
}
