#include "program.h"

#include "monitor.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, EXIT_GATE = 3 };

const cli_command *find_command(const cli_command *const *commands, const char *name)
{
    const cli_command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0) {
        command++;
    }
    return *command;
}

/* The library takes a misspelt name as "scalar", which would only show as a slow run. */
lr_status check_instruction_set(lr_error *error)
{
    const char *name = getenv("LEAKRANK_ISA");
    if (name && *name && strcmp(name, "scalar") != 0 && strcmp(name, "avx2") != 0 &&
        strcmp(name, "avx512") != 0) {
        return FAIL(error, LR_BAD_ARGUMENT, "LEAKRANK_ISA is '%s', not scalar, avx2 or avx512",
                    name);
    }
    return LR_OK;
}

int conclude(const cli_command *command, lr_status status, const lr_error *failed_gate,
             lr_error *error)
{
    monitor_finish();
    if (status == LR_OK) {
        status = output_flush(error);
    }
    if (status == LR_BAD_ARGUMENT) {
        print_diagnostic("%s (see 'leakrank %s%s--help')", error->message,
                         command ? command->name : "", command ? " " : "");
        return EXIT_USAGE;
    }
    if (status != LR_OK) {
        print_diagnostic("%s", error->message);
        return EXIT_FAILURE;
    }
    if (*failed_gate->message) {
        print_diagnostic("%s", failed_gate->message);
        return EXIT_GATE;
    }
    return EXIT_SUCCESS;
}
