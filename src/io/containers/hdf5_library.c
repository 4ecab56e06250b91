/* A file driver of our own lets libhdf5 read pipes and parts of files, takes no lock, and tells
 * where a chunk lies: H5Dget_chunk_info() walks the whole index for each one. */
#include "io/containers/hdf5_library.h"

#include "base/sizes.h"
#include "io/containers/hdf5_filters.h"

#include <lzf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    H5FD_t base;
    lr_hdf5_file *owner;
    haddr_t end;
} driver;

/* No version documents that H5Dread_chunk() hands its buffer to the driver, in one read; 1.10
 * to 2.2 do. This "buffer" is read-only, so one that does not fails, and gives no wrong place. */
static const char only_locate;

static H5FD_t *open_driver(const char *name, unsigned flags, hid_t access, haddr_t most)
{
    (void)name;
    (void)flags;
    (void)most;
    lr_hdf5_file *const *owner = H5Pget_driver_info(access);
    driver *self = owner ? calloc(1, sizeof *self) : NULL;
    if (self) {
        self->owner = *owner;
    }
    return (H5FD_t *)self;
}

static herr_t close_driver(H5FD_t *base)
{
    free(base);
    return 0;
}

static haddr_t get_end(const H5FD_t *base, H5FD_mem_t type)
{
    (void)type;
    return ((const driver *)base)->end;
}

static herr_t set_end(H5FD_t *base, H5FD_mem_t type, haddr_t end)
{
    (void)type;
    ((driver *)base)->end = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *base, H5FD_mem_t type)
{
    (void)type;
    return ((const driver *)base)->owner->file->size;
}

static herr_t read_bytes(H5FD_t *base, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size,
                         void *out)
{
    (void)type;
    (void)transfer;
    lr_hdf5_file *owner = ((driver *)base)->owner;
    if (out == &only_locate) {
        owner->located = (lr_range){offset, lr_size_add(offset, size)};
        return 0;
    }
    /* The search for the signature reads past the end. Any other file that is shorter than its
     * superblock says is refused by the library. */
    size_t held = offset < owner->file->size ? lr_min(size, owner->file->size - offset) : 0;
    memset((char *)out + held, 0, size - held);
    return held == 0 || lr_file_read(owner->file, offset, held, out, NULL) == LR_OK ? 0 : -1;
}

static herr_t write_bytes(H5FD_t *base, H5FD_mem_t type, hid_t transfer, haddr_t offset,
                          size_t size, const void *bytes)
{
    (void)type;
    (void)transfer;
    lr_hdf5_file *owner = ((driver *)base)->owner;
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(owner->file->descriptor, (const char *)bytes + done, size - done,
                               (off_t)(offset + done));
        if (count < 0) {
            owner->write_errno = errno;
            return -1;
        }
        done += (size_t)count;
    }
    return 0;
}

static const H5FD_class_t driver_class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED,
#endif
    .name = "leakrank",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .fapl_size = sizeof(lr_hdf5_file *),
    .open = open_driver,
    .close = close_driver,
    .get_eoa = get_end,
    .set_eoa = set_end,
    .get_eof = get_size,
    .read = read_bytes,
    .write = write_bytes,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

bool lr_hdf5_locate(lr_hdf5_file *self, hid_t dataset, const hsize_t *corner, lr_range *bytes,
                    uint32_t *skipped)
{
    self->located = (lr_range){0};
    void *buffer = (void *)&only_locate;
#if H5_VERSION_GE(2, 0, 0)
    bool found =
        H5Dread_chunk2(dataset, H5P_DEFAULT, corner, skipped, buffer, &(size_t){SIZE_MAX}) >= 0;
#else
    bool found = H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped, buffer) >= 0;
#endif
    *bytes = self->located;
    return found && bytes->end > bytes->begin;
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *failure, void *user)
{
    lr_hdf5_file *self = user;
    if (depth == 0) {
        snprintf(self->cause, sizeof self->cause, "%s", failure->desc);
    }
    return 0;
}

