#include "io/pages.h"

#include "base/sizes.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct lr_mapped_span {
    char *_Atomic first; /* NULL if the entry is free */
    atomic_size_t size;
    atomic_bool lost;
} span;

/* The handler can take no lock, so the table never moves. Without a free entry, a file is read. */
static span spans[64];
static size_t spans_in_use;
static struct sigaction programs_action;
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

static void on_bus_error(int number, siginfo_t *cause, void *context)
{
    (void)context;
    bool is_fault = cause->si_code > 0;
    for (span *at = spans; is_fault && at < spans + LR_COUNT_OF(spans); at++) {
        char *first = at->first;
        if (first && (uintptr_t)cause->si_addr - (uintptr_t)first < at->size &&
            mmap(first, at->size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
                first) {
            at->lost = true;
            return;
        }
    }
    /* It is the program's own. A fault comes again by itself. */
    sigaction(number, &programs_action, NULL);
    if (!is_fault) {
        (void)raise(number);
    }
}

static span *enter(char *first, size_t size)
{
    pthread_mutex_lock(&changing);
    span *entry = NULL;
    for (size_t i = 0; !entry && i < LR_COUNT_OF(spans); i++) {
        entry = spans[i].first ? NULL : &spans[i];
    }
    if (entry) {
        entry->size = size;
        entry->lost = false;
        entry->first = first;
    }
    if (entry && spans_in_use++ == 0) {
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &programs_action);
    }
    pthread_mutex_unlock(&changing);
    return entry;
}

static size_t past_page(size_t place)
{
    return place % (size_t)sysconf(_SC_PAGESIZE);
}

const char *lr_pages_map(int descriptor, lr_range bytes, lr_pages *pages)
{
    size_t before = past_page(bytes.begin), size = before + lr_range_length(bytes);
    char *first =
        mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, (off_t)(bytes.begin - before));
    if (first == MAP_FAILED) {
        return NULL;
    }
    pages->span = enter(first, size);
    if (!pages->span) {
        munmap(first, size);
        return NULL;
    }
    madvise(first, size, MADV_HUGEPAGE); /* a hint to read the disk in large pieces */
    return first + before;
}

void lr_pages_release(const void *first, size_t size)
{
    size_t before = past_page((uintptr_t)first);
    madvise((char *)first - before, before + size, MADV_DONTNEED);
}

bool lr_pages_unmap(lr_pages *pages)
{
    span *entry = pages->span;
    char *first = entry->first;
    size_t size = entry->size;
    bool whole = !entry->lost;
    pthread_mutex_lock(&changing);
    entry->first = NULL;
    if (--spans_in_use == 0) {
        sigaction(SIGBUS, &programs_action, NULL);
    }
    pthread_mutex_unlock(&changing);
    munmap(first, size);
    return whole;
}
