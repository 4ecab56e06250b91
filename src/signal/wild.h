/* Finds the traces that lie absurdly far from the typical one. Two fixed stretches of each are
 * screened as others read them, so the outcome does not depend on who reads what. */
#ifndef LR_SIGNAL_WILD_H
#define LR_SIGNAL_WILD_H

#include <leakrank/source.h>

enum { LR_STRETCHES = 2, LR_STRETCH_SAMPLES = 16 };

typedef struct {
    lr_range columns;
    double typical[LR_STRETCH_SAMPLES];
    double limit; /* on a trace's squared distance from `typical` */
} lr_stretch;

/* A source that passes its reads on, and notes the suspects. */
typedef struct {
    lr_source source;
    lr_source *inner;
    lr_range rows;
    uint8_t *marks; /* for each of `rows`; NULL if they are too few or short. Release with free() */
    lr_stretch stretches[LR_STRETCHES];
} lr_screen;

/* The stretches lie among `samples`, if they fit. */
lr_status lr_screen_open(lr_screen *screen, lr_source *inner, lr_range rows, lr_range samples,
                         const lr_resources *resources, lr_error *error);

/* Screens the rest, and judges the suspects whole. Of the settled `states`, the wild turn from
 * LR_ROW_VARIES to LR_ROW_WILD, and are counted. A team shares the work. */
lr_status lr_screen_settle(lr_screen *screen, uint8_t *states, const lr_resources *resources,
                           size_t *wild, lr_error *error);

#endif