static herr_t keep_cause(hid_t stack, void *user)
{
    return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, user);
}

static herr_t refuse_link(const char *file, const char *group, const char *other_file,
                          const char *object, unsigned *flags, hid_t access, void *user)
{
    (void)file;
    (void)group;
    (void)other_file;
    (void)object;
    (void)flags;
    (void)access;
    ((lr_hdf5_file *)user)->met_external = true;
    return -1;
}

/* h5py's third setting is the chunk's size. It is too small for strings of varying length. */
static size_t undo_lzf(unsigned flags, size_t count, const unsigned *settings, size_t size,
                       size_t *room, void **bytes)
{
    (void)flags;
    size_t guess = lr_max(count > 2 ? settings[2] : 0, size);
    for (; guess <= UINT32_MAX; guess *= 2) {
        void *out = H5allocate_memory(guess, false);
        size_t got = out ? lzf_decompress(*bytes, (unsigned)size, out, (unsigned)guess) : 0;
        bool needs_room = out && !got && errno == E2BIG;
        H5free_memory(got ? *bytes : out);
        if (got) {
            *bytes = out;
            *room = guess;
        }
        if (!needs_room) {
            return got;
        }
    }
    return 0;
}

lr_status lr_hdf5_open(const lr_file *file, bool create, lr_hdf5_file *self, lr_error *error)
{
    *self = (lr_hdf5_file){.file = file, .links = H5Pcreate(H5P_LINK_ACCESS)};
    H5Eset_auto2(H5E_DEFAULT, keep_cause, self);
    const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, LR_FILTER_LZF, .decoder_present = 1, .name = "lzf",
                              .filter = undo_lzf};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The format of version 1.8 has checksums on its metadata. */
    if (H5PLset_loading_state(0) < 0 || H5Zregister(&lzf) < 0 ||
        H5Pset_elink_cb(self->links, refuse_link, self) < 0 ||
        H5Pset_driver(access, H5FDregister(&driver_class), (const void *)&self) < 0 ||
        (create && H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) < 0)) {
        return LR_FAIL(error, LR_IO_ERROR, "cannot set up libhdf5: %s", self->cause);
    }
    if (create) {
        hid_t creation = H5Pcreate(H5P_FILE_CREATE);
        H5Pset_obj_track_times(creation, false);
        self->id = H5Fcreate(file->name, H5F_ACC_TRUNC, creation, access);
    } else {
        self->id = H5Fopen(file->name, H5F_ACC_RDONLY, access);
    }
    if (self->id < 0) {
        return LR_FAIL(error, create ? LR_IO_ERROR : LR_BAD_INPUT, "cannot be opened as HDF5: %s",
                       self->write_errno ? strerror(self->write_errno) : self->cause);
    }
    return LR_OK;
}

typedef struct {
    lr_child *child;
    lr_status status;
    lr_error *error;
} start_call;

static herr_t start_child(hid_t list, const char *property, void *user)
{
    (void)list;
    (void)property;
    start_call *call = user;
    call->status = lr_child_start(call->child, call->error);
    return 1;
}

static void try_lock(void)
{
    H5Eclear2(H5E_DEFAULT);
}

/* A thread that is busy in the library would hold its lock at almost every fork. So fork from a
 * callback, during which this thread holds it. That the child then does too is not documented; it
 * is so from 1.10 to 2.2, and try_lock() makes it an error, not a hang, where it is not. */
lr_status lr_hdf5_start(lr_child *child, lr_error *error)
{
    child->library = "libhdf5";
    child->try_lock = try_lock;
    start_call call = {child, LR_OK, error};
    if (H5Piterate(H5P_LINK_ACCESS_DEFAULT, NULL, start_child, &call) <= 0) {
        return LR_FAIL(error, LR_IO_ERROR, "%s: cannot set up libhdf5", child->name);
    }
    return call.status;
}
