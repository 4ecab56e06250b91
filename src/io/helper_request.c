#include "io/helper_request.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "io/spool.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

enum { POLL_MILLISECONDS = 100 }; /* how long an interruption may go unnoticed */

/* Both libraries may also crash when an allocation fails. */
static lr_status report_crash(const lr_helper *self, lr_error *error)
{
    return LR_FAIL(error, LR_BAD_INPUT, "%s: is damaged%s: %s broke down on it", self->name,
                   lr_memory_has_ulimit() ? ", or needs more memory than ulimit allows" : "",
                   self->library);
}

/* Reads all `size` bytes. A dead helper usually shows as the end of the stream. But if another of
 * the host's threads forked while the socket was new, that child keeps the stream open. */
static lr_status read_socket(const lr_helper *self, void *out, size_t size, lr_error *error)
{
    bool ended = false;
    for (size_t done = 0; done < size;) {
        LR_TRY(lr_poll(self->resources, error));
        ssize_t count = recv(self->socket, (char *)out + done, size - done, MSG_DONTWAIT);
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno == ECONNRESET || ended) {
            return report_crash(self, error);
        } else if (errno != EAGAIN) {
            return LR_SYSTEM_FAIL(error, self->name);
        } else if (poll(&(struct pollfd){self->socket, .events = POLLIN}, 1, POLL_MILLISECONDS) <=
                   0) {
            ended = lr_helper_has_ended(self);
        }
    }
    return LR_OK;
}

/* Starts on the next frame. If that is the last, returns the task's status. */
static lr_status read_frame(lr_helper *self, lr_error *error)
{
    lr_frame frame;
    LR_TRY(read_socket(self, &frame, sizeof frame, error));
    self->answered = frame.last;
    self->unread = frame.last ? 0 : frame.size;
    if (!frame.last || frame.status == LR_OK) {
        return LR_OK;
    }
    lr_error cause = {""};
    LR_TRY(read_socket(self, cause.message, lr_min(frame.size, sizeof cause.message - 1), error));
    return LR_FAIL(error, frame.status, "%s: %.900s", self->name, cause.message);
}

/* An lr_pull of the answer's data. It gives no bytes only once the task has succeeded. */
static lr_status pull(void *helper, void *out, size_t room, size_t *got, lr_error *error)
{
    lr_helper *self = helper;
    while (self->unread == 0 && !self->answered) {
        LR_TRY(read_frame(self, error));
    }
    *got = lr_min(room, self->unread);
    self->unread -= *got;
    return read_socket(self, out, *got, error);
}

lr_status lr_helper_receive(lr_helper *helper, void *out, size_t size, lr_error *error)
{
    for (size_t done = 0, got; done < size; done += got) {
        LR_TRY(pull(helper, (char *)out + done, size - done, &got, error));
        if (got == 0) {
            return report_crash(helper, error);
        }
    }
    return LR_OK;
}

lr_status lr_helper_receive_values(lr_helper *helper, lr_layout layout, lr_source **source,
                                   lr_error *error)
{
    lr_file values;
    LR_TRY(lr_spool(pull, helper, helper->name, helper->resources, &values, error));
    lr_status status = lr_strided_open(&values, layout, source, error);
    lr_file_close(&values);
    return status;
}

lr_status lr_helper_finish(lr_helper *helper, lr_status status, lr_error *error)
{
    size_t surplus = 0;
    if (status == LR_OK) {
        status = pull(helper, &(char){0}, 1, &surplus, error);
    }
    if (surplus) {
        status = report_crash(helper, error);
    }
    if (status != LR_OK) {
        lr_helper_stop(helper);
    }
    return status;
}

/* Waits for the greeting, so that a broken installation is not blamed on the file. */
static lr_status start(lr_helper *self, lr_error *error)
{
    char program[PATH_MAX];
    lr_status status = lr_helper_start(self, program, error);
    if (status != LR_OK) {
        lr_error_prefix(error, "%s", self->name);
        return status;
    }
    self->unread = 0;
    self->answered = false;
    status = lr_helper_finish(self, LR_OK, error);
    if (status == LR_BAD_INPUT) {
        return LR_FAIL(error, LR_IO_ERROR,
                       "%s: %s does not start: it lacks a library, does not fit under ulimit or is "
                       "not of version %s; run it to see which",
                       self->name, program, lr_version());
    }
    return status;
}

/* The socket is empty and has room for many requests, so this neither waits nor stops half way. */
static bool send_request(int socket, lr_helper_request *request, int descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *attachment = CMSG_FIRSTHDR(&message);
    attachment->cmsg_len = CMSG_LEN(sizeof descriptor);
    attachment->cmsg_level = SOL_SOCKET;
    attachment->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(attachment), &descriptor, sizeof descriptor);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof *request;
}

lr_status lr_helper_ask(lr_helper *helper, lr_helper_request request, const lr_file *file,
                        const char *name, const lr_resources *resources, lr_error *error)
{
    helper->name = name;
    helper->library = request.task >= LR_MAT_LIST ? "matio" : "libhdf5";
    helper->resources = resources;
    if (helper->process == 0) {
        LR_TRY(start(helper, error));
    }
    helper->answered = false;
    request.bytes = (lr_range){file->start, file->start + file->size};
    request.memory = lr_memory_limit(resources);
    if (!send_request(helper->socket, &request, file->descriptor)) {
        lr_error_set(error, "%s: cannot reach leakrank-helper: %s", name, strerror(errno));
        lr_helper_stop(helper);
        return LR_IO_ERROR;
    }
    return LR_OK;
}

/* The helper reads the file by itself. A change meanwhile also explains a failure. */
static lr_status finish_reading(lr_helper *helper, const lr_file *file, lr_status status,
                                lr_error *error)
{
    status = lr_helper_finish(helper, status, error);
    LR_TRY(lr_file_check(file, error));
    return status;
}

static lr_status receive_list(lr_helper *helper, lr_container *container, lr_error *error)
{
    for (;;) {
        lr_listed_array array;
        size_t got;
        LR_TRY(pull(helper, &array, sizeof array, &got, error));
        if (got == 0) {
            return LR_OK;
        }
        LR_TRY(lr_helper_receive(helper, (char *)&array + got, sizeof array - got, error));
        array.name[sizeof array.name - 1] = '\0';
        array.shape.dimensions = lr_min(array.shape.dimensions, LR_MAX_DIMENSIONS);
        LR_TRY(lr_container_add(container, array.name, array.shape, array.handle, error));
    }
}

lr_status lr_helper_list(lr_container *container, lr_helper_request request, const lr_file *file,
                         lr_error *error)
{
    lr_helper *helper = container->helper;
    LR_TRY(lr_helper_ask(helper, request, file, container->file.name, container->resources, error));
    return finish_reading(helper, file, receive_list(helper, container, error), error);
}

lr_status lr_helper_open(const lr_container *container, lr_helper_request request,
                         const lr_file *file, const lr_array *array, lr_array_receiver *receive,
                         lr_source **source, lr_error *error)
{
    char name[sizeof error->message];
    snprintf(name, sizeof name, "%s:%s", container->file.name, array->name);
    snprintf(request.array.name, sizeof request.array.name, "%s", array->name);
    request.array.handle = array->handle;
    lr_helper *helper = container->helper;
    LR_TRY(lr_helper_ask(helper, request, file, name, container->resources, error));
    lr_source *opened = NULL;
    lr_status status = finish_reading(helper, file, receive(helper, file, &opened, error), error);
    if (status != LR_OK) {
        lr_source_close(opened);
        return status;
    }
    *source = opened;
    return LR_OK;
}
