/* libhdf5, in a child process, on a file that we read and write for it. */
#ifndef LR_IO_CONTAINERS_HDF5_LIBRARY_H
#define LR_IO_CONTAINERS_HDF5_LIBRARY_H

#include "io/child.h"

#include <hdf5.h>

/* lr_child_start(), for a task that calls libhdf5. */
lr_status lr_hdf5_start(lr_child *child, lr_error *error);

/* All that follows is for such a task. */

typedef struct {
    const lr_file *file;
    hid_t id;
    hid_t links;       /* a link access list that never leaves the file */
    bool met_external; /* set when it has refused to */
    int write_errno;
    char cause[256]; /* of the library's last failure */
    lr_range located;
} lr_hdf5_file;

/* With `create`, makes a new HDF5 file in `file`, which must be empty. `self` must stay put. */
lr_status lr_hdf5_open(const lr_file *file, bool create, lr_hdf5_file *self, lr_error *error);

#define LR_HDF5_DAMAGED(self, error) \
    LR_FAIL(error, LR_BAD_INPUT, "is damaged; libhdf5 says: %s", (self)->cause)

/* Finds the bytes of the chunk that starts at `corner`, and the filters that skipped it. */
bool lr_hdf5_locate(lr_hdf5_file *self, hid_t dataset, const hsize_t *corner, lr_range *bytes,
                    uint32_t *skipped);

#endif
