/* Watches over a running command: the progress line, and the signals that stop it. */
#ifndef CLI_MONITOR_H
#define CLI_MONITOR_H

#include <leakrank/base.h>

/* Sets the callbacks of `resources`. Keeps `label`. */
void monitor_start(const char *label, bool quiet, lr_resources *resources);

/* Removes the progress line. Call this before printing a result. */
void monitor_clear(void);

/* If a signal asked the command to stop, says so and dies by that signal, so that a shell's loop
 * stops too. */
void monitor_finish(void);

#endif
