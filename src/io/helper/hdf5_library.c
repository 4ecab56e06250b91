/* A file driver of our own lets libhdf5 work on a descriptor or a part of one, takes no lock, and
 * tells where a chunk lies. */
#include "io/helper/hdf5_library.h"

#include "base/sizes.h"
#include "io/containers/filters.h"

#include <lzf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    H5FD_t base;
    lr_hdf5_file *owner;
    haddr_t end;
} driver;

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
    (void)transfer;
    lr_hdf5_file *owner = ((driver *)base)->owner;
    if (owner->locating && type == H5FD_MEM_DRAW) {
        owner->located.begin = lr_min(owner->located.begin, offset);
        owner->located.end = lr_max(owner->located.end, lr_size_add(offset, size));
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

/* Nothing is written there, so it takes no memory. As a shared mapping it does not count towards
 * RLIMIT_DATA either, and a chunk may be larger than --memory. */
static bool reserve_scratch(lr_hdf5_file *self, size_t size)
{
    if (size > self->scratch_size) {
        if (self->scratch) {
            munmap(self->scratch, self->scratch_size);
        }
        void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        self->scratch = pages == MAP_FAILED ? NULL : pages;
        self->scratch_size = self->scratch ? size : 0;
    }
    return self->scratch;
}

/* H5Dget_chunk_info() walks the whole index for each chunk, and libhdf5 1.10 has no
 * H5Dchunk_iter(). So the chunk is read, while the driver only notes which raw data it is asked
 * for. The documented interfaces make that the chunk's place: a chunk is one run of bytes,
 * H5Dread_chunk() delivers them without looking at them, and it can get them only from the driver,
 * which allows none of the features that would buffer or merge reads. */
lr_status lr_hdf5_locate(lr_hdf5_file *self, hid_t dataset, const hsize_t *corner, size_t size,
                         lr_range *bytes, uint32_t *skipped, lr_error *error)
{
    if (!reserve_scratch(self, size)) {
        return LR_OUT_OF_MEMORY(error);
    }
    self->located = (lr_range){SIZE_MAX, 0};
    self->locating = true;
#if H5_VERSION_GE(2, 0, 0)
    herr_t result =
        H5Dread_chunk2(dataset, H5P_DEFAULT, corner, skipped, self->scratch, &(size_t){size});
#else
    herr_t result = H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped, self->scratch);
#endif
    self->locating = false;
    bool whole = result >= 0 && self->located.end > self->located.begin &&
                 lr_range_length(self->located) == size;
    *bytes = whole ? self->located : (lr_range){0};
    return LR_OK;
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

/* Returns the driver's id, which is negative on failure. Filters from plug-ins stay off, as a file
 * must not choose what code is loaded. */
static hid_t set_up_library(void)
{
    static hid_t driver_id = -1;
    const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, LR_FILTER_LZF, .decoder_present = 1, .name = "lzf",
                              .filter = undo_lzf};
    if (driver_id < 0 && H5PLset_loading_state(0) >= 0 && H5Zregister(&lzf) >= 0) {
        driver_id = H5FDregister(&driver_class);
    }
    return driver_id;
}

lr_status lr_hdf5_open(const lr_file *file, bool create, lr_hdf5_file *self, lr_error *error)
{
    *self = (lr_hdf5_file){.file = file};
    H5Eset_auto2(H5E_DEFAULT, keep_cause, self);
    self->links = H5Pcreate(H5P_LINK_ACCESS);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The format of version 1.8 has checksums on its metadata. */
    if (H5Pset_elink_cb(self->links, refuse_link, self) < 0 ||
        H5Pset_driver(access, set_up_library(), (const void *)&self) < 0 ||
        (create && H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) < 0)) {
        return LR_FAIL(error, LR_IO_ERROR, "cannot set up libhdf5: %s", self->cause);
    }
    if (create) {
        hid_t creation = H5Pcreate(H5P_FILE_CREATE);
        H5Pset_obj_track_times(creation, false);
        self->id = H5Fcreate(file->name, H5F_ACC_TRUNC, creation, access);
        H5Pclose(creation);
    } else {
        self->id = H5Fopen(file->name, H5F_ACC_RDONLY, access);
    }
    if (self->id < 0) {
        return LR_FAIL(error, create ? LR_IO_ERROR : LR_BAD_INPUT, "cannot be opened as HDF5: %s",
                       self->write_errno ? strerror(self->write_errno) : self->cause);
    }
    H5F_info2_t facts;
    self->has_checksums = H5Fget_info2(self->id, &facts) >= 0 && facts.super.version >= 2;
    H5Pclose(access);
    return LR_OK;
}

/* Where headers have checksums, damage fails those before a version is looked at. */
bool lr_hdf5_is_too_new(const lr_hdf5_file *self)
{
    return self->has_checksums && strstr(self->cause, "bad version number for");
}

void lr_hdf5_explain(const lr_hdf5_file *self, lr_error *error)
{
    if (lr_hdf5_is_too_new(self)) {
        lr_error_set(
            error,
            "needs a newer libhdf5 than %d.%d (%s); or save it in an older format, as with "
            "h5py's libver='earliest'",
            H5_VERS_MAJOR, H5_VERS_MINOR, self->cause);
    } else {
        lr_error_set(error, "is damaged; libhdf5 says: %s", self->cause);
    }
}

bool lr_hdf5_close(lr_hdf5_file *self)
{
    if (self->scratch) {
        munmap(self->scratch, self->scratch_size);
    }
    return H5Pclose(self->links) >= 0 && H5Fclose(self->id) >= 0;
}
