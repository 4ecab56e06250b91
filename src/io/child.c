#include "io/child.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STUCK_SECONDS = 10, /* of CPU time, so that a slow disk does not count */
    POLL_MILLISECONDS = 100,
    MOST_STARTS = 2000,        /* a thread that does nothing but allocate spoils some nine in ten */
    LIBRARY_BYTES = 256 << 20, /* address space for the libraries' own needs */
};

/* In memory that both processes share. The exit status will not do: the host may ignore SIGCHLD. */
struct lr_outcome {
    atomic_bool returned;
    lr_status status;
    lr_error error;
};

struct lr_reply {
    int output;
    size_t used;
    char bytes[1 << 16];
};

void lr_reply_flush(lr_reply *reply)
{
    for (size_t done = 0; done < reply->used;) {
        ssize_t count = write(reply->output, reply->bytes + done, reply->used - done);
        if (count < 0 && errno != EINTR) {
            _exit(EXIT_FAILURE);
        }
        done += count > 0 ? (size_t)count : 0;
    }
    reply->used = 0;
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = STUCK_SECONDS}, NULL);
}

void lr_reply_send(lr_reply *reply, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t count = lr_min(size - done, sizeof reply->bytes - reply->used);
        memcpy(reply->bytes + reply->used, (const char *)bytes + done, count);
        reply->used += count;
        done += count;
        if (reply->used == sizeof reply->bytes) {
            lr_reply_flush(reply);
        }
    }
}

/* So that a damaged size makes an allocation fail, and does not fill the machine. */
static void limit_growth(size_t bytes)
{
    char pages[32];
    FILE *usage = fopen("/proc/self/statm", "r");
    if (usage && fgets(pages, sizeof pages, usage)) {
        rlim_t most = lr_size_add(strtoul(pages, NULL, 10) * (size_t)getpagesize(), bytes);
        setrlimit(RLIMIT_AS, &(struct rlimit){most, most});
    }
}

