/* leakrank-helper: answers the library's requests (see protocol.h) on its standard input, until one
 * fails or the library goes. Its one argument is the library's version. */
#include "base/sizes.h"
#include "io/helper/tasks.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LIBRARY_BYTES = 256 << 20 }; /* for the caches of libhdf5 and matio, and their other needs */

static lr_task_runner *const tasks[] = {
    [LR_HDF5_LIST] = lr_hdf5_list, [LR_HDF5_READ] = lr_hdf5_read, [LR_HDF5_CREATE] = lr_hdf5_create,
    [LR_MAT_LIST] = lr_mat_walk,   [LR_MAT_READ] = lr_mat_walk,
};

/* SIGPROF enforces the time limit, so it must kill whatever the host does with it. */
static void prepare_to_die(void)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    signal(SIGPROF, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &timer, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* So that a damaged size makes an allocation fail, and does not fill the machine. A sanitized build
 * goes without, as it has terabytes mapped from the start. */
static void limit_memory(size_t bytes)
{
    struct rlimit limit;
    if (!SANITIZED && getrlimit(RLIMIT_DATA, &limit) == 0) {
        limit.rlim_cur = lr_min(limit.rlim_cur, lr_size_add(bytes, LIBRARY_BYTES));
        setrlimit(RLIMIT_DATA, &limit);
    }
}

static bool receive_request(int socket, lr_helper_request *request, int *descriptor)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *descriptor)];
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(socket, &message, MSG_WAITALL) != sizeof *request || !CMSG_FIRSTHDR(&message)) {
        return false;
    }
    memcpy(descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof *descriptor);
    return request->task < LR_COUNT_OF(tasks);
}

int main(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[1], lr_version()) != 0) {
        fprintf(stderr, "leakrank-helper %s: only leakrank of that version runs this program\n",
                lr_version());
        return EXIT_FAILURE;
    }
    prepare_to_die();
    lr_reply reply = {.socket = STDIN_FILENO};
    lr_reply_end(&reply, LR_OK, NULL);

    lr_helper_request request;
    char name[] = "file";
    lr_file file = {.name = name};
    lr_status status = LR_OK;
    while (status == LR_OK && receive_request(reply.socket, &request, &file.descriptor)) {
        limit_memory(request.memory);
        file.start = request.bytes.begin;
        file.size = lr_range_length(request.bytes);
        lr_error error = {""};
        status = tasks[request.task](&request, &file, &reply, &error);
        close(file.descriptor);
        lr_reply_end(&reply, status, &error);
    }
    /* exit() would have libhdf5 close whatever a failed task left open, and perhaps write to it. */
    _exit(status == LR_OK ? EXIT_SUCCESS : EXIT_FAILURE);
}
