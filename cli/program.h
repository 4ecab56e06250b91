/* How each of the executables starts and ends. */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include "command.h"

/* The one whose name starts `words`, which has at least one before its own NULL; or NULL. */
const cli_command *find_command(char *const *words);

lr_status check_instruction_set(lr_error *error);

/* Flushes the result, prints the error or the failed gate, and returns the exit status. `command`
 * may be NULL. */
int conclude(const cli_command *command, lr_status status, const gate_failure *failed_gate,
             lr_error *error);

#endif