/* The host's signal handlers must not run here. Ctrl-C is the parent's business. */
static void leave_host(const lr_child *child)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < LR_COUNT_OF(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigdelset(&blocked, fatal[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    limit_growth(lr_size_add(lr_memory_limit(child->resources), LIBRARY_BYTES));
    int nowhere = open("/dev/null", O_WRONLY);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        /* If the host has closed a stream, its number may now be a file of ours. */
        if (fcntl(stream, F_GETFD) != FD_CLOEXEC) {
            dup2(nowhere, stream);
        }
    }
}

/* A lock that another thread held at the fork stays held for ever. So the child takes those that it
 * will need before it reports in, and is replaced if it does not. */
static void try_locks(const lr_child *child)
{
    mallinfo2(); /* every heap's; limit_growth() has taken stdio's */
    tzset();
    if (child->try_lock) {
        child->try_lock();
    }
}

static _Noreturn void run_task(const lr_child *child, int output)
{
    lr_reply reply = {.output = output};
    leave_host(child);
    try_locks(child);
    lr_reply_send(&reply, "", 1);
    lr_reply_flush(&reply);
    child->outcome->status = child->task(child->job, &reply, &child->outcome->error);
    lr_reply_flush(&reply);
    child->outcome->returned = true;
    _exit(EXIT_SUCCESS);
}

/* fork() would run the host's pthread_atfork() handlers, and OpenBLAS's hangs if another thread is
 * multiplying matrices. Unlike _Fork(), this also leaves glibc's note of the thread's id, so that a
 * recursive mutex that the thread holds is still its own in the child. */
static pid_t fork_without_handlers(void)
{
    return (pid_t)syscall(SYS_clone, (long)SIGCHLD, NULL, NULL, NULL, NULL);
}

static lr_status fork_task(lr_child *child, lr_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return LR_SYSTEM_FAIL(error, child->name);
    }
    child->process = fork_without_handlers();
    if (child->process == 0) {
        close(ends[0]);
        run_task(child, ends[1]);
    }
    lr_status status = LR_OK;
    if (child->process < 0) {
        status = LR_FAIL(error, LR_IO_ERROR, "%s: cannot start a process for %s: %s", child->name,
                         child->library, strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    child->input = ends[0];
    return status;
}

static void end_process(const lr_child *child)
{
    if (waitpid(child->process, NULL, WNOHANG) == 0) {
        kill(child->process, SIGKILL);
        while (waitpid(child->process, NULL, 0) < 0 && errno == EINTR) {
        }
    }
    close(child->input);
}

/* Until it has reported in, a child sleeps only on a lock. Waiting for a disk is another state. */
static bool is_asleep(pid_t process)
{
    char path[32], facts[128] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const char *name_end = read(file, facts, sizeof facts - 1) > 0 ? strrchr(facts, ')') : NULL;
    close(file);
    return name_end && strncmp(name_end, ") S", 3) == 0;
}

static lr_status await_report(const lr_child *child, bool *reported, lr_error *error)
{
    for (bool asleep = false;; asleep = is_asleep(child->process)) {
        bool ready = poll(&(struct pollfd){.fd = child->input, .events = POLLIN}, 1, !asleep) > 0;
        if (ready || asleep) {
            *reported = ready && read(child->input, &(char){0}, 1) == 1;
            return LR_OK;
        }
        LR_TRY(lr_poll(child->resources, error));
    }
}

static lr_status start_process(lr_child *child, lr_error *error)
{
    for (int start = 0; start < MOST_STARTS; start++) {
        LR_TRY(fork_task(child, error));
        bool reported = false;
        lr_status status = await_report(child, &reported, error);
        if (reported) {
            return LR_OK;
        }
        end_process(child);
        child->outcome->returned = false;
        LR_TRY(status);
    }
    return LR_FAIL(error, LR_IO_ERROR,
                   "%s: cannot start a process for %s: another thread keeps a lock that it needs",
                   child->name, child->library);
}

lr_status lr_child_start(lr_child *child, lr_error *error)
{
    child->outcome = mmap(NULL, sizeof *child->outcome, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (child->outcome == MAP_FAILED) {
        return LR_OUT_OF_MEMORY(error);
    }
    lr_status status = start_process(child, error);
    if (status != LR_OK) {
        munmap(child->outcome, sizeof *child->outcome);
    }
    return status;
}

static lr_status report_damage(const lr_child *child, lr_error *error)
{
    return LR_FAIL(error, LR_BAD_INPUT, "%s: is damaged: %s broke down on it", child->name,
                   child->library);
}

static lr_status report_outcome(const lr_child *child, lr_error *error)
{
    const struct lr_outcome *outcome = child->outcome;
    if (!outcome->returned) {
        return report_damage(child, error);
    }
    return outcome->status == LR_OK
               ? LR_OK
               : LR_FAIL(error, outcome->status, "%s: %.900s", child->name, outcome->error.message);
}

lr_status lr_child_pull(void *child, void *out, size_t room, size_t *got, lr_error *error)
{
    const lr_child *self = child;
    *got = 0;
    for (;;) {
        /* The pipe may never close, if another thread forked while it was new. */
        bool returned = self->outcome->returned;
        int ready = poll(&(struct pollfd){.fd = self->input, .events = POLLIN}, 1,
                         returned ? 0 : POLL_MILLISECONDS);
        ssize_t count = ready > 0 ? read(self->input, out, room) : ready;
        if (count > 0) {
            *got = (size_t)count;
            return LR_OK;
        }
        if (count < 0 && errno != EINTR) {
            return LR_SYSTEM_FAIL(error, self->name);
        }
        if (count == 0 && (ready > 0 || returned)) {
            return report_outcome(self, error);
        }
        LR_TRY(lr_poll(self->resources, error));
    }
}

lr_status lr_child_receive(lr_child *child, void *out, size_t size, lr_error *error)
{
    for (size_t done = 0, got; done < size; done += got) {
        LR_TRY(lr_poll(child->resources, error));
        LR_TRY(lr_child_pull(child, (char *)out + done, size - done, &got, error));
        if (got == 0) {
            return report_damage(child, error);
        }
    }
    return LR_OK;
}

lr_status lr_child_finish(lr_child *child, lr_status status, lr_error *error)
{
    char surplus;
    size_t got = 0;
    if (status == LR_OK) {
        status = lr_child_pull(child, &surplus, 1, &got, error);
    }
    if (got) {
        status = report_damage(child, error);
    }
    end_process(child);
    munmap(child->outcome, sizeof *child->outcome);
    return status;
}
