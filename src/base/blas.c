#include "base/blas.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* OpenBLAS exports these without declaring them. A freed buffer stays mapped, for the next call. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

/* Its buffer is 128 MB on x86-64 and smaller on Arm, and its table has room for at least 50. */
#define BUFFER_BYTES ((size_t)129 << 20)
enum { MOST_BUFFERS = 48 };

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool has_room(size_t bytes)
{
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* Unless it was made with USE_LOCKING, which cannot be asked, the serial build hands one buffer to
 * two threads, whose products are then wrong. */
static bool is_serial(void)
{
    return openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
}

lr_status lr_blas_reserve(lr_resources *resources, lr_error *error)
{
    resources->threads = lr_worker_count(resources, is_serial() ? 1 : MOST_BUFFERS);
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) {
        return LR_OK;
    }
    if (!has_room(BUFFER_BYTES)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "the limit on memory (ulimit -v or -d) leaves no room for OpenBLAS's "
                       "128 MB, which joint and template need");
    }
    /* Further threads must not take the memory that the job itself may use. */
    size_t needed = BUFFER_BYTES + lr_min(lr_memory_limit(resources), SIZE_MAX / 2);
    unsigned count = 0;
    void *buffers[MOST_BUFFERS];
    do {
        buffers[count++] = blas_memory_alloc(0);
    } while (count < resources->threads && has_room(needed));
    resources->threads = count;
    while (count > 0) {
        blas_memory_free(buffers[--count]);
    }
    return LR_OK;
}

/* The setting is the whole process's, so its users have to be counted across the process. */
static pthread_mutex_t setting_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned jobs_inside;
static int usual_threads;

/* Recursive, as a job's callback may run another job. */
static pthread_mutex_t serial_turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void lr_blas_enter(void)
{
    if (is_serial()) {
        pthread_mutex_lock(&serial_turn);
    }
    pthread_mutex_lock(&setting_lock);
    if (jobs_inside++ == 0) {
        usual_threads = openblas_get_num_threads();
        if (usual_threads != 1) {
            openblas_set_num_threads(1);
        }
    }
    pthread_mutex_unlock(&setting_lock);
}

void lr_blas_leave(void)
{
    pthread_mutex_lock(&setting_lock);
    if (--jobs_inside == 0 && usual_threads != 1) {
        openblas_set_num_threads(usual_threads);
    }
    pthread_mutex_unlock(&setting_lock);
    if (is_serial()) {
        pthread_mutex_unlock(&serial_turn);
    }
}
