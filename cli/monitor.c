#include "monitor.h"

#include "output.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double seconds_before_progress = 0.5;
static const double seconds_between_updates = 0.1;

/* Atomic, because the handler may run on a worker thread. */
static atomic_int stop_signal;

static struct {
    const char *label;
    double next_update;
    int width; /* of the line on the screen; 0 if there is none */
} progress;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show_progress(void *user, double done)
{
    (void)user;
    double now = seconds_now();
    if (now >= progress.next_update) {
        progress.next_update = now + seconds_between_updates;
        progress.width = fprintf(stderr, "\r%s: %3d%%", progress.label, (int)(done * 100));
    }
}

static void note_signal(int number)
{
    stop_signal = number;
}

static bool is_interrupted(void *user)
{
    (void)user;
    return stop_signal != 0;
}

/* A signal that the parent has set aside (nohup, a background job) stays ignored. */
static void catch_signal(int number, int flags)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
        action = (struct sigaction){.sa_handler = note_signal, .sa_flags = flags};
        sigemptyset(&action.sa_mask);
        sigaction(number, &action, NULL);
    }
}

void monitor_start(const char *label, bool quiet, lr_resources *resources)
{
    /* Only a second Ctrl-C kills at once: timeout(1) sends its one SIGTERM twice. */
    catch_signal(SIGINT, (int)SA_RESETHAND);
    catch_signal(SIGTERM, 0);
    catch_signal(SIGHUP, 0);
    /* Passing the file size limit is then a failed write, whose temporary file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    resources->interrupted = is_interrupted;
    if (!quiet && isatty(STDERR_FILENO)) {
        progress.label = label;
        progress.next_update = seconds_now() + seconds_before_progress;
        resources->progress = show_progress;
    }
}

void monitor_clear(void)
{
    if (progress.width > 0) {
        fprintf(stderr, "\r%*s\r", progress.width + 2, ""); /* 2 for an echoed ^C */
        progress.width = 0;
    }
}

void monitor_finish(void)
{
    monitor_clear();
    int number = stop_signal;
    if (number != 0) {
        signal(number, SIG_DFL);
        fflush(stdout);
        print_diagnostic("interrupted");
        raise(number);
    }
}
