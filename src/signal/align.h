/* Finds each trace's shift against a reference, and the traces that do not match it. */
#ifndef LR_SIGNAL_ALIGN_H
#define LR_SIGNAL_ALIGN_H

#include <leakrank/source.h>

#define LR_UNMATCHED INT32_MIN

typedef struct {
    const char *name;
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

/* How well most traces match. */
typedef struct {
    double median; /* a correlation */
    bool beats_chance;
    double chance; /* what white noise may reach, even where the window hangs over the end */
    double much,
        least; /* as Fisher's z: a large loss, and the match below which a trace is dropped */
} lr_match_norm;

enum { LR_MOST_PROBES = 64 };

typedef struct {
    size_t count;
    int32_t shifts[LR_MOST_PROBES];
    float z[LR_MOST_PROBES]; /* of each match; minus infinity for a flat or non-finite trace */
    lr_match_norm norm;
} lr_probes;

/* Matches a few traces, spread over the rows, without the team. `only_shifts` is NULL, or has the
 * one shift to try for each. */
lr_status lr_align_probes(const lr_alignment *job, size_t max_shift, const int32_t *only_shifts,
                          lr_probes *probes, lr_error *error);

#endif
