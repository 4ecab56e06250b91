/* What a source's samples stand for, and how they are brought to another scale. */
#ifndef LR_BASE_SCALE_H
#define LR_BASE_SCALE_H

#include <leakrank/source.h>

#define LR_PLAIN_UNITS ((lr_scale){1, 0})

#define LR_UNSTATED_SCALE \
    "%s states a unit or gain, but %s does not; check that they are on one scale"

/* Whether a file may state it: a normal gain and a finite offset. */
bool lr_scale_is_usable(lr_scale scale);

/* Whether applying it changes nothing, as for one that is not stated. */
bool lr_scale_is_plain(lr_scale scale);

/* False unless both are stated. */
bool lr_scales_differ(lr_scale one, lr_scale other);

void lr_scale_apply(lr_scale scale, double *values, size_t count);

/* Takes over `*source`, which states a scale, and puts its samples on the scale `to` in its place.
 * They are doubles, as a float could merge the codes of a small signal on a large offset. On
 * failure it is unchanged. */
lr_status lr_source_rescale(lr_source **source, lr_scale to, lr_error *error);

#endif
