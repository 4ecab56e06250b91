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

/* For each of `rows`: how much later than the reference it is, or LR_UNMATCHED. `match` is the
 * median correlation. Refuses a reference that most traces match no better than by chance. */
lr_status lr_align(lr_source *traces, lr_range rows, const lr_alignment_reference *reference,
                   size_t max_shift, const lr_resources *resources, int32_t *shifts, double *match,
                   lr_error *error);

#endif
