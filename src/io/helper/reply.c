#include "io/helper/reply.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

/* Of CPU time, so that a slow disk does not count. The longest honest step unpacks one chunk: at
 * the default --memory that is 128 MB, or about a second. */
enum { STUCK_SECONDS = 10 };

void lr_reply_note_progress(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = STUCK_SECONDS}, NULL);
}

/* If the library has gone, nobody wants the rest. */
static void write_all(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(socket, (const char *)bytes + done, size - done);
        if (count < 0) {
            _exit(EXIT_FAILURE);
        }
        done += (size_t)count;
    }
}

static void send_frame(int socket, lr_frame frame, const void *bytes)
{
    write_all(socket, &frame, sizeof frame);
    write_all(socket, bytes, frame.size);
    lr_reply_note_progress();
}

static void flush(lr_reply *reply)
{
    send_frame(reply->socket, (lr_frame){.size = reply->used}, reply->bytes);
    reply->used = 0;
}

void lr_reply_send(lr_reply *reply, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t count = lr_min(size - done, sizeof reply->bytes - reply->used);
        memcpy(reply->bytes + reply->used, (const char *)bytes + done, count);
        reply->used += count;
        done += count;
        if (reply->used == sizeof reply->bytes) {
            flush(reply);
        }
    }
}

void lr_reply_end(lr_reply *reply, lr_status status, const lr_error *error)
{
    if (reply->used > 0) {
        flush(reply);
    }
    const char *message = status == LR_OK ? "" : error->message;
    send_frame(reply->socket, (lr_frame){strlen(message), true, status}, message);
}
