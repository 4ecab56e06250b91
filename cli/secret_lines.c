#include "secret_lines.h"

#include "output.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Signals are let in only by the wait itself, so that none slips in between the test and it. */
static bool wait_for_input(const secret_lines *lines)
{
    const lr_resources *resources = lines->resources;
    struct pollfd input = {.fd = lines->descriptor, .events = POLLIN};
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    bool interrupted;
    do {
        interrupted = resources->interrupted(resources->user);
    } while (!interrupted && ppoll(&input, 1, NULL, &usual) < 0 && errno == EINTR);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return !interrupted;
}

/* Moves what is unread to the front, and reads once into the room behind it. */
static lr_status refill(secret_lines *lines, lr_error *error)
{
    size_t kept = lines->end - lines->next;
    memmove(lines->buffer, lines->buffer + lines->next, kept);
    explicit_bzero(lines->buffer + kept, lines->next);
    lines->wiped = lines->next = 0;
    lines->end = kept;
    TRY(output_flush(error));
    if (!wait_for_input(lines)) {
        return FAIL(error, LR_INTERRUPTED, "interrupted");
    }
    ssize_t count = read(lines->descriptor, lines->buffer + kept, LINE_BUFFER - kept);
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
        return FAIL(error, LR_IO_ERROR, "%s: %s", lines->name, strerror(errno));
    }
    lines->end += count > 0 ? (size_t)count : 0;
    lines->ended = count == 0;
    return LR_OK;
}

/* Where the next line ends, or `end` if that has not been read. */
static size_t find_end(secret_lines *lines)
{
    if (lines->after_return && lines->next < lines->end) {
        lines->next += lines->buffer[lines->next] == '\n';
        lines->after_return = false;
    }
    size_t at = lines->next;
    while (at < lines->end && lines->buffer[at] != '\n' &&
           !(lines->return_ends_line && lines->buffer[at] == '\r')) {
        at++;
    }
    return at;
}

static bool has_mark(const secret_line *line, const char *mark)
{
    return line->size >= strlen(mark) && memcmp(line->text, mark, strlen(mark)) == 0;
}

lr_status secret_lines_next(secret_lines *lines, secret_line *line, lr_error *error)
{
    explicit_bzero(lines->buffer + lines->wiped, lines->next - lines->wiped);
    lines->wiped = lines->next;
    size_t stop;
    while ((stop = find_end(lines)) == lines->end && !lines->ended) {
        if (lines->end - lines->next == LINE_BUFFER) {
            lines->end = LINE_BUFFER / 2;
            explicit_bzero(lines->buffer + lines->end, LINE_BUFFER - lines->end);
        }
        TRY(refill(lines, error));
    }
    *line = (secret_line){0};
    if (lines->next == lines->end) {
        return LR_OK;
    }
    *line = (secret_line){lines->buffer + lines->next, stop - lines->next};
    lines->after_return = stop < lines->end && lines->buffer[stop] == '\r';
    lines->next = stop + (stop < lines->end);
    if (lines->number++ == 0) {
        lines->is_utf16 = has_mark(line, "\xff\xfe") || has_mark(line, "\xfe\xff");
    }
    if (has_mark(line, "\xef\xbb\xbf")) { /* on any line, as files get joined */
        *line = (secret_line){line->text + 3, line->size - 3};
    }
    while (line->size > 0 && line->text[line->size - 1] == '\r') {
        line->size--;
    }
    return LR_OK;
}

lr_status secret_lines_sample(secret_lines *lines, secret_lines *sample, lr_error *error)
{
    while (!lines->ended && lines->end < LINE_BUFFER) {
        TRY(refill(lines, error));
    }
    *sample = *lines;
    sample->ended = true;
    return LR_OK;
}

void secret_lines_wipe(secret_lines *lines)
{
    explicit_bzero(lines->buffer, sizeof lines->buffer);
}

void forbid_core_dumps(void)
{
    /* The limit alone does not stop a dump that goes to a program, as under systemd. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
}
