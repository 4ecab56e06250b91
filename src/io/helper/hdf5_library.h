/* libhdf5, on a file that we read and write for it. */
#ifndef LR_IO_HELPER_HDF5_LIBRARY_H
#define LR_IO_HELPER_HDF5_LIBRARY_H

#include "io/file.h"

#include <hdf5.h>

typedef struct {
    const lr_file *file;
    hid_t id;
    hid_t links;       /* a link access list that never leaves the file */
    bool met_external; /* set when it has refused to */
    int write_errno;
    char cause[256]; /* of the library's last failure */
    /* For lr_hdf5_locate(): */
    bool locating;
    lr_range located;
    void *scratch;
    size_t scratch_size;
} lr_hdf5_file;

/* With `create`, makes a new HDF5 file in `file`, which must be empty. `self` must stay put. */
lr_status lr_hdf5_open(const lr_file *file, bool create, lr_hdf5_file *self, lr_error *error);

/* Also writes out what libhdf5 still holds of a new file. */
bool lr_hdf5_close(lr_hdf5_file *self);

#define LR_HDF5_DAMAGED(self, error) \
    LR_FAIL(error, LR_BAD_INPUT, "is damaged; libhdf5 says: %s", (self)->cause)

/* Finds the `size` bytes of the chunk that starts at `corner`, and the filters that skipped it. The
 * range is empty if the index records another size. The dataset's cache must be empty. */
lr_status lr_hdf5_locate(lr_hdf5_file *self, hid_t dataset, const hsize_t *corner, size_t size,
                         lr_range *bytes, uint32_t *skipped, lr_error *error);

#endif
