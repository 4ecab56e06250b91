#include "program.h"

#include "monitor.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, EXIT_GATE = 3 };

static bool starts_with(const cli_command *command, const char *word)
{
    size_t length = (size_t)command_first_length(command);
    return strlen(word) == length && strncmp(command_name(command), word, length) == 0;
}

const cli_command *find_command(char *const *words)
{
    for (const cli_command *command = commands; command->run; command++) {
        const char *second = command_second_word(command);
        if (starts_with(command, words[0]) &&
            (!second || (words[1] && strcmp(second, words[1]) == 0))) {
            return command;
        }
    }
    return NULL;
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

int conclude(const cli_command *command, lr_status status, const gate_failure *failed_gate,
             lr_error *error)
{
    monitor_finish();
    if (status == LR_OK) {
        status = output_flush(error);
    }
    if (status == LR_BAD_ARGUMENT) {
        print_diagnostic("%s (see 'leakrank %s%s--help')", error->message,
                         command ? command_name(command) : "", command ? " " : "");
        return EXIT_USAGE;
    }
    if (status != LR_OK) {
        print_diagnostic("%s", error->message);
        return EXIT_FAILURE;
    }
    if (*failed_gate->line) {
        print_diagnostic("%s", failed_gate->line);
        return EXIT_GATE;
    }
    return EXIT_SUCCESS;
}
