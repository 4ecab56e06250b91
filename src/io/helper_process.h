/* Starts and stops leakrank-helper, the program in io/helper/. libhdf5 and matio crash or loop on
 * some damaged files, print, and keep their settings in globals, so only that program calls them.
 *
 * It takes as long to start as dozens of small files take to read, so one process serves all the
 * files of a set. Whoever owns the lr_helper stops it before returning to the library's caller. */
#ifndef LR_IO_HELPER_PROCESS_H
#define LR_IO_HELPER_PROCESS_H

#include <leakrank/base.h>

#include <limits.h>
#include <sys/types.h>

/* All zeros is a helper that does not run. One thread uses it at a time. */
typedef struct {
    pid_t process;
    int socket;
    /* Of the request in progress: */
    const char *name, *library; /* for messages */
    const lr_resources *resources;
    size_t unread; /* bytes of the current frame */
    bool answered; /* the last frame has come */
} lr_helper;

/* Where to look for the program, in order; NULL ends the list. Each ends in "/" or is empty, and a
 * relative one counts from the program or shared library that holds this code. The build generates
 * the list: see set_helper_folders() in helper/CMakeLists.txt. */
extern const char *const lr_helper_folders[];

/* Also says which file it started. */
lr_status lr_helper_start(lr_helper *helper, char program[PATH_MAX], lr_error *error);

/* Once it says so, the process has been collected, by this call or by the host. */
bool lr_helper_has_ended(const lr_helper *helper);

/* Leaves no process and no descriptor. Accepts a helper that does not run. */
void lr_helper_stop(lr_helper *helper);

#endif
