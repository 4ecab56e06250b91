/* Finds each trace's shift against a window of a reference trace, by Pearson's correlation. */
#ifndef LR_STAGES_SHIFTS_H
#define LR_STAGES_SHIFTS_H

#include <leakrank/source.h>

typedef struct {
    lr_source *traces;
    size_t row;
    lr_range window;
} lr_reference;

typedef struct {
    lr_source *traces;
    lr_range rows;
    lr_reference reference; /* a flat one is refused */
    size_t max_shift;
    const lr_resources *resources;
} lr_shift_search;

/* How well most traces match. */
typedef struct {
    double median;     /* a correlation */
    bool beats_chance; /* it is above what white noise reaches */
    double least;      /* the correlation below which a trace does not match */
} lr_match_norm;

/* For each of the rows, gives how much later than the reference it is, and how well it matches
 * there: minus infinity if it is flat or not finite. `matches` has room for twice the rows. */
lr_status lr_find_shifts(const lr_shift_search *job, int32_t *shifts, float *matches,
                         lr_match_norm *norm, lr_error *error);

enum { LR_PILOT_SHIFTS = 64 };

typedef struct {
    size_t count;
    size_t rows[LR_PILOT_SHIFTS];
    int32_t shifts[LR_PILOT_SHIFTS];
    float matches[LR_PILOT_SHIFTS];
    lr_match_norm norm;
} lr_pilot_shifts;

/* The same for a few traces, spread over the rows, without the team. */
lr_status lr_find_pilot_shifts(const lr_shift_search *job, lr_pilot_shifts *pilot, lr_error *error);

#endif
