/* Columns that put each trace in group 0 or 1, or in a class. */
#ifndef LR_JOBS_LABELS_H
#define LR_JOBS_LABELS_H

#include <leakrank/source.h>

typedef struct {
    lr_source source; /* there is nothing to close */
    lr_source *row;
    size_t boundary;
} lr_labels;

lr_labels lr_labels_of_row(lr_source *row);

/* 0 for the traces before `boundary`, and 1 from there on. */
lr_labels lr_labels_split(const lr_source *traces, size_t boundary);

/* Call it before the traces are read, and while the rows still have their own numbers. */
lr_status lr_labels_check(lr_source *labels, lr_range rows, lr_error *error);

/* The same for the classes of `traces`: a row for each trace, and a column for each variable.
 * `*classes` becomes one more than the greatest label. */
lr_status lr_classes_check(lr_source *labels, const lr_source *traces, lr_range rows,
                           size_t *classes, lr_error *error);

#endif
