#include "base/blas.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

/* OpenBLAS keeps a buffer for each thread that has been inside it at once: 128 MB on x86-64, and
 * less on Arm. Its table of them has at least 50 places. */
#define BUFFER_BYTES ((size_t)129 << 20)
enum { MOST_THREADS = 48 };

/* A thread's buffer, the 128 MB that glibc maps to start its heap, and its stack of 8 MB. */
#define THREAD_BYTES (BUFFER_BYTES + ((size_t)136 << 20))

lr_blas_functions lr_blas;

/* OpenBLAS and its thread count belong to the whole process, and so does this state. */
static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static bool loaded;
static unsigned jobs_inside;
static int usual_threads;

/* Recursive, as a job's callback may run another job. */
static pthread_mutex_t serial_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* As it is loaded, OpenBLAS starts a thread for each CPU that the caller may run on, with 128 MB of
 * address space each. We never use them, and under ulimit -u or -v they kill or hang the process.
 * So it is shown one CPU. Unlike setenv(), that is safe beside the host's other threads. */
static void *open_without_threads(void)
{
    enum { MOST_CPUS = 8192 }; /* that Linux can be built for */
    cpu_set_t usual[MOST_CPUS / CPU_SETSIZE], one[MOST_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S((size_t)sched_getcpu(), sizeof one, one);
    bool narrowed = sched_getaffinity(0, sizeof usual, usual) == 0 &&
                    sched_setaffinity(0, sizeof one, one) == 0;
    void *library = dlopen(OPENBLAS_FILE, RTLD_LAZY | RTLD_LOCAL);
    if (narrowed) {
        sched_setaffinity(0, sizeof usual, usual);
    }
    return library;
}

static lr_status load(lr_error *error)
{
#define SYMBOL(name) {#name, &lr_blas.loaded_##name},
    static const struct {
        const char *name;
        void *pointer;
    } symbols[] = {LR_BLAS_FUNCTIONS(SYMBOL)};

    void *library = open_without_threads();
    for (size_t i = 0; i < LR_COUNT_OF(symbols); i++) {
        void *address = library ? dlsym(library, symbols[i].name) : NULL;
        if (!address) {
            return LR_FAIL(error, LR_IO_ERROR,
                           "joint, template and pairs of samples need OpenBLAS, which is not "
                           "installed or does not "
                           "fit under ulimit: %s",
                           dlerror());
        }
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    loaded = true;
    return LR_OK;
}

static bool has_room(size_t bytes)
{
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* The serial build may hand one buffer to two threads, whose products are then wrong. It is safe
 * if built with USE_LOCKING, but there is no way to ask, and Debian's is not. */
static bool is_serial(void)
{
    return openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
}

/* If OpenBLAS cannot map a buffer it tries again for ever, so it must never be short of room. */
static lr_status fit_under_limit(lr_resources *resources, lr_error *error)
{
    if (!has_room(BUFFER_BYTES)) {
        return LR_FAIL(error, LR_NO_MEMORY,
                       "the limit on memory (ulimit -v or -d) leaves no room for OpenBLAS's "
                       "128 MB, which joint, template and pairs of samples need");
    }
    /* A first product makes it take one buffer now, before the job can use up the room. */
    double factor = 1, product = 0;
    lr_blas_enter();
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, 1, 1, 1, &factor, 1, 0, &product, 1);
    lr_blas_leave();
    /* Further threads take theirs later, so those must fit beside all that the job may use. */
    size_t job_bytes = lr_min(lr_memory_limit(resources), SIZE_MAX / 2);
    while (resources->threads > 1 &&
           !has_room(job_bytes + (resources->threads - 1) * THREAD_BYTES)) {
        resources->threads--;
    }
    return LR_OK;
}

lr_status lr_blas_reserve(lr_resources *resources, lr_error *error)
{
    pthread_mutex_lock(&state_lock);
    lr_status status = loaded ? LR_OK : load(error);
    pthread_mutex_unlock(&state_lock);
    LR_TRY(status);
    resources->threads = lr_worker_count(resources, is_serial() ? 1 : MOST_THREADS);
    return lr_memory_has_ulimit() ? fit_under_limit(resources, error) : LR_OK;
}

void lr_blas_enter(void)
{
    if (is_serial()) {
        pthread_mutex_lock(&serial_lock);
    }
    pthread_mutex_lock(&state_lock);
    if (jobs_inside++ == 0) {
        usual_threads = openblas_get_num_threads();
        if (usual_threads != 1) {
            openblas_set_num_threads(1);
        }
    }
    pthread_mutex_unlock(&state_lock);
}

void lr_blas_leave(void)
{
    pthread_mutex_lock(&state_lock);
    if (--jobs_inside == 0 && usual_threads != 1) {
        openblas_set_num_threads(usual_threads);
    }
    pthread_mutex_unlock(&state_lock);
    if (is_serial()) {
        pthread_mutex_unlock(&serial_lock);
    }
}
