/* The header of Riscure Inspector's .trs format, versions 1 and 2. */
#ifndef LR_IO_INSTRUMENTS_TRS_HEADER_H
#define LR_IO_INSTRUMENTS_TRS_HEADER_H

#include <leakrank/source.h>

#include "io/file.h"

/* A record is a title, a data field and the samples. The records fill the rest of the file. */
typedef struct {
    size_t size, record_bytes, title_bytes, data_bytes;
    size_t traces, samples;
    lr_type type;
    lr_scale scale;                            /* its gain is 1 if not given */
    lr_range input, output, key;               /* in the data field; empty if not given */
    lr_range set_parameters, trace_parameters; /* in the file; empty in version 1 */
} lr_trs_header;

/* Refuses a file that is shorter or longer than its header says. */
lr_status lr_trs_read_header(const lr_file *file, lr_trs_header *header, lr_error *error);

typedef struct {
    char name[256]; /* a longer one is cut */
    lr_type type;
    size_t count;
    size_t offset; /* in the file, of the first value */
} lr_trs_parameter;

typedef lr_status lr_trs_visit(void *user, const lr_trs_parameter *parameter, lr_error *error);

/* Visits the named parts of the data field if `per_trace`, and else the set's own parameters. */
lr_status lr_trs_each_parameter(const lr_file *file, const lr_trs_header *header, bool per_trace,
                                lr_trs_visit *visit, void *user, lr_error *error);

#endif
