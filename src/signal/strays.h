/* Faults that are too common or too mild to be far can still swell a sample's variance. This finds
 * the dense core of each such sample's values, and puts its mean in place of those that stray from
 * it. No text, key or group plays a part, so a leak that then shows is in the traces. */
#ifndef LR_SIGNAL_STRAYS_H
#define LR_SIGNAL_STRAYS_H

#include <leakrank/source.h>

typedef struct {
    double low, high, mean;
} lr_core;

typedef struct {
    lr_source source; /* the inner one without its strays, in float64 */
    lr_source *inner;
    lr_range samples;
    lr_core *cores;     /* for each of `samples` */
    size_t swollen;     /* samples; if there are none, the source is not to be read */
    bool gives_squares; /* of the distances from the cores' means, while they are sought */
} lr_strays;

size_t lr_strays_bytes(lr_range samples);

/* Reads all the rows, which a team shares out. Free the cores even if this fails. */
lr_status lr_strays_find(lr_source *inner, lr_range rows, lr_range samples,
                         const lr_resources *resources, lr_strays *strays, lr_error *error);

#endif
