#include "io/helper_process.h"

#include "base/list.h"
#include "io/file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM "leakrank-helper"

/* The folder of the program or shared library that holds this code. The loader noted a library's
 * when it loaded it, so a later change of the working directory does no harm. */
static bool find_own_folder(char folder[PATH_MAX])
{
    Dl_info symbol;
    struct link_map *module;
    bool found = dladdr1(lr_helper_folders, &symbol, (void **)&module, RTLD_DL_LINKMAP);
    if (!found || !*module->l_name) { /* the main program has no name there */
        memset(folder, 0, PATH_MAX);
        return readlink("/proc/self/exe", folder, PATH_MAX - 1) > 0 && dirname(folder) == folder;
    }
    void *library = dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD);
    found = library && dlinfo(library, RTLD_DI_ORIGIN, folder) == 0;
    if (library) {
        dlclose(library);
    }
    return found;
}

static lr_status find_program(char program[PATH_MAX], lr_error *error)
{
    char own[PATH_MAX], tried[sizeof error->message] = "";
    if (!find_own_folder(own)) {
        return LR_FAIL(error, LR_IO_ERROR, "cannot find " PROGRAM " without /proc");
    }
    for (const char *const *folder = lr_helper_folders; *folder; folder++) {
        bool relative = **folder != '/';
        if (snprintf(program, PATH_MAX, "%s%s%s" PROGRAM, relative ? own : "", relative ? "/" : "",
                     *folder) < PATH_MAX &&
            access(program, F_OK) == 0) {
            return LR_OK;
        }
        lr_list_append(tried, sizeof tried, " or ", "%s", program);
    }
    return LR_FAIL(error, LR_IO_ERROR,
                   "HDF5 and MATLAB files need " PROGRAM ", which is missing; put it at %.800s",
                   tried);
}

/* The program gets `socket` as its standard input, and no other descriptor of the host's. Every
 * signal is blocked in it, as Ctrl-C is for the host to act on. Returns 0 or an errno. */
static int spawn(char *program, int socket, pid_t *process)
{
    char *arguments[] = {program, (char *)lr_version(), NULL};
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    bool failed =
        posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) ||
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) ||
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    int cause =
        failed ? ENOMEM : posix_spawn(process, program, &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

lr_status lr_helper_start(lr_helper *helper, char program[PATH_MAX], lr_error *error)
{
    LR_TRY(find_program(program, error));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return LR_FAIL(error, LR_IO_ERROR, "cannot start %s: %s", program, strerror(errno));
    }
    /* If the host has closed a standard stream, what it prints there must not reach the helper. */
    int ours = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    pid_t process = 0;
    int cause = ours < 0 ? errno : spawn(program, ends[1], &process);
    close(ends[0]);
    close(ends[1]);
    if (cause != 0) {
        if (ours >= 0) {
            close(ours);
        }
        return LR_FAIL(error, LR_IO_ERROR, "cannot start %s: %s", program,
                       cause == EAGAIN ? "too many processes (ulimit -u)" : strerror(cause));
    }
    helper->process = process;
    helper->socket = ours;
    return LR_OK;
}

/* waitpid() fails if the host ignores SIGCHLD, or has collected the process itself. That is also
 * why nothing depends on the exit status. */
bool lr_helper_has_ended(const lr_helper *helper)
{
    return waitpid(helper->process, NULL, WNOHANG) != 0;
}

void lr_helper_stop(lr_helper *helper)
{
    if (helper->process == 0) {
        return;
    }
    if (!lr_helper_has_ended(helper)) { /* or else its id may be another's by now */
        kill(helper->process, SIGKILL);
        while (waitpid(helper->process, NULL, 0) < 0 && errno == EINTR) {
        }
    }
    close(helper->socket);
    helper->process = 0;
}
