/* Sends the answer to a request, and ends the program if a task makes no progress. */
#ifndef LR_IO_HELPER_REPLY_H
#define LR_IO_HELPER_REPLY_H

#include "io/helper/protocol.h"

typedef struct {
    int socket;
    size_t used;
    char bytes[1 << 16];
} lr_reply;

void lr_reply_send(lr_reply *reply, const void *bytes, size_t size);

/* `error` is read only after a failure. */
void lr_reply_end(lr_reply *reply, lr_status status, const lr_error *error);

/* Restarts the time limit. Sending does so too, so this is for a task that long sends little. */
void lr_reply_note_progress(void);

#endif
