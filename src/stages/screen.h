/* One reading of a set, which finds its odd traces. It changes nothing: the stages decide what to
 * do about them. */
#ifndef LR_STAGES_SCREEN_H
#define LR_STAGES_SCREEN_H

#include <leakrank/source.h>

/* Fewer traces do not show what a typical one is like. */
enum { LR_FEWEST_SCREENED = 32 };

typedef enum {
    LR_ROW_SOUND,
    LR_ROW_CONSTANT, /* one value at every sample of the whole trace */
    LR_ROW_WILD,     /* outliers at so many samples that the trace is one as a whole */
    LR_ROW_BURST,    /* an outlier at a sample where outliers roughly triple the variance */
    LR_ROW_STATES,
} lr_row_state;

typedef struct {
    lr_source *traces;
    lr_range rows;
    lr_range columns; /* the samples in use, and their neighbours if those are few */
    uint8_t *states;  /* an lr_row_state for each row */
    size_t counts[LR_ROW_STATES];
    lr_findings saturated;
    lr_findings spiky; /* if most traces have a burst, the samples at which they do */
    /* For each column; NULL if there are too few rows. */
    float *widths;     /* of the densest half of a few values */
    double *variances; /* NULL unless they were asked for, as they double the time */
} lr_screen;

/* What the screen keeps. */
size_t lr_screen_bytes(lr_range rows, lr_range samples);

/* Free it even if this fails. A team shares out the rows, and all get the same screen. */
lr_status lr_screen_traces(lr_source *traces, lr_range rows, lr_range samples, bool with_variances,
                           const lr_resources *resources, lr_screen *screen, lr_error *error);
void lr_screen_free(lr_screen *screen);

/* Over a tenth: too many to be a mishap, and enough to weaken an attack with them and without. */
static inline bool lr_many_outliers(size_t outliers, size_t traces)
{
    return outliers > traces / 10;
}

static inline bool lr_row_is_outlier(uint8_t state)
{
    return state == LR_ROW_WILD || state == LR_ROW_BURST;
}

#endif
