/* Finds each trace's shift against a reference, and the traces that do not match it. */
#ifndef LR_STAGES_ALIGN_H
#define LR_STAGES_ALIGN_H

#include <leakrank/source.h>

#define LR_UNMATCHED INT32_MIN

typedef struct {
    lr_source *traces;
    size_t row;
    lr_range window;
    double *values; /* of the window, with mean 0 and norm 1; release them with free() */
} lr_alignment_reference;

/* Refuses a flat window. Free the values even if this fails. */
lr_status lr_alignment_reference_read(lr_source *traces, size_t row, lr_range window,
                                      lr_alignment_reference *reference, lr_error *error);

typedef struct {
    lr_source *traces;
    lr_range rows;
    const lr_alignment_reference *reference;
    const lr_resources *resources;
} lr_alignment;

/* For each of the rows: how much later than the reference it is, or LR_UNMATCHED. `match` is the
 * median correlation. Refuses a reference that most traces match no better than by chance. */
lr_status lr_align(const lr_alignment *job, size_t max_shift, int32_t *shifts, double *match,
                   lr_error *error);

/* Fisher's z, on which correlations scatter about normally. */
float lr_fisher(float match);

/* Sorts the values. */
float lr_median_of(float *values, size_t count);

/* How well most traces match. */
typedef struct {
    double median; /* a correlation */
    bool beats_chance;
    double deviation; /* of Fisher's z between the traces, and at least what white noise gives */
    double luck;      /* what white noise may reach */
    double chance;    /* the same, even where the window hangs over the end */
    double much,
        least; /* as Fisher's z: a large loss, and the match below which a trace is dropped */
} lr_match_norm;

enum { LR_MOST_PROBES = 64 };

typedef struct {
    size_t count, reach; /* the greatest shift tried */
    size_t rows[LR_MOST_PROBES];
    int32_t shifts[LR_MOST_PROBES];
    float z[LR_MOST_PROBES]; /* of each match; minus infinity for a flat or non-finite trace */
    lr_match_norm norm;
} lr_probes;

/* Matches a few traces, spread over the rows, without the team. `only_shifts` is NULL, or has the
 * one shift to try for each. */
lr_status lr_align_probes(const lr_alignment *job, size_t max_shift, const int32_t *only_shifts,
                          lr_probes *probes, lr_error *error);

typedef struct {
    const double *matches; /* correlations; minus infinity where the trace is flat or not finite */
    size_t lags, earliest; /* lag i is a shift of i - earliest */
} lr_match_curve;

typedef void lr_curve_visitor(void *user, size_t probe, lr_match_curve curve);

/* Shows how each of the same few traces matches at every shift. */
lr_status lr_align_curves(const lr_alignment *job, size_t max_shift, lr_curve_visitor *visit,
                          void *user, lr_error *error);

#endif
