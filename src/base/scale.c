#include "base/scale.h"

#include "base/error.h"
#include "base/matrix.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

bool lr_scale_is_usable(lr_scale scale)
{
    return isnormal(scale.gain) && isfinite(scale.offset);
}

bool lr_scale_is_plain(lr_scale scale)
{
    return !lr_scales_differ(scale, LR_PLAIN_UNITS);
}

bool lr_scales_differ(lr_scale one, lr_scale other)
{
    return one.gain != 0 && other.gain != 0 &&
           (one.gain != other.gain || one.offset != other.offset);
}

void lr_scale_apply(lr_scale scale, double *values, size_t count)
{
    if (lr_scale_is_plain(scale)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = scale.gain * values[i] + scale.offset;
    }
}

typedef struct {
    lr_source source;
    lr_source *stored;
    lr_scale change;
} rescaled_source;

static lr_status read_rescaled(lr_source *source, lr_range rows, lr_range columns, void *out,
                               lr_error *error)
{
    const rescaled_source *self = (const rescaled_source *)source;
    size_t count = lr_range_length(rows) * lr_range_length(columns);
    LR_TRY(self->stored->read(self->stored, rows, columns, out, error));
    lr_widen(out, count, self->stored->type, LR_F64);
    lr_scale_apply(self->change, out, count);
    return LR_OK;
}

static void close_rescaled(lr_source *source)
{
    lr_source_close(((rescaled_source *)source)->stored);
    free(source);
}

lr_status lr_source_rescale(lr_source **source, lr_scale to, lr_error *error)
{
    rescaled_source *self = malloc(sizeof *self);
    if (!self) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_source *stored = *source;
    lr_scale from = stored->scale;
    *self = (rescaled_source){{stored->name, LR_F64, stored->rows, stored->columns,
                               .read = read_rescaled, .close = close_rescaled, .scale = to},
                              stored,
                              {from.gain / to.gain, (from.offset - to.offset) / to.gain}};
    *source = &self->source;
    return LR_OK;
}
