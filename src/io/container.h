/* A file of any format, seen as a list of named arrays. To add a format, define its lr_format in
 * a new file, and give it a row in LR_FORMATS. */
#ifndef LR_IO_CONTAINER_H
#define LR_IO_CONTAINER_H

#include <leakrank/formats.h>

#include "io/copies.h"
#include "io/file.h"
#include "io/helper_process.h"
#include "io/shape.h"
#include "io/watch.h"

enum { LR_MAGIC_BYTES = 128, LR_MAX_ARRAYS = 100000, LR_MAX_ATTRIBUTES = 1000000 };

typedef struct {
    char *name;     /* "" in a format that holds a single array */
    lr_shape shape; /* no dimensions if the array is unreadable; opening it says why */
    size_t handle;  /* the format's own */
} lr_array;

/* An attribute of a group or array is named OWNER/@NAME, and one of the file @NAME. */
static inline bool lr_name_is_attribute(const char *name)
{
    const char *slash = strrchr(name, '/');
    return *(slash ? slash + 1 : name) == '@';
}

typedef enum {
    LR_TRACES,
    LR_PLAINTEXTS,
    LR_CIPHERTEXTS,
    LR_KEYS,
    LR_MASKS,
    LR_GROUPS,
    LR_SCORES
} lr_role;

/* Keeps a job from reading the file that it will write. The refusal is also kept here, as an error
 * about texts may be put off until a job needs them. */
typedef struct {
    const char *output;
    lr_status status;
    lr_error refusal;
} lr_output_guard;

typedef struct lr_text_clues lr_text_clues;

/* How a file is to be opened. Its pointers may be NULL, and are kept. */
typedef struct {
    lr_role role;
    const lr_resources *resources;
    lr_read_options options;
    lr_notes *notes;
    lr_output_guard *guard;
    lr_copies *copies;
    const char *given_texts[2]; /* the set's --plaintexts and --ciphertexts */
    lr_helper *helper;          /* shared by the files of a set */
    lr_watch *watch;
    const lr_text_clues *clues;
} lr_request;

typedef struct lr_format lr_format;

typedef struct {
    lr_file file;
    const char *chosen; /* the NAME of FILE:NAME, or NULL */
    const lr_resources *resources;
    lr_role role; /* what the file was given as */
    lr_read_options options;
    lr_notes *notes;
    lr_output_guard *guard;
    lr_copies *copies;
    const char *given_texts[2];
    lr_helper *helper, own_helper; /* the request's, or else its own */
    lr_watch *watch;
    const lr_text_clues *clues;
    const lr_format *format;
    void *state; /* the format's own */
    lr_array *arrays;
    size_t array_count, attribute_count; /* the first includes the second */
} lr_container;

struct lr_format {
    const char *name;
    /* `magic` is the file's first LR_MAGIC_BYTES, padded with zeros. */
    bool (*recognises)(const char *magic, const char *path);
    /* Calls lr_container_add() for each array. */
    lr_status (*list)(lr_container *container, lr_error *error);
    /* The source outlives the container. It has the shape that lr_shape_as_tables() gives, less
     * the end of a stopped capture, and with a column for each byte where NumPy has hex. */
    lr_status (*open)(const lr_container *container, const lr_array *array, lr_source **source,
                      lr_error *error);
    void (*close)(void *state); /* needed if `list` sets a state; also called if it then fails */
    bool is_text; /* so rows of scores may differ in length, and a key may span several lines */
};

/* The first that recognises a file reads it, so formats without magic bytes come last. */
#define LR_FORMATS(ROW)          \
    ROW(lr_npy_format)           \
    ROW(lr_npz_format)           \
    ROW(lr_zarr_format)          \
    ROW(lr_mat_format)           \
    ROW(lr_mat73_format)         \
    ROW(lr_hdf5_format)          \
    ROW(lr_lecroy_format)        \
    ROW(lr_keysight_bin_format)  \
    ROW(lr_tektronix_format)     \
    ROW(lr_chipwhisperer_format) \
    ROW(lr_trs_format)           \
    ROW(lr_text_format)          \
    ROW(lr_raw_format)

#define LR_DECLARE_FORMAT(row) extern const lr_format row;
LR_FORMATS(LR_DECLARE_FORMAT)

/* Opens FILE or FILE:NAME, and keeps `path`. If no format recognises the file,
 * `format` is NULL and there are no arrays. */
lr_status lr_container_probe(const char *path, lr_request request, lr_container *container,
                             lr_error *error);

/* The same, but refuses a file of no known format. */
lr_status lr_container_open(const char *path, lr_request request, lr_container *container,
                            lr_error *error);

/* Copies the name. */
lr_status lr_container_add(lr_container *container, const char *name, lr_shape shape, size_t handle,
                           lr_error *error);

/* A line for the user, such as how many segments were disabled. The file's name is put before it.
 */
__attribute__((format(printf, 2, 3))) void lr_container_note(const lr_container *container,
                                                             const char *format, ...);

/* Opens a further file that this one names. Unlike lr_file_open(), it refuses the job's output, and
 * has the file watched. */
lr_status lr_container_open_file(const lr_container *container, const char *path, lr_file *file,
                                 lr_error *error);

/* Calls `resources->input`, if there is one. */
lr_status lr_announce_input(const lr_resources *resources, const char *path, int descriptor,
                            lr_error *error);

/* Refuses a `path` that is the job's output. `guard` may be NULL. */
lr_status lr_guard_check(lr_output_guard *guard, const char *path, lr_error *error);

void lr_container_close(lr_container *container);

/* The array in which a written set keeps its traces' lr_scale, as two doubles. */
#define LR_SCALE_ARRAY "gain_and_offset"

#endif
