/* Types that every part of leakrank shares, and the rules that every function follows.
 *
 * Errors    A function that can fail returns lr_status and takes `lr_error *error` last. On failure
 *           it writes one line there (unless `error` is NULL) and leaves nothing to free.
 * NULL      Pointers must not be NULL unless their comment allows it. `resources` may always be
 *           NULL, for the defaults. Every `_free` and `_close` accepts NULL.
 * Ownership Arguments are borrowed for the call, unless a comment says that they are kept.
 * Threads   The library never prints and never exits, and calls share no state. Threads may share
 * an object that all of them pass as const. Workers end before a call returns, so fork() is safe
 * between calls. Counting  Indices count from 0, ranges exclude their end, and ranks count from 1.
 */
#ifndef LEAKRANK_BASE_H
#define LEAKRANK_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The libraries hide every symbol that is not declared between these two. */
#ifdef __cplusplus
#define LR_BEGIN_API                                   \
    _Pragma("GCC visibility push(default)") extern "C" \
    {
#define LR_END_API \
    }              \
    _Pragma("GCC visibility pop")
#else
#define LR_BEGIN_API _Pragma("GCC visibility push(default)")
#define LR_END_API _Pragma("GCC visibility pop")
#endif

LR_BEGIN_API

/* The evidence that shows a leak, log2(1000): one false alarm in a thousand runs. */
#define LR_FOUND_BITS 9.965784284662087

typedef enum {
    LR_OK,
    LR_BAD_ARGUMENT, /* a setting that is wrong whatever the data */
    LR_BAD_INPUT,    /* data that is damaged, or does not fit the settings */
    LR_NO_MEMORY,
    LR_IO_ERROR,
    LR_INTERRUPTED,
} lr_status;

typedef struct {
    char message[1024];
} lr_error;

/* What a call may use, and how it keeps in touch. All zeros are the defaults. The callbacks may be
 * NULL, and run only on the calling thread. */
typedef struct {
    unsigned threads;                          /* 0: one for each CPU that the process may use */
    size_t memory;                             /* bytes; 0: LR_DEFAULT_MEMORY */
    bool (*interrupted)(void *user);           /* polled often; true ends with LR_INTERRUPTED */
    void (*progress)(void *user, double done); /* the share of the job that is done, 0 to 1 */
    void *user;
    /* Told of each file of a set or a table as it is opened, perhaps more than once. `descriptor`
     * gives its bytes, even a pipe's, until the callback returns; it is -1 for a file that holds
     * only keys or may go unread. LR_IO_ERROR stops the opening. */
    lr_status (*input)(void *user, const char *path, int descriptor, lr_error *error);
    const struct lr_team *team; /* NULL, or the processes that share the job: see team.h */
} lr_resources;

#define LR_DEFAULT_MEMORY ((size_t)1 << 30)

typedef struct {
    size_t begin, end;
} lr_range;

/* As the end of a range in a job's options: as far as the data goes. */
#define LR_TO_END SIZE_MAX

typedef enum {
    LR_I8,
    LR_U8,
    LR_I16,
    LR_U16,
    LR_I32,
    LR_U32,
    LR_I64,
    LR_U64,
    LR_F16,
    LR_F32,
    LR_F64,
} lr_type;

/* A view of rows in memory: native byte order, each element aligned to its size. */
typedef struct {
    const void *data;
    lr_type type;
    size_t rows, columns;
    size_t stride; /* bytes from one row to the next */
} lr_matrix;

size_t lr_type_size(lr_type type);

/* NumPy's name, such as "int16". */
const char *lr_type_name(lr_type type);

const char *lr_version(void);

/* The kernels in use: "scalar", "avx2" or "avx512". The environment variable LEAKRANK_ISA caps the
 * choice; a value that is none of these three gives "scalar". */
const char *lr_instruction_set(void);

LR_END_API
#endif
