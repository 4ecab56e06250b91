/* Keeps the libraries from spending what ulimit allows before the job begins. */
#include <malloc.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>

static cpu_set_t allowed;
static bool narrowed;

/* As it is loaded, OpenBLAS starts a thread for each CPU, with 128 MB of address space each. We
 * never use them, and under ulimit -u or -v they kill or hang the process. OPENBLAS_NUM_THREADS
 * cannot be set that early, so the process keeps to one CPU while its libraries start. */
static void keep_to_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
               sched_setaffinity(0, sizeof one, &one) == 0;
}

/* The loader runs this array before the libraries' constructors, and ours after them. */
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = keep_to_one_cpu;

__attribute__((constructor)) static void restore_cpus(void)
{
    if (narrowed) {
        sched_setaffinity(0, sizeof allowed, &allowed);
    }
}

/* glibc would reserve 64 MB of address space for each thread that calls malloc(). */
__attribute__((constructor)) static void share_one_heap_if_limited(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        mallopt(M_ARENA_MAX, 1);
    }
}
