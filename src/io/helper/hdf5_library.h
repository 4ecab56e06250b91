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
    bool has_checksums;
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

/* Whether the last failure was over a version of the format that this libhdf5 does not know. */
bool lr_hdf5_is_too_new(const lr_hdf5_file *self);

void lr_hdf5_explain(const lr_hdf5_file *self, lr_error *error);

#define LR_HDF5_DAMAGED(self, error) (lr_hdf5_explain(self, error), LR_BAD_INPUT)

/* Finds the `size` bytes of the chunk that starts at `corner`, and the filters that skipped it. The
 * range is empty if the index records another size. The dataset's cache must be empty. */
lr_status lr_hdf5_locate(lr_hdf5_file *self, hid_t dataset, const hsize_t *corner, size_t size,
                         lr_range *bytes, uint32_t *skipped, lr_error *error);

#endif
