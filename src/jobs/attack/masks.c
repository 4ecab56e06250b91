#include "jobs/attack/masks.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "targets/target.h"

enum { ROWS = 1024 };

static lr_status check_masks(const lr_set *profile, const lr_target_info *target,
                             const lr_resources *resources, lr_error *error)
{
    lr_source *masks = profile->masks;
    size_t traces = profile->traces->rows, columns = masks->columns;
    if (target->is_large) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: templates for shares take no table this large",
                       masks->name);
    }
    uint8_t bytes[ROWS * LR_SUBKEYS_AT_ONCE];
    /* Masks that could not be opened have no true shape, and say why when they are read. */
    if (masks->rows && columns && columns <= LR_SUBKEYS_AT_ONCE) {
        LR_TRY(lr_source_read_bytes(masks, (lr_range){0, 1}, bytes, error));
    }
    if (masks->rows != traces || (columns != 1 && columns != target->subkeys)) {
        return LR_FAIL(error, LR_BAD_INPUT,
                       "%s: its shape is %zu x %zu, but the masks need a row for each of the "
                       "profile's %zu traces, and a column for each attacked subkey (%zu) or one "
                       "for all; FILE:NAME:A:B picks columns",
                       masks->name, masks->rows, columns, traces, target->subkeys);
    }
    if (!target->value_bits) {
        return LR_FAIL(error, LR_BAD_INPUT, "%s: a table of leakages has no value to mask",
                       masks->name);
    }
    for (size_t first = 0; first < traces; first += ROWS) {
        lr_range rows = {first, lr_min(first + ROWS, traces)};
        LR_TRY(lr_poll(resources, error));
        LR_TRY(lr_source_read_bytes(masks, rows, bytes, error));
        for (size_t i = 0; i < lr_range_length(rows) * columns; i++) {
            if (bytes[i] >> target->value_bits) {
                return LR_FAIL(
                    error, LR_BAD_INPUT,
                    "%s: the mask in row %zu, column %zu has more than the value's %u bits",
                    masks->name, first + i / columns, i % columns, target->value_bits);
            }
        }
    }
    return LR_OK;
}

lr_status lr_profile_take_masks(const lr_attack_options *options, const lr_target *target,
                                const lr_resources *resources, lr_set *profile, lr_error *unused,
                                lr_error *error)
{
    if (options->profile_masks) {
        profile->masks = options->profile_masks;
        return check_masks(profile, &target->info, resources, error);
    }
    lr_status status =
        profile->masks ? check_masks(profile, &target->info, resources, unused) : LR_OK;
    if (status == LR_BAD_INPUT) {
        profile->masks = NULL;
    } else if (status != LR_OK) {
        return LR_FAIL(error, status, "%s", unused->message);
    }
    return LR_OK;
}
