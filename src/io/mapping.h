/* A set's traces, used where they lie in the kernel's cache of their file. Reading would copy them
 * first, which takes about as long as summing them. */
#ifndef LR_IO_MAPPING_H
#define LR_IO_MAPPING_H

#include "io/file.h"
#include "io/pages.h"

#include <leakrank/source.h>

typedef struct {
    /* Resident, and as it is stored: whoever meets an infinity must turn to the set's source. */
    lr_source source;
    size_t memory;    /* that the rows in use may take */
    size_t most_rows; /* in one visit */
    /* Unless it is empty, no trace is constant, and all samples but NaN lie between its two rows.
     */
    lr_matrix envelope;

    const lr_file *file;
    lr_pages pages;
    size_t window; /* rows that fit the memory */
    lr_range held; /* no other rows take any */
} lr_mapping;

/* False, and nothing to close, unless the traces lie in one file as they would in memory, and
 * `memory` holds either all of `rows` or two visits of `least_rows`. */
bool lr_mapping_open(lr_source *traces, lr_range rows, size_t least_rows, size_t memory,
                     lr_mapping *mapping);

/* Call it before rows are used. It may give back the memory of all but these and as many before
 * them. Those stay valid, but take time and memory again. Calls must not overlap. */
void lr_mapping_visit(lr_mapping *mapping, lr_range rows);

/* Waits for the disk, if it must. Reading in order lets the kernel read ahead. */
void lr_mapping_fetch(const lr_mapping *mapping, lr_range rows);

/* Gives `status`, unless the file changed or could not be read, which voids all that was seen. */
lr_status lr_mapping_close(lr_mapping *mapping, lr_status status, lr_error *error);

#endif
