/* Runs a task in a forked process, and receives its bytes. libhdf5 and matio crash or loop on some
 * damaged files, print, and keep their settings in globals; none of that reaches the caller. */
#ifndef LR_IO_CHILD_H
#define LR_IO_CHILD_H

#include "io/file.h"

#include <sys/types.h>

typedef struct lr_reply lr_reply;

/* Need not release anything: its process ends with it. It may be cut short and run again. */
typedef lr_status lr_child_task(const void *job, lr_reply *reply, lr_error *error);

typedef struct {
    const char *name, *library; /* for messages */
    const lr_resources *resources;
    lr_child_task *task;
    const void *job;
    void (*try_lock)(void); /* takes and releases the library's lock; or NULL */
    /* Set by lr_child_start(): */
    pid_t process;
    int input;
    struct lr_outcome *outcome;
} lr_child;

lr_status lr_child_start(lr_child *child, lr_error *error);

/* An lr_pull for an lr_child. It gives no bytes only once the task has succeeded. */
lr_status lr_child_pull(void *child, void *out, size_t room, size_t *got, lr_error *error);

lr_status lr_child_receive(lr_child *child, void *out, size_t size, lr_error *error);

/* Ends a started child. If `status` is LR_OK, waits for the task's; otherwise returns `status`. */
lr_status lr_child_finish(lr_child *child, lr_status status, lr_error *error);

void lr_reply_send(lr_reply *reply, const void *bytes, size_t size);

/* A task that computes for long without sending much calls this, or it is taken to be stuck. */
void lr_reply_flush(lr_reply *reply);

#endif
