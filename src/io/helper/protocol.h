/* What the library and leakrank-helper say to each other, over a stream socket.
 *
 * The library sends a request, with the file's descriptor attached. The helper answers in frames:
 * any number with data, and a last one with the status and, after a failure, the message. As it
 * starts, it sends one empty answer unasked. Both come from one build, so structs go as they are.
 */
#ifndef LR_IO_HELPER_PROTOCOL_H
#define LR_IO_HELPER_PROTOCOL_H

#include "io/containers/chunked.h"
#include "io/set_write.h"

enum { LR_MAX_NAME_BYTES = 1024 };

/* Beside each task stands the data of its answer. */
typedef enum {
    LR_HDF5_LIST,   /* an lr_listed_array for each array */
    LR_HDF5_READ,   /* an lr_hdf5_plan, and what it says will follow */
    LR_HDF5_CREATE, /* LR_SET_ARRAYS times a uint64_t: where each dataset's values belong */
    LR_MAT_LIST,    /* an lr_listed_array for each array */
    LR_MAT_READ,    /* an lr_layout, and the values */
} lr_helper_task;

typedef struct {
    lr_shape shape;
    size_t handle;
    char name[LR_MAX_NAME_BYTES];
} lr_listed_array;

typedef struct {
    char name[16]; /* "" ends the list */
    lr_type type;
    lr_shape shape;
} lr_new_dataset;

typedef struct {
    lr_helper_task task;
    bool matlab;                            /* the HDF5 file is MATLAB's */
    bool seeks_texts;                       /* so a list must not miss any array */
    size_t variables;                       /* in an older MATLAB file */
    lr_listed_array array;                  /* to read; in a list, the name that was chosen */
    lr_new_dataset datasets[LR_SET_ARRAYS]; /* to create */
    /* Set by lr_helper_ask(): */
    lr_range bytes; /* the part of the descriptor that is the file */
    size_t memory;
} lr_helper_request;

typedef struct {
    size_t size; /* of the bytes that follow */
    bool last;
    lr_status status;
} lr_frame;

typedef enum { LR_HDF5_IN_PLACE, LR_HDF5_CHUNKS_FOLLOW, LR_HDF5_VALUES_FOLLOW } lr_hdf5_route;

typedef struct {
    lr_hdf5_route route;
    lr_layout layout;
    lr_grid grid;
} lr_hdf5_plan;

#endif
